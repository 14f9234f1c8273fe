"""Validating each side's predictions on one client's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fedbenefit.decision.cross_validation import OutOfFold
from fedbenefit.decision.fairness.groups import Membership
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import FOLD_INFLATION
from fedbenefit.decision.measures import NetBenefit
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate
from fedbenefit.decision.validation import estimates
from fedbenefit.decision.validation.records import (
    FLAG_ALL,
    CalibrationPoint,
    DecisionCurve,
    Performance,
    Validation,
)

_MIN_FOR_ESTIMATES, _MIN_FOR_CURVES = 3, 10
"""People in the rarer class."""
_MIN_NUMBERS = 10
_PEOPLE_PER_BIN, _MAX_BINS = 20, 10
_THRESHOLDS = [percent / 100 for percent in (*range(1, 10), *range(10, 100, 5))]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A side's predictions by [repeat, row], each from a model that did not see the row."""

    values: np.ndarray
    folds: np.ndarray
    inflation: float
    """Multiplies its standard errors."""

    @classmethod
    def cross_validated(cls, model: OutOfFold) -> Self:
        return cls(model.predictions.values, model.folds, FOLD_INFLATION)

    @classmethod
    def external(cls, values: np.ndarray) -> Self:
        """From one model that was trained elsewhere."""
        return cls(values[None].astype(float), np.zeros((1, len(values)), int), 1)

    def take(self, index: np.ndarray) -> Self:
        return replace(self, values=self.values[:, index], folds=self.folds[:, index])


def validate(
    sides: Mapping[str, HeldOut], outcome: Outcome, goal: Goal, memberships: Sequence[Membership]
) -> Validation:
    """Measure discrimination, calibration and net benefit.

    Parameters
    ----------
    sides
        The predictions, by the side's name.
    outcome
        The client's.
    goal
        Gives the kind of outcome, and any threshold that the decision curves must include.
    memberships
        The attributes whose groups get figures of their own.

    Returns
    -------
    The figures that the client has the rows for.
    """
    if not (sides and outcome.weights.any()):
        return Validation()
    is_risk = goal.family.has_decisions
    performance = list(_performance(sides, outcome, is_risk))
    for membership in memberships:
        for code, group in enumerate(membership.names):
            index = np.flatnonzero(membership.codes == code)
            if outcome.weights[index].any():
                own = {name: side.take(index) for name, side in sides.items()}
                found = _performance(own, outcome.take(index), is_risk, membership.attribute, group)
                performance += found
    if performance[0].limiting_count < _MIN_FOR_CURVES:
        return Validation(performance)
    points = [p for name in sides for p in _calibration(name, sides[name], outcome, is_risk)]
    return Validation(performance, points, _decision_curves(sides, outcome, goal))


def _performance(
    sides: Mapping[str, HeldOut],
    outcome: Outcome,
    is_risk: bool,
    attribute: str = "",
    group: str = "",
) -> Iterator[Performance]:
    count = min(outcome.people_by_class()) if is_risk else outcome.n_people
    for name, side in sides.items():
        values, inflation = side.values, side.inflation
        found: dict[str, Estimate | None] = {}
        if count >= (_MIN_FOR_ESTIMATES if is_risk else _MIN_NUMBERS):
            errors = values.mean(0) - outcome.values
            found["mean_error"] = estimates.mean(errors, outcome, inflation)
        if found and is_risk:
            found |= {
                "auc": estimates.auc(values, outcome, side.folds, inflation),
                "calibration_slope": estimates.logistic_slope(values, outcome, inflation),
                "observed_to_expected": estimates.observed_to_expected(values, outcome, inflation),
            }
        elif found:
            found["calibration_slope"] = estimates.linear_slope(values, outcome, inflation)
            found["r_squared"] = estimates.r_squared(values, outcome, inflation)
        yield Performance(
            side=name,
            attribute=attribute,
            group=group,
            n=len(outcome),
            limiting_count=count,
            observed=outcome.mean,
            predicted=float(outcome.average(values).mean()),
            **found,
        )


def _calibration(
    name: str, side: HeldOut, outcome: Outcome, is_risk: bool
) -> Iterator[CalibrationPoint]:
    """In bins with equal numbers of known outcomes. Equal predictions share a bin."""
    predictions, is_known = side.values.mean(0), outcome.weights > 0
    n_bins = min(len(np.unique(outcome.persons[is_known])) // _PEOPLE_PER_BIN, _MAX_BINS)
    if n_bins < 2:
        return
    cuts = np.quantile(predictions[is_known], np.arange(1, n_bins) / n_bins, method="lower")
    bins = np.searchsorted(cuts, predictions)
    for number in np.unique(bins[is_known]):
        index = np.flatnonzero(bins == number)
        own = outcome.take(index)
        if is_risk:
            by_person = np.bincount(own.persons, own.weights)  # for Kish's effective size
            observed = estimates.wilson(own.mean, own.size**2 / float(by_person @ by_person))
        else:
            observed = estimates.mean(own.values, own)
        yield CalibrationPoint(
            side=name,
            n=len(index),
            predicted=float(own.average(predictions[index])),
            observed=observed.value,
            low=observed.low,
            high=observed.high,
        )


def _decision_curves(
    sides: Mapping[str, HeldOut], outcome: Outcome, goal: Goal
) -> list[DecisionCurve]:
    """Vickers and Elkin (2006). No fairness rule moves these thresholds."""
    if not goal.family.has_decisions:
        return []
    stated = [goal.measure.risk_threshold] if isinstance(goal.measure, NetBenefit) else []
    thresholds, curves = np.unique([*_THRESHOLDS, *stated]), []
    risks = {name: side.values for name, side in sides.items()}
    for name, risk in (risks | {FLAG_ALL: np.ones((1, len(outcome)))}).items():
        n_exceeded = np.searchsorted(thresholds, risk).ravel()
        flagged = []
        for label in (0, 1):
            shares = outcome.weights * (outcome.values == label) / (outcome.size * len(risk))
            totals = np.bincount(n_exceeded, np.tile(shares, len(risk)), len(thresholds) + 1)
            flagged.append(totals[::-1].cumsum()[::-1][1:])
        benefits = flagged[1] - flagged[0] * thresholds / (1 - thresholds)
        curves.append(
            DecisionCurve(side=name, thresholds=thresholds.tolist(), net_benefits=benefits.tolist())
        )
    return curves
