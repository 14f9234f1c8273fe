"""Stacking (Wolpert 1992; Breiman 1996): a convex combination of candidates' raw predictions."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.decision.families import Family
from fedbenefit.decision.learners import Candidate
from fedbenefit.decision.terms import Term, combined
from fedbenefit.decision.training_data import TrainingData

_MAX_STEPS = 20
_FEDERATION_WORKS = 0.9
_PENALTY_WITH_FEDERATION = 8.0  # a prior standard deviation of about 0.3 for its weight


@dataclass(frozen=True)
class Prior:
    """The stacking weights are shrunk toward `weights`, which are by [..., candidate]."""

    weights: np.ndarray
    l2_penalty: float


class Stack:
    """Candidates with their stacking weights. The other folds choose the weights for a fold."""

    def __init__(
        self, candidates: Sequence[Candidate], data: TrainingData, prior: Prior | None = None
    ) -> None:
        self.candidates, self._family, self._y = candidates, data.family, data.outcome.values
        self._raw = np.dstack([candidate.out_of_fold for candidate in candidates])
        is_training = data.folds.of_row[:, None] != np.arange(data.folds.n_folds + 1)[:, None]
        self._row_weights = is_training * data.outcome.weights / data.dispersion
        self.weights = stacking_weights(data.family, self._raw, self._y, self._row_weights, prior)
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

    def prior_with(self, fine_tuned: Sequence[Candidate], federation_share: float) -> Prior:
        """For a stack with these further candidates: start from the federation's own model.

        Its weight is its share of all rows, times the probability that it predicts better than
        this stack, by their out-of-fold likelihoods (pseudo-Bayesian model averaging).
        """
        own_loss = self._family.loss(self._y, self.weights @ self._raw.swapaxes(1, 2))
        federation_loss = self._family.loss(self._y, fine_tuned[-1].out_of_fold)[:, None]
        log_ratio = ((own_loss - federation_loss) * self._row_weights).sum(2, keepdims=True)
        weight = federation_share * expit(logit(_FEDERATION_WORKS) + log_ratio)
        between = np.zeros((*weight.shape[:2], len(fine_tuned) - 1))
        weights = np.dstack([(1 - weight) * self.weights, between, weight])
        return Prior(weights, _PENALTY_WITH_FEDERATION)


def stacking_weights(
    family: Family,
    raw: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    prior: Prior | None = None,
) -> np.ndarray:
    """Minimise Σ row weight × loss(y, raw · w) + l2_penalty / 2 × ‖w − prior‖² over the simplex.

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
    prior
        By default, a weak penalty toward equal weights.

    Returns
    -------
    The weights by [repeat, fit, candidate].
    """
    n_candidates, by_candidate = raw.shape[-1], raw.swapaxes(1, 2)
    prior = prior or Prior(np.full(n_candidates, 1 / n_candidates), 1.0)
    centre = np.broadcast_to(prior.weights, (*row_weights.shape[:2], n_candidates))
    penalty = prior.l2_penalty

    def objective(weights: np.ndarray) -> np.ndarray:
        loss = (family.loss(y, weights @ by_candidate) * row_weights).sum(2)
        return loss + penalty / 2 * ((weights - centre) ** 2).sum(2)

    weights, loss = centre, objective(centre)
    for _ in range(_MAX_STEPS):
        row_gradient, row_hessian = family.gradient_hessian(y, weights @ by_candidate)
        gradient = row_gradient * row_weights @ raw + penalty * (weights - centre)
        by_fit = (row_hessian * row_weights).swapaxes(0, 1)
        hessian = np.stack([by_candidate * of_fit[:, None] @ raw for of_fit in by_fit], 1)
        hessian += penalty * np.eye(n_candidates)
        step = _minimum_on_simplex(weights, gradient, hessian) - weights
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
    weights = np.empty(at.shape)
    for fit in np.ndindex(at.shape[:2]):
        weights[fit] = nnls(matrix[fit], target[fit])[0]
    return weights / weights.sum(2, keepdims=True)
