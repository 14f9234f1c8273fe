"""The threshold shifts that meet a fairness limit: flag a row if risk − λ·w > threshold.

Each gap is a contrast over the cells (group, label). Its w is that contrast's expected value for a
row, and λ holds the Lagrange multipliers. So λ·w is one shift per cell, weighted by the row's
probability of being in that cell. With the group known, this is the rule of Hardt et al. (2016).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fedbenefit.core.networks import sigmoid
from fedbenefit.decision.fairness.rule import RiskRange

_LEAST_BUDGET, _FULL_BUDGET = 0.5, 0.9
_MIDWAY_ROWS = 1000  # at which a blind rule's budget is halfway between those
_MODEL_ERROR = 0.05  # a typical error in a gap that is worked out from the groups' probabilities
_SIZES = np.append(0, np.geomspace(0.003, 3, 24))  # of λ·w, as a root mean square
_STEEP = 0.02  # a change in a gap between two sizes that is too large to interpolate


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdProblem:
    """The rows on which a rule is tuned."""

    risk: np.ndarray
    threshold: float
    weights: np.ndarray
    cells: np.ndarray
    cell_probabilities: np.ndarray
    """By [row, cell]."""
    contrasts: np.ndarray
    """By [gap, cell]."""
    blind: bool


def threshold_shifts(problem: ThresholdProblem, limits: Sequence[float]) -> np.ndarray:
    """For each limit, the smallest shift that meets it, or that comes nearest within the budget.

    Parameters
    ----------
    problem
        The training rows.
    limits
        The first is met most exactly: the line search is refined where it crosses that limit,
        and with several gaps, the direction of λ is the best one for it.

    Returns
    -------
    The shifts by [limit, cell].
    """
    risk, threshold, in_cell = problem.risk, problem.threshold, problem.cell_probabilities
    contrasts = problem.contrasts[:, : in_cell.shape[1]]
    row_contrasts = problem.contrasts[:, problem.cells] * problem.weights / problem.weights.sum()
    if problem.blind:
        row_contrasts = _denoised(row_contrasts, problem)
    # Hard decisions make λ jump between folds, but soft ones understate the gap. So they are
    # sharper with more rows, and near a threshold where risks lie close together.
    bandwidth = 0.2 * threshold * (1 - threshold) * min(1, np.sqrt(600 / len(risk)))
    margin, w = (risk - threshold) / bandwidth, in_cell @ contrasts.T / bandwidth
    w *= RiskRange.around(threshold, blind=problem.blind).holds(risk)[:, None]
    direction = np.sign(row_contrasts @ sigmoid(margin))
    if len(contrasts) > 1:
        direction = _direction(margin, w, row_contrasts, limits[0])
    size = bandwidth * np.sqrt(np.mean((w @ direction) ** 2))
    if not size > 1e-9:
        return np.zeros((len(limits), in_cell.shape[1]))

    # A line search along that direction, interpolated between a few sizes. It needs no gradient,
    # so on thousands of rows its decisions are nearly hard.
    sharpness = max(1, len(risk) / 2000)

    def costs_and_gaps(scales: np.ndarray) -> np.ndarray:
        moved = np.outer(np.float32(w @ direction), np.float32(scales))
        shifted = np.float32(margin[:, None]) - moved
        changes = (margin > 0)[:, None] - np.float32(shifted > 0)
        costs = np.float32((risk - threshold) * problem.weights) @ changes
        return np.vstack([costs, np.float32(row_contrasts) @ sigmoid(sharpness * shifted)])

    scales = _SIZES / size
    found = costs_and_gaps(scales)
    if after := _steep_crossing(found[1:], limits[0]):
        between = np.linspace(scales[after - 1], scales[after], 10)[1:-1]
        found = np.hstack([found[:, :after], costs_and_gaps(between), found[:, after:]])
        scales = np.insert(scales, after, between)
    costs, *gaps = map(_interpolated, found)
    largest_gap = np.abs(gaps).max(0)
    affordable = costs <= budget(risk, threshold, problem.weights, problem.blind)
    largest_gap[1:][~np.logical_and.accumulate(affordable)[1:]] = np.inf
    # Where no shift meets a limit, the last sliver of the gap is not worth any price.
    reachable = largest_gap.min()
    bounds = np.where(reachable <= np.array(limits), limits, reachable + 0.005)
    first = (largest_gap <= bounds[:, None]).argmax(1)
    return np.outer(_interpolated(scales)[first], direction @ contrasts)


def budget(risk: np.ndarray, threshold: float, weights: np.ndarray, blind: bool) -> float:
    """The most that a rule may cost, as a sum of |risk − threshold| over the decisions it changes.

    A constant decision meets every limit, so a rule must keep some of what the model gains over
    the best constant. A blind rule on few rows keeps half, since its aim is less sure.
    """
    margin = (risk - threshold) * weights
    over_constant = min(margin.clip(0).sum(), (-margin).clip(0).sum())
    doubt = blind / (1 + (weights.sum() / _MIDWAY_ROWS) ** 2)
    return float(over_constant * (_FULL_BUDGET - doubt * (_FULL_BUDGET - _LEAST_BUDGET)))


def _steep_crossing(gaps: np.ndarray, limit: float) -> int:
    """The first size that meets or leaps over the limit, if the step to it is steep, or else 0.

    Where many rows are alike, a blind rule changes all their decisions within one step.
    """
    is_across = np.abs(gaps) <= limit
    is_across |= np.sign(gaps) != np.sign(gaps[:, :1])
    after = int(is_across.all(0).argmax())
    return after if np.abs(gaps[:, after] - gaps[:, after - 1]).max() > _STEEP else 0


def _interpolated(at_sizes: np.ndarray) -> np.ndarray:
    n = len(at_sizes)
    return np.interp(np.linspace(0, n - 1, 40 * n), np.arange(n), at_sizes)


def _denoised(observed: np.ndarray, problem: ThresholdProblem) -> np.ndarray:
    """Each row's weight in each gap, by [gap, row], for a rule that cannot see the groups.

    Such a rule changes only the gap that the groups' probabilities give. The observed gap adds
    sampling noise to that, and the error of those probabilities. The more rows, the more of the
    difference is error, and the more of it counts.
    """
    in_cell = problem.cell_probabilities.T * problem.weights
    contrasts = problem.contrasts[:, : len(in_cell)]
    # Both sides of a gap must weigh the same, or flagging everybody would show one.
    inside, outside = contrasts.clip(0) @ in_cell, (-contrasts).clip(0) @ in_cell
    expected = inside / (inside.sum(1, keepdims=True) + 1e-12)
    expected -= outside / (outside.sum(1, keepdims=True) + 1e-12)
    decision_variance = max(np.var(problem.risk > problem.threshold), 0.05)
    noise = ((observed - expected) ** 2).sum(1, keepdims=True) * decision_variance
    return expected + (observed - expected) * _MODEL_ERROR**2 / (_MODEL_ERROR**2 + noise)


def _direction(
    margin: np.ndarray, w: np.ndarray, contrasts: np.ndarray, limit: float
) -> np.ndarray:
    """The λ that minimises the mean of (λ·w)², among those that bring every gap within the limit.

    It is only a direction for the line search, which checks the gaps itself.
    """
    initial_gaps = contrasts @ sigmoid(margin)
    largest = np.abs(initial_gaps).max()
    # A little inside the limit, so that the path along λ crosses it. Where it is met already,
    # the direction serves the tighter limits only.
    target = 0.95 * (largest / 2 if largest <= limit else limit)
    unit = np.sqrt(np.mean(w**2, axis=0)) + 1e-9
    w = w / unit
    cost = w.T @ w / len(w) + 1e-4 * np.eye(len(unit))

    def slack(multipliers: np.ndarray, bound: float) -> np.ndarray:
        gaps = contrasts @ sigmoid(margin - w @ multipliers)
        return 50 * np.concatenate([bound - gaps, bound + gaps])

    def slack_jacobian(multipliers: np.ndarray, bound: float) -> np.ndarray:
        soft = sigmoid(margin - w @ multipliers)
        jacobian = (contrasts * (soft * (1 - soft))) @ w
        return 50 * np.vstack([jacobian, -jacobian])

    # In stages, since one linearised leap to the limit lands far from the nearest solution.
    multipliers = np.zeros(len(unit))
    for bound in np.linspace(largest, target, 5)[1:]:
        solution = minimize(
            lambda m: (m @ cost @ m / 2, cost @ m),
            multipliers,
            jac=True,
            method="SLSQP",
            constraints={"type": "ineq", "fun": slack, "jac": slack_jacobian, "args": [bound]},
            options={"maxiter": 8, "ftol": 0.02},
        )
        if not slack(solution.x, bound).min() > slack(multipliers, bound).min():
            break
        multipliers = solution.x
    return (multipliers if multipliers.any() else initial_gaps) / unit
