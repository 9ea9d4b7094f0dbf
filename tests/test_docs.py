"""A page's `sh` and `python` blocks run in order. A block with a title is saved as that file."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [page for page in PAGES if re.search(r"^```(sh|python)$", page.read_text("utf-8"), re.M)]
NEED_NO_DATA = ("data", "extending", "python")


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_the_commands_work(page, real_data, write):
    if page.stem not in NEED_NO_DATA:
        for part in ("cora", "citeseer", "seealsology", "ml-latest-small", "imdb"):
            real_data(part)
    Path("scripts").symlink_to(ROOT / "scripts")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            write(code, title)
        elif program := {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}.get(language):
            done = subprocess.run([*program, code], env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
