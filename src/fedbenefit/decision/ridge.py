"""Many ridge logistic regressions on one matrix at once: every fold and strength is a column."""

import copy
import warnings
from typing import Any

import numpy as np
from scipy.linalg import block_diag, eigh
from scipy.sparse import csr_array, hstack, issparse

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.core.networks import sigmoid
from fedbenefit.core.rows import Inputs

_TOLERANCE = 1e-3  # in log likelihood, far below what one row adds
_MAX_STEPS = 500
_WIDEST_EXACT = 1200
_CELLS = 2_000_000


class Ridge:
    """Conjugate gradients, preconditioned by the inputs' covariance, which all the fits share."""

    def __init__(self, inputs: Inputs) -> None:
        x = csr_array(inputs.sparse())
        self.mean = np.asarray(x.mean(0), np.float32)
        self.axes: np.ndarray | None = None
        if inputs.width <= _WIDEST_EXACT:
            covariance = (x.T @ x).toarray() / len(inputs) - np.outer(self.mean, self.mean)
            spread, self.axes = eigh(covariance.astype(np.float32), driver="evd")
        else:
            spread = x.power(2).mean(0) - self.mean**2
        self.spread = spread.clip(0).astype(np.float32)[:, None]
        is_small = inputs.width <= 150 and len(inputs) * inputs.width <= 5 * _CELLS
        self.x: Any = x.astype(np.float32).toarray() if is_small else x.astype(np.float32)

    def with_input(self, values: np.ndarray) -> "Ridge":
        """With one more input, which comes first. The costly preconditioner is kept."""
        wider, column = copy.copy(self), values.astype(np.float32)[:, None]
        parts = [column, self.x]
        wider.x = hstack(parts, format="csr") if issparse(self.x) else np.hstack(parts)
        wider.mean = np.append(column.mean(), self.mean)
        wider.spread = np.vstack([column.var(), self.spread])
        wider.axes = None if self.axes is None else block_diag(np.float32(1), self.axes)
        return wider

    def fit(
        self,
        labels: np.ndarray,
        train: np.ndarray,
        strengths: np.ndarray,
        offset: np.ndarray | None = None,
        start: np.ndarray | None = None,
    ) -> np.ndarray:
        """Weights by [input, fit], with the bias last. `train` marks the rows by [row, fit].

        Each minimises summed cross-entropy + strength / 2 × |w|², with `offset` added to the logit.
        """
        if start is None:
            start = np.zeros((len(self.mean) + 1, len(strengths)), np.float32)
            if offset is None:
                positives = np.count_nonzero(train[labels > 0], axis=0)
                start[-1] = np.log((positives + 0.5) / (train.sum(0) - positives + 0.5))
        chunks = np.array_split(np.arange(len(strengths)), -(-train.size // _CELLS))
        asked = ([a.take(c, -1) for a in (train, strengths, start)] for c in chunks if len(c))
        return np.hstack([self._fit(labels, offset, *chunk) for chunk in asked])

    def logits(self, weights: np.ndarray) -> np.ndarray:
        return self.x @ weights[:-1] + weights[-1]

    def _fit(self, labels: np.ndarray, offset: Any, *by_fit: np.ndarray) -> np.ndarray:
        used, strengths, weights = (part.astype(np.float32) for part in by_fit)
        y, pull = labels.astype(np.float32)[:, None], np.tile(strengths, (len(weights), 1))
        # An offset comes with a level that is worth a few rows. Otherwise the bias is almost free.
        pull[-1] = 0.01 if offset is None else 2
        logits = self.logits(weights) + np.float32(0 if offset is None else offset[:, None])
        direction, before, steepness = 0 * weights, 0 * weights, np.ones_like(strengths)
        fitted, going = weights.copy(), np.arange(len(strengths))
        last_step, descent = 0 * weights, np.zeros_like(strengths)
        for _ in range(_MAX_STEPS):
            risk = sigmoid(logits)
            errors, curvature = (risk - y) * used, risk * (1 - risk) * used
            slope = np.vstack([self.x.T @ errors, _totals(errors)]) + pull * weights
            scaled = self._precondition(slope, _totals(curvature), pull)
            carry = (((slope - before) * scaled).sum(0) / steepness).clip(0)
            # The loss is convex. If it climbs at a step's end as fast as it fell at the start,
            # the step was too long, and half of it is taken back.
            overshot = (slope * last_step).sum(0) > np.maximum(descent, _TOLERANCE)
            direction = np.where(overshot, -last_step / 2, carry * direction - scaled)
            before, steepness = slope, (slope * scaled).sum(0) + 1e-12
            change = self.logits(direction)
            squares = change * change
            bend = np.einsum("rf,rf->f", curvature, squares) + (pull * direction**2).sum(0)
            step = -(slope * direction).sum(0) / (bend + 1e-12)
            # Newton's step overshoots once a logit moves by more than 2. The rows that move most
            # set the pace, since they may be few.
            pace = np.sqrt(np.einsum("rf,rf->f", squares, squares) / (_totals(squares) + 1e-12))
            step /= np.maximum(np.abs(step) * pace / 2, 1)
            step = np.where(overshot, np.minimum(step, 1), step)
            weights += step * direction
            logits += step * change
            last_step = step * direction
            descent = -(slope * last_step).sum(0)
            fitted[:, going] = weights
            # The strong penalties end first.
            if not (goes_on := steepness >= _TOLERANCE).any():
                break
            if goes_on.mean() <= 0.75:
                state = going, used, pull, weights, logits, direction, before, steepness
                kept = (part.compress(goes_on, -1) for part in state)
                going, used, pull, weights, logits, direction, before, steepness = kept
                last_step, descent = last_step.compress(goes_on, -1), descent[goes_on]
        else:
            warnings.warn("A ridge regression", ConvergenceWarning, stacklevel=2)
        return fitted

    def _precondition(self, slope: np.ndarray, total: np.ndarray, pull: np.ndarray) -> np.ndarray:
        """Newton's step, if all rows had the same curvature."""
        centred = slope[:-1] - np.outer(self.mean, slope[-1])
        bend = total * self.spread + pull[:-1]
        step = centred / bend if self.axes is None else self.axes @ (self.axes.T @ centred / bend)
        return np.vstack([step, slope[-1] / (total + pull[-1]) - self.mean @ step])


def _totals(values: np.ndarray) -> np.ndarray:
    """`sum(0)`, which is several times as slow on so few columns."""
    return np.ones(len(values), np.float32) @ values
