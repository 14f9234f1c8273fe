"""Colours, shapes and sizes that all figures share. Lengths are in points."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib.style
from matplotlib.colors import is_color_like, to_hex, to_rgba
from matplotlib.font_manager import fontManager

from fedbenefit.core.errors import UserError, suggest

BUNDLED_FONT = "DejaVu Sans"
PAGE_WIDTH = 7.2 * 72
TITLE, HEADING, BODY, SMALL = 10.0, 8.0, 7.0, 6.0
LEADING = 1.25

INK, MUTED, RULE, ALERT = "#1a1a1a", "#555555", "#b5b5b5", "#a33500"

# Okabe and Ito's palette. The shape repeats what the colour says, for print in grey.
_COLOURS = ("#0072b2", "#d55e00", "#000000", "#cc79a7", "#009e73", "#e69f00", "#56b4e9")
_SHAPES = ("o", "s", "^", "D", "v", "P", "<", ">")
NO_OBJECTIVE = ("#707070", "X")

# Yellow-green against violet stays apart under red-green colour blindness.
SHADES = {"better": "#c4e59f", "favourable": "#f0f8e3", "worse": "#dad6e8", "degenerate": "#f6e6cf"}

_SETTINGS: dict[str, Any] = {
    "font.size": SMALL,
    "text.color": INK,
    "text.parse_math": False,
    # Unhinted text is as wide in a PNG as in a PDF, which the layout relies on.
    "text.hinting": "no_hinting",
    "axes.linewidth": 0.5,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "xtick.major.size": 2,
    "xtick.major.width": 0.5,
    "xtick.major.pad": 1.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "fedbenefit",
}


_look: ContextVar[tuple[str, tuple[str, ...]]] = ContextVar(
    "look", default=(BUNDLED_FONT, _COLOURS)
)


def check(font: str | None, colours: Sequence[str]) -> None:
    installed = sorted({entry.name for entry in fontManager.ttflist})
    if font and font not in installed:
        raise UserError(
            f"The study's `figures.font` is {font!r}, which is not installed. "
            f"{suggest(font, installed)} STIXGeneral, which is like Times, is always there. "
            f"After installing a font, delete fontlist-*.json in {matplotlib.get_cachedir()}."
        )
    for colour in colours:
        if not is_color_like(colour) or not to_rgba(colour)[3]:
            raise UserError(
                f"The study's `figures.colours` has {colour!r}, which is not a colour. "
                'Give a name such as darkorange, or a code in quotes such as "#0072b2".'
            )


@contextmanager
def settings(font: str | None = None, colours: Sequence[str] = ()) -> Iterator[None]:
    """Our matplotlib settings in place of the user's, for the length of a block."""
    check(font, colours)
    family = {"font.family": [font, BUNDLED_FONT]} if font else {}
    with matplotlib.style.context(["default", _SETTINGS, family]):
        given = [to_hex(colour) for colour in colours]
        palette = (*given, *(colour for colour in _COLOURS if colour not in given))
        before = _look.set((font or BUNDLED_FONT, palette))
        try:
            yield
        finally:
            _look.reset(before)


def font() -> str:
    return _look.get()[0]


def symbol(index: int) -> tuple[str, str]:
    """The colour and marker of the attribute at this place in the study."""
    _, colours = _look.get()
    return colours[index % len(colours)], _SHAPES[index % len(_SHAPES)]
