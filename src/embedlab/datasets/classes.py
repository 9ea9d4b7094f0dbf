"""Telling the classes in a column of labels from the marks that stand for no label."""

import re
from collections.abc import Mapping

import pyarrow as pa

from embedlab.console import log
from embedlab.contracts.data import look_measured
from embedlab.datasets.assemble import report
from embedlab.datasets.tables.names import report_lookalikes
from embedlab.datasets.tables.table import MISSING, looks_numeric
from embedlab.errors import UserError

Unlabelled = list[str | int] | str | int | None  # the setting; None means: work it out
_MARKS = {*(mark.lower() for mark in MISSING), "unlabelled", "unlabeled"}
_MARKS_AMONG_NUMBERS = {*_MARKS, "none", "unknown"}  # among words, these can be classes
_MINUS_ONE = ("-1", "-1.0")


def unlabelled_marks(
    counts: Mapping[str, int], chosen: Unlabelled, origin: object, are_texts: bool = False
) -> set[str]:
    """The values that mean "no label", given how many rows have each value."""
    given = {value: number for value, number in counts.items() if value}
    if chosen is None:
        marks = _missing_marks(given, origin)
        marks |= _minus_one({v: n for v, n in given.items() if v not in marks}, origin, are_texts)
    else:
        marks = set(map(str, chosen if isinstance(chosen, list) else [chosen]))
        marks |= {f"{mark}.0" for mark in marks}
    for mark in sorted(marks & given.keys()):
        report(origin, given[mark], "row", f"marked '{mark}' taken as unlabelled")
    return marks | {""}


def _missing_marks(counts: Mapping[str, int], origin: object) -> set[str]:
    others = [value for value in counts if value.lower() not in _MARKS_AMONG_NUMBERS]
    if others and all(map(looks_numeric, others)):
        return counts.keys() - others
    marks = {value for value in counts if value.lower() in _MARKS}
    if len(counts) - len(marks) < 2 or ("-" in marks and "+" in counts):
        return set()
    if "NA" in marks and any(re.fullmatch("[A-Z]{2}", value) for value in others):  # EU, NA, SA
        raise _ambiguous(origin, "NA")
    return marks


def _minus_one(counts: Mapping[str, int], origin: object, are_texts: bool) -> set[str]:
    """-1 is PyG's mark for no label, but is also one of -1 and 1, or a step on a scale."""
    marks = counts.keys() & set(_MINUS_ONE)
    others = {value.removesuffix(".0") for value in counts.keys() - marks}
    if not marks or len(others) < 2 or any(re.match(r"-\d", value) for value in others):
        return set()
    if others == {"0", "1"}:
        if are_texts:  # negative, neutral and positive
            return set()
        if 2 * sum(counts[mark] for mark in marks) <= sum(counts.values()):
            raise _ambiguous(origin, "-1")
    return marks


def _ambiguous(origin: object, mark: str) -> UserError:
    return UserError(
        f"{origin}: the label {mark} may be a class, or may mean that there is none. "
        f"Give dataset.unlabelled={mark}, or 'dataset.unlabelled=[]' to keep it as a class."
    )


def announce_classes(origin: object, classes: list[str]) -> None:
    if look_measured(classes):
        return
    log.info(f"{origin}: classes {', '.join(classes[:12])}{', ...' * (len(classes) > 12)}")
    names = pa.array([name.encode(errors="replace") for name in classes], pa.string())
    report_lookalikes(origin, names, "label")
