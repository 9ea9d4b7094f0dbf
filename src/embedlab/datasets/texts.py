"""`dataset=texts`: labelled texts, in the layouts that people keep them in."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from msgspec import Struct, structs

from embedlab.console import count
from embedlab.contracts.texts import Texts
from embedlab.datasets.node_tables import LABEL, SPLIT, Choice, split_parts
from embedlab.datasets.tables.read import parse_table, read_table
from embedlab.datasets.tables.source import TableSource
from embedlab.datasets.tables.table import Table, heading
from embedlab.datasets.text_files import read_text
from embedlab.datasets.text_rows import Rows, join, lines_of, read_folder, to_texts
from embedlab.errors import UserError

TEXT = ("text", "review", "sentence", "content", "comment", "body", "message", "tweet", "document")
CLASS = (*LABEL, "sentiment", "polarity", "topic", "intent", "rating", "stars")
_FASTTEXT = "__label__"


class Columns(Struct, frozen=True, forbid_unknown_fields=True):
    text: Choice
    label: Choice
    split: Choice


@dataclass(frozen=True, kw_only=True)
class OwnTexts(TableSource):
    kind = "texts"

    labels: Path | None
    test: Path | None
    test_labels: Path | None
    columns: Columns

    def load(self) -> Texts:
        sources = [(0, self._read(self.path, self.labels))]
        if self.test:
            sources.append((2, self._read(self.test, self.test_labels)))
        return to_texts(join(sources), self.path.name)

    def _read(self, path: Path, labels: Path | None) -> Rows:
        if path.is_dir() and (path / "labels.txt").exists() and (path / "reviews.txt").exists():
            path = path / "reviews.txt"
        if labels is None and path.name == "reviews.txt" and path.with_name("labels.txt").exists():
            labels = path.with_name("labels.txt")
        if labels:
            return self._read_parallel(path, labels)
        if path.is_dir():
            return read_folder(path, self.encoding)
        reading = self.reading((*TEXT, *CLASS, *SPLIT), structs.astuple(self.columns))
        if path.suffix.lower() in (".parquet", ".pq", ".xlsx", ".xlsm", ".xls"):
            return self._read_table(read_table(path, reading))
        text = read_text(path, self.encoding)
        if re.match(r'\s*(\[\s*)?\{\s*"', text):
            return self._read_json(text, path.name)
        if _FASTTEXT in text.lstrip()[:10_000].partition("\n")[0]:
            return _read_fasttext(text, path.name)
        return self._read_table(parse_table(text, path.name, reading))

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

    def _read_table(self, table: Table) -> Rows:
        text = table.find("text", TEXT, self.columns.text)
        label = table.find("label", CLASS, self.columns.label)
        split = table.find("split", SPLIT, self.columns.split)
        spare = table.spare(text, label, split)
        if text is None and spare:  # the column with the most words
            text = max(spare, key=lambda c: len("".join(table.text(c)[:200].to_pylist())))
            spare.remove(text)
        if label is None and len(spare) == 1:
            label = spare[0]
        if text is None or label is None or text == label:
            there = ", ".join(map(table.title, range(min(len(table.columns), 20))))
            raise UserError(
                f"{table.name} needs a text and a label column, and has: {there}. Choose them "
                "with dataset.columns.text and dataset.columns.label, or give dataset.labels=FILE."
            )
        table.announce(text=text, label=label, split=split)
        parts = None if split is None else split_parts(table, split).tolist()
        return Rows(table.text(text).to_pylist(), table.text(label).to_pylist(), parts)

    def _read_json(self, text: str, name: str) -> Rows:
        """JSON Lines, or one array of objects."""
        whole = text.lstrip().startswith("[")
        records: list[tuple[str, dict[str, object]]] = []
        for number, line in enumerate([text] if whole else text.split("\n"), 1):
            try:
                found = json.loads(line) if whole else [json.loads(line)] if line.strip() else []
            except json.JSONDecodeError as error:
                raise UserError(f"{name}, line {number + error.lineno - 1}: {error.msg}.") from None
            for place, record in enumerate(found, 1):
                where = f"object {place}" if whole else f"line {number}"
                if not isinstance(record, dict):
                    raise UserError(f"{name}, {where} is not an object.")
                records.append((where, {heading(key): value for key, value in record.items()}))

        def cell(value: object) -> str:
            spelt = "" if value is None else value if isinstance(value, str) else json.dumps(value)
            return spelt.strip().encode(errors="replace").decode()

        keys = list({key: None for _, record in records for key in record})
        columns = [pa.chunked_array([[cell(r.get(key)) for _, r in records]]) for key in keys]
        table = Table(name, keys, columns, lambda row: records[row][0], self.reading((), ()))
        return self._read_table(table)


def _read_fasttext(text: str, name: str) -> Rows:
    rows, label = Rows([], []), re.compile(rf"(?<!\S){_FASTTEXT}(\S+)")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            if len(labels := set(label.findall(line))) != 1:
                raise UserError(f"{name}, line {number} has {len(labels)} labels, and needs one.")
            rows.texts.append(label.sub("", line).strip())
            rows.labels.append(labels.pop())
    return rows
