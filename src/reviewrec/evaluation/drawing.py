"""This module sets up figures for print, in which users' words stay text that can be searched and edited."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from reviewrec.extras import require
from reviewrec.io.writing import atomic_write, check_path

WIDTH = 7.0
"""A figure is so many inches wide, which is the text's width in a paper of two columns."""
MARKERS = "osD^vP*X<>"

_FONT = "DejaVu Sans"
_STYLE = {
    # A dollar sign must not start a formula, whatever the user's own matplotlibrc says.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "savefig.bbox": "standard",
    # Publishers refuse the default Type 3 fonts, and the default SVG has outlines in place of text.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "text.hinting": "no_hinting",  # or a word would be wider in a PNG than it was measured to be
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
}
_NO_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")

log = logging.getLogger("reviewrec")


def check_plot_path(path: str | PathLike[str]) -> Path:
    """Check that Matplotlib is installed, and that a plot can be written to the path."""
    require("matplotlib", "plots")
    return check_path(path, [".png", ".svg", ".pdf"])


def drawable(text: str) -> str:
    """Put a space in place of each control character, which would make an SVG unreadable."""
    return _NO_XML.sub(" ", text)


@contextmanager
def drawing(path: Path, text: str, **options: Any) -> Iterator[Any]:
    """Yield a figure with fonts for the characters of ``text``, and then save it atomically."""
    style = _STYLE | {"font.family": [*_fonts_for(text), "sans-serif"]}
    with require("matplotlib", "plots").rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # said once, by _fonts_for
        figure = require("matplotlib.figure", "plots").Figure(**options)
        yield figure
        for label in figure.findobj(require("matplotlib.text", "plots").Text):
            label.set_text("\n".join(map(drawable, label.get_text().split("\n"))))
        with atomic_write(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower(), dpi=300)


def _fonts_for(text: str) -> list[str]:
    """Add installed fonts to Matplotlib's own until every character has one, as Chinese needs."""
    manager = require("matplotlib.font_manager", "plots")
    lacking = set(map(ord, "".join(drawable(text).split())))
    families: list[str] = []
    upright = (each for each in manager.fontManager.ttflist if each.style == "normal" and each.weight == 400)
    for font in sorted(upright, key=lambda each: (each.name != _FONT, "Sans" not in each.name, each.name)):
        if families and not lacking:
            break
        if "Last Resort" in font.name or not Path(font.fname).exists():
            continue
        if (covered := lacking & manager.get_font(font.fname).get_charmap().keys()) or not families:
            families.append(font.name)
            lacking -= covered
    if lacking:
        log.warning(
            "No font that Matplotlib knows has %s, so a PDF or a PNG shows boxes. Draw an SVG, or install "
            "one such as Noto and delete Matplotlib's cache.",
            " ".join(map(chr, sorted(lacking)[:5])),
        )
    return families
