"""Outcome families, as in a generalised linear model: all that depends on the kind of outcome.

A *raw prediction* is a model's output on the scale of the link, such as a logit. The family of
a time to an event is in `survival`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from fedbenefit.core.findings import Finding
from fedbenefit.core.networks import sigmoid
from fedbenefit.data.columns import LABEL
from fedbenefit.decision.outcome import Outcome, normalised, persons_of, weights_of

_MAX_LOGIT = 40  # twice as much still has an exponential in single precision
_RAW_VARIANCE = 4.0
_MIN_DISPERSION = 1e-5  # the fits have single precision


@dataclass(frozen=True)
class ProfileLoss:
    """A client's weighted loss at its own best intercept, for each of several models."""

    loss: np.ndarray
    gradient: np.ndarray
    """With respect to the raw predictions, by [model, row]. So is the Hessian's diagonal."""
    hessian: np.ndarray


class Loss(ABC):
    """What a ridge regression needs."""

    @abstractmethod
    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        """The loss's first and second derivative with respect to `raw`, per row."""

    @abstractmethod
    def null_intercept(self, total: np.ndarray, count: np.ndarray) -> np.ndarray:
        """The raw prediction without inputs, for `count` rows whose values sum to `total`."""


@dataclass(frozen=True)
class Family(Loss):
    """A kind of outcome, with its link and its loss, which is the negative log likelihood."""

    name: ClassVar[str]
    link_name: ClassVar[str]
    """As R's `glm` calls it."""
    has_decisions: ClassVar[bool]
    """Whether a prediction is a risk, by which rows are flagged."""
    lightgbm_objective: ClassVar[str | None]

    @abstractmethod
    def outcome(self, rows: pd.DataFrame) -> Outcome:
        """Read the outcome from one client's rows."""

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """The raw prediction for an expected outcome."""

    @abstractmethod
    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """The expected outcome."""

    @abstractmethod
    def loss(self, values: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Per row."""

    @abstractmethod
    def score_variance(self, outcome: Outcome, raw: np.ndarray) -> np.ndarray:
        """The variance of the weighted sum of the gradients, for `raw` by [model, row]."""

    @abstractmethod
    def profile_loss(self, outcome: Outcome, raw: np.ndarray) -> ProfileLoss:
        """Minimise over an intercept that is added to `raw`, which is by [model, row]."""

    @abstractmethod
    def effective_size(self, outcome: Outcome, usual_mean: float) -> float:
        """The size of a client with the usual mean outcome that could learn as much."""

    def profile_hessian(
        self, x: Any, outcome: Outcome, raw: np.ndarray, by_row: np.ndarray
    ) -> np.ndarray:
        """With respect to the coefficients: XᵀWX, less the intercept's part (Schur complement).

        One serves all models of `raw`, and `by_row` bounds their rows' Hessians.
        """
        weighted, column_sums = x * np.sqrt(by_row)[:, None], x.T @ by_row
        gram = weighted.T @ weighted
        if issparse(gram):
            gram = gram.toarray()
        return gram - np.outer(column_sums, column_sums) / by_row.sum()

    def dispersion(self, outcome: Outcome, raw: np.ndarray) -> float:
        """What the loss is divided by to be a log likelihood at `raw`, by [repeat, row]."""
        return 1.0

    def lightgbm_labels(self, values: np.ndarray) -> np.ndarray:
        return values

    def for_score_test(self, outcome: Outcome) -> Outcome:
        """The values with which a useful model's raw predictions are correlated."""
        return outcome

    def limiting_count(self, outcome: Outcome) -> int:
        """The number of people that limits what can be tested: those of the rarer class."""
        return min(outcome.people_by_class())

    def is_informative(self, outcome: Outcome) -> bool:
        """Whether the profile loss depends on the coefficients. With one outcome it does not."""
        return self.limiting_count(outcome) > 0

    def disclosed_counts(self, outcome: Outcome) -> tuple[int, int]:
        """The numbers of people that must each reach the minimum cell size before sums leave."""
        return outcome.people_by_class()

    def findings(self, outcome: Outcome, client: str) -> list[Finding]:
        return []


@dataclass(frozen=True)
class Gaussian(Family):
    """A number, with squared error.

    The link scales it to a variance of 4, like a logit's, so that the same penalties serve.
    """

    name, has_decisions, lightgbm_objective = "number", False, "regression"
    link_name = "identity"

    centre: float
    scale: float
    """Half the outcome's standard deviation."""

    def outcome(self, rows: pd.DataFrame) -> Outcome:
        return Outcome(rows[LABEL].to_numpy(float), persons_of(rows), normalised(weights_of(rows)))

    def link(self, mean: Any) -> Any:
        return (mean - self.centre) / self.scale

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * raw

    def loss(self, values: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return (raw - self.link(values)) ** 2 / (2 * _RAW_VARIANCE)

    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        gradient = ((raw - self.link(values)) / _RAW_VARIANCE).astype(raw.dtype)
        return gradient, np.full_like(gradient, 1 / _RAW_VARIANCE)

    def null_intercept(self, total: np.ndarray, count: np.ndarray) -> np.ndarray:
        return self.link(total / count)

    def score_variance(self, outcome: Outcome, raw: np.ndarray) -> np.ndarray:
        gradient = self.gradient_hessian(outcome.values, raw)[0]
        per_row = gradient.var(1, ddof=1) if len(outcome) > 1 else 1 / _RAW_VARIANCE
        return per_row * (outcome.weights @ outcome.weights)

    def profile_loss(self, outcome: Outcome, raw: np.ndarray) -> ProfileLoss:
        raw = raw + outcome.average(self.link(outcome.values) - raw)[:, None]
        gradient, hessian = self.gradient_hessian(outcome.values, raw)
        loss = self.loss(outcome.values, raw) @ outcome.weights
        return ProfileLoss(loss, gradient * outcome.weights, hessian * outcome.weights)

    def effective_size(self, outcome: Outcome, usual_mean: float) -> float:
        return outcome.n_people

    def dispersion(self, outcome: Outcome, raw: np.ndarray) -> float:
        """The residual variance, as a share of the outcome's variance over all clients."""
        share = 2 * outcome.average(self.loss(outcome.values, raw)).mean()
        return max(float(share), _MIN_DISPERSION)

    def lightgbm_labels(self, values: np.ndarray) -> np.ndarray:
        return self.link(values)

    def disclosed_counts(self, outcome: Outcome) -> tuple[int, int]:
        """All people, and those who differ from the commonest value."""
        distinct, counts = np.unique(outcome.values, return_counts=True)
        differ = outcome.values != distinct[counts.argmax()]
        return outcome.n_people, len(np.unique(outcome.persons[differ]))


@dataclass(frozen=True)
class Binomial(Family):
    """An outcome of 0 or 1, with the logit link."""

    name, has_decisions = "binary", True
    link_name = "logit"
    lightgbm_objective: ClassVar[str | None] = "binary"

    def outcome(self, rows: pd.DataFrame) -> Outcome:
        labels = rows[LABEL].to_numpy(np.uint8)
        return Outcome(labels, persons_of(rows), normalised(weights_of(rows)))

    def link(self, mean: Any) -> Any:
        return np.log(mean / (1 - mean))

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return sigmoid(raw)

    def loss(self, values: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, raw) - values * raw

    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        risk = sigmoid(raw)
        return risk - values, risk * (1 - risk)

    def null_intercept(self, total: np.ndarray, count: np.ndarray) -> np.ndarray:
        return self.link((total + 0.5) / (count + 1))

    def score_variance(self, outcome: Outcome, raw: np.ndarray) -> np.ndarray:
        return self.gradient_hessian(outcome.values, raw)[1] @ outcome.weights**2

    def profile_loss(self, outcome: Outcome, raw: np.ndarray) -> ProfileLoss:
        labels, weights = outcome.values.astype(np.float32), outcome.weights.astype(np.float32)
        base_rate = np.float32(outcome.mean)
        # This start is nearly right if the logits are normal, which saves half the steps.
        attenuation = np.sqrt(1 + np.pi / 8 * raw[:, ::16].var(1, keepdims=True))
        start = self.link(base_rate) * attenuation - raw.mean(1, keepdims=True)
        logits = (raw + start).clip(-_MAX_LOGIT, _MAX_LOGIT)
        risk, shift, last_step = _profile_intercept(logits, base_rate, weights / weights.sum())
        gradient, hessian = (risk - labels) * weights, risk * (1 - risk) * weights
        loss = ((1 - labels) * (logits + shift) - np.log(risk)) @ outcome.weights
        # The intercept's last, small step is taken along the tangent.
        loss += last_step[:, 0] * gradient.sum(1) / 2
        gradient += last_step * hessian
        return ProfileLoss(loss, gradient, hessian)

    def effective_size(self, outcome: Outcome, usual_mean: float) -> float:
        negatives, positives = outcome.people_by_class()
        # The other clients may have had no event by a horizon, or nothing but events.
        usual_mean = min(max(usual_mean, 1e-6), 1 - 1e-6)
        scarcest = min((negatives + 1) / (1 - usual_mean), (positives + 1) / usual_mean)
        return min(outcome.n_people, scarcest)


def _profile_intercept(
    logits: np.ndarray, base_rate: Any, shares: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Newton's method for the shift of the logits at which the mean risk is the base rate.

    Returns the risks, their shift, and the next step. A shift only scales the odds, so one
    exponential serves all steps.
    """
    odds, risk = np.exp(-logits), np.empty_like(logits)
    shift = step = np.zeros((len(logits), 1), np.float32)
    for _ in range(50):
        shift = (shift + step).clip(-_MAX_LOGIT, _MAX_LOGIT)
        np.multiply(odds, np.exp(-shift), out=risk)  # in place, since new arrays cost more
        risk += 1
        np.divide(1, risk, out=risk)
        mean, mean_square = risk @ shares, risk * risk @ shares
        step = ((base_rate - mean) / ((mean - mean_square).clip(0) + 1e-9)).clip(-1, 1)[:, None]
        if np.abs(step).max() < 3e-3:
            break
    return risk, shift, step
