"""The templates, which escape users' text, and the forms in which they write numbers."""

import math
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_EMPTY = "–"


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def number(value: Any, form: str = ".3f") -> str:
    if not isinstance(value, int | float):
        return "n/a" if value in (None, "") else str(value)
    if isinstance(value, int) and form.endswith("g"):
        return str(value)
    return format(value, form).replace("-", "−") if math.isfinite(value) else "n/a"


def figure(value: float | None, form: str, scale: float = 1) -> str:
    """A dash where there is no value, and no minus before a value that rounds to zero."""
    if value is None:
        return _EMPTY
    sign = "+" if form.startswith("+") else ""
    return format(scale * value, f"{sign}z{form.removeprefix('+')}").replace("-", "−")


def points(share: float | None, form: str = "+.1f") -> str:
    return figure(share, form, 100)


def signed(share: float | None, scale: float = 100) -> str:
    """With a second decimal where the first would hide on which side of zero it lies."""
    if share is None or abs(share) < 1e-12:
        return figure(share, ".1f")
    value = scale * share
    return format(value, "+.2f" if abs(value) < 0.05 else "+.1f").replace("-", "−")


def interval(estimate: Any) -> str:
    """Of anything with `low` and `high`, in points."""
    return f"{signed(estimate.low)} to {signed(estimate.high)}"


def significant(*values: float, precision: float = 0) -> list[str]:
    """With the decimals that give two significant digits of `precision`, or of the largest."""
    size = precision or max(map(abs, values))
    digits = min(max(1 - math.floor(math.log10(size)), 0), 8) if 0 < size < math.inf else 0
    return [figure(value, f",.{digits}f") for value in values]


def opening(text: str) -> str:
    """With a capital first letter. The others stay as they are."""
    return text[:1].upper() + text[1:]


def today() -> str:
    day = date.today()
    return f"{day.day} {day:%B %Y}"


def percent(share: float | None, digits: int = 1) -> str:
    return figure(share, f".{digits}%")


def short(text: Any, most: int) -> str:
    text = str(text)
    # The end is kept, since long names often differ only there.
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = number, figure, points, signed, interval, percent, short, opening
    environment.filters |= {each.__name__: each for each in filters}
    environment.globals |= {"today": today, "significant": significant}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
