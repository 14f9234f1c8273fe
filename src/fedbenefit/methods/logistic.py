"""Weighted logistic regression, fitted many times on the same inputs with other labels and costs.

It minimises Σ cost × cross-entropy + |w|² / (2 C), in which the intercept is not penalised.

It takes the steps of scikit-learn's warm-started `newton-cholesky` and `lbfgs`, and stops where
they do, since the published numbers depend on that. Only the sums are arranged differently: rows
with the same categories share one row of one-hot columns.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csc_array, issparse

from fedbenefit.core.rows import Inputs

_TOLERANCE = 1e-4
_STEPS = 1000
_WIDEST_NEWTON = 200  # it needs a few steps where L-BFGS needs hundreds, but each costs width²
_MOST_DENSE_CELLS = 2e7


class WarmStartLogistic:
    """Each call starts from the last one's solution."""

    def __init__(self, inputs: Inputs, c: float) -> None:
        rows, numeric = inputs.dense.shape
        # The intercept comes first here, so that it is one of the numeric columns.
        self.by_row = np.ascontiguousarray(np.column_stack([np.ones(rows), inputs.dense]))
        self.numbers = np.ascontiguousarray(self.by_row.T)
        first, self.pattern = _distinct(inputs.onehot)
        self.onehot = Inputs(inputs.dense[first, :0], inputs.onehot[first], inputs.slots).sparse()
        self.by_slot, self.weighted_slots = self.onehot.T, self.onehot.T.copy()
        self.is_narrow = inputs.width <= _WIDEST_NEWTON
        is_small = self.is_narrow and len(first) * inputs.slots <= _MOST_DENSE_CELLS
        self.block: Any = self.onehot.toarray() if is_small else self.onehot
        self.rows_by_pattern = csc_array((np.ones(rows), self.pattern, np.arange(rows + 1)))
        self.split = numeric + 1
        self.l2_penalty = np.append(0, np.full(inputs.width, 1 / (c * rows)))
        self.weights = np.zeros(inputs.width + 1)

    def __call__(self, labels: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights, intercept last, and each row's decision. The mean cost must be 1."""
        self.signs, self.costs = 1 - 2.0 * labels, costs / len(costs)
        self.signed_costs = self.signs * self.costs
        if not (self.is_narrow and self._newton()):
            self._lbfgs()
        return np.roll(self.weights, -1), self._logits(self.weights) > 0

    def _logits(self, weights: np.ndarray) -> np.ndarray:
        of_patterns = self.onehot @ weights[self.split :]
        return weights[: self.split] @ self.numbers + of_patterns.take(self.pattern)

    def _loss(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Its value and gradient, and each row's probability of the wrong label."""
        wrong_logit = self.signs * self._logits(weights)
        odds = np.exp(wrong_logit.clip(max=700))
        total = 1 + odds
        wrong = odds / total
        value = (
            self.costs @ np.maximum(np.log(total), wrong_logit) + self.l2_penalty @ weights**2 / 2
        )
        errors = self.signed_costs * wrong
        gradient = np.append(
            self.numbers @ errors, self.by_slot @ np.bincount(self.pattern, errors)
        )
        return value, gradient + self.l2_penalty * weights, wrong

    def _hessian(self, wrong: np.ndarray) -> np.ndarray:
        curvature = self.costs * wrong * (1 - wrong)
        # Both matrices have a column for each thing that they add up, and carry its weight.
        self.rows_by_pattern.data = curvature
        by_pattern = self.rows_by_pattern @ self.by_row
        self.weighted_slots.data = by_pattern[:, 0].repeat(np.diff(self.onehot.indptr))
        slots, cross = self.weighted_slots @ self.block, self.by_slot @ by_pattern
        hessian, split = np.diag(self.l2_penalty), self.split
        hessian[:split, :split] += (self.numbers * curvature) @ self.by_row
        hessian[split:, split:] += slots.toarray() if issparse(slots) else slots
        hessian[split:, :split], hessian[:split, split:] = cross, cross.T
        return hessian

    def _newton(self) -> bool:
        """Newton's method with an Armijo line search. Returns whether it converged.

        It may not where the penalty is tiny and the labels separate.
        """
        value, gradient, wrong = self._loss(self.weights)
        for _ in range(_STEPS):
            try:
                step = np.linalg.solve(self._hessian(wrong), -gradient)
            except np.linalg.LinAlgError:
                return False
            before, decrement = value, -gradient @ step
            if not 0 <= decrement < np.inf:
                return False
            for length in 0.5 ** np.arange(21):
                value, gradient, wrong = self._loss(self.weights + length * step)
                # The second term lets a step through whose gain is lost in rounding.
                if value <= before - length * decrement / 2048 + 1e-14 * before:
                    break
            else:
                return False
            self.weights = self.weights + length * step
            if max(np.abs(gradient).max(), decrement / 2) <= _TOLERANCE:
                return True
        return False

    def _lbfgs(self) -> None:
        stop = {"maxiter": _STEPS, "maxls": 50, "gtol": _TOLERANCE, "ftol": 2.0**-46}
        self.weights = minimize(
            lambda w: self._loss(w)[:2], self.weights, method="L-BFGS-B", jac=True, options=stop
        ).x


def _distinct(onehot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row of each pattern of categories, and each row's pattern."""
    order = np.lexsort(onehot.T) if onehot.size else np.arange(len(onehot))
    is_new = np.append(True, np.diff(onehot[order], axis=0).any(1))
    pattern = np.empty(len(onehot), np.intp)
    pattern[order] = is_new.cumsum() - 1
    return order[is_new], pattern
