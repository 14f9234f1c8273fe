"""The consortium's intercept, and how much the clients' own intercepts vary around it.

It is a random-intercept model, fitted by weighted moments beside the coefficients. It needs only
sums over clients, and a client with one outcome counts too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fedbenefit.decision.families import Family
from fedbenefit.decision.outcome import Outcome

PRIOR_VARIANCE = 0.25
"""It sets each client's weight. With few clients, the variance is shrunk toward it."""
N_SUMS = 6


@dataclass(frozen=True)
class Intercepts:
    """One entry per model."""

    mean: np.ndarray
    variance: np.ndarray
    base_rate: np.ndarray
    """The mean outcome of the model's rows."""
    n_rows: np.ndarray

    @classmethod
    def initial(cls, n_models: int) -> Self:
        zeros = np.zeros(n_models)
        return cls(zeros, zeros + PRIOR_VARIANCE, zeros, zeros)

    def take(self, models: list[int]) -> Self:
        return type(self)(*(values[models] for values in vars(self).values()))

    def client_sums(self, family: Family, outcome: Outcome, raw: np.ndarray) -> np.ndarray:
        """One client's terms by [model, sum], from raw predictions by [model, row]."""
        raw = raw + self.mean[:, None]
        gradient, hessian = family.gradient_hessian(outcome.values, raw)
        score, information = -gradient @ outcome.weights, hessian @ outcome.weights
        weight = 1 / (1 + PRIOR_VARIANCE * information)
        terms = [
            weight * score,
            weight * information,
            weight**2 * (score**2 - family.score_variance(outcome, raw)),
            (weight * information) ** 2,
            np.full(len(raw), outcome.mean * outcome.size),
            np.full(len(raw), outcome.size),
        ]
        return np.column_stack(terms)

    def updated(self, sums: np.ndarray) -> Self:
        """One step, from the totals of `client_sums`."""
        score, information, excess, squared_information, total, n_rows = sums.T
        step = (score / (information + 1e-9)).clip(-2, 2)
        # The squared error of the common mean is subtracted.
        variance = (excess / (squared_information + 1e-9) - step**2).clip(0)
        degrees = (PRIOR_VARIANCE**2 * squared_information - 1).clip(0)
        shrunk = (degrees * variance + PRIOR_VARIANCE) / (degrees + 1)
        return type(self)(self.mean + step, shrunk.clip(0.01, 2), total / n_rows, n_rows)
