"""A page's `sh` and `python` blocks run in order. A block with a title is saved as that file."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from embedlab.cli.main import main
from embedlab.report import points
from support import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [page for page in PAGES if re.search(r"^```(sh|python)$", page.read_text("utf-8"), re.M)]
NEED_NO_DATA = (
    "data",
    "extending",
    "graphs",
    "large_graphs",
    "links",
    "new_data",
    "python",
    "reports",
)
# The walk-through takes minutes as it is written, so its commands get these overrides too.
SHORTER = {
    "train": ["trainer.epochs=2"],
    "tune": ["trainer.epochs=2", "trials=2", "final_runs=1"],
    "reproduce": ["trainer.epochs=2", "trials=1", "runs=1", "columns=Photo"],
}


def run_here(program, first, *arguments):
    """In this process, which spares each command its start-up."""
    assert program == "embedlab" or (program == "python" and (ROOT / first).is_file())
    return main([Path(first).stem, *arguments])


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_the_commands_work(page, real_data, write, capsys, monkeypatch):
    if page.stem not in NEED_NO_DATA:
        for part in ("cora", "citeseer", "seealsology", "ml-latest-small", "imdb"):
            real_data(part)
    shorter = SHORTER if page.stem == "walkthrough" and real_data("amazon") else {}
    monkeypatch.setattr(points, "MOST_POINTS", 1000)  # t-SNE would take most of the time
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            write(code, title)
            # Another page may have had a module of this name.
            monkeypatch.delitem(sys.modules, Path(title).stem, raising=False)
            monkeypatch.syspath_prepend(Path.cwd())
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                words = shlex.split(line, comments=True)
                assert run_here(*words, *shorter.get(words[1], ())) == 0, capsys.readouterr().err
        elif language == "python":
            done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
    if shorter:
        latex = Path("table/table.tex").read_text("utf-8")
        assert re.search(r"SAGE.* & 96\.8 & quoted.*my\\_layer\.Net & \d+\.\d & 1", latex, re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
