"""What a client's own rows say about its expected gain."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import ONE_SIDED_Z, clustered_mean, gain_factor, score_z
from fedbenefit.decision.learning_curve import LearningCurve
from fedbenefit.decision.measures import Brier, Measure, Predictions
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_SCARCE = 0.7
_MIN_INTERCEPT_VARIANCE = 0.5  # another base rate must not count against the federation's model


@dataclass(frozen=True, kw_only=True)
class ModelBasedGain:
    """The gain by the out-of-fold predictions: A alone, and J joined."""

    gain_if_right: float
    """The gain if the true risk is J. It has no label noise."""
    gain_per_beta: float
    """How the gain grows with β, if the true risk is A + β (J − A)."""
    beta: Estimate
    """The labels' estimate of β."""
    is_squared_error: bool = False


@dataclass(frozen=True, kw_only=True)
class Evidence:
    log_likelihoods: list[float]
    """Of the outcomes, if the federation's model works here, is unrelated, or is reversed."""
    federation_z: float
    """The score test of the federation's raw predictions against the outcomes."""
    effective_size: float
    """The number of people, or fewer where one outcome is scarce."""
    guessing_may_do: bool = False
    """Whether one outcome is so much scarcer than elsewhere that guessing scores well."""
    lacks_follow_up: bool = False
    """Whether too few were followed to the horizon, which more such people would not change."""
    model_based: ModelBasedGain | None = None
    """Absent at a client that is too small for cross-validation."""
    curve: LearningCurve | None = None
    """From a large client that was asked for it."""

    @property
    def federation_works(self) -> bool:
        """Whether the client's own rows show it."""
        return self.federation_z > ONE_SIDED_Z


def check_federation(
    goal: Goal, outcome: Outcome, federation: FederationModel, offset: np.ndarray
) -> Evidence:
    """Compare the federation's raw predictions, `offset`, with the client's outcomes."""
    family = goal.family
    # A person counts once, however many rows they have.
    weights = outcome.weights / np.bincount(outcome.persons)[outcome.persons]
    null = family.link(federation.base_rate)
    spread = np.sqrt(max(federation.intercept_variance, _MIN_INTERCEPT_VARIANCE))
    log_likelihoods = []
    for slope in (1, 0, -1):
        raw = null + slope * (offset - null) + spread * _NODES[:, None]
        by_node = -family.loss(outcome.values, raw) @ weights
        log_likelihoods.append(float(logsumexp(by_node, b=_NODE_WEIGHTS)))
    size = family.effective_size(outcome, federation.base_rate)
    # A measure whose threshold follows the base rate gives no credit for guessing.
    rewards_guessing = goal.measure.threshold(0.1) == goal.measure.threshold(0.9)
    return Evidence(
        guessing_may_do=rewards_guessing and size < _SCARCE * outcome.n_people,
        lacks_follow_up=not outcome.weights.any(),
        log_likelihoods=log_likelihoods,
        federation_z=score_z(family.for_score_test(outcome), offset),
        effective_size=size,
    )


def model_based_gain(
    measure: Measure, alone: Predictions, joined: Predictions, outcome: Outcome
) -> ModelBasedGain:
    """A score's difference is linear in the outcome, so a prediction can stand in for that."""
    base_rate = float(outcome.average(joined.values).mean())
    factor = gain_factor(measure, alone, joined, outcome)

    def gains_if(truth: np.ndarray) -> np.ndarray:
        scores = (measure.row_scores(truth, side, base_rate) for side in (joined, alone))
        return np.subtract(*scores) * factor

    if_joined, if_alone = gains_if(joined.values), gains_if(alone.values)
    step = joined.values - alone.values
    squared_step = float(outcome.average(step**2).mean()) + 1e-12
    excess = clustered_mean((outcome.values - joined.values) * step / squared_step, outcome)
    return ModelBasedGain(
        is_squared_error=isinstance(measure, Brier),
        gain_if_right=float(outcome.average(if_joined).mean()),
        gain_per_beta=float(outcome.average(if_joined - if_alone).mean()),
        beta=Estimate.normal(1 + excess.value, excess.standard_error + 1e-6),
    )
