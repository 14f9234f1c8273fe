"""Paired intervals for the difference between two models on the same test rows.

Every metric is a contrast of rates, or the largest absolute value among several. A contrast's
error is close to normal, but an absolute value's is not near zero, which is where fair models are
and where the bootstrap and the delta method give false verdicts. So the difference is written as

    max_k A_k - max_j B_j  =  max_k min_j (A_k - B_j)  =  min_j max_k (A_k - B_j)

over the signed contrasts, and each A_k - B_j is bounded with its paired standard error.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from fedbenefit.core.notions import Notion, ratio
from fedbenefit.evaluation.metrics import BY_ATTRIBUTE

# Added to each cell for each of the four joint predictions, in variances only. Without it, a
# small group on which two models happen to agree would seem to be known exactly.
_PSEUDO_ROWS = 0.5


@dataclass(frozen=True)
class Interval:
    difference: float
    low: float
    high: float


def sampling_bounds(
    metric: str, both: np.ndarray, first: np.ndarray, second: np.ndarray, level: float
) -> np.ndarray:
    """Test-sampling bounds on metric(first) - metric(second), as [pair, (low, high)].

    `both` is one attribute's array of `PairedCounts`; `first` and `second` number the models of
    each pair. The bounds mean nothing where the metric is undefined.
    """
    zero = np.zeros_like(first)
    left = np.array([zero, zero, zero, first, first, second])
    right = np.array([zero, first, second, first, second, second])
    moments = np.moveaxis(both[..., left, right], (0, 1), (2, 3))
    notion = BY_ATTRIBUTE.get(metric)
    strata = _gap_strata(moments, notion) if notion else _accuracy_strata(moments, metric)
    cells, inside, outside = strata
    if not len(inside):
        return np.full((len(first), 2), np.nan)
    # Bonferroni over the contrasts, any of which may be the largest.
    z = ndtri(1 - (1 - level) / (2 * len(inside)))
    if notion:
        inside, outside = np.vstack([inside, -inside]), np.vstack([outside, -outside])
    differences, errors = _contrasts(cells, inside, outside)
    low = (differences - z * errors).min(axis=2).max(axis=1)
    high = (differences + z * errors).max(axis=1).min(axis=1)
    return np.column_stack([low, high])


def over_seeds(differences: np.ndarray, bounds: np.ndarray, level: float) -> Interval:
    """The mean over seeds, with Student's interval for it added in quadrature on each side."""
    mean, n = float(differences.mean()), len(differences)
    if np.isnan(mean):
        return Interval(np.nan, np.nan, np.nan)
    spread = seed_spread(differences.std(ddof=1), n, level) if n > 1 else 0
    below, above = np.hypot(bounds.mean(0) - mean, spread)
    return Interval(mean, *np.clip([mean - below, mean + above], -1, 1))


def seed_spread(deviation: Any, n: Any, level: float) -> Any:
    """Half of Student's interval for a mean of `n` seeds."""
    return stdtrit(n - 1, (1 + level) / 2) * deviation / np.sqrt(n)


def verdict(interval: Interval, *, higher_is_better: bool, margin: float) -> str:
    """Clear only where the whole interval lies beyond the margin."""
    if interval.low > margin:
        return "better" if higher_is_better else "worse"
    if interval.high < -margin:
        return "worse" if higher_is_better else "better"
    return "unclear"


Strata = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Moments (n, a, b, aa, ab, bb) by [pair, cell], and two strata by [contrast, cell].

A stratum's entries are its coefficient on its cells, and 0 elsewhere.
"""


def _accuracy_strata(moments: np.ndarray, metric: str) -> Strata:
    by_label = moments.sum(axis=2)
    n, a, b, aa, ab, bb = by_label[..., 0]
    # With label 0, the correct prediction is 1 - a.
    by_label[..., 0] = [n, n - a, n - b, n - 2 * a + aa, n - a - b + ab, n - 2 * b + bb]
    if metric == "accuracy":
        return by_label.sum(-1, keepdims=True), np.ones((1, 1)), np.zeros((1, 1))
    return by_label, np.array([[0.5, 0]]), np.array([[0, 0.5]])


def _gap_strata(moments: np.ndarray, notion: Notion) -> Strata:
    known = moments[:, :, :-1]
    parts = notion.by_event(known)
    cells = np.concatenate(parts, axis=-1)
    part_of = np.repeat(np.arange(len(parts)), known.shape[2])
    inside, outside = [], []
    for part in range(len(parts)):
        present = (part_of == part) & (cells[0, 0] > 0)
        groups = np.flatnonzero(present)
        # Two groups have one gap between them, and one group has none.
        for group in groups if len(groups) > 2 else groups[1:]:
            inside.append(1.0 * (np.arange(len(present)) == group))
            outside.append(inside[-1] - present)
    return cells, np.array(inside), np.array(outside)


def _contrasts(cells: np.ndarray, *strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A_k - B_j and its standard error, by [pair, k, j].

    A row's influence on a contrast is `weight` × its prediction - `centre`, both set by its cell.
    """
    n, a, b = cells[:3]
    weight, centre_a, centre_b = np.zeros(strata[0].shape), np.zeros(1), np.zeros(1)
    for stratum in strata:
        in_stratum = stratum != 0
        per_row = np.nan_to_num(ratio(np.ones(1), in_stratum @ n[0]))
        weight = weight + stratum * per_row[:, None]
        centre_a = centre_a + stratum * (a @ in_stratum.T * per_row**2)[..., None]
        centre_b = centre_b + stratum * (b @ in_stratum.T * per_row**2)[..., None]
    differences = (a @ weight.T)[:, :, None] - (b @ weight.T)[:, None, :]

    pseudo = _PSEUDO_ROWS * np.array([4, 2, 2, 2, 1, 2])[:, None, None]
    n, a, b, aa, ab, bb = (cells + pseudo)[:, :, None, :]
    variance_a = (weight**2 * aa - 2 * weight * centre_a * a + centre_a**2 * n).sum(-1)
    variance_b = (weight**2 * bb - 2 * weight * centre_b * b + centre_b**2 * n).sum(-1)
    covariance = (weight * ab - centre_a * b) @ weight.T
    covariance -= (weight * a - centre_a * n) @ centre_b.swapaxes(1, 2)
    variance = variance_a[:, :, None] + variance_b[:, None, :] - 2 * covariance
    return differences, np.sqrt(variance.clip(0))
