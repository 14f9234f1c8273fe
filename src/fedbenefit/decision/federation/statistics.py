"""A client's side of the federation's fit: its loss, gradient and Hessian at given coefficients."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csc_array, hstack, issparse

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
    """One client's profile loss. Single precision is enough for all but the Hessian.

    The inputs of any `pairs` follow the others.
    """

    def __init__(
        self, inputs: Inputs, outcome: Outcome, family: Family, pairs: csc_array | None = None
    ) -> None:
        x = inputs.sparse() if pairs is None else hstack([inputs.sparse(), pairs], format="csr")
        self._x, self._outcome, self._family = x.astype(np.float32), outcome, family
        self._is_informative = family.is_informative(outcome)
        # Dense products are quicker, unless the matrix is wide or long.
        if len(inputs) <= 200 and inputs.width <= 400:
            self._x = self._x.toarray()

    def statistics(
        self, coefficients: np.ndarray, intercepts: Intercepts, hessian: HessianKind
    ) -> Statistics:
        """At coefficients by [model, input], which have no intercept."""
        raw = np.ascontiguousarray((self._x @ coefficients.T.astype(np.float32)).T)
        n_models, width = coefficients.shape
        sums = intercepts.client_sums(self._family, self._outcome, raw)
        shape = {"each": (n_models, width, width), "bound": (1, width, width)}
        hessians = np.zeros(shape.get(hessian, (1, width if hessian == "diagonal" else 0)))
        if not self._is_informative:
            return Statistics(np.zeros(n_models), sums, np.zeros((n_models, width)), hessians)
        profile = self._family.profile_loss(self._outcome, raw)
        if hessian != "none":
            hessians = self._hessians(raw, profile.hessian.astype(float), hessian)
        gradient = (self._x.T @ profile.gradient.T).T.astype(float)
        return Statistics(profile.loss, sums, gradient, hessians)

    def information(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weight in the Hessian, by [model, row], and each row's person."""
        raw = np.ascontiguousarray((self._x @ coefficients.T.astype(np.float32)).T)
        return self._family.profile_loss(self._outcome, raw).hessian, self._outcome.persons

    def profile_loss(self, coefficients: np.ndarray) -> ProfileLoss:
        """With the derivatives per row, at one model's coefficients."""
        raw = self._x @ coefficients.astype(np.float32)
        return self._family.profile_loss(self._outcome, raw[None])

    def _hessians(self, raw: np.ndarray, by_row: np.ndarray, kind: HessianKind) -> np.ndarray:
        x, (n, width) = self._x.astype(float), self._x.shape
        if kind == "diagonal":
            return by_row.max(0, keepdims=True) @ (x * x)
        if issparse(x) and width <= 150 and n < 50_000:
            x = x.toarray()
        served = [slice(i, i + 1) for i in range(len(raw))] if kind == "each" else [slice(None)]
        return np.array(
            [
                self._family.profile_hessian(x, self._outcome, raw[i], by_row[i].max(0))
                for i in served
            ]
        )
