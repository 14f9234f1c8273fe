"""Clients borrow strength: small ones gain most, and have the least evidence of their own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fedbenefit.decision.evidence import Evidence
from fedbenefit.decision.learning_curve import LearningCurve
from fedbenefit.decision.results import ClientResult, Estimate

_MIN_CLIENTS = 4
_BETA_VARIANCE = 0.1  # between clients, so that no large one speaks for all
_POWERS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Borrowed:
    """What the consortium's results tell one client."""

    gain: Estimate | None = None
    """Its plain gain, shrunk toward those of the others. So is its Brier gain."""
    brier_gain: Estimate | None = None
    beta: Estimate | None = None
    """The other clients' mean of `ModelBasedGain.beta`."""
    federation_z: float = 0.0
    """All clients' score tests of the federation's model, combined."""
    z_per_root_row: float = 0.0
    """The usual such score, divided by the root of the client's size."""
    curve: LearningCurve | None = None


@dataclass(frozen=True)
class SharedEvidence:
    """What a client tells the others, rounded as it is sent."""

    federation_z: float
    beta: Estimate | None
    curve: LearningCurve | None

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        beta = evidence.model_based.beta.rounded(2) if evidence.model_based else None
        return cls(round(evidence.federation_z, 1), beta, evidence.curve)


def borrow(
    results: Iterable[ClientResult], shared: Mapping[str, SharedEvidence]
) -> dict[str, Borrowed]:
    """By client. It uses only what a client on another machine sends."""
    sent = {result.client: result.as_sent() for result in results}
    sizes = {name: sent[name].n or 0 for name in shared}
    curves = {name: each.curve for name, each in shared.items() if each.curve}
    rows = sum(sizes.values()) or 1
    weighted_z = sum(each.federation_z * sizes[name] ** 0.5 for name, each in shared.items())
    # Stouffer's method. Each pair of clients is in two tests, which doubles the variance.
    common = Borrowed(
        federation_z=weighted_z / (2 * rows) ** 0.5,
        z_per_root_row=weighted_z / rows,
        curve=LearningCurve.pooled([*curves.values()], [sizes[name] for name in curves])
        if curves
        else None,
    )
    betas = _betas_of_others({name: each.beta for name, each in shared.items() if each.beta}, sent)
    borrowed = {name: replace(common, beta=betas[name]) for name in sent}

    for key in ("gain", "brier_gain"):
        compared = [r for r in sent.values() if r.is_compared and getattr(r, key)]
        if len(compared) >= _MIN_CLIENTS:
            n = np.array([result.n for result in compared], float)
            shrunk = random_effects([getattr(result, key) for result in compared], n)
            for result, estimate in zip(compared, shrunk, strict=True):
                borrowed[result.client] = replace(borrowed[result.client], **{key: estimate})  # type: ignore[arg-type]
    return borrowed


def _betas_of_others(
    betas: Mapping[str, Estimate], clients: Iterable[str]
) -> dict[str, Estimate | None]:
    """For each client, the inverse-variance mean over the others."""
    weights = {name: 1 / (b.standard_error**2 + _BETA_VARIANCE) for name, b in betas.items()}
    terms = {name: np.array([1, betas[name].value]) * weight for name, weight in weights.items()}
    total, means = sum(terms.values(), np.zeros(2)), {}
    for name in clients:
        weight, weighted = total - terms.get(name, 0)
        means[name] = Estimate.normal(weighted / weight, weight**-0.5) if weight > 1e-6 else None
    return means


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
