"""Figures of curves: each client's frontier, and what clustering keeps as it discloses less."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fedbenefit.report import lettering, style
from fedbenefit.report.lettering import families, shorten, wrap
from fedbenefit.report.options import notion_of

_MOST_CLIENTS = 60
# In points: the least width of a frontier's panel, and of a page with plots side by side.
_PANEL, _TWO_PLOTS = 100, 400
LINE: dict[str, Any] = {"linewidth": 0.9, "markersize": 3, "markeredgewidth": 0.6}


def frontier(table: pd.DataFrame, title: str, width: float) -> Figure:
    clients = list(table["client"].unique())
    shown = clients[:_MOST_CLIENTS]
    columns = min(len(shown), int(width // _PANEL))
    rows = math.ceil(len(shown) / columns)
    figure = new_page(title, width, 1.3 + 1.25 * rows)
    panels = figure.subplots(rows, columns, sharex=True, squeeze=False).ravel()
    methods = list(table["method"].unique())
    for axes, client in zip(panels, shown, strict=False):
        own = table[table["client"] == client]
        for method, points in own.sort_values("target").groupby("method", sort=False):
            colour, marker = style.symbol(methods.index(method))
            alone = points["federation"].iloc[0] == "none"
            label = f"{points['label'].iloc[0]} ({'alone' if alone else 'federated'})"
            dashes = "" if len(points) == 1 else "--" if alone else "-"
            look = {"color": colour, "marker": marker, "linestyle": dashes, "label": label, **LINE}
            axes.plot(points["disparity"], points["accuracy"], **look)
            ring(axes, points[points["target_missed"]], "disparity", "accuracy")
        name = shorten(f"{client} ({own['objective'].iloc[0]})", 80, style.BODY)
        axes.set_title(name, size=style.BODY, family=families(name), pad=2)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5]))
        finish_axes(axes)
    for axes in panels[len(shown) :]:
        axes.set_visible(False)
    for axes in panels[len(shown) - columns : len(shown)]:
        axes.tick_params(labelbottom=True)
        axes.set_xlabel(f"own {notion_of(table).gap_name} (← better)")
    figure.supylabel("test accuracy (better →)", size=style.BODY)
    more = f" The first {len(shown)} of {len(clients)} clients." if clients != shown else ""
    add_legend(figure, f"A point is one target; a client's objective is in brackets.{more}")
    return figure


def disclosure(table: pd.DataFrame, title: str, width: float) -> Figure:
    rows_of_plots = 1 if width >= _TWO_PLOTS else 2
    figure = new_page(title, width, 1.7 + 1.6 * rows_of_plots)
    steps = sorted(table["epsilon"].unique(), reverse=True)
    names = [{math.inf: "∞\ntrue", 0: "0\nrandom"}.get(step, f"{step:g}") for step in steps]
    curves = table[["method", "model"]].drop_duplicates().to_numpy().tolist()
    headings = {
        "own_disparity": (
            f"Own {notion_of(table).gap_name}, cluster minus mixed",
            "mean over clients (← better)",
        ),
        "accuracy": ("Accuracy, cluster minus mixed", "mean over clients (better →)"),
    }
    for axes, metric in zip(
        figure.subplots(rows_of_plots, 2 // rows_of_plots), headings, strict=True
    ):
        heading, direction = headings[metric]
        rows = table[table["metric"] == metric].sort_values("epsilon")
        for i, (method, model) in enumerate(curves):
            points = rows[(rows["method"] == method) & (rows["model"] == model)]
            shift = 0.3 * (i - (len(curves) - 1) / 2) / len(curves)
            points = points.assign(x=[steps.index(step) + shift for step in points["epsilon"]])
            colour, marker = style.symbol(i)
            taken = "model for its objective" if model == "own" else "model that it trained"
            look = {"color": colour, "marker": marker, "linestyle": "-" if model == "own" else "--"}
            label = f"{points['label'].iloc[0]}: a client takes the {taken}"
            axes.plot(points["x"], points["difference"], label=label, **look, **LINE)
            axes.vlines(points["x"], points["low"], points["high"], color=colour, linewidth=0.7)
            ring(axes, points[points["target_missed"]], "x", "difference")
        axes.axhline(0, color=style.MUTED, linewidth=0.6)
        axes.set_xticks(range(len(steps)), names)
        axes.set_title(heading, size=style.HEADING, weight="bold")
        axes.set(xlabel="ε of the reported objective (less disclosure →)", ylabel=direction)
        finish_axes(axes)
    level = 100 * table["level"].iloc[0]
    add_legend(
        figure, f"Lines are {level:g}% intervals over seeds, each of which draws new clusters.", 2
    )
    return figure


def new_page(title: str, width: float, height: float) -> Figure:
    """`width` is in points, and `height` in inches, before what wrapped text adds."""
    given = title.splitlines()
    lines = [line for part in given for line in wrap(part, 0.98 * width, style.TITLE, True)]
    height += (len(lines) - len(given)) * style.TITLE * style.LEADING / 72
    figure = Figure(figsize=(width / 72, height), layout="constrained")
    figure.suptitle("\n".join(lines), x=0.01, ha="left", size=style.TITLE, weight="bold")
    return figure


def ring(axes: Any, points: pd.DataFrame, x: str, y: str) -> None:
    if len(points):
        look = {"markersize": 7, "markerfacecolor": "none", "markeredgewidth": 0.6}
        axes.plot(points[x], points[y], "o", color=style.ALERT, label="target missed", **look)


def finish_axes(axes: Any) -> None:
    axes.spines["left"].set_visible(True)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    axes.tick_params(length=2, width=0.5, pad=1.5)
    axes.grid(color=style.RULE, linewidth=0.25)


def add_legend(figure: Figure, note: str, columns: int = 3) -> None:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    room, handle = 72 * figure.get_figwidth() - 14, 3 * style.BODY
    named = {
        shorten(str(k), 220, style.BODY): v for k, v in lines.items() if str(k)[:6] != "_child"
    }
    rows = math.ceil(len(named) / columns)
    while columns > 1 and _legend_width(list(named), columns) > room:
        columns -= 1
    labels = ["\n".join(wrap(label, room - handle, style.BODY)) for label in named]
    notes = wrap(note, room, style.SMALL)
    more = math.ceil(len(named) / columns) - rows + "".join(labels).count("\n") + len(notes) - 1
    figure.set_figheight(figure.get_figheight() + more * 1.5 * style.BODY / 72)
    options: dict[str, Any] = {"ncols": columns, "frameon": False, "fontsize": style.BODY}
    title = "\n".join(notes)
    figure.legend(named.values(), labels, loc="outside lower center", title=title, **options)


def _legend_width(labels: list[str], columns: int) -> float:
    """Matplotlib fills a column at a time, and adds a handle and a space to each."""
    parts = np.array_split([lettering.width(label, style.BODY) for label in labels], columns)
    return sum(part.max() + 4.8 * style.BODY for part in parts if len(part)) - 2 * style.BODY
