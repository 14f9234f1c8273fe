"""Estimates and tests from cross-validated predictions, with errors clustered by person."""

import numpy as np

from fedbenefit.decision.measures import Measure, Predictions
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate

ONE_SIDED_Z = 1.645
_MIN_FLOOR = 0.1  # for a measure that ignores the decisions
# The folds share training rows, so their errors are not independent, and less so where they also
# share the search for a rule. benchmarks/calibration.py checks that these factors make up for that.
FOLD_INFLATION, FOLD_INFLATION_WITH_RULE = 1.1, 1.2


def clustered_mean(
    values: np.ndarray, outcome: Outcome, inflation: float = FOLD_INFLATION, floor: float = 0
) -> Estimate:
    """The weighted mean of values by [repeat, row], with a cluster-robust standard error.

    `floor` is added to the sum of squares, and `inflation` multiplies the error.
    """
    means = outcome.average(values)
    residuals = (values - means[:, None]) * outcome.weights
    by_person = [np.bincount(outcome.persons, of_repeat) for of_repeat in residuals]
    variance = np.square(by_person).sum(1).mean() + floor
    return Estimate.normal(means.mean(), inflation * np.sqrt(variance) / outcome.size)


def score_differences(
    measure: Measure, alone: Predictions, joined: Predictions, outcome: Outcome
) -> np.ndarray:
    """Joined minus alone, by [repeat, row]."""
    y, base_rate = outcome.values, outcome.mean
    difference = measure.row_scores(y, joined, base_rate) - measure.row_scores(y, alone, base_rate)
    return difference * gain_factor(measure, alone, joined, outcome)


def gain_factor(
    measure: Measure, alone: Predictions, joined: Predictions, outcome: Outcome
) -> float:
    return measure.gain_factor(*(measure.score(outcome, side).mean() for side in (alone, joined)))


def paired_gain(
    measure: Measure, alone: Predictions, joined: Predictions, outcome: Outcome, inflation: float
) -> Estimate:
    """The mean difference in score on the same rows."""
    # Identical decisions must not look certain, so the models are taken to differ on one more row
    # of each class.
    opposite = (Predictions(np.full(2, outcome.mean), np.full(2, flag)) for flag in (True, False))
    flagged, cleared = (measure.row_scores(np.arange(2), each, outcome.mean) for each in opposite)
    floor = max(float(np.sum((flagged - cleared) ** 2)), _MIN_FLOOR)
    differences = score_differences(measure, alone, joined, outcome)
    gain = clustered_mean(differences, outcome, inflation, floor)
    return Estimate.normal(gain.value, gain.standard_error * measure.error_factor(gain.value))


def brier_gain(alone: Predictions, joined: Predictions, outcome: Outcome) -> Estimate:
    """The fall in mean squared error."""
    y = outcome.values
    return clustered_mean((alone.values - y) ** 2 - (joined.values - y) ** 2, outcome)


def caught_change(alone: Predictions, joined: Predictions, outcome: Outcome) -> Estimate:
    """The change in true positives per 1,000 rows."""
    change = 1000.0 * outcome.values * (joined.decisions * 1.0 - alone.decisions)
    return clustered_mean(change, outcome, floor=1000.0**2)


def score_z(outcome: Outcome, predictions: np.ndarray) -> float:
    """The score test of a slope of 0. Its variance is the larger of the usual and the robust."""
    centred, residuals = predictions - outcome.average(predictions), outcome.values - outcome.mean
    scores = np.bincount(outcome.persons, centred * residuals * outcome.weights)
    usual = outcome.average(residuals**2) * np.sum((centred * outcome.weights) ** 2)
    robust = np.sum((scores - scores.mean()) ** 2)
    return float(scores.sum() / np.sqrt(max(usual, robust) + 1e-300))
