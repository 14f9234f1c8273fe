"""The personal fair model of one client, with or without a federation's weights to start from.

The most accurate classifier under demographic parity thresholds P(label | x) by an amount that
depends on P(group | x). It needs no sensitive attribute at prediction time.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fedbenefit.core.models import Model
from fedbenefit.core.networks import sigmoid
from fedbenefit.core.notions import gaps
from fedbenefit.core.rows import UNKNOWN, Rows
from fedbenefit.core.space import Allowed

SPACE = {"bound": 0.01, "folds": 3}
ALLOWED = {"bound": Allowed(low=0, high=1), "folds": Allowed(low=2, high=20, whole=True)}
_L2_PENALTIES = (1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)


def modelled_groups(n_groups: int) -> range:
    """The groups that get a model against the rest. Of two groups, one is enough."""
    return range(1 if n_groups == 2 else 0, n_groups)


def fit_personal(
    rows: Rows, attribute: str, priors: Mapping[int | None, np.ndarray], params: Mapping[str, Any]
) -> Model:
    """`priors` holds the federation's weights by group, and under None those for the label."""
    from scipy.sparse import hstack

    x = hstack([rows.inputs.sparse(), np.ones((len(rows), 1))], format="csr")
    groups, n_groups = rows.groups[attribute], rows.n_groups[attribute]
    present = [z for z in modelled_groups(n_groups) if (groups == z).any()]
    # Stratified by cell, so that every fold holds the rare ones.
    folds = np.argsort(np.argsort(rows.cells(attribute)[0], kind="stable")) % params["folds"]
    zero, known = np.zeros(x.shape[1]), groups != UNKNOWN
    for_label, risks = _cross_validated(x, rows.labels.astype(float), priors.get(None, zero), folds)
    # A row of unknown group teaches the label's model only. It is not among a group's "rest".
    x, groups, folds = x[known], groups[known], folds[known]
    fits: list[tuple[np.ndarray, ...]] = [(for_label, risks[known])]
    fits += [
        _cross_validated(x, (groups == z).astype(float), priors.get(z, zero), folds)
        for z in present
    ]
    weights, held_out = map(np.array, zip(*fits, strict=True))

    # A decision is 1 where 2 P(label) - 1 > Σ t (P(z) / p - (1 - P(z)) / (1 - p)).
    p = np.array([np.mean(groups == z) for z in present])
    shifts = held_out[1:] / (p * (1 - p))[:, None] - (1 / (1 - p))[:, None]
    t = _multipliers(2 * held_out[0] - 1, shifts, groups, present, n_groups, params["bound"])
    mix = (2.0, *(-t / (p * (1 - p))).tolist())
    return Model(weights, rule="threshold", mix=mix, offset=float(np.sum(t / (1 - p)) - 1))


def _cross_validated(
    x: Any, y: np.ndarray, prior: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Weights shrunk toward `prior`, with the L2 penalty that cross-validation finds best.

    Also returns each row's out-of-fold probability.
    """
    parts = [(x[folds != k], y[folds != k], folds == k) for k in np.unique(folds)]
    starts, best = [prior] * len(parts), (np.inf, 0.0, np.zeros(len(y)))
    for l2_penalty in _L2_PENALTIES:
        scores = np.empty(len(y))
        for k, (fit_x, fit_y, held) in enumerate(parts):
            starts[k] = penalised_logistic(fit_x, fit_y, prior, l2_penalty, starts[k])
            scores[held] = (x @ starts[k])[held]
        loss = np.sum(np.logaddexp(0, scores) - y * scores)
        if loss >= best[0]:
            break
        best = (loss, l2_penalty, scores)
    return penalised_logistic(x, y, prior, best[1], np.mean(starts, axis=0)), sigmoid(best[2])


def penalised_logistic(
    x: Any, y: np.ndarray, prior: np.ndarray, l2_penalty: float, start: np.ndarray
) -> np.ndarray:
    """Ridge logistic regression around `prior`, by SciPy's L-BFGS-B from `start`.

    It minimises summed cross-entropy + l2_penalty / 2 × |w - prior|². The last column is the
    intercept, which has a penalty of only 0.01.
    """
    from scipy.optimize import minimize

    penalties = np.append(np.full(len(prior) - 1, l2_penalty), 0.01)
    # Rare and common categories differ widely in curvature, and L-BFGS is slow unless rescaled.
    scale = (0.2 * x.power(2).sum(0) + penalties) ** -0.5
    transposed = x.T

    def loss(v: np.ndarray) -> tuple[float, np.ndarray]:
        w = v * scale
        scores, distance = x @ w, w - prior
        small = np.exp(-np.abs(scores))
        value = (
            np.sum(np.log1p(small) + np.maximum(scores, 0) - y * scores)
            + penalties @ distance**2 / 2
        )
        p = np.where(scores > 0, 1, small) / (1 + small)
        return value, (transposed @ (p - y) + penalties * distance) * scale

    return minimize(loss, start / scale, jac=True, method="L-BFGS-B", tol=1e-6).x * scale


def _multipliers(
    gain: np.ndarray,
    shifts: np.ndarray,
    groups: np.ndarray,
    present: list[int],
    n_groups: int,
    bound: float,
) -> np.ndarray:
    """The smallest t for each group that brings its gap within the bound, found in turn."""
    t = np.zeros(len(present))
    sizes = np.bincount(groups + 1, minlength=n_groups + 1)[1:]
    for _ in range(1 if len(present) == 1 else 10):
        for i, z in enumerate(present):
            t[i] = 0
            rest = gain - t @ shifts

            def gap(value: float, rest: np.ndarray = rest, i: int = i, z: int = z) -> float:
                selected = np.bincount(groups + 1, rest > value * shifts[i], n_groups + 1)[1:]
                return gaps(sizes, selected)[z]

            t[i] = _bisect(gap, bound)
    return t


def _bisect(gap: Callable[[float], float], bound: float) -> float:
    """The value nearest 0 at which a falling `gap` is within the bound.

    It is 0 if none is: the inputs then say too little about the group to close its gap.
    """
    sign = np.sign(gap(0.0))
    low, high = 0.0, 0.01
    if not sign * gap(0.0) > bound:
        return 0.0
    while sign * gap(sign * high) > bound:
        low, high = high, 2 * high
        if high > 1000:
            return 0.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if sign * gap(sign * middle) > bound else (low, middle)
    return sign * high
