"""Labelled texts as they are read, and the layouts that are folders."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from embedlab.console import log
from embedlab.contracts.data import UNLABELLED, Partition
from embedlab.contracts.texts import Texts
from embedlab.datasets.assemble import report
from embedlab.datasets.classes import Unlabelled, announce_classes, unlabelled_marks
from embedlab.datasets.text_files import decode, detect_encoding, is_read_me, read_bytes, read_text
from embedlab.errors import UserError
from embedlab.limits import require_memory

SEVERAL = "\x1f"
_PART_FOLDERS = {"train": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}


class Rows(NamedTuple):
    """Texts, their labels ("" for none), and for each its part: 0 train, 1 val, 2 test.

    Several labels of one text are joined by SEVERAL.
    """

    texts: list[str]
    labels: list[str]
    parts: list[int] | None = None
    unlabelled: Sequence[str] = ()  # further texts, in no part


def join(sources: Iterable[tuple[int, Rows]]) -> Rows:
    joined = Rows([], [], parts := [], unlabelled := list[str]())
    for part, rows in sources:
        joined.texts.extend(rows.texts)
        joined.labels.extend(rows.labels)
        unlabelled.extend(rows.unlabelled)
        parts.extend(rows.parts if part == 0 and rows.parts else [part] * len(rows.texts))
    return joined


def to_texts(rows: Rows, origin: object, unlabelled: Unlabelled = None) -> Texts:
    is_multilabel = any(SEVERAL in label for label in set(rows.labels))
    counts = Counter(SEVERAL.join(rows.labels).split(SEVERAL) if is_multilabel else rows.labels)
    given = counts.keys() - unlabelled_marks(counts, unlabelled, origin, are_texts=True)
    # One file may have 1 where another, with a gap in its column, has 1.0.
    twins = {f"{name}.0": name for name in given if name.isdecimal() and f"{name}.0" in given}
    classes = sorted(given - twins.keys())
    if all(name.isdecimal() for name in classes):
        classes.sort(key=int)
    numbers = {name: number for number, name in enumerate(classes)}
    numbers |= {name: numbers[twin] for name, twin in twins.items()}
    if is_multilabel:
        labels = _flags(rows.labels, numbers, len(classes))
    else:
        labels = np.array([numbers.get(label, UNLABELLED) for label in rows.labels], np.int64)
    is_labelled = labels.any(1) if is_multilabel else labels != UNLABELLED
    report(origin, rows.texts.count(""), "empty text", "kept")
    if classes:
        report(origin, (~is_labelled).sum(), "text", "without a label not used to classify")
        announce_classes(origin, classes)
    partition = None
    if rows.parts and any(rows.parts):
        parts = np.where(is_labelled | (not classes), rows.parts, -1)
        partition = Partition(*(np.flatnonzero(parts == part) for part in range(3)))
        # Among many tags, a few are always too rare to be in every part.
        if not is_multilabel and (unseen := set(labels[parts > 0]) - set(labels[parts == 0])):
            raise UserError(f"{origin}: no training text has the label '{classes[min(unseen)]}'.")
    return Texts(rows.texts, labels, classes, partition, rows.unlabelled)


def _flags(labels: list[str], numbers: dict[str, int], size: int) -> np.ndarray:
    require_memory(len(labels) * size, f"{size:,} labels for {len(labels):,} texts")
    flags = np.zeros((len(labels), size), bool)
    for row, joined in zip(flags, labels, strict=True):
        row[[numbers[name] for name in joined.split(SEVERAL) if name in numbers]] = True
    return flags


def lines_of(text: str) -> list[str]:
    """Split at LF alone, since `splitlines` would also split at characters within a text."""
    return [line.strip() for line in text.rstrip().split("\n")]


def read_folder(path: Path, encoding: str | None) -> Rows:
    """A folder a class with a file a text, or a file a class with a line a text."""
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    folders = {entry.name: entry for entry in entries if entry.is_dir()}
    if "train" in folders:
        parts = [(_PART_FOLDERS[name], folders[name]) for name in folders if name in _PART_FOLDERS]
        return join((part, read_folder(folder, encoding)) for part, folder in sorted(parts))
    unlabelled: list[str] = []
    if unsup := folders.pop("unsup", None):
        unlabelled = decode_each(list(map(read_bytes, _files_in(unsup))), unsup, encoding)
        log.info(f"{path.name}: unsup holds unlabelled texts, so it is no class")
    if folders:
        files = [file for folder in folders.values() for file in _files_in(folder)]
        labels = [file.relative_to(path).parts[0] for file in files]
        texts = decode_each(list(map(read_bytes, files)), path, encoding)
        return Rows(texts, labels, unlabelled=unlabelled)

    files = [f for f in entries if f.is_file() and not is_read_me(f.name)]
    by_suffix = len({file.stem for file in files}) == 1  # reviews.pos and reviews.neg
    rows = Rows([], [], unlabelled=unlabelled)
    for file in files:
        texts = list(filter(None, lines_of(read_text(file, encoding))))
        rows.texts.extend(texts)
        rows.labels.extend([file.suffix[1:] if by_suffix else file.stem] * len(texts))
    return rows


def _files_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.rglob("[!.]*")) if file.is_file()]


def decode_each(contents: list[bytes], origin: object, encoding: str | None) -> list[str]:
    """Short files say little about their encoding, so those without a mark are judged together."""
    marks = b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"
    alone = [content.startswith(marks) or b"\0" in content for content in contents]
    plain = (content for content, own in zip(contents, alone, strict=True) if not own)
    shared = encoding or detect_encoding(b"\n".join(plain), origin)
    return [
        decode(content, origin, encoding if own else shared).strip()
        for content, own in zip(contents, alone, strict=True)
    ]
