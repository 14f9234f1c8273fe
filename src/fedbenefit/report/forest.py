"""Every site's gain from joining as a forest plot, for a paper or a notebook."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from fedbenefit.decision.results import ClientResult
from fedbenefit.report import style, terms
from fedbenefit.report.consortium import Consortium
from fedbenefit.report.templating import points, short

_MOST_NAMED = 50
_MARKERS = {"join": "^", "lean_join": "^", "little_gain": "s", "stay": "v", "no_verdict": "x"}
_FONT_SIZE = 8


def draw(found: Consortium, width: float | None = None) -> Figure:
    """The sites from the largest gain down, under their mean. `width` is in inches."""
    drawn = found.compared
    is_named = len(drawn) <= _MOST_NAMED
    step = 0.24 if len(drawn) <= 12 else 0.15
    height = 1.7 + (step * len(drawn) if is_named else 5)
    figure = Figure((width or 5.5, height), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color=style.INK, linewidth=0.7)
    for verdict in terms.VERDICTS:
        if alike := {i: row for i, row in enumerate(drawn) if row.verdict == verdict}:
            _draw_sites(axes, alike, verdict, 1 if is_named else 0.4)

    names: dict[float, str] = (
        {i: short(row.client, 24) for i, row in enumerate(drawn)} if is_named else {}
    )
    gap = 1.3 if is_named else len(drawn) / 25
    mean = found.means.get("all")
    if mean and mean.sites > 1:
        across = [mean.low, mean.gain, mean.high, mean.gain]
        axes.fill(across, [-gap, -1.25 * gap, -gap, -0.75 * gap], color=style.INK, linewidth=0)
        names = {-gap: f"Mean of {mean.sites:.0f} tested", **names}
    axes.set_yticks(list(names), list(names.values()))
    axes.set_ylim(len(drawn) - 1 + gap / 2, min(names, default=0) - gap / 2)
    axes.tick_params(labelsize=_FONT_SIZE, left=False)
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.grid(axis="x", color="#e3e7ea", linewidth=0.5)
    axes.set_axisbelow(True)

    label = f"Gain from joining, in {found.measure.gain}, with 95% interval"
    if undrawn := len(found.results) - len(drawn):
        label += f"\nNot drawn: {undrawn} of {len(found.results)} sites, which have no gain to show"
    axes.set_xlabel(label, fontsize=_FONT_SIZE, wrap=True)
    if drawn:
        columns = 3 if figure.get_figwidth() >= 5 else 2
        figure.legend(loc="outside upper center", ncols=columns, frameon=False, fontsize=_FONT_SIZE)
    return figure


def _draw_sites(axes: Axes, rows: dict[int, ClientResult], verdict: str, size: float) -> None:
    look, gains = terms.VERDICTS[verdict], [row.best_gain for row in rows.values() if row.best_gain]
    lows, highs = [gain.low for gain in gains], [gain.high for gain in gains]
    axes.hlines(list(rows), lows, highs, color=look.colour, linewidth=1.1 * size)
    axes.plot(
        [gain.value for gain in gains],
        list(rows),
        linestyle="",
        marker=_MARKERS.get(verdict, "o"),
        markersize=3 + 2.5 * size,
        markeredgewidth=size,
        color=look.colour,
        markerfacecolor=look.colour if look.solid else "white",
        label=look.words,
    )


def _tick(gain: float, _: int) -> str:
    return points(round(gain, 9), "+g") if round(gain, 9) else "0"
