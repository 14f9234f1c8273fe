"""Discrimination and calibration, with intervals that are weighted and clustered by person.

Predictions are by [repeat, row]. Each variance is the sum of the squares of the people's
influence on the estimate.
"""

import numpy as np
from scipy.special import expit, logit

from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate, Z

_MAX_STEPS = 15
_TINY = 1e-9


def auc(risk: np.ndarray, outcome: Outcome, folds: np.ndarray, inflation: float) -> Estimate | None:
    """`metrics.auc`, as a mean over the repeats, with DeLong's interval on the logit scale.

    It is None if no fold has both classes. `inflation` multiplies the standard error.
    """
    n_repeats, y, weights = len(risk), outcome.values, outcome.weights
    fits = folds * n_repeats + np.arange(n_repeats)[:, None]
    keys, ranks = np.unique((fits + 1j * risk).ravel(), return_inverse=True)  # by fit, then risk
    fit_of_rank = keys.real.astype(int)
    totals, below = [], []  # of each class: in the row's fit, and there with a lower risk
    for label in (0, 1):
        tied = np.bincount(ranks, np.tile(weights * (y == label), n_repeats))
        by_fit = np.bincount(fit_of_rank, tied)
        lower = tied.cumsum() - tied / 2 - (by_fit.cumsum() - by_fit)[fit_of_rank]
        totals.append(by_fit[fits])
        below.append(lower[ranks].reshape(risk.shape))
    pairs = weights * np.where(y, totals[0], totals[1])
    concordant = weights * np.where(y, below[0], totals[1] - below[1])
    n_pairs = pairs.sum(1, keepdims=True) / 2
    if not n_pairs.all():
        return None
    areas = concordant.sum(1, keepdims=True) / 2 / n_pairs
    area, people = float(areas.mean().clip(0, 1)), np.array(outcome.people_by_class())
    influence = ((concordant - areas * pairs) / n_pairs).mean(0)
    error = _standard_error(influence * np.sqrt(people / (people - 1).clip(1))[y], outcome)
    if min(error, area, 1 - area) < _TINY:  # as where the classes are separated
        return wilson(area, float(people.min()))
    on_logit_scale = Estimate.normal(logit(area), inflation * error / (area * (1 - area)))
    return Estimate(area, float(expit(on_logit_scale.low)), float(expit(on_logit_scale.high)))


def mean(values: np.ndarray, outcome: Outcome, inflation: float = 1) -> Estimate:
    """Of one value per row."""
    average = outcome.average(values)
    influence = (values - average) * outcome.weights / outcome.size
    return Estimate.normal(average, inflation * _standard_error(influence, outcome))


def observed_to_expected(risk: np.ndarray, outcome: Outcome, inflation: float) -> Estimate:
    log_ratio = _log_ratio(outcome.values, risk.mean(0), outcome, inflation)
    return Estimate(*np.exp([log_ratio.value, log_ratio.low, log_ratio.high]).tolist())


def r_squared(predictions: np.ndarray, outcome: Outcome, inflation: float) -> Estimate | None:
    """1 - the mean squared error over the outcome's variance. None if either is 0."""
    errors = ((predictions - outcome.values) ** 2).mean(0)
    if not (np.ptp(outcome.values) and errors.any()):
        return None
    log_ratio = _log_ratio(errors, (outcome.values - outcome.mean) ** 2, outcome, inflation)
    return Estimate(*(1 - np.exp([log_ratio.value, log_ratio.high, log_ratio.low])).tolist())


def logistic_slope(risk: np.ndarray, outcome: Outcome, inflation: float) -> Estimate | None:
    """Of the outcome on the risk's logit. None if that is constant, or separates the classes."""
    x = logit(risk.clip(1e-6, 1 - 1e-6))
    if np.ptp(x) < 1e-6:
        return None
    intercept, slope = float(logit(outcome.mean)), 0.0
    for _ in range(_MAX_STEPS):  # Newton's method
        fitted = expit(intercept + slope * x)
        residuals = (outcome.values - fitted) * outcome.weights
        hessian = fitted * (1 - fitted) * outcome.weights
        centre = np.vdot(hessian, x) / (hessian.sum() + _TINY)
        if (information := np.vdot(hessian, (x - centre) ** 2)) < _TINY:
            return None
        influence = (residuals * (x - centre)).sum(0) / information
        step = influence.sum()
        shift = residuals.sum() / hessian.sum()
        intercept, slope = intercept + shift - step * centre, slope + step
        if abs(step) + abs(shift) < 1e-4:
            return Estimate.normal(slope, inflation * _standard_error(influence, outcome))
    return None


def linear_slope(predictions: np.ndarray, outcome: Outcome, inflation: float) -> Estimate | None:
    """Of the outcome on the prediction. None if that is constant."""
    x, y = predictions - outcome.average(predictions)[:, None], outcome.values - outcome.mean
    if np.ptp(x) <= _TINY * np.ptp(y) or not np.ptp(y):
        return None
    information = (x**2 @ outcome.weights).sum()
    slope = (x @ (y * outcome.weights)).sum() / information
    influence = (x * (y - slope * x)).sum(0) * outcome.weights / information
    return Estimate.normal(slope, inflation * _standard_error(influence, outcome))


def wilson(share: float, n: float) -> Estimate:
    """A share of `n`, with Wilson's interval."""
    prior = Z**2 / n
    centre = (share + prior / 2) / (1 + prior)
    half_width = float(np.sqrt(prior * max(share * (1 - share), 0) + prior**2 / 4)) / (1 + prior)
    low, high = max(centre - half_width, 0), min(centre + half_width, 1)
    return Estimate(share, min(low, share), max(high, share))


def _log_ratio(top: np.ndarray, bottom: np.ndarray, outcome: Outcome, inflation: float) -> Estimate:
    """The logarithm of the ratio of two means."""
    above, below = outcome.average(top), outcome.average(bottom)
    error = mean(top / above - bottom / below, outcome, inflation).standard_error
    return Estimate.normal(np.log(above / below), error)


def _standard_error(influence: np.ndarray, outcome: Outcome) -> float:
    by_person = np.bincount(outcome.persons, influence)
    return float(np.sqrt(by_person @ by_person))
