"""Pictures of every site's gain from joining, as standalone SVG."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fedbenefit.decision.results import ClientResult, Estimate, MeanGain
from fedbenefit.report import terms
from fedbenefit.report.charts import Axis
from fedbenefit.report.templating import fill, short
from fedbenefit.report.wording import Words

_WIDTH = 420
_FEW = 12
_MOST_NAMED = 50
"""With more sites, the rows are thin and have no names, so that the picture fits a screen."""


def ranked(results: Iterable[ClientResult]) -> list[ClientResult]:
    """Those that have a gain, with the largest first."""
    compared = (result for result in results if result.best_gain)
    return sorted(compared, key=lambda result: -result.best_gain.value if result.best_gain else 0)


def pictures(
    results: Sequence[ClientResult], mean: MeanGain | None, links: Mapping[str, str], words: Words
) -> list[str]:
    """For the report: the sites by name if they are few enough, and by size if they are many."""
    drawn = ranked(results)
    by_name = [picture(results, mean, links)] if 0 < len(drawn) <= _MOST_NAMED else []
    sized = [result for result in drawn if result.n]
    return [*by_name, _by_size(sized, links, words)] if len(sized) > _FEW else by_name


def picture(
    results: Sequence[ClientResult],
    mean: MeanGain | None = None,
    links: Mapping[str, str] | None = None,
) -> str:
    """Each site's expected gain with its interval.

    Parameters
    ----------
    results
        Those of one dataset.
    mean
        Their mean plain gain, to draw above them.
    links
        By site, the address to which it leads.

    Returns
    -------
    str
        An SVG file.
    """
    drawn, means = ranked(results), [mean] if mean else []
    named = len(drawn) <= _MOST_NAMED
    step = (26 if len(drawn) <= _FEW else 15) if named else max(600 / len(drawn), 2)
    names = [short(row.client, 16) if named else "" for row in drawn]
    # About 8.5 units a letter leaves room for names in capitals.
    left = 20 + 8.5 * max(map(len, [*names, "Test mean" if means else ""]))
    legend = _legend(drawn)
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
        measure=terms.measure(results),
        links=links or {},
        undrawn=len(results) - len(drawn),
    )


def _by_size(drawn: list[ClientResult], links: Mapping[str, str], words: Words) -> str:
    """Gain against the number of rows, on a logarithmic scale."""
    legend = _legend(drawn)
    top = 18 * math.ceil(len(legend) / 2) + 16
    sizes = np.log10([row.n or 1 for row in drawn])
    values = [row.best_gain.value for row in drawn if row.best_gain]
    low, high = sizes.min() - 0.1, sizes.max() + 0.1
    steps = (1, 3) if high - low > 1.5 else (1, 1.5, 2, 3, 5, 7)
    ticks = (round(step * 10**power) for power in range(9) for step in steps)

    def across(log_size: float) -> float:
        return round(float(np.interp(log_size, (low, high), (56, _WIDTH - 14))), 1)

    y = Axis([0, *values], top + 260, top, 6)
    return fill(
        "sizes.svg",
        width=_WIDTH,
        y=y,
        ticks={n: across(math.log10(n)) for n in ticks if low <= math.log10(n) <= high},
        sites=[
            (row, across(size), y(value), terms.VERDICTS[row.verdict])
            for row, size, value in zip(drawn, sizes, values, strict=True)
        ],
        size=1 if len(drawn) <= _MOST_NAMED else 0.6,
        legend=legend,
        measure=terms.measure(drawn),
        links=links,
        unit=words.unit,
    )


def _legend(drawn: list[ClientResult]) -> list[terms.Look]:
    present = {row.verdict for row in drawn}
    return [look for name, look in terms.VERDICTS.items() if name in present]


def _span(gains: list[Estimate], means: list[MeanGain]) -> list[float]:
    """Among many sites, the few widest intervals end in arrows, or they would squash the rest."""
    span = [0, *(gain.value for gain in gains), *(b or 0 for m in means for b in (m.low, m.high))]
    if gains:
        cut = 0.1 if len(gains) > _FEW else 0
        span.append(float(np.quantile([gain.low for gain in gains], cut)))
        span.append(float(np.quantile([gain.high for gain in gains], 1 - cut)))
    return span
