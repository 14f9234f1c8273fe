"""The figure of a sweep: what joining changes as one key varies."""

import math
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fedbenefit.config.specs import NONE, OWN
from fedbenefit.core.notions import NOTIONS
from fedbenefit.report import style
from fedbenefit.report.curves import LINE, add_legend, finish_axes, new_page, ring
from fedbenefit.report.lettering import printable, shorten, wrap

_MOST_ROWS = 12
_SERIES = ["method", "federation", "intervention"]


def sweep(table: pd.DataFrame, key: str, title: str, width: float) -> Figure:
    """Draw one dataset's rows of sweep_summary.csv.

    `key` runs along each panel. A row of panels is one combination of the other keys' values.
    """
    keys = list(table.columns[: table.columns.get_loc("method")])
    others = [name for name in keys if name != key]
    table = table.assign(**{name: table[name].map(_text) for name in keys})
    is_baseline = table["method"].isin(["local", "local_fair"])
    table = table if is_baseline.all() else table[~is_baseline]
    table = table.assign(
        row=["\n".join(f"{k}\n= {row[k]}" for k in others) for row in table.to_dict("records")],
        value=table[key] if key else "",
    )
    rows, values = list(table["row"].unique()), list(table["value"].unique())
    series = table.groupby(_SERIES, sort=False).ngroup()
    shift = 0.4 * (series - series.max() / 2) / (series.max() + 1)
    table = table.assign(series=series, x=table["value"].map(values.index) + shift)
    notions = table["notion"].unique()
    gap = NOTIONS[notions[0]].gap_name if len(notions) == 1 else "gap"
    headings = {
        "accuracy_gain": ("Accuracy minus alone", "higher is better"),
        "own_disparity_change": (f"Own {gap} minus alone", "lower is better"),
        "share_gain": ("Share of clients", "more accurate than alone"),
    }
    shown, room = rows[:_MOST_ROWS], width / 3 - 30
    figure = new_page(title, width, 1.4 + 1.45 * len(shown))
    panels = figure.subplots(len(shown), 3, sharex=True, sharey="col", squeeze=False)
    for row, three in zip(shown, panels, strict=True):
        for metric, axes in zip(headings, three, strict=True):
            own = table[(table["row"] == row) & (table["metric"] == metric)]
            for index in own["series"].unique():
                _curve(axes, own[own["series"] == index], index)
            _mark_failures(axes, own)
            axes.axhline(0.5 if metric == "share_gain" else 0, color=style.MUTED, linewidth=0.6)
            finish_axes(axes)
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        lines = (shorten(printable(line), 95, style.BODY) for line in row.split("\n"))
        three[0].set_ylabel("\n".join(lines), size=style.BODY)
    labels = [shorten(printable(value), 70, style.SMALL) for value in values]
    is_crowded = max(map(len, labels)) * 0.7 * style.SMALL > room / len(values)
    for heading, top, bottom in zip(headings.values(), panels[0], panels[-1], strict=True):
        title_lines = (line for part in heading for line in wrap(part, room, style.BODY, True))
        top.set_title("\n".join(title_lines), size=style.BODY, weight="bold")
        bottom.set_xticks(range(len(values)), labels, rotation=90 if is_crowded else 0)
        bottom.set_xlim(-0.5, len(values) - 0.5)
        bottom.set_xlabel(shorten(printable(key), room, style.BODY), size=style.BODY)
    panels[0, -1].set_ylim(-0.04, 1.04)
    more = f" The first {len(shown)} of {len(rows)} rows." if rows != shown else ""
    add_legend(figure, _note(table) + more)
    return figure


def _curve(axes: Any, points: pd.DataFrame, index: int) -> None:
    colour, marker = style.symbol(index)
    label = printable(_label(points.iloc[0]))
    axes.plot(points["x"], points["mean"], color=colour, marker=marker, label=label, **LINE)
    axes.vlines(points["x"], points["low"], points["high"], color=colour, linewidth=0.7)


def _mark_failures(axes: Any, points: pd.DataFrame) -> None:
    ring(axes, points[points["target_missed"]], "x", "mean")
    if len(constant := points[points["degenerate"]]):
        look = {"color": style.ALERT, "markersize": 7, "markeredgewidth": 0.6}
        axes.plot(constant["x"], constant["mean"], "x", label="every trial degenerate", **look)


def _label(run: pd.Series) -> str:
    if run["federation"] not in (NONE, "mixed", "pooled"):
        return f"{run['label']}, {run['federation']}"
    mitigates = run["intervention"] not in (NONE, OWN)
    return f"{run['label']} on {run['intervention']}" if mitigates else run["label"]


def _note(table: pd.DataFrame) -> str:
    level, repeats = 100 * table["level"].iloc[0], table["repeats"].max()
    spread = f"Lines are {level:g}% intervals over {repeats} repeats."
    return (
        f"Means over clients. {spread if repeats > 1 else 'One repeat gives no interval.'} "
        "Alone is the fair local model for a fair method, and the plain one for the others."
    )


def _text(value: Any) -> str:
    """A key's column comes back from its file as numbers, if all its values look like them."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return str(value)
