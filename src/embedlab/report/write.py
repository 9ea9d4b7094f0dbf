"""Writing the report of a run or a study, or the comparison of several runs."""

from collections.abc import Sequence
from pathlib import Path

from embedlab.errors import UserError
from embedlab.opening import open_run
from embedlab.report.gallery import Gallery, paper_style
from embedlab.report.page import Page
from embedlab.report.run_page import run_page
from embedlab.runs import files
from embedlab.runs.writer import new_folder_name

FORMATS = ("png", "svg", "pdf")
_STUDY = "study.json"


def write_report(
    folders: Sequence[Path],
    highlight: Sequence[str],
    tsne_3d: bool,
    format: str,
    trust: bool,
    out: Path | None,
) -> Path:
    if format not in FORMATS:
        raise UserError(f"There is no figure format {format!r}. Choose from: {', '.join(FORMATS)}.")
    folders = list({folder.resolve(): folder for folder in folders}.values())
    if not folders:
        raise UserError("Name a run, a study, or several runs to compare.")
    if len(folders) > 1 and (highlight or tsne_3d):
        raise UserError("--highlight and --tsne-3d are for the map, and a comparison has none.")
    out = _output_folder(folders, out)
    gallery = Gallery(out / "figures", format)
    with paper_style():
        if len(folders) > 1:
            page = _comparison(folders, gallery, trust)
        elif (folders[0] / _STUDY).exists():
            page = _study(folders[0], gallery)
        else:
            page = run_page(open_run(folders[0], trust), gallery, highlight, tsne_3d)
    return page.write(out)


def _output_folder(folders: list[Path], out: Path | None) -> Path:
    own = folders[0] if len(folders) == 1 else None
    if out is None:
        return own or new_folder_name()
    is_taken = files.is_run(out) or (out / _STUDY).exists()
    if is_taken and not (own and own.resolve() == out.resolve()):
        raise UserError(f"{out} holds a run or a study, with its own report. Choose another --out.")
    if out.is_file() or out.suffix == ".html":
        raise UserError(f"--out names a folder, for report.html and figures/, and {out} is a file.")
    return out


def _comparison(folders: list[Path], gallery: Gallery, trust: bool) -> Page:
    from embedlab.report.comparison_page import comparison_page

    for folder in folders:
        if (folder / _STUDY).exists():
            raise UserError(f"{folder} is a study. To compare its runs, name them: {folder}/runs/*")
    return comparison_page([open_run(folder, trust) for folder in folders], gallery)


def _study(folder: Path, gallery: Gallery) -> Page:
    from embedlab.report.study_page import search_page, sweep_page
    from embedlab.report.table_page import table_page
    from embedlab.studies.study import read_study

    study = read_study(folder)
    if not study.keys() & {"rows", "cells"}:
        raise UserError(
            f"The {study['kind']} in {folder} is unfinished. Run it again to finish it."
        )
    pages = {"sweep": sweep_page, "search": search_page, "table": table_page}
    return pages[study["kind"]](folder, study, gallery)
