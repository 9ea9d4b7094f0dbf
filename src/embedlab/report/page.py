"""The page: sections of text, tables and figures in one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from embedlab import atomic

Rows = Sequence[Sequence[object]]  # the first is the header


class Bold(str):
    """A table's cell that stands out."""

    is_bold = True


@dataclass(frozen=True)
class Section:
    title: str
    notes: Sequence[str] = ()
    images: Sequence[str] = ()
    tables: Sequence[Rows] = ()
    map: dict[str, Any] = field(default_factory=dict)  # the data of map.js


def write_page(folder: Path, title: str, subtitle: str, sections: Sequence[Section]) -> Path:
    assets = files(__package__)
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.from_string(assets.joinpath("page.html").read_text("utf-8"))
    script = assets.joinpath("map.js").read_text("utf-8")
    page = template.render(title=title, subtitle=subtitle, sections=sections, script=script)
    atomic.write(folder / "report.html", page.encode(errors="replace"))
    return folder / "report.html"
