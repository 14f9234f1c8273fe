"""Pooling the clients' figures by random effects, on the scales of Snell et al. (2018)."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtrit

from fedbenefit.decision.results import Z
from fedbenefit.decision.validation.records import MIN_POOLED, Performance, PooledPerformance

_Transform = Callable[[Any], Any]
_SCALES: dict[str, tuple[_Transform, _Transform]] = {
    "auc": (logit, expit),
    "observed_to_expected": (np.log, np.exp),
    "r_squared": (lambda r2: -np.log1p(-r2), lambda x: -np.expm1(-x)),
}
"""To a scale on which a metric is about normal, and back. The others are pooled as they are."""
_PLAIN = (np.asarray, np.asarray)


def pooled(performance: Iterable[Performance]) -> Iterator[PooledPerformance]:
    """Pool each side's metrics, on all rows and by group.

    Parameters
    ----------
    performance
        Of all clients. Those with under `MIN_POOLED` people in the rarer class are left out.

    Yields
    ------
    PooledPerformance
        Wherever two clients or more have the metric.
    """
    by_key: dict[tuple[str, str, str, str], list[list[float]]] = {}
    for each in (each for each in performance if each.limiting_count >= MIN_POOLED):
        for metric, estimate in each.estimates.items():
            key = each.attribute, each.group, each.side, metric
            by_key.setdefault(key, []).append([estimate.value, estimate.low, estimate.high])
    for (attribute, group, side, metric), estimates in sorted(by_key.items()):
        forward, back = _SCALES.get(metric, _PLAIN)
        with np.errstate(divide="ignore", invalid="ignore"):
            values, low, high = forward(np.array(estimates)).T
            variances = ((high - low) / (2 * Z)) ** 2
        usable = np.isfinite(values + variances) & (variances > 0)
        if (k := int(usable.sum())) < 2:
            continue
        mean, error, tau = random_effects(values[usable], variances[usable])
        half_width = stdtrit(k - 1, 0.975) * error
        prediction = {}
        if k > 2:  # Higgins, Thompson and Spiegelhalter (2009)
            reach = stdtrit(k - 2, 0.975) * np.hypot(tau, error)
            prediction["prediction_low"] = float(back(mean - reach))
            prediction["prediction_high"] = float(back(mean + reach))
        yield PooledPerformance(
            side=side,
            attribute=attribute,
            group=group,
            metric=metric,
            sites=k,
            estimate=float(back(mean)),
            low=float(back(mean - half_width)),
            high=float(back(mean + half_width)),
            tau=tau,
            **prediction,
        )


def random_effects(values: np.ndarray, variances: np.ndarray) -> tuple[float, float, float]:
    """The mean, its standard error, and the standard deviation between (Paule and Mandel 1982)."""

    def excess(tau: float) -> float:
        """Cochran's Q, less its expectation."""
        weights = 1 / (variances + tau**2)
        return weights @ (values - np.average(values, weights=weights)) ** 2 - (len(values) - 1)

    most = 2 * values.std(ddof=1)
    tau = brentq(excess, 0, most, xtol=1e-9 * most) if excess(0) > 0 else 0.0
    weights = 1 / (variances + tau**2)
    return float(np.average(values, weights=weights)), float(weights.sum() ** -0.5), tau
