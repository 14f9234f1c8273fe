"""One picture of every site's gain from joining, as a standalone SVG."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fedbenefit.decision.results import ClientResult, Estimate, MeanGain
from fedbenefit.report import terms
from fedbenefit.report.charts import Axis
from fedbenefit.report.templating import fill, short

_WIDTH = 420
_MOST_NAMED = 50
"""With more sites, the rows are thin and have no names, so that the picture fits a screen."""


def ranked(results: Iterable[ClientResult]) -> list[ClientResult]:
    """Those that have a gain, with the largest first."""
    compared = (result for result in results if result.best_gain)
    return sorted(compared, key=lambda result: -result.best_gain.value if result.best_gain else 0)


def picture(results: Sequence[ClientResult], mean: MeanGain | None = None) -> str:
    """From one dataset's results, and their mean."""
    drawn, means = ranked(results), [mean] if mean else []
    named = len(drawn) <= _MOST_NAMED
    step = (26 if len(drawn) <= 12 else 15) if named else max(600 / len(drawn), 2)
    names = [short(row.client, 16) if named else "" for row in drawn]
    # About 8.5 units a letter leaves room for names in capitals.
    left = 20 + 8.5 * max(map(len, [*names, "Mean" if means else ""]))
    present = {row.verdict for row in drawn}
    legend = [look for name, look in terms.VERDICTS.items() if name in present]
    top = 18 * math.ceil(len(legend) / 2) + 48
    first = top + 26 * len(means) + 10
    bottom = round(first + step * max(len(drawn) - 1, 0) + 10)
    return fill(
        "gains.svg",
        width=_WIDTH,
        top=top,
        bottom=bottom,
        x=Axis(
            _span([row.best_gain for row in drawn if row.best_gain], means), left, _WIDTH - 20, 6
        ),
        sites=[
            (row, name, round(first + step * place, 1), terms.VERDICTS[row.verdict])
            for place, (row, name) in enumerate(zip(drawn, names, strict=True))
        ],
        size=1 if named else 0.6,
        means=means,
        legend=legend,
        measure=terms.measure(results).title,
        undrawn=len(results) - len(drawn),
    )


def _span(gains: list[Estimate], means: list[MeanGain]) -> list[float]:
    """Among many sites, the few widest intervals end in arrows, or they would squash the rest."""
    span = [0, *(gain.value for gain in gains), *(b or 0 for m in means for b in (m.low, m.high))]
    if gains:
        cut = 0.1 if len(gains) > 12 else 0
        span.append(float(np.quantile([gain.low for gain in gains], cut)))
        span.append(float(np.quantile([gain.high for gain in gains], 1 - cut)))
    return span
