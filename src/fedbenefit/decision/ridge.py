"""Many ridge regressions on one matrix at once: every fold and penalty is a column."""

import copy
import warnings
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag, eigh
from scipy.sparse import csr_array, hstack, issparse

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.core.rows import Inputs
from fedbenefit.decision.families import Loss

_TOLERANCE = 1e-3  # in log likelihood, far below what one row adds
_MAX_STEPS = 500
_MAX_WIDTH_OF_COVARIANCE = 1200
_CELLS_AT_ONCE = 2_000_000
_FREE_INTERCEPT = 0.01


@dataclass
class _Search:
    """The state of the fits that have not converged. Every array's last axis is the fit."""

    numbers: np.ndarray
    row_weights: np.ndarray
    penalties: np.ndarray
    coefficients: np.ndarray
    raw: np.ndarray
    direction: np.ndarray
    last_step: np.ndarray
    last_gradient: np.ndarray
    decrement: np.ndarray
    """The squared norm of the last gradient, under the preconditioner."""

    def keep(self, chosen: np.ndarray) -> Self:
        return type(self)(*(getattr(self, f.name).compress(chosen, -1) for f in fields(self)))


class RidgeSolver:
    """Nonlinear conjugate gradients (Polak and Ribière; Nocedal and Wright 2006, section 5.2).

    The preconditioner comes from the inputs' covariance, which all the fits share.
    """

    def __init__(self, inputs: Inputs) -> None:
        is_small = inputs.width <= 150 and len(inputs) * inputs.width <= 5 * _CELLS_AT_ONCE
        x: Any = inputs.matrix() if is_small else csr_array(inputs.sparse())
        self._mean = np.asarray(x.mean(0), np.float32)
        self._eigenvectors: np.ndarray | None = None
        if inputs.width <= _MAX_WIDTH_OF_COVARIANCE:
            gram = x.T @ x if is_small else (x.T @ x).toarray()
            covariance = gram / len(inputs) - np.outer(self._mean, self._mean)
            variances, self._eigenvectors = eigh(covariance.astype(np.float32), driver="evd")
        else:
            variances = (x * x).mean(0) - self._mean**2
        self._variances = variances.clip(0).astype(np.float32)[:, None]
        self._x: Any = x.astype(np.float32)

    def with_input(self, values: np.ndarray) -> Self:
        """With one more input, which comes first. The costly preconditioner is kept."""
        wider, column = copy.copy(self), values.astype(np.float32)[:, None]
        parts = [column, self._x]
        wider._x = hstack(parts, format="csr") if issparse(self._x) else np.hstack(parts)
        wider._mean = np.append(column.mean(), self._mean)
        wider._variances = np.vstack([column.var(), self._variances])
        if self._eigenvectors is not None:
            wider._eigenvectors = block_diag(np.float32(1), self._eigenvectors)
        return wider

    def fit(
        self,
        loss: Loss,
        y: np.ndarray,
        row_weights: np.ndarray,
        l2_penalties: np.ndarray,
        offset: np.ndarray | None = None,
        start: np.ndarray | None = None,
        intercept_penalty: float = _FREE_INTERCEPT,
    ) -> np.ndarray:
        """Minimise Σ weight × loss(y, offset + xᵀw + intercept) + l2_penalty / 2 × ‖w‖².

        Parameters
        ----------
        loss
            Such as a family's.
        y
            The outcome per row.
        row_weights
            By [row, fit]. A held-out row has the weight 0.
        l2_penalties
            One per fit.
        offset
            Raw predictions per row, toward which the fits are shrunk.
        start
            Coefficients to start from.
        intercept_penalty
            The intercept's own ridge penalty.

        Returns
        -------
        The coefficients by [input, fit], with the intercept last.
        """
        if start is None:
            start = np.zeros((len(self._mean) + 1, len(l2_penalties)), np.float32)
            if offset is None:
                start[-1] = loss.null_intercept(y @ (row_weights * 1.0), row_weights.sum(0))
        penalties = np.tile(l2_penalties, (len(start), 1))
        penalties[-1] = intercept_penalty
        n_chunks = -(-row_weights.size // _CELLS_AT_ONCE)
        solutions = []
        for fits in np.array_split(np.arange(len(l2_penalties)), n_chunks):
            if len(fits):
                chunk = (
                    a.take(fits, -1).astype(np.float32) for a in (row_weights, penalties, start)
                )
                solutions.append(self._solve(loss, y, offset, *chunk))
        return np.hstack(solutions)

    def raw_predictions(self, coefficients: np.ndarray) -> np.ndarray:
        """By [row, fit], without any offset."""
        return self._x @ coefficients[:-1] + coefficients[-1]

    def _solve(
        self, loss: Loss, y: np.ndarray, offset: np.ndarray | None, *by_fit: np.ndarray
    ) -> np.ndarray:
        row_weights, penalties, start = by_fit
        # A label needs only single precision, but a number may lie far from 0.
        y = y if y.dtype.kind == "f" else y.astype(np.float32)
        solution, y = start.copy(), y[:, None]
        search = _Search(
            numbers=np.arange(start.shape[1]),
            row_weights=row_weights,
            penalties=penalties,
            coefficients=start,
            raw=self.raw_predictions(start) + np.float32(0 if offset is None else offset[:, None]),
            direction=np.zeros_like(start),
            last_step=np.zeros_like(start),
            last_gradient=np.zeros_like(start),
            decrement=np.ones(start.shape[1], np.float32),
        )
        for _ in range(_MAX_STEPS):
            self._step(search, *loss.gradient_hessian(y, search.raw))
            solution[:, search.numbers] = search.coefficients
            unfinished = search.decrement >= _TOLERANCE
            if not unfinished.any():
                return solution
            # The strong penalties finish first. Dropping fits costs a copy, so it waits for many.
            if unfinished.mean() <= 0.75:
                search = search.keep(unfinished)
        warnings.warn("A ridge regression", ConvergenceWarning, stacklevel=2)
        return solution

    def _step(self, s: _Search, row_gradient: np.ndarray, row_hessian: np.ndarray) -> None:
        row_gradient, row_hessian = row_gradient * s.row_weights, row_hessian * s.row_weights
        gradient = np.vstack([self._x.T @ row_gradient, _column_sums(row_gradient)])
        gradient += s.penalties * s.coefficients
        preconditioned = self._precondition(gradient, _column_sums(row_hessian), s.penalties)
        beta = (((gradient - s.last_gradient) * preconditioned).sum(0) / s.decrement).clip(0)
        # The loss is convex. If it climbs at a step's end as fast as it fell at the start,
        # the step was too long, and half of it is taken back.
        descent = -(s.last_gradient * s.last_step).sum(0)
        overshot = (gradient * s.last_step).sum(0) > np.maximum(descent, _TOLERANCE)
        s.direction = np.where(overshot, -s.last_step / 2, beta * s.direction - preconditioned)
        s.last_gradient, s.decrement = gradient, (gradient * preconditioned).sum(0) + 1e-12

        change = self.raw_predictions(s.direction)
        squares = change * change
        curvature = np.einsum("rf,rf->f", row_hessian, squares)
        curvature += (s.penalties * s.direction**2).sum(0)
        length = -(gradient * s.direction).sum(0) / (curvature + 1e-12)
        # Newton's step overshoots once a logit moves by more than 2. The rows that move most
        # count most, since they may be few.
        movement = np.einsum("rf,rf->f", squares, squares) / (_column_sums(squares) + 1e-12)
        length /= np.maximum(np.abs(length) * np.sqrt(movement) / 2, 1)
        length = np.where(overshot, np.minimum(length, 1), length)
        s.last_step = length * s.direction
        s.coefficients += s.last_step
        s.raw += length * change

    def _precondition(
        self, gradient: np.ndarray, total_hessian: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        """Newton's step, if all rows had the same Hessian."""
        centred = gradient[:-1] - np.outer(self._mean, gradient[-1])
        eigenvalues = total_hessian * self._variances + penalties[:-1]
        if self._eigenvectors is None:
            step = centred / eigenvalues
        else:
            step = self._eigenvectors @ (self._eigenvectors.T @ centred / eigenvalues)
        intercept = gradient[-1] / (total_hessian + penalties[-1]) - self._mean @ step
        return np.vstack([step, intercept])


def _column_sums(values: np.ndarray) -> np.ndarray:
    """`sum(0)`, which is several times as slow on so few columns."""
    return np.ones(len(values), np.float32) @ values
