"""A paper table's page."""

from pathlib import Path
from typing import Any

from embedlab.report import study_figures
from embedlab.report.gallery import Gallery
from embedlab.report.page import Bold, Page, Section, Table
from embedlab.studies.render import train_command
from embedlab.studies.reproduction import IN_BRACKETS


def table_page(folder: Path, study: dict[str, Any], gallery: Gallery) -> Page:
    cells, grid, images = study["cells"], study["grid"], []
    for row, column in study.get("bold", ()):
        grid[row][column] = Bold(grid[row][column])
    if study["figure"]:
        figure = study_figures.table_lines(cells, study["x_label"], study["figure"])
        images.append(gallery.embed("table", figure))
    has_both = any(cell["ours"] is not None and cell["published"] for cell in cells)
    latex = folder / "table.tex"
    is_ours = latex.is_file() and not latex.is_symlink()  # a folder may be anyone's
    snippets = {"For LaTeX, with booktabs:": latex.read_text("utf-8")} if is_ours else {}
    table = Table(grid, sortable=True)
    sections = [Section("Results", [IN_BRACKETS] * has_both, [table], images, snippets)]
    if study["notes"]:
        sections.append(Section("Notes", study["notes"]))
    if winners := _winners(cells):
        note = "Each command trains the settings that won a cell's search."
        sections.append(Section("The winning settings", [note], snippets=winners))
    metrics = dict.fromkeys(cell["metric"] for cell in cells)
    return Page(study["title"], f"Measured: {', '.join(metrics)}.", sections)


def _winners(cells: list[dict[str, Any]]) -> dict[str, str]:
    return {
        f"{cell['row']} on {cell['column']}": "\n".join(map(train_command, cell["winners"]))
        for cell in cells
        if cell.get("winners")
    }
