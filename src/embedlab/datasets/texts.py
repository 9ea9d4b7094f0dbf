"""`dataset=texts`: texts, in the layouts that people keep them in."""

from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct, structs

from embedlab.console import count, log, silenced
from embedlab.contracts.texts import Texts
from embedlab.datasets.classes import Unlabelled
from embedlab.datasets.headings import CLASS, SPLIT, TEXT
from embedlab.datasets.tables.read import parse_table
from embedlab.datasets.tables.source import Inputs, TableSource, files_of_parts
from embedlab.datasets.tables.table import Choice, Reading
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
_SAMPLE = 400  # lines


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
        main = inputs["texts"]
        if isinstance(main, Path) and (files := files_of_parts(main)):
            inputs = files | inputs | {"texts": files["train"]}
        training = self._read(inputs, "texts", self.labels, set())
        sources, known = [(0, training)], set(training.labels)
        for part, name, labels in ((1, "val", self.val_labels), (2, "test", self.test_labels)):
            if name in inputs:
                sources.append((part, held := self._read(inputs, name, labels, known)))
                if any(known) and not any(held.labels):
                    raise UserError(f"The {name} texts have no labels, so they cannot be scored.")
        rows = join(sources)
        if self.label_separator:
            cells = (cell.split(self.label_separator) for cell in rows.labels)
            rows = rows._replace(labels=[SEVERAL.join(map(str.strip, cell)) for cell in cells])
        return to_texts(rows, self.path.name if self.path else "texts", self.unlabelled)

    def _read(self, inputs: Inputs, name: str, labels: Path | None, known: set[str]) -> Rows:
        """`known` are the training labels, which tell the layout of even a small held-out file."""
        path, chosen = inputs[name], structs.astuple(self.columns)
        reading = self.reading((*TEXT, *CLASS, *SPLIT), chosen)
        reading = replace(reading, has_lists=True)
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
        is_table = self.delimiter or set(chosen) != {None} or format_suffix(path) in _TABLES
        may_be_lines = self.label_first or not is_table
        rows = self._read_lines(text, path.name, reading, known) if may_be_lines else None
        return rows or rows_of_table(parse_table(text, path.name, reading), *chosen)

    def _read_lines(self, text: str, name: str, reading: Reading, known: set[str]) -> Rows | None:
        """A text on each line, after its label or alone. None for a table."""
        lines = list(numbered_lines(text, self.skip_rows or 0).values())
        first_words = {line.partition(" ")[0] for line in lines[:_SAMPLE]}
        may_have_labels = self.label_first is None and bool(lines)
        if self.label_first or (may_have_labels and first_words <= known):
            return read_label_first(lines, name)
        if _starts_as_table(text, reading):
            return None
        if may_have_labels and start_with_labels(lines):
            return read_label_first(lines, name)
        if not are_prose(lines):
            return None
        log.info(
            f"{name}: a text on each line, without labels. If each line starts with its label, "
            "give dataset.label_first=true. If it is a table, give dataset.delimiter"
        )
        return Rows(lines, [""] * len(lines))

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


def _starts_as_table(text: str, reading: Reading) -> bool:
    """Whether its first lines are a table of texts and labels."""
    start = "\n".join(text.split("\n", _SAMPLE)[:_SAMPLE])
    try:
        with silenced():
            return any(rows_of_table(parse_table(start, "", reading), None, None, None).labels)
    except UserError:
        return False
