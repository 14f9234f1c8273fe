"""A site's learners, each scored on the rows that it did not see, and how they are mixed."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.core.networks import sigmoid
from fedbenefit.core.rows import Inputs
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision import trees
from fedbenefit.decision.recalibration import best_intercept, recalibration
from fedbenefit.decision.ridge import Ridge

STRENGTHS = np.array([2.0, 15.0, 100.0, 1000.0])
GROUP_STRENGTH = 10.0
_SKILL_BY_CHANCE = 2.0  # a squared z score
_MAX_STACKING_STEPS = 20


@dataclass(frozen=True)
class Linear:
    logits: np.ndarray
    """Out of fold, by [draw, row, strength]."""
    fitted: np.ndarray
    """The logits of the fits on all rows, by [row, strength]."""
    by_fit: np.ndarray
    """Weights by [input, fit, strength], with the bias last."""

    @property
    def weights(self) -> np.ndarray:
        """Those fitted on all rows."""
        return self.by_fit[:, -1]


class Learners:
    def __init__(
        self, inputs: Inputs, encoding: Encoding, labels: np.ndarray, folds: np.ndarray
    ) -> None:
        """`folds` is by [draw, row]."""
        self.inputs, self.encoding, self.labels, self.folds = inputs, encoding, labels, folds
        # Every draw's folds are numbered on, and one last fit has all rows.
        self._fit_of_row = folds + (folds.max() + 1) * np.arange(len(folds))[:, None]
        fits = range(self._fit_of_row.max() + 2)
        self._train = np.column_stack([(self._fit_of_row != fit).all(0) for fit in fits])
        self._ridge = Ridge(inputs)

    @cached_property
    def alone(self) -> np.ndarray:
        """The logits of all that the site can learn by itself, by [draw, row, learner]."""
        return np.dstack([self.own.logits, self.trees[0]])

    @cached_property
    def own(self) -> Linear:
        return self.linear(None)

    def linear(self, offset: np.ndarray | None, like: Linear | None = None) -> Linear:
        """With an offset, the models start from those logits and are shrunk toward them.

        `like` saves steps: each search begins at that one's weights for the same rows.
        """
        n_fits = self._train.shape[1]
        train, strengths = self._train.repeat(len(STRENGTHS), 1), np.tile(STRENGTHS, n_fits)
        start = like.by_fit.reshape(len(like.by_fit), -1) if like else None
        weights = self._ridge.fit(self.labels, train, strengths, offset, start)
        by_fit = weights.reshape(len(weights), n_fits, -1)
        each = [self._held_out(self._ridge, by_fit[..., i]) for i in range(len(STRENGTHS))]
        base = 0 if offset is None else offset[:, None]
        return Linear(np.dstack(each) + base, self._ridge.logits(by_fit[:, -1]) + base, by_fit)

    @cached_property
    def trees(self) -> tuple[np.ndarray, str, np.ndarray]:
        """Out-of-fold logits by [draw, row], the trees of all rows as text, and their logits."""
        matrix, unordered = trees.tree_matrix(self.inputs, self.encoding)
        logits = np.empty(self.folds.shape)
        for fit, booster in enumerate(trees.grow(matrix, unordered, self.labels, self._train)):
            draws, rows = np.nonzero(self._fit_of_row == fit)
            logits[draws, rows] = trees.logits_of(booster, matrix[rows])
        return logits, booster.model_to_string(), trees.logits_of(booster, matrix)

    def group_chances(
        self, groups: np.ndarray, n_groups: int, by_label: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """P(group | inputs, label) out of fold, by [draw, row, group, label].

        Also the weights for new rows by [input, group], where the label is the first input. They
        are the folds' mean, since the rule is tuned on the folds' chances. A fit on all rows is
        surer of a rare group, and with it the same rule would overshoot. Without `by_label`, the
        label has no effect.
        """
        strata = self.labels * by_label
        ridge, train = self._ridge.with_input(strata), self._train[:, :-1]
        strengths = np.full(train.shape[1], GROUP_STRENGTH)
        fits = []
        for z in range(1 if n_groups == 2 else n_groups):
            weights = ridge.fit(groups == z, train, strengths)
            fits.append(self._shrunk(ridge, weights, groups == z, strata))
        fits += [-fits[0]] * (n_groups == 2)
        observed = np.dstack([self._held_out(ridge, weights) for weights in fits])
        effect = np.dstack([weights[0, self._fit_of_row] for weights in fits])
        chances = chances_of(observed - effect * strata[:, None], effect)
        return chances, np.column_stack([weights.mean(1) for weights in fits])

    def _shrunk(
        self, ridge: Ridge, weights: np.ndarray, in_group: np.ndarray, strata: np.ndarray
    ) -> np.ndarray:
        """A group's model, with the inputs' weights scaled by their cross-validated skill.

        Without skill, only each stratum's share of the group is left.
        """
        weights = weights.copy()
        weights[0] = weights[-1] = 0
        # Each fit is centred, so that the folds' differences in level do not count as skill.
        weights[-1] = -ridge.logits(weights).mean(0)
        logits, sizes = self._held_out(ridge, weights), np.bincount(strata)
        shares = (np.bincount(strata, in_group) + 0.5) / (sizes + 1)
        centred = logits - (np.bincount(strata, logits.mean(0)) / sizes.clip(1))[strata]
        # A score test, with the rows as its sample and the draws as repeated measures.
        score = np.mean(centred @ (in_group - shares[strata]))
        variance = np.mean(centred**2 @ (shares * (1 - shares))[strata])
        slope = 0.0
        if score > np.sqrt(_SKILL_BY_CHANCE * variance):
            slope = recalibration(centred.ravel(), np.tile(in_group, len(logits)))[1]
            # Where the model separates the groups, the slope has no finite estimate.
            slope = min(slope, 1.5) * (1 - _SKILL_BY_CHANCE * variance / score**2)
        intercepts = [
            best_intercept(slope * logits[:, strata == s].ravel(), share) if sizes[s] else 0.0
            for s, share in enumerate(shares)
        ]
        weights *= slope
        weights[0], weights[-1] = intercepts[-1] - intercepts[0], weights[-1] + intercepts[0]
        return weights

    def _held_out(self, ridge: Ridge, weights: np.ndarray) -> np.ndarray:
        return ridge.logits(weights)[np.arange(len(self.labels)), self._fit_of_row]


def chances_of(logits: np.ndarray, label_effect: np.ndarray) -> np.ndarray:
    """From each group's logit against the rest at label 0, to chances by [..., group, label]."""
    each = sigmoid(np.stack([logits, logits + label_effect], axis=-1)) + 1e-9
    return each / each.sum(-2, keepdims=True)


def convex_weights(logits: np.ndarray, labels: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The mix of the learners with the least log loss, pulled a little toward an even one.

    From logits by [draw, row, learner], and the rows used by [draw, fit, row], to weights by
    [draw, fit, learner].
    """
    n, across = logits.shape[-1], logits.swapaxes(1, 2)

    def loss_of(weights: np.ndarray) -> np.ndarray:
        stacked = weights @ across
        by_row = np.logaddexp(0, stacked) - labels * stacked
        return (by_row * used).sum(2) + ((weights - 1 / n) ** 2).sum(2) / 2

    weights = np.full((*used.shape[:2], n), 1 / n)
    loss = loss_of(weights)
    for _ in range(_MAX_STACKING_STEPS):
        step = _newton_on_simplex(weights, logits, labels, used) - weights
        for _ in range(20):
            new_loss = loss_of(weights + step)
            if not (rose := new_loss > loss + 1e-3).any():
                break
            step[rose] /= 2
        weights, progress, loss = weights + step, loss - new_loss, new_loss
        # Newton's method squares the error, so a step this small is the last that matters.
        if progress.max() < 0.3:
            break
    else:
        warnings.warn("The stacking of the learners", ConvergenceWarning, stacklevel=2)
    return weights


def _newton_on_simplex(
    weights: np.ndarray, logits: np.ndarray, labels: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """The convex weights that minimise the loss's quadratic approximation at `weights`."""
    n, across = logits.shape[-1], logits.swapaxes(1, 2)
    risk = sigmoid(weights @ across)
    by_fit = (risk * (1 - risk) * used).swapaxes(0, 1)
    bend = np.stack([across * spread[:, None] @ logits for spread in by_fit], 1) + np.eye(n)
    slope = (risk - labels) * used @ logits + weights - 1 / n
    # As least squares, with one heavy row that makes the weights sum to 1.
    root = np.linalg.cholesky(bend)
    heavy = 100 * root.max((2, 3), keepdims=True)
    matrix = np.concatenate([root.swapaxes(2, 3), heavy.repeat(n, 3)], 2)
    aim = np.linalg.solve(root, bend @ weights[..., None] - slope[..., None])
    target = np.concatenate([aim, heavy], 2)[..., 0]
    found = np.empty_like(weights)
    for fit in np.ndindex(used.shape[:2]):
        found[fit] = nnls(matrix[fit], target[fit])[0]
    return found / found.sum(2, keepdims=True)
