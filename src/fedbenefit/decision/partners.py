"""What a contributor is worth: how the other clients' joined models would fare without it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import clustered_mean
from fedbenefit.decision.results import Estimate, Record

MOST_PARTNERS = 10
Members = frozenset[str]
"""The contributors to one model."""


@dataclass(frozen=True)
class PartnerEffect:
    """One partner's effect on the mean squared error of one client's joined model."""

    n: int
    error_with: float
    worth: Estimate
    """The error without the partner, minus that with it."""


@dataclass(frozen=True, kw_only=True)
class PartnerWorth(Record):
    """One row of partners.csv. The means are over the rows of the other clients."""

    partner: str
    n: int
    """Its own rows."""
    sites: int
    """How many other clients it was tested at."""
    error_with: float | None = None
    error_without: float | None = None
    worth: float | None = None
    low: float | None = None
    high: float | None = None
    """The intervals of all partners hold together with 95%, by Bonferroni's correction."""


def models_without_each(
    partners: Iterable[str],
    members: Mapping[str, Members],
    fit: Callable[[set[Members]], Mapping[Members, FederationModel]],
) -> dict[str, dict[str, FederationModel | None]]:
    """By client and partner, given the `members` of each client's model.

    A client whose model lacks the partner anyway says nothing about that partner's worth.
    """
    models: dict[str, dict[str, FederationModel | None]] = {client: {} for client in members}
    for partner in partners:
        fewer = {client: own - {partner} for client, own in members.items() if partner in own}
        fitted = fit(set(fewer.values()))
        for client, own in fewer.items():
            models[client][partner] = fitted.get(own)
    return models


def partner_effects(
    client: CrossValidation,
    goal: Goal,
    federation: FederationModel | None,
    without: Mapping[str, FederationModel | None],
    *,
    is_tested: bool,
) -> dict[str, PartnerEffect]:
    """Compare a client's joined model with and without each partner, on the same rows and folds.

    Parameters
    ----------
    client
        Its rows.
    goal
        The study's. A fairness limit changes no squared error.
    federation
        A model that has seen none of its rows.
    without
        By partner, that model fitted without it too, or None if that leaves nobody.
    is_tested
        Whether the client has the rows for cross-validation. If not, the federation's models
        stand for its own.

    Returns
    -------
    The effects by partner.
    """
    outcome, unlimited = client.outcome, replace(goal, limit=None)

    def errors(model: FederationModel | None) -> np.ndarray:
        if model and not is_tested:
            values = client.family.inverse_link(client.offset(model))[None]
        else:
            values = client.model(unlimited, model).predictions.values
        return (values - outcome.values) ** 2

    if not (comparable := {name: model for name, model in without.items() if model or is_tested}):
        return {}
    with_all = errors(federation)
    error = float(outcome.average(with_all).mean())
    return {
        name: PartnerEffect(len(outcome), error, clustered_mean(errors(model) - with_all, outcome))
        for name, model in comparable.items()
    }


def partner_worths(
    sizes: Mapping[str, int], by_client: Sequence[Mapping[str, PartnerEffect]]
) -> list[PartnerWorth]:
    """For each partner in `sizes`, which has its number of rows."""
    z = float(ndtri(1 - 0.025 / max(len(sizes), 1)))
    return [
        _pooled(name, n, (effects[name] for effects in by_client if name in effects), z)
        for name, n in sizes.items()
    ]


def _pooled(partner: str, n: int, effects: Iterable[PartnerEffect], z: float) -> PartnerWorth:
    by_client = [(e.n, e.error_with, e.worth.value, e.worth.standard_error) for e in effects]
    if not by_client:
        return PartnerWorth(partner=partner, n=n, sites=0)
    rows, errors, worths, standard_errors = np.array(by_client).T
    shares = rows / rows.sum()
    error, worth = float(shares @ errors), float(shares @ worths)
    half_width = z * float(np.linalg.norm(shares * standard_errors))
    return PartnerWorth(
        partner=partner,
        n=n,
        sites=len(by_client),
        error_with=error,
        error_without=error + worth,
        worth=worth,
        low=worth - half_width,
        high=worth + half_width,
    )
