"""`dataset=texts`: texts, in the layouts that people keep them in."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from embedlab.console import count, log
from embedlab.contracts.texts import Texts
from embedlab.datasets.classes import Unlabelled
from embedlab.datasets.headings import CLASS, SPLIT, TEXT
from embedlab.datasets.tables.read import parse_table
from embedlab.datasets.tables.source import Inputs, TableSource
from embedlab.datasets.tables.table import Choice
from embedlab.datasets.text_files import BINARY_TABLES, format_suffix, read_text
from embedlab.datasets.text_lines import (
    are_prose,
    is_fasttext,
    is_tar,
    numbered_lines,
    read_archived,
    read_fasttext,
    read_label_first,
    start_with_labels,
)
from embedlab.datasets.text_rows import SEVERAL, Rows, join, lines_of, read_folder, to_texts
from embedlab.datasets.text_tables import is_json, rows_of_table, table_from_json
from embedlab.errors import UserError

_TABLES = ".csv", ".tsv"


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    text: Choice
    label: Choice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class OwnTexts(TableSource):
    kind = "texts"
    tables = "texts", "val", "test"

    labels: Path | None
    label_first: bool | None
    label_separator: str | None
    val: Path | None
    val_labels: Path | None
    test: Path | None
    test_labels: Path | None
    unlabelled: Unlabelled
    columns: Columns

    def assemble(self, inputs: Inputs) -> Texts:
        layout = {"label_first": self.label_first}
        parts = ("texts", self.labels), ("val", self.val_labels), ("test", self.test_labels)
        rows = join(
            (part, self._read(inputs, name, labels, layout))
            for part, (name, labels) in enumerate(parts)
            if name in inputs
        )
        if self.label_separator:
            cells = (cell.split(self.label_separator) for cell in rows.labels)
            rows = rows._replace(labels=[SEVERAL.join(map(str.strip, cell)) for cell in cells])
        return to_texts(rows, self.path.name if self.path else "texts", self.unlabelled)

    def _read(
        self, inputs: Inputs, name: str, labels: Path | None, layout: dict[str, bool | None]
    ) -> Rows:
        path, chosen = inputs[name], structs.astuple(self.columns)
        reading = self.reading((*TEXT, *CLASS, *SPLIT), chosen)
        if not isinstance(path, Path) or path.suffix.lower() in BINARY_TABLES:
            if labels:
                raise UserError(f"{labels.name} goes with a file that has a text a line.")
            return rows_of_table(self.read(inputs, name, reading), *chosen)
        if path.is_dir() and (path / "labels.txt").exists() and (path / "reviews.txt").exists():
            path = path / "reviews.txt"
        if labels is None and path.name == "reviews.txt" and path.with_name("labels.txt").exists():
            labels = path.with_name("labels.txt")
        if labels:
            return self._read_parallel(path, labels)
        if path.is_dir():
            return read_folder(path, self.encoding)
        text = (
            read_archived(path, self.encoding) if is_tar(path) else read_text(path, self.encoding)
        )
        if is_json(text):
            return rows_of_table(table_from_json(text, path.name), *chosen)
        if is_fasttext(text):
            return read_fasttext(text, path.name, self.skip_rows or 0)
        is_open = self.delimiter is None and set(chosen) == {None}
        lines = numbered_lines(text, self.skip_rows or 0) if is_open or self.label_first else {}
        # A small test file says little about its layout, so it is read as the training file was.
        if layout.get("label_first") is None:
            layout["label_first"] = start_with_labels(list(lines.values()))
        if layout["label_first"]:
            return read_label_first(lines, path.name)
        if not is_open or format_suffix(path) in _TABLES or not are_prose(list(lines.values())):
            return rows_of_table(parse_table(text, path.name, reading), *chosen)
        log.info(
            f"{path.name}: a text on each line, without labels. "
            "If each line starts with its label, give dataset.label_first=true"
        )
        return Rows(list(lines.values()), [""] * len(lines))

    def _read_parallel(self, path: Path, labels_path: Path) -> Rows:
        labels = lines_of(read_text(labels_path, self.encoding))
        texts = [
            line.strip() for line in read_text(path, self.encoding).removesuffix("\n").split("\n")
        ]
        if len(texts) < len(labels) or any(texts[len(labels) :]):
            raise UserError(
                f"{path.name} has {count(len(texts), 'line')}, "
                f"and {labels_path.name} has {len(labels):,}. They must match line for line."
            )
        return Rows(texts[: len(labels)], labels)
