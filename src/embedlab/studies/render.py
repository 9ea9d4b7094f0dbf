"""Rows of text as a terminal table, Markdown or LaTeX. What the cells hold stays text."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from embedlab.config.files import search_path
from embedlab.console import printable

Rows = Sequence[Sequence[str]]  # the first is the header
Place = tuple[int, int]  # row, column

_NEEDLESS_QUOTES = re.compile(r'="(?!(?:null|true|false|inf|nan)")([a-z_]+)"$')
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"} | {
    "±": r"$\pm$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def plain(rows: Rows) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def markdown(rows: Rows, bold: Collection[Place] = ()) -> str:
    cells = _styled(rows, markdown_text, "**{}**", bold)
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) + "\n"


def latex(rows: Rows, bold: Collection[Place] = (), raw: Mapping[Place, str] = {}) -> str:
    """For the booktabs package. `raw` holds cells that the user has marked as LaTeX."""
    cells = _styled(rows, _latex_text, r"\textbf{{{}}}", bold)
    for (row, column), text in raw.items():
        cells[row][column] = text
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    begin = r"\begin{tabular}{l" + "r" * (len(rows[0]) - 1) + "}"
    return "\n".join(
        [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
    )


def latex_caption(text: str) -> str:
    return f"\\caption{{{_latex_text(text)}}}\n"


def _latex_text(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX))


def _styled(
    rows: Rows, escape: Callable[[str], str], in_bold: str, bold: Collection[Place]
) -> list[list[str]]:
    cells = [list(map(escape, row)) for row in rows]
    for row, column in bold:
        score, bracket, rest = cells[row][column].partition(" (")
        cells[row][column] = in_bold.format(score) + bracket + rest
    return cells


def race_table(rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """What `model=auto` tried, best first."""
    return [["candidate", f"val {rows[0]['metric']}", "settings"]] + [
        [r["name"], "failed" if "error" in r else f"{r['score']:.4f}", " ".join(r["overrides"])]
        for r in rows
    ]


def train_command(overrides: Sequence[str]) -> str:
    """For a POSIX shell. Of a key that is given twice, the last value counts."""
    last = {override.partition("=")[0].lstrip("+"): override for override in overrides}
    flags = ["-m"] * (last.pop("hydra.mode", None) is not None)
    places = search_path(list(last.values()))
    if len(places) == 1 and places[0].startswith("file://"):
        del last["hydra.searchpath"]
        flags += ["--config-dir", places[0].removeprefix("file://")]
    words = (_NEEDLESS_QUOTES.sub(r"=\1", override) for override in last.values())
    return shlex.join(["embedlab", "train", *flags, *words])


def frame(rows: Sequence[Sequence[object]]) -> Any:
    import pandas

    return pandas.DataFrame(rows[1:], columns=rows[0])
