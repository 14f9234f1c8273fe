"""Figures 1 to 19, drawn from the result tables alone."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import StrPath, atomic
from fedbenefit.report import curves, layout, panels, style, sweep_figure
from fedbenefit.report.catalogue import FigureSpec

_DPI = 220
_MOST_PIXELS = 40e6
# Dates and version numbers would make equal figures differ.
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
}


def draw(spec: FigureSpec, tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw one figure.

    Parameters
    ----------
    spec
        One of those that `plan_figures` gives.
    tables
        By name, at least those in `spec.tables`. They may hold other datasets too.

    Returns
    -------
    matplotlib.figure.Figure
        With one `Axes` per panel. It is not registered with pyplot.
    """
    for name in spec.tables:
        if name not in tables:
            raise UserError(f"{spec.name} is drawn from the table {name}.csv, which is missing.")
    own = {name: tables[name][tables[name]["dataset"] == spec.dataset] for name in spec.tables}
    synthetic = any(table["synthetic"].eq(True).any() for table in own.values())
    width = spec.width and spec.width * 72
    with style.settings(spec.font, spec.colours):
        title = f"{spec.title}\nSynthetic data" if synthetic else spec.title
        if spec.kind == "sweep":
            table = own["sweep_summary"]
            return sweep_figure.sweep(table, spec.key, title, width or style.PAGE_WIDTH)
        if spec.kind in ("frontier", "disclosure"):
            return getattr(curves, spec.kind)(own[spec.kind], title, width or style.PAGE_WIDTH)
        if "_vs_" in spec.kind:
            metric, baseline = spec.kind.split("_vs_")
            chart = panels.comparison_chart(own, metric, baseline)
        else:
            (source,) = spec.tables
            chart = panels.label_chart(own[source], source)
        return layout.lay_out(chart, spec.title, synthetic=synthetic, width=width)


def save(figure: Figure, *paths: StrPath) -> None:
    """Write a figure. The same figure gives the same bytes.

    Parameters
    ----------
    figure
        As `draw` gives it.
    *paths
        Each ends in .pdf, .png or .svg, which sets its format.
    """
    formats = [Path(path).suffix.lower().removeprefix(".") for path in paths]
    for path, suffix in zip(paths, formats, strict=True):
        if suffix not in _METADATA:
            raise UserError(f"Can't write a figure to {path}. End the name in .pdf, .png or .svg.")
    width, height = figure.get_size_inches()
    dpi = min(_DPI, int(math.sqrt(_MOST_PIXELS / (width * height))))
    with style.settings():
        for path, suffix in zip(paths, formats, strict=True):
            with atomic(path) as scratch:
                figure.savefig(scratch, format=suffix, dpi=dpi, metadata=_METADATA[suffix])
