"""Exponentiated Gradient (Agarwal et al. 2018), with the constants and the steps of AIF360's.

It finds the mixture Q of classifiers with the least error under parity constraints, as the saddle
point of the Lagrangian

    min over Q, max over λ >= 0 with |λ|₁ <= B, of  error(Q) + λ · (distances(Q) - bound).

The multipliers λ take exponentiated-gradient steps, and an oracle for cost-sensitive classification
gives the best response to each. A row's cost depends only on its cell, which is its group and
label, so all but the oracle needs only counts by cell.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog

from fedbenefit.core.notions import Notion
from fedbenefit.core.rows import Rows

Oracle = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From each row's label and cost, a classifier's weights and its decision on each row."""

_B = 100.0  # the bound on the multipliers' sum
_ROUNDS = 50
_ROUNDS_BEFORE_STOP = 5
_RATE = 2 / _B
_CHECKS = (8, 13, 21, 34)  # the rate falls in these rounds, unless the gap has since the last
_TIE = 1e-8


class ParityConstraints:
    """Two constraints for each event and group in it: its rate is not too high, nor too low."""

    def __init__(self, rows: Rows, attribute: str, notion: Notion) -> None:
        self.cells = rows.cells(attribute)[0].astype(np.intp)
        counts = rows.counts(attribute)
        self.counts, self.labels = counts.ravel(), np.arange(counts.size) % 2
        groups = np.arange(counts.size) // 2
        self.shares: list[np.ndarray] = []
        """For each event, the share of each group that it holds."""
        above = []
        for event, sizes in zip(notion.events, notion.by_event(counts[:-1]), strict=True):
            within = np.isin(self.labels, event) & (groups < len(sizes))
            present = np.flatnonzero(sizes)
            above += [within * ((groups == g) / sizes[g] - 1 / sizes.sum()) for g in present]
            self.shares.append(sizes[present] / sizes.sum())
        self.distances = np.vstack([above, np.negative(above)])
        """Turns the selected rows by cell into each constraint's distance from the overall rate."""

    def project(self, multipliers: np.ndarray) -> np.ndarray:
        """The smallest multipliers that rank all classifiers as these do."""
        high, low = multipliers.reshape(2, -1)
        ends = np.cumsum([len(shares) for shares in self.shares])
        net = high - low
        # An event's distances, weighted by the shares, add up to zero, so that much is free to go.
        for own, shares in zip(np.split(net, ends[:-1]), self.shares, strict=True):
            order = np.argsort(own / shares, kind="stable")
            median = order[np.searchsorted(shares[order].cumsum(), shares.sum() / 2)]
            own -= shares * (own[median] / shares[median])
        return np.append(net, -net).clip(0)


def fair_mixture(
    constraints: ParityConstraints, bound: float, oracle: Oracle, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights by [classifier, `size`], and the share of each classifier."""
    lagrangian, rate = _Lagrangian(constraints, bound, oracle, size), _RATE
    theta = np.zeros(len(constraints.distances))
    total, responses = np.zeros_like(theta), []
    best: list[tuple[float, np.ndarray]] = []
    lowest = checked = np.inf
    for iteration in range(_ROUNDS):
        multipliers = _B * np.exp(theta) / (1 + np.exp(theta).sum())
        total += multipliers
        responses.append(lagrangian.best_response(multipliers))
        average = np.bincount(responses) / len(responses)
        gap = lagrangian.gap(average, total / len(responses))
        lowest = min(lowest, gap)
        solved = lagrangian.solve() if iteration else (np.inf, average)
        best.append((gap, average) if gap < solved[0] else solved)
        if iteration >= _ROUNDS_BEFORE_STOP and best[-1][0] < lagrangian.tolerance:
            break
        if iteration in _CHECKS:
            rate *= 0.8 if lowest > 0.8 * checked else 1
            checked = lowest
        theta += rate * lagrangian.violations[responses[-1]]
    least = min(gap for gap, _ in best)
    shares = next(shares for gap, shares in reversed(best) if gap <= least + _TIE)
    used = np.flatnonzero(shares > 0)
    return np.array([lagrangian.weights[i] for i in used]), shares[used] / shares[used].sum()


class _Lagrangian:
    """The classifiers found so far, each with its error and its violation of each constraint."""

    def __init__(
        self, constraints: ParityConstraints, bound: float, oracle: Oracle, size: int
    ) -> None:
        self.constraints, self.bound, self.oracle, self.size = constraints, bound, oracle, size
        self.weights: list[np.ndarray] = []
        self.errors, self.violations = np.empty(0), np.empty((0, len(constraints.distances)))
        self._solved: dict[int, tuple[float, np.ndarray]] = {}

    @property
    def tolerance(self) -> float:
        """The gap to stop at: half a standard error of the first classifier's error."""
        error = self.errors[0]
        return 0.5 * np.sqrt(error * (1 - error) / (len(self.constraints.cells) - 1))

    def best_response(self, multipliers: np.ndarray) -> int:
        """The number of the classifier with the least Lagrangian. The oracle's is kept if best."""
        constraints, rows = self.constraints, len(self.constraints.cells)
        weights, selected = self._call_oracle(
            2 * constraints.labels - 1 - rows * multipliers @ constraints.distances
        )
        error = np.abs(constraints.labels * constraints.counts - selected).sum() / rows
        violation = constraints.distances @ selected - self.bound
        costs = self.errors + self.violations @ multipliers
        if error + violation @ multipliers >= costs.min(initial=np.inf) - _TIE:
            return int(costs.argmin())
        self.weights.append(weights)
        self.errors = np.append(self.errors, error)
        self.violations = np.vstack([self.violations, violation])
        return len(costs)

    def _call_oracle(self, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and the selected rows by cell, from what selecting a row of each cell gains."""
        cells, counts = self.constraints.cells, self.constraints.counts
        # Where the group decides the label, as in a tiny client, every gain can cancel.
        everyone = gains[counts > 0].min() > -_TIE
        if everyone or gains[counts > 0].max() < _TIE:
            return np.append(np.zeros(self.size - 1), 1.0 if everyone else -1.0), counts * everyone
        costs = np.abs(gains) * len(cells) / (np.abs(gains) @ counts)
        weights, decisions = self.oracle((gains > 0).astype(np.uint8)[cells], costs[cells])
        return weights, np.bincount(cells, decisions, len(counts))

    def gap(self, shares: np.ndarray, multipliers: np.ndarray) -> float:
        """The duality gap of this mixture and these multipliers."""
        projected = self.constraints.project(multipliers)
        error, violation = (
            shares @ self.errors[: len(shares)],
            shares @ self.violations[: len(shares)],
        )
        cost = error + violation @ projected
        gap = max(error + _B * max(violation.max(), 0) - cost, 0)
        # The oracle is not exact, and larger multipliers can draw a better response from it.
        for factor in (1, 2, 5, 10):
            found = self.best_response(factor * multipliers)
            gap = max(gap, cost - self.errors[found] - self.violations[found] @ projected)
            if gap > self.tolerance + _TIE:
                break
        return gap

    def solve(self) -> tuple[float, np.ndarray]:
        """The duality gap and shares of the best mixture so far, by linear programming."""
        found, n_constraints = self.violations.shape
        if found not in self._solved:
            # The last unknown is the mixture's largest violation, whose multiplier is B.
            costs, is_share = np.append(self.errors, _B), np.append(np.ones(found), 0)
            violations = np.vstack([self.violations, -np.ones(n_constraints)])
            zeros = np.zeros(n_constraints)
            shares = linprog(costs, violations.T, zeros, [is_share], [1], method="highs-ds").x[:-1]
            # The dual can have several optima. Solving it apart picks the one that AIF360 does.
            signs = [(0, None)] * n_constraints + [(None, None)]
            dual = np.append(zeros, -1), np.column_stack([-violations, is_share]), costs
            multipliers = linprog(*dual, bounds=signs, method="highs-ds").x[:-1]
            self._solved[found] = self.gap(shares, multipliers), shares
        return self._solved[found]
