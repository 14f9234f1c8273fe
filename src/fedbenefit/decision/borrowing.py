"""Clients borrow strength: small ones gain most, and have the least evidence of their own."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fedbenefit.decision.results import ClientResult, Estimate

_MIN_CLIENTS = 4
_POWERS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Borrowed:
    """A client's gains, shrunk toward those of the others."""

    gain: Estimate | None = None
    brier_gain: Estimate | None = None


def borrow(results: Iterable[ClientResult]) -> dict[str, Borrowed]:
    """By client. It uses only what a client on another machine sends."""
    sent = [result.as_sent() for result in results]
    borrowed = {result.client: Borrowed() for result in sent}
    compared = [result for result in sent if result.is_compared]
    if len(compared) < _MIN_CLIENTS:
        return borrowed
    sizes = np.array([result.n for result in compared], float)
    gains = random_effects([r.gain for r in compared if r.gain], sizes)
    brier_gains = random_effects([r.brier_gain for r in compared if r.brier_gain], sizes)
    for result, gain, brier_gain in zip(compared, gains, brier_gains, strict=True):
        borrowed[result.client] = Borrowed(gain, brier_gain)
    return borrowed


def random_effects(estimates: list[Estimate], sizes: np.ndarray) -> list[Estimate]:
    """Posterior means and intervals, if a client's true gain is (β + τ × noise) / size ** power.

    β is integrated out. τ and the power are averaged over a grid, by their likelihood.
    """
    gains = np.array([each.value for each in estimates])
    within = np.maximum([each.standard_error for each in estimates], 1e-6) ** 2
    relative = sizes / np.exp(np.log(sizes).mean())
    x = np.array([relative**-power for power in _POWERS])[:, None]  # [power, τ, client]
    taus = np.linspace(0, 3 * np.sqrt(np.mean(gains**2 + within)), 200)[:, None]
    between = (taus * x) ** 2
    total = between + within
    precision = (x**2 / total).sum(-1, keepdims=True)
    expected = x * (x * gains / total).sum(-1, keepdims=True) / precision
    deviance = (np.log(total) + (gains - expected) ** 2 / total).sum(-1, keepdims=True)
    deviance += np.log(precision)
    posterior = np.exp((deviance.min() - deviance) / 2)
    posterior /= posterior.sum()
    reliability = between / total
    means = reliability * gains + (1 - reliability) * expected
    variances = reliability * within + (1 - reliability) ** 2 * x**2 / precision
    mean = (posterior * means).sum((0, 1))
    errors = np.sqrt((posterior * (variances + (means - mean) ** 2)).sum((0, 1)))
    return [Estimate.normal(*pair) for pair in zip(mean, errors, strict=True)]
