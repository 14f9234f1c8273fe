"""The decision rule that meets a fairness limit: decide 1 if risk − λ·w > threshold.

Each gap is a contrast over the cells (group, label), and its w is that contrast's expected value
for a row. So λ·w is one table by [group, label], the *tilt*, weighted by the row's chance of being
in each cell. With the group known, this is the rule of Hardt et al. (2016).
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from fedbenefit.core.networks import sigmoid
from fedbenefit.core.notions import Notion

LEAST_ROWS = 30
"""A group with fewer rows in one of the notion's events cannot carry a limit."""
_BLIND_BUDGET, _AWARE_BUDGET = 0.5, 0.9
_MODEL_ERROR = 0.05  # a typical error in a gap that is worked out from the groups' probabilities
_SIZES = np.append(0, np.geomspace(0.003, 3, 24))  # of λ·w, as a root mean square
_BETWEEN = np.linspace(0, len(_SIZES) - 1, 40 * len(_SIZES))


def large_groups(counts: np.ndarray, notion: Notion) -> np.ndarray:
    """The groups that can carry a limit, from rows by [group, label]."""
    return np.flatnonzero(np.min(notion.by_event(counts), axis=0) >= LEAST_ROWS)


def contrasts(cells: np.ndarray, n_groups: int, notion: Notion) -> np.ndarray:
    """By [gap, cell]. Over the rows, the mean of contrast × decision is a group's signed gap.

    A cell is 2 × group + label. Rows of the group `n_groups` count in no gap.
    """
    shares = np.bincount(cells, minlength=2 * n_groups + 2) / len(cells)
    group, label = np.divmod(np.arange(len(shares)), 2)
    found = []
    for event in notion.events:
        counted = (label[:, None] == event).any(1) & (group < n_groups)
        for z in range(1 if n_groups == 2 else n_groups):
            inside, outside = counted & (group == z), counted & (group != z)
            # A group of a few persons may have no row in the training folds, and then no gap.
            ours, theirs = shares @ inside, shares @ outside
            found.append(inside / ours - outside / theirs if ours and theirs else 0 * shares)
    return np.array(found)


def cell_chances(risk: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """P(cell | inputs) by [row, cell], from P(group | inputs, label) by [row, group, label]."""
    return (chances * np.column_stack([1 - risk, risk])[:, None]).reshape(len(risk), -1)


def tilts(
    risk: np.ndarray,
    in_cell: np.ndarray,
    cells: np.ndarray,
    contrast: np.ndarray,
    threshold: float,
    limits: Sequence[float],
    blind: bool = False,
) -> np.ndarray:
    """By [limit, cell]: the smallest tilt that meets each limit, or that comes nearest to it.

    No tilt costs more than `budget` allows. With several gaps, the tilt's direction is the best
    one for the first limit.
    """
    observed, contrast = contrast[:, cells] / len(cells), contrast[:, : in_cell.shape[1]]
    contrast_of_row = (
        _denoised(observed, in_cell, contrast, risk > threshold) if blind else observed
    )
    # Hard decisions make λ jump between folds, but soft ones understate the gap. So they are
    # sharper with more rows, and near a threshold where risks lie close together.
    width = 0.2 * threshold * (1 - threshold) * min(1, np.sqrt(600 / len(risk)))
    margin, w = (risk - threshold) / width, in_cell @ contrast.T / width
    direction = np.sign(contrast_of_row @ sigmoid(margin))
    if len(contrast) > 1:
        direction = _direction(margin, w, contrast_of_row, limits[0])
    size = width * np.sqrt(np.mean((w @ direction) ** 2))
    if not size > 1e-9:
        return np.zeros((len(limits), in_cell.shape[1]))
    scales = _SIZES / size
    shifted = np.float32(margin[:, None]) - np.outer(np.float32(w @ direction), np.float32(scales))
    knots = np.arange(len(scales))
    gaps = [
        np.interp(_BETWEEN, knots, gap) for gap in np.float32(contrast_of_row) @ sigmoid(shifted)
    ]
    worst = np.abs(gaps).max(0)
    costs = np.float32(risk - threshold) @ ((margin > 0)[:, None] - np.float32(shifted > 0))
    affordable = np.interp(_BETWEEN, knots, costs) <= budget(risk, threshold, blind)
    worst[1:][~np.logical_and.accumulate(affordable)[1:]] = np.inf
    # Where no tilt meets a limit, the last sliver of the gap is not worth any price.
    bounds = np.where(worst.min() <= np.array(limits), limits, worst.min() + 0.005)
    first = (worst <= bounds[:, None]).argmax(1)
    return np.outer(np.interp(_BETWEEN[first], knots, scales), direction @ contrast)


def budget(risk: np.ndarray, threshold: float, blind: bool) -> float:
    """The most that a rule may cost, as a sum of |risk − threshold| over the decisions it changes.

    A constant decision meets every limit, so a rule must keep some of what the model gains over
    the best constant. A blind rule keeps half, since its aim is less sure.
    """
    margin = risk - threshold
    over_constant = min(margin.clip(0).sum(), (-margin).clip(0).sum())
    return float(over_constant * (_BLIND_BUDGET if blind else _AWARE_BUDGET))


def _denoised(
    observed: np.ndarray, in_cell: np.ndarray, contrast: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    """Each row's weight in each gap, by [gap, row], for a rule that cannot see the groups.

    Such a rule changes only the gap that the groups' probabilities give. The observed gap adds
    sampling noise to that, and the error of those probabilities. The more rows, the more of the
    difference is error, and the more of it counts.
    """
    # Both sides of a gap must weigh the same, or flagging everybody would show one.
    ours, theirs = contrast.clip(0) @ in_cell.T, (-contrast).clip(0) @ in_cell.T
    expected = ours / (ours.sum(1, keepdims=True) + 1e-12)
    expected -= theirs / (theirs.sum(1, keepdims=True) + 1e-12)
    noise = ((observed - expected) ** 2).sum(1, keepdims=True) * max(decisions.var(), 0.05)
    return expected + (observed - expected) * _MODEL_ERROR**2 / (_MODEL_ERROR**2 + noise)


def _direction(margin: np.ndarray, w: np.ndarray, contrast: np.ndarray, limit: float) -> np.ndarray:
    """The λ that moves the scores least, among those that bring every gap within the limit."""
    start = contrast @ sigmoid(margin)
    # A little inside the limit, so that the path along λ crosses it. Where it is met already,
    # the direction serves the tighter limits only.
    target = 0.95 * min(limit, np.abs(start).max() / 2 if np.abs(start).max() <= limit else limit)
    unit = np.sqrt(np.mean(w**2, axis=0)) + 1e-9
    w = w / unit
    cost = w.T @ w / len(w) + 1e-4 * np.eye(len(unit))

    def room(multipliers: np.ndarray, bound: float) -> np.ndarray:
        gaps = contrast @ sigmoid(margin - w @ multipliers)
        return 50 * np.concatenate([bound - gaps, bound + gaps])

    def room_slope(multipliers: np.ndarray, bound: float) -> np.ndarray:
        soft = sigmoid(margin - w @ multipliers)
        slope = (contrast * (soft * (1 - soft))) @ w
        return 50 * np.vstack([slope, -slope])

    # In stages, since one linearised leap to the limit lands far from the nearest solution.
    multipliers = np.zeros(len(unit))
    for bound in np.linspace(np.abs(start).max(), target, 5)[1:]:
        constraints = {"type": "ineq", "fun": room, "jac": room_slope, "args": [bound]}
        found = minimize(
            lambda m: (m @ cost @ m / 2, cost @ m),
            multipliers,
            jac=True,
            method="SLSQP",
            constraints=constraints,
            options={"maxiter": 8, "ftol": 0.02},
        )
        if not room(found.x, bound).min() > room(multipliers, bound).min():
            break
        multipliers = found.x
    return (multipliers if multipliers.any() else start) / unit
