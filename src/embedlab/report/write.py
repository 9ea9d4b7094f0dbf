"""Writing the report of a folder, whatever it holds."""

from collections.abc import Sequence
from pathlib import Path

from embedlab.errors import UserError
from embedlab.opening import open_run
from embedlab.report.figures import Gallery, paper_style
from embedlab.report.page import write_page
from embedlab.report.run_page import run_sections, title_of

FORMATS = ("png", "svg", "pdf")


def write_report(
    folder: Path, highlight: Sequence[str], tsne_3d: bool, format: str, trust: bool
) -> Path:
    if format not in FORMATS:
        raise UserError(f"There is no figure format {format!r}. Choose from: {', '.join(FORMATS)}.")
    gallery = Gallery(folder / "figures", format)
    with paper_style():
        if (folder / "study.json").exists():
            from embedlab.report.study_page import study_sections
            from embedlab.studies.study import read_study

            study = read_study(folder)
            title, subtitle = (
                study.get("title", study["kind"].title()),
                " ".join(study.get("overrides", ())),
            )
            sections = list(study_sections(folder, study, gallery))
        else:
            run = open_run(folder, trust)
            title, subtitle = title_of(run), run.record["data"]
            sections = list(run_sections(run, gallery, highlight, tsne_3d))
    return write_page(folder, title, subtitle, sections)
