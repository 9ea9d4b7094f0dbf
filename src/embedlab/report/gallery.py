"""The style that all figures share, and the folder in which they are saved."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from embedlab import atomic
from embedlab.console import log, printable
from embedlab.report.page import Image, data_address

_TAB20 = [matplotlib.colors.to_hex(matplotlib.colormaps["tab20"](number)) for number in range(20)]
_HUES = _TAB20[:14] + _TAB20[16:]  # grey is kept for "none" and "other"
COLOURS = _HUES[::2] + _HUES[1::2]
GREY = "#b4b8bf"
_LEAST_DPI = 70  # any smaller, and its text cannot be read
_CJK_FONTS = ("Noto Sans CJK", "Source Han Sans", "PingFang", "Microsoft YaHei", "WenQuanYi")


@contextmanager
def paper_style() -> Iterator[None]:
    installed = sorted(font_manager.get_font_names())
    fallback = [name for start in _CJK_FONTS for name in installed if name.startswith(start)][:1]
    settings: Any = {
        "font.family": ["sans-serif", *fallback],
        "font.size": 9,
        "text.parse_math": False,  # "$" in a name is a dollar
        "svg.fonttype": "none",  # text stays text, in the reader's own fonts
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
        "legend.frameon": False,
        "legend.fontsize": 8,
        "figure.constrained_layout.use": True,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        yield
    if any("Glyph" in str(warning.message) for warning in caught):
        log.warning("PNG figures lack some characters. Install Noto Sans CJK, or use --format svg.")


def chart(height: float = 2.9) -> tuple[Figure, Any]:
    """As wide as a phone, or as one of a paper's two columns."""
    figure = Figure((3.7, height))
    return figure, figure.subplots()


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def shortened(text: str, most: int = 32) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")


@dataclass(frozen=True)
class Gallery:
    folder: Path
    format: str

    def save(self, name: str, figure: Figure) -> None:
        """`name` may hold a user's words, so only its plain characters are kept."""
        self.folder.mkdir(parents=True, exist_ok=True)
        stem = re.sub(r"[^\w@-]+", "_", name)[:60]
        with atomic.replacing(self.folder / f"{stem}.{self.format}") as scratch:
            figure.savefig(scratch, format=self.format, dpi=200)

    def embed(self, name: str, figure: Figure) -> Image:
        """Save the figure, and return it in a form that needs no file."""
        self.save(name, figure)
        figure.set_layout_engine("none")  # it is laid out by now
        figure.savefig(content := io.BytesIO(), format="svg")
        address = data_address("image/svg+xml", content.getvalue())
        return Image(address, name.replace("_", " "), round(_LEAST_DPI * figure.get_figwidth()))
