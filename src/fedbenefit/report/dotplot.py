"""Drawing one panel: a row for each client, with its marker, interval and shading."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import count, groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from fedbenefit.report import lettering, style
from fedbenefit.report.panels import Chart, Panel


@dataclass(frozen=True)
class Scale:
    left: float
    right: float
    ticks: dict[float, str]


def shared_scale(panels: list[Panel], width: float) -> Scale:
    """Limits that hold zero and every interval, and as many round ticks as can be read."""
    numbers = pd.concat(panel.rows for panel in panels)[["value", "low", "high"]].to_numpy(float)
    numbers = numbers[np.isfinite(numbers)]
    low, high = numbers.min(initial=0), numbers.max(initial=0)
    if high - low < 0.002:
        low, high = low - 0.001, high + 0.001
    for step in (digit * 10.0**power for power in count(-3) for digit in (1, 2, 5)):
        # Zero alone gives no scale, so reach at least one more tick.
        left, right = (low, max(high, step)) if high >= -low else (min(low, -step), high)
        pad = (right - left) * 3 / width
        left, right = left - pad, right + pad
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        needed = lettering.width(f"−{step:.{decimals}f}", style.SMALL) + 1
        if step / (right - left) * width >= max(needed, width / 8) or step >= high - low:
            break
    places = range(math.ceil(left / step), math.floor(right / step) + 1)
    ticks = {i * step: f"{i * step:.{decimals}f}".replace("-", "−") if i else "0" for i in places}
    return Scale(left, right, ticks)


def draw_rows(axes: Axes, rows: pd.DataFrame, chart: Chart, scale: Scale, pitch: float) -> None:
    """Draw the rows from the top down, `pitch` points apart."""
    axes.set_xlim(scale.left, scale.right)
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.yaxis.set_visible(False)
    axes.set_xticks(list(scale.ticks), list(scale.ticks.values()))
    value, low, high = (rows[c].to_numpy(float) for c in ("value", "low", "high"))
    known = np.isfinite(value)
    if not known.any():
        axes.text(0.5, 0.5, "no results", ha="center", va="center", transform=axes.transAxes)
        return
    _shade(axes, list(rows["shade"]), scale.left, scale.right)
    guides = [tick for tick in scale.ticks if tick]
    axes.vlines(guides, -0.5, len(rows) - 0.5, colors="#00000022", linewidths=0.4, zorder=2)
    axes.axvline(0, color=style.MUTED, linewidth=0.5, zorder=2)

    place, symbols = np.arange(len(rows)), chart.symbols
    looks = [symbols.get(objective, style.NO_OBJECTIVE) for objective in rows["objective"]]
    spanned = place[known & np.isfinite(low) & np.isfinite(high)]
    colours, thickness = [looks[i][0] for i in spanned], min(0.8, pitch * 0.35)
    ends = low[spanned], high[spanned]
    axes.hlines(spanned, *ends, colours, linewidths=thickness, gid="intervals", zorder=3)
    size = float(np.clip(pitch * 0.42, 1.7, 3.6))
    filled = rows["shade"].isin(["better", "worse"]).to_numpy() | (not chart.shades)
    alike = defaultdict(list)
    for i in place[known]:
        alike[looks[i], filled[i]].append(i)
    for ((colour, marker), solid), which in alike.items():
        axes.plot(
            value[which],
            which,
            marker,
            markersize=size * (0.88 if marker in "sD" else 1),
            markeredgewidth=size / 5.5,
            color=colour,
            markerfacecolor=colour if solid else "white",
            clip_on=False,
            gid="clients",
            zorder=4,
        )
    _label_missing(axes, place[~known], scale, pitch)


def _shade(axes: Axes, shades: list[str], left: float, right: float) -> None:
    # Neighbours share one band, or PDF viewers would show seams between them.
    bands, colours, top = [], [], -0.5
    for shade, alike in groupby(shades):
        end = top + len(list(alike))
        if shade:
            bands.append([(left, top), (right, top), (right, end), (left, end)])
            colours.append(style.SHADES[shade])
        top = end
    shading = PolyCollection(bands, facecolors=colours, linewidths=0, gid="shading", zorder=1)
    axes.add_collection(shading, autolim=False)


def _label_missing(axes: Axes, places: np.ndarray, scale: Scale, pitch: float) -> None:
    if pitch >= style.SMALL:
        spots = list(places)
    else:
        spots = [places.mean()] if len(places) * pitch >= style.SMALL else []
    # On the roomier side of zero, clear of its line.
    middle = (scale.right if scale.right > -scale.left else scale.left) / 2
    for spot in spots:
        axes.text(middle, spot, "n/a", ha="center", va="center_baseline", color=style.MUTED)
