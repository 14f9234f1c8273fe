"""Stacking (Wolpert 1992; Breiman 1996): a convex combination of candidates' raw predictions."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.decision.families import Family
from fedbenefit.decision.learners import Candidate
from fedbenefit.decision.terms import Term, combined
from fedbenefit.decision.training_data import TrainingData

_MAX_STEPS = 20


class Stack:
    """Candidates with their stacking weights. The other folds choose the weights for a fold."""

    def __init__(self, candidates: Sequence[Candidate], data: TrainingData) -> None:
        self.candidates, self._family = candidates, data.family
        self._raw = np.dstack([candidate.out_of_fold for candidate in candidates])
        is_training = data.folds.of_row[:, None] != np.arange(data.folds.n_folds + 1)[:, None]
        self.weights = stacking_weights(
            data.family, self._raw, data.outcome.values, is_training * data.outcome.weights
        )
        """By [repeat, fold, candidate]. One more fold holds out no row."""
        self.final_weights = self.weights[:, -1].mean(0)

    def predictions(self, repeat: int, fold: int) -> np.ndarray:
        """Every row's out-of-fold prediction, with the weights for that fold."""
        return self._family.inverse_link(self._raw[repeat] @ self.weights[repeat, fold])

    def fitted(self) -> np.ndarray:
        """The saved model's predictions for its own training rows."""
        raw = np.column_stack([candidate.fitted for candidate in self.candidates])
        return self._family.inverse_link(raw @ self.final_weights)

    def terms(self) -> tuple[Term, ...]:
        """The saved model."""
        weighted = zip(self.candidates, self.final_weights, strict=True)
        return combined(
            (term, weight) for candidate, weight in weighted for term in candidate.terms
        )


def stacking_weights(
    family: Family, raw: np.ndarray, y: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    """Minimise Σ row weight × loss(y, raw · w) + ½ ‖w − equal weights‖² over the simplex.

    It is a projected Newton method with backtracking (Bertsekas 1982).

    Parameters
    ----------
    family
        Gives the loss.
    raw
        Out-of-fold raw predictions by [repeat, row, candidate].
    y
        The outcome per row.
    row_weights
        By [repeat, fit, row].

    Returns
    -------
    The weights by [repeat, fit, candidate].
    """
    n_candidates, by_candidate = raw.shape[-1], raw.swapaxes(1, 2)
    prior = np.full((*row_weights.shape[:2], n_candidates), 1 / n_candidates)

    def objective(weights: np.ndarray) -> np.ndarray:
        loss = (family.loss(y, weights @ by_candidate) * row_weights).sum(2)
        return loss + ((weights - prior) ** 2).sum(2) / 2

    weights, loss = prior, objective(prior)
    for _ in range(_MAX_STEPS):
        row_gradient, row_hessian = family.gradient_hessian(y, weights @ by_candidate)
        gradient = row_gradient * row_weights @ raw + weights - prior
        by_fit = (row_hessian * row_weights).swapaxes(0, 1)
        hessian = np.stack([by_candidate * of_fit[:, None] @ raw for of_fit in by_fit], 1)
        step = _minimum_on_simplex(weights, gradient, hessian + np.eye(n_candidates)) - weights
        for _ in range(20):
            new_loss = objective(weights + step)
            if not (rose := new_loss > loss + 1e-3).any():
                break
            step[rose] /= 2
        weights, progress, loss = weights + step, loss - new_loss, new_loss
        # Newton's method squares the error, so a step this small is the last that matters.
        if progress.max() < 0.3:
            return weights
    warnings.warn("The stacking of the learners", ConvergenceWarning, stacklevel=2)
    return weights


def _minimum_on_simplex(at: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """Minimise quadratics by non-negative least squares. A heavy row makes the weights sum to 1."""
    root = np.linalg.cholesky(hessian)
    heavy = 100 * root.max((2, 3), keepdims=True)
    matrix = np.concatenate([root.swapaxes(2, 3), heavy.repeat(at.shape[-1], 3)], 2)
    target = np.linalg.solve(root, hessian @ at[..., None] - gradient[..., None])
    target = np.concatenate([target, heavy], 2)[..., 0]
    weights = np.empty_like(at)
    for fit in np.ndindex(at.shape[:2]):
        weights[fit] = nnls(matrix[fit], target[fit])[0]
    return weights / weights.sum(2, keepdims=True)
