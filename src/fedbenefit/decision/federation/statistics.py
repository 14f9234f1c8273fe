"""A client's side of the federation's fit: its loss, gradient and Hessian at given coefficients."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from fedbenefit.core.rows import Inputs
from fedbenefit.decision.families import Family, ProfileLoss
from fedbenefit.decision.federation.intercept import Intercepts
from fedbenefit.decision.outcome import Outcome

HessianKind = Literal["each", "bound", "diagonal", "none"]
"""One Hessian per model, one that bounds them all, only that one's diagonal, or none."""


@dataclass(frozen=True)
class Statistics:
    """Sums over rows, by model. Each client is at its own best intercept."""

    loss: np.ndarray
    intercept: np.ndarray
    """What `Intercepts.updated` needs."""
    gradient: np.ndarray
    hessian: np.ndarray


class LocalObjective:
    """One client's profile loss. Single precision is enough for all but the Hessian."""

    def __init__(self, inputs: Inputs, outcome: Outcome, family: Family) -> None:
        self._x, self._outcome, self._family = inputs.sparse().astype(np.float32), outcome, family
        self._is_informative = family.limiting_count(outcome) > 0
        # Dense products are quicker, unless the matrix is wide or long.
        if len(inputs) <= 200 and inputs.width <= 400:
            self._x = self._x.toarray()

    def statistics(
        self, coefficients: np.ndarray, intercepts: Intercepts, hessian: HessianKind
    ) -> Statistics:
        """At coefficients by [model, input], which have no intercept."""
        raw = np.ascontiguousarray((self._x @ coefficients.T.astype(np.float32)).T)
        if self._is_informative:
            profile = self._family.profile_loss(self._outcome, raw)
        else:  # with one outcome, the intercept alone fits every row
            profile = ProfileLoss(np.zeros(len(raw)), np.zeros_like(raw), np.zeros_like(raw))
        return Statistics(
            loss=profile.loss,
            intercept=intercepts.client_sums(self._family, self._outcome, raw),
            gradient=(self._x.T @ profile.gradient.T).T.astype(float),
            hessian=self._hessians(profile.hessian, hessian),
        )

    def _hessians(self, by_row: np.ndarray, kind: HessianKind) -> np.ndarray:
        if kind == "none":
            return np.zeros((1, 0))
        x, (n, width) = self._x.astype(float), self._x.shape
        by_row = (by_row if kind == "each" else by_row.max(0, keepdims=True)).astype(float)
        if kind == "diagonal":
            return by_row @ (x * x)
        if issparse(x) and width <= 150 and n < 50_000:
            x = x.toarray()
        return np.array([_profile_hessian(x, of_model) for of_model in by_row])


def _profile_hessian(x: Any, by_row: np.ndarray) -> np.ndarray:
    """XᵀWX with the intercept profiled out, which is its Schur complement."""
    weighted, column_sums = x * np.sqrt(by_row)[:, None], x.T @ by_row
    gram = weighted.T @ weighted
    if issparse(gram):
        gram = gram.toarray()
    return gram - np.outer(column_sums, column_sums) / (by_row.sum() + 1e-300)
