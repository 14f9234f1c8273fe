"""Outcome families, as in a generalised linear model: all that depends on the kind of outcome.

A *raw prediction* is a model's output on the scale of the link, such as a logit.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from fedbenefit.core.networks import sigmoid
from fedbenefit.data.columns import LABEL
from fedbenefit.decision.outcome import Outcome, persons_of

_MAX_LOGIT = 40  # twice as much still has an exponential in single precision


@dataclass(frozen=True)
class ProfileLoss:
    """A client's loss at its own best intercept, for each of several models."""

    loss: np.ndarray
    gradient: np.ndarray
    """With respect to the raw predictions, by [model, row]. So is the Hessian's diagonal."""
    hessian: np.ndarray


@dataclass(frozen=True)
class Family(ABC):
    """A kind of outcome, with its link and its loss, which is the negative log likelihood."""

    lightgbm_objective: ClassVar[str]

    @abstractmethod
    def outcome(self, rows: pd.DataFrame) -> Outcome:
        """Read the outcome from one client's rows."""

    @abstractmethod
    def link(self, mean: float) -> float:
        """The raw prediction for an expected outcome."""

    @abstractmethod
    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """The expected outcome."""

    @abstractmethod
    def loss(self, values: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Per row."""

    @abstractmethod
    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        """The loss's first and second derivative with respect to `raw`, per row."""

    @abstractmethod
    def null_intercept(self, total: np.ndarray, count: np.ndarray) -> np.ndarray:
        """The raw prediction without inputs, for `count` rows whose values sum to `total`."""

    @abstractmethod
    def profile_loss(self, outcome: Outcome, raw: np.ndarray) -> ProfileLoss:
        """Minimise over an intercept that is added to `raw`, which is by [model, row]."""

    @abstractmethod
    def strata(self, outcome: Outcome) -> np.ndarray:
        """Whole numbers per row. Each fold gets its share of every stratum."""

    @abstractmethod
    def limiting_count(self, outcome: Outcome) -> int:
        """The number of people that limits what can be learnt, such as those of the rarer class."""

    @abstractmethod
    def effective_size(self, outcome: Outcome, usual_mean: float) -> float:
        """The size of a client with the usual mean outcome that could learn as much."""


@dataclass(frozen=True)
class Binomial(Family):
    """An outcome of 0 or 1, with the logit link."""

    lightgbm_objective = "binary"

    def outcome(self, rows: pd.DataFrame) -> Outcome:
        return Outcome(rows[LABEL].to_numpy(np.uint8), persons_of(rows), np.ones(len(rows)))

    def link(self, mean: float) -> float:
        return float(np.log(mean / (1 - mean)))

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return sigmoid(raw)

    def loss(self, values: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, raw) - values * raw

    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        risk = sigmoid(raw)
        return risk - values, risk * (1 - risk)

    def null_intercept(self, total: np.ndarray, count: np.ndarray) -> np.ndarray:
        return np.log((total + 0.5) / (count - total + 0.5))

    def profile_loss(self, outcome: Outcome, raw: np.ndarray) -> ProfileLoss:
        labels = outcome.values.astype(np.float32)
        base_rate = labels.mean()
        # This start is nearly right if the logits are normal, which saves half the steps.
        attenuation = np.sqrt(1 + np.pi / 8 * raw[:, ::16].var(1, keepdims=True))
        start = np.log(base_rate / (1 - base_rate)) * attenuation - raw.mean(1, keepdims=True)
        logits = (raw + start).clip(-_MAX_LOGIT, _MAX_LOGIT)
        risk, shift, last_step = _profile_intercept(logits, base_rate)
        gradient, hessian = risk - labels, risk * (1 - risk)
        of_negatives = logits.compress(labels == 0, 1) + shift
        loss = of_negatives.sum(1, dtype=float) - np.log(risk).sum(1, dtype=float)
        # The intercept's last, small step is taken along the tangent.
        loss += last_step[:, 0] * gradient.sum(1) / 2
        gradient += last_step * hessian
        return ProfileLoss(loss, gradient, hessian)

    def strata(self, outcome: Outcome) -> np.ndarray:
        return outcome.values

    def limiting_count(self, outcome: Outcome) -> int:
        return min(outcome.people_by_class())

    def effective_size(self, outcome: Outcome, usual_mean: float) -> float:
        negatives, positives = outcome.people_by_class()
        return min(
            outcome.n_people, (negatives + 1) / (1 - usual_mean), (positives + 1) / usual_mean
        )


def _profile_intercept(logits: np.ndarray, base_rate: float) -> tuple[np.ndarray, ...]:
    """Newton's method for the shift of the logits at which the mean risk is the base rate.

    Returns the risks, their shift, and the next step. A shift only scales the odds, so one
    exponential serves all steps.
    """
    odds, risk, n = np.exp(-logits), np.empty_like(logits), logits.shape[1]
    shift = step = np.zeros((len(logits), 1), np.float32)
    for _ in range(50):
        shift = (shift + step).clip(-_MAX_LOGIT, _MAX_LOGIT)
        np.multiply(odds, np.exp(-shift), out=risk)  # in place, since new arrays cost more
        risk += 1
        np.divide(1, risk, out=risk)
        mean, mean_square = risk.mean(1), np.vecdot(risk, risk) / n
        step = ((base_rate - mean) / ((mean - mean_square).clip(0) + 1e-9)).clip(-1, 1)[:, None]
        if np.abs(step).max() < 3e-3:
            break
    return risk, shift, step
