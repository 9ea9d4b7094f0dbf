"""The page: sections of text, tables and figures in one HTML file that needs no network."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from embedlab import atomic

PAGE = "report.html"
_PREVIEW = 240  # characters


class Bold(str):
    """A table's cell that stands out."""

    is_bold = True


class LongText(str):
    """A cell that shows its start, and the rest on a click."""

    @property
    def preview(self) -> str | None:
        if len(self) < 1.3 * _PREVIEW:
            return None
        start = " ".join(self.split())[:_PREVIEW]
        return re.sub(r" \S{0,30}$", "", start) + " …"


class Image(NamedTuple):
    address: str
    description: str
    least_width: int = 0  # in pixels; on a narrower screen, it scrolls


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[object]]  # the first is the header
    sortable: bool = False
    stacks: bool = False  # on a narrow screen, a row's cells stand one above the other


@dataclass(frozen=True)
class Section:
    title: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    images: Sequence[Image] = ()
    snippets: dict[str, str] = field(default_factory=dict)  # text to copy, by its caption
    map: dict[str, Any] = field(default_factory=dict)  # `data` in assets/state.js


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: list[Section]

    def write(self, folder: Path) -> Path:
        loader = jinja2.PackageLoader("embedlab.report", "assets")
        environment = jinja2.Environment(loader=loader, autoescape=True)
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        text = environment.get_template("page.html").render(page=self, modules=_modules())
        folder.mkdir(parents=True, exist_ok=True)
        atomic.write(folder / PAGE, text.encode(errors="replace"))
        return folder / PAGE


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _modules() -> dict[str, str]:
    """An import map, by which the scripts import each other without being files."""
    assets = files("embedlab.report").joinpath("assets").iterdir()
    return {
        asset.name: data_address("text/javascript", asset.read_bytes())
        for asset in sorted(assets, key=lambda asset: asset.name)
        if asset.name.endswith(".js")
    }
