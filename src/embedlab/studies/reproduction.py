"""A finished table, and its files."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from embedlab import atomic
from embedlab.runs import files
from embedlab.studies import render, significance
from embedlab.studies.table_file import Cell, Line, TableFile

IN_BRACKETS = "In brackets: the published figure, and the difference."


@dataclass(frozen=True)
class Reproduction:
    folder: Path
    table: TableFile
    cells: list[Cell]
    seconds: float
    untested: list[Cell] = field(default_factory=list)

    def lines(self) -> list[list[str]]:
        """A line a cell."""
        return [["row", "column", "published", "ours", "runs", "difference"]] + [
            [c.row, c.column, c.spell(c.published), c.result(), str(c.runs or ""), c.difference()]
            for c in self.cells
            if c.overrides is not None or c.published is not None
        ]

    def grid(self) -> list[list[str]]:
        """The paper's own layout."""
        ranks = self.mean_ranks()
        lines = [["", *self._columns, *["mean rank"] * bool(ranks), "runs"]]
        for name in self._rows:
            cells, texts = [cell for cell in self.cells if cell.row == name], []
            for cell in cells:
                published = cell.spell(cell.published)
                beside = f" ({published}, {cell.difference()})" if published else ""
                texts.append(published if cell.overrides is None else cell.result() + beside)
            if ranks:
                texts.append(f"{ranks[name]:.2f}" if name in ranks else "")
            counts = "/".join(dict.fromkeys(str(cell.runs) for cell in cells if cell.runs))
            lines.append([name, *texts, "quoted" if self.table.rows[name].quoted else counts])
        return lines

    def bold(self) -> list[tuple[int, int]]:
        """Places in `grid`."""
        rows, columns = self._rows, self._columns
        return [(rows.index(c.row) + 1, columns.index(c.column) + 1) for c in self.cells if c.bold]

    def mean_ranks(self) -> dict[str, float]:
        """Over the columns in which all the ranked rows are ranked."""
        ranks = {(c.row, c.column): c.rank for c in self.cells if c.rank and self.table.mean_rank}
        rows = dict.fromkeys(row for row, _ in ranks)
        full = [column for column in self._columns if all((row, column) in ranks for row in rows)]
        return {row: statistics.fmean(ranks[row, c] for c in full) for row in rows if full}

    def caption(self) -> list[str]:
        """What the bold cells and the searches mean."""
        sentences = [significance.CAPTION] if any(cell.bold for cell in self.cells) else []
        if names := dict.fromkeys(cell.row for cell in self.untested):
            sentences.append(
                f"Too few runs for that test, in at least one column: {', '.join(names)}."
            )
        rows = self.table.rows
        if tuned := [name for name in self._rows if rows[name].search and not rows[name].quoted]:
            budget = f"{self.table.trials} trials per cell"
            sentences.append(f"Tuned on validation, with {budget}: {', '.join(tuned)}.")
        return sentences

    def notes(self) -> list[str]:
        missed = dict.fromkeys(cell.row for cell in self.cells if cell.miss)
        causes = [
            f"{row}: {self.table.rows[row].cause}" for row in missed if self.table.rows[row].cause
        ]
        failed = [f"Failed: {c.row}, {c.column}: {c.error}" for c in self.cells if c.error]
        return [*self.table.notes, *self.caption(), *causes, *failed]

    def to_frame(self) -> Any:
        """The rows of table.csv, as a pandas DataFrame."""
        return render.frame(self._values())

    def write(self) -> None:
        files.write_csv(self.folder / "table.csv", self._values())
        title = render.markdown_text(self.table.title)
        notes = "".join(f"\n- {render.markdown_text(note)}" for note in self.notes())
        has_published = any(cell.ours is not None and cell.published for cell in self.cells)
        key = [IN_BRACKETS] * has_published
        text = "\n\n".join([f"## {title}", *key, render.markdown(self.grid(), self.bold())])
        atomic.write(self.folder / "table.md", f"{text}{notes}\n".encode())
        tabular = render.latex(self.grid(), self.bold(), self._latex_labels())
        atomic.write(self.folder / "table.tex", tabular.encode())
        caption = " ".join([f"{self.table.title.rstrip('.')}.", *key, *self.caption()])
        atomic.write(self.folder / "caption.tex", render.latex_caption(caption).encode())

    def _latex_labels(self) -> dict[tuple[int, int], str]:
        lines: dict[tuple[int, int], Line] = {}
        lines |= {(at, 0): self.table.rows[name] for at, name in enumerate(self._rows, 1)}
        lines |= {(0, at): self.table.columns[name] for at, name in enumerate(self._columns, 1)}
        return {place: line.latex for place, line in lines.items() if line.latex}

    def _values(self) -> list[Sequence[object]]:
        columns = "row", "column", "published", "ours", "std", "runs"
        return [columns, *([getattr(cell, name) for name in columns] for cell in self.cells)]

    @property
    def _rows(self) -> list[str]:
        return list(dict.fromkeys(cell.row for cell in self.cells))

    @property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys(cell.column for cell in self.cells))
