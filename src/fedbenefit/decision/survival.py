"""A time to an event as the outcome: the risk of the event by a horizon.

The federation fits a Cox model that is stratified by client. A client's models are tested on its
rows' status at the horizon, with inverse probability of censoring weights (Graf et al. 1999). That
assumes that censoring is independent of the outcome, and that there are no competing risks.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from fedbenefit.core.findings import Finding
from fedbenefit.data.columns import LABEL, TIME
from fedbenefit.decision.families import Binomial, Loss, ProfileLoss
from fedbenefit.decision.outcome import FollowUp, Outcome, normalised, persons_of, weights_of

_MAX_LOG_HAZARD = 6
_MAX_CENSORING_WEIGHT = 20
_FEW_AT_RISK = 10
_MAX_EVENTS_COMPARED = 2000


class RiskSets:
    """Sums over the rows that are at risk at each distinct time."""

    def __init__(self, time: np.ndarray) -> None:
        self.times, self.place = np.unique(time, return_inverse=True)
        rows = np.arange(len(time))
        self._at_time = csr_array((np.ones(len(time)), (self.place, rows)))

    def ending(self, values: Any) -> np.ndarray:
        """From values by [row, ...] to their totals by [time, ...], over the rows that end then."""
        totals = self._at_time @ values
        return totals.toarray() if issparse(totals) else totals

    def at_risk(self, values: Any) -> np.ndarray:
        return self.ending(values)[::-1].cumsum(0)[::-1]


@dataclass(frozen=True)
class Cox(Binomial):
    """A raw prediction is the logarithm of the cumulative hazard at the horizon."""

    name, link_name = "survival", "cloglog"
    lightgbm_objective = None

    horizon: float

    def outcome(self, rows: pd.DataFrame) -> Outcome:
        time, event = rows[TIME].to_numpy(float), rows[LABEL].to_numpy(bool)
        follow_up = FollowUp(time, event, normalised(weights_of(rows)))
        status = event & (time <= self.horizon)
        weights = follow_up.weights * _censoring_weights(follow_up, self.horizon)
        return Outcome(status.astype(np.uint8), persons_of(rows), normalised(weights), follow_up)

    def link(self, mean: Any) -> Any:
        return np.log(-np.log1p(-np.clip(mean, 1e-6, 1 - 1e-6)))

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return -np.expm1(-_hazard(raw))

    def loss(self, values: np.ndarray, raw: np.ndarray) -> np.ndarray:
        hazard = _hazard(raw)
        return np.where(values, -np.log(-np.expm1(-hazard)), hazard)

    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        hazard = _hazard(raw)
        ratio = hazard * np.exp(-hazard) / -np.expm1(-hazard)
        hessian = np.where(values, ratio * (ratio + hazard - 1).clip(0), hazard)
        return np.where(values, -ratio, hazard), hessian

    def score_variance(self, outcome: Outcome, raw: np.ndarray) -> np.ndarray:
        hazard = _hazard(raw)
        return hazard**2 * np.exp(-hazard) / -np.expm1(-hazard) @ outcome.weights**2

    def profile_loss(self, outcome: Outcome, raw: np.ndarray) -> ProfileLoss:
        """Minus Cox's log partial likelihood, with Breslow's handling of ties."""
        follow_up = _follow_up(outcome)
        sets, events = RiskSets(follow_up.time), follow_up.event * follow_up.weights
        centred = (raw - raw.max(1, keepdims=True)).astype(float).clip(-80)
        relative = np.exp(centred) * follow_up.weights
        deaths, at_risk = sets.ending(events), sets.at_risk(relative.T)  # by [time, model]
        expected = relative * (deaths[:, None] / at_risk).cumsum(0)[sets.place].T
        return ProfileLoss(deaths @ np.log(at_risk) - centred @ events, expected - events, expected)

    def profile_hessian(
        self, x: Any, outcome: Outcome, raw: np.ndarray, by_row: np.ndarray
    ) -> np.ndarray:
        """The sum over the events of the inputs' covariance in the risk set."""
        follow_up = _follow_up(outcome)
        sets, raw = RiskSets(follow_up.time), raw.mean(0, keepdims=True)
        relative = np.exp((raw[0] - raw.max()).astype(float).clip(-80)) * follow_up.weights
        deaths = sets.ending(follow_up.event * follow_up.weights)
        means = sets.at_risk(x * relative[:, None]) / sets.at_risk(relative)[:, None]
        gram = x.T @ (x * self.profile_loss(outcome, raw).hessian[0][:, None])
        return (gram.toarray() if issparse(gram) else gram) - means.T @ (means * deaths[:, None])

    def for_score_test(self, outcome: Outcome) -> Outcome:
        """Martingale residuals, which use all of the follow-up, as the log-rank test does."""
        follow_up = _follow_up(outcome)
        return Outcome(follow_up.event - exposures(follow_up), outcome.persons, follow_up.weights)

    def is_informative(self, outcome: Outcome) -> bool:
        follow_up = _follow_up(outcome)
        first = follow_up.time[follow_up.event].min(initial=np.inf)
        return bool(np.sum(follow_up.time >= first) > 1)

    def disclosed_counts(self, outcome: Outcome) -> tuple[int, int]:
        """The sums reveal more where events are few."""
        return outcome.n_people, len(np.unique(outcome.persons[_follow_up(outcome).event]))

    def findings(self, outcome: Outcome, client: str) -> list[Finding]:
        time, event = _follow_up(outcome).time, _follow_up(outcome).event
        lost, followed = np.sum(~event & (time < self.horizon)), np.sum(time >= self.horizon)
        if outcome.weights.any() and (followed >= _FEW_AT_RISK or lost <= followed):
            return []
        problem = f"Fewer than {_FEW_AT_RISK} people were followed to the horizon, so the risks"
        if not outcome.weights.any():
            problem = "Next to nobody was followed to the horizon, so the risks"
        return [
            Finding(
                check="few_at_risk",
                problem=f"{problem} can hardly be checked here.",
                remedy="Choose an earlier horizon.",
                client=client,
            )
        ]


class Poisson(Loss):
    """The loss of a rate with the log link. Its weight is the exposure."""

    def gradient_hessian(self, values: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, ...]:
        rate = _hazard(raw)
        return rate - values, rate

    def null_intercept(self, total: np.ndarray, count: np.ndarray) -> np.ndarray:
        return np.log((total + 0.5) / (count + 0.5))


def exposures(follow_up: FollowUp) -> np.ndarray:
    """Each row's cumulative hazard without inputs (Nelson and Aalen)."""
    sets = RiskSets(follow_up.time)
    hazards = sets.ending(follow_up.event * follow_up.weights) / sets.at_risk(follow_up.weights)
    return hazards.cumsum()[sets.place]


def concordance(risk: np.ndarray, follow_up: FollowUp, folds: np.ndarray) -> float:
    """Harrell's C, over the pairs of rows in one fold. It is NaN without a comparable pair."""
    time, event, weights = follow_up.time, follow_up.event, follow_up.weights
    events = np.flatnonzero(event)
    agreeing = pairs = 0.0
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        own = events[:: len(events) // _MAX_EVENTS_COMPARED + 1]
        own = own[folds[own] == fold, None]
        outlived = (time[rows] > time[own]) | ((time[rows] == time[own]) & ~event[rows])
        comparable = outlived * weights[own] * weights[rows]
        agreeing += np.sum(comparable * (1 + np.sign(risk[own] - risk[rows])) / 2)
        pairs += comparable.sum()
    return float(agreeing / pairs) if pairs else np.nan


def _censoring_weights(follow_up: FollowUp, horizon: float) -> np.ndarray:
    """1 / P(not yet censored) by Kaplan and Meier, or 0 where the status is unknown.

    Where the largest would exceed its bound, the risk at the horizon is unknown, and all are 0.
    """
    time, event, weights = follow_up.time, follow_up.event, follow_up.weights
    sets = RiskSets(time)
    # An event comes before a censoring at the same time.
    at_risk = sets.at_risk(weights) - sets.ending(event * weights)
    hazards = sets.ending(~event * weights) / at_risk.clip(1e-12)
    uncensored_before = np.append(1, np.cumprod(1 - hazards))
    if uncensored_before[np.searchsorted(sets.times, horizon)] < 1 / _MAX_CENSORING_WEIGHT:
        return np.zeros(len(time))
    is_known = event | (time >= horizon)
    return is_known / uncensored_before[np.searchsorted(sets.times, np.minimum(time, horizon))]


def _hazard(raw: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(raw, -30, _MAX_LOG_HAZARD))


def _follow_up(outcome: Outcome) -> FollowUp:
    assert outcome.follow_up
    return outcome.follow_up
