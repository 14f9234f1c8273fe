"""The rounds in which the contributors' sums become the federation's models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.findings import Finding
from fedbenefit.core.rows import width_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.convergence import convergence_findings
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.contributors import as_member
from fedbenefit.decision.federation.disclosure import (
    ClientSummary,
    summarise,
)
from fedbenefit.decision.federation.factors import Pairs, number_of_cuts
from fedbenefit.decision.federation.fit import (
    MAX_FOLDS,
    MAX_NEWTON_WIDTH,
    Point,
    Round,
    balanced_sets,
    fit_federation,
)
from fedbenefit.decision.federation.importance import Importance, column_importance
from fedbenefit.decision.federation.intercept import Intercepts
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.federation.pair_suppression import PairCounts
from fedbenefit.decision.federation.reversal import reversal_finding, reversed_clients
from fedbenefit.decision.federation.statistics import HessianKind, Statistics
from fedbenefit.decision.federation.suppression import (
    GroupCounts,
)
from fedbenefit.decision.goal import unscaled_family
from fedbenefit.decision.partners import MOST_PARTNERS, Members, models_without_each
from fedbenefit.pipeline.checked import checked_rows
from fedbenefit.pipeline.clients import ClientData, Clients, Requests
from fedbenefit.pipeline.groups import Group, groups_and_encoding
from fedbenefit.pipeline.interactions import Interactions, Total, contribution_of

_TWO_SITES = Finding(
    check="one_partner",
    problem="With two sites, each site's joined model holds a model of the other site alone.",
    remedy="Pass the models on only if both sites agree to that.",
)
_FEW_CONTRIBUTORS = Finding(
    check="one_partner",
    problem="So few sites contribute that a joined model can hold a model of one other site alone.",
    remedy="Pass the models on only if the contributing sites agree to that.",
)


@dataclass(frozen=True)
class FittedFederation:
    contributing: list[str]
    """The clients whose rows are in its models."""
    largest: str
    model: FederationModel | None = None
    """That of all contributors."""
    models: dict[str, FederationModel] = field(default_factory=dict)
    """By client. None has seen that client's rows, nor have those without the largest."""
    models_without_largest: dict[str, FederationModel] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    importance: list[Importance] = field(default_factory=list)
    partners: dict[str, int] = field(default_factory=dict)
    """The sizes of the largest contributors, if their worth is asked for."""
    models_without: dict[str, dict[str, FederationModel | None]] = field(default_factory=dict)
    """By client, and by each of those partners that its model holds."""


def federate(
    clients: Clients, config: DecisionConfig, family: Family, summaries: Mapping[str, ClientSummary]
) -> FittedFederation:
    """Fit the model of all contributors, and for each client in `summaries` that of the others."""
    groups, encoding = groups_and_encoding(clients, config, family, summaries)
    while True:
        try:
            return _federation(clients, config, family, summaries, groups, encoding)
        except _ContributorDropped:
            continue


class _ContributorDropped(Exception):
    """The fit must start again without it."""


def _federation(
    clients: Clients,
    config: DecisionConfig,
    family: Family,
    summaries: Mapping[str, ClientSummary],
    groups: Mapping[str, Group],
    encoding: Encoding,
) -> FittedFederation:
    if not (width := width_of(encoding)):
        return FittedFederation([], "")
    large = {name: each.n or 0 for name, each in summaries.items() if each.contributes}
    largest_first = sorted(large, key=lambda name: (-large[name], name))
    sizes = large | {name: group.people for name, group in groups.items()}
    n_cuts = number_of_cuts(sizes.values())  # A node refuses another after one is dropped.
    sizes = {name: size for name, size in sizes.items() if name not in clients.dropped}
    contributors = {name: groups[name].members if name in groups else (name,) for name in sizes}
    request = {"config": config, "family": family, "encoding": encoding, "counts": None}
    of_groups = {name: {"config": g.config, "counts": g.counts} for name, g in groups.items()}

    def total(question: Callable[..., Any], asked: Requests) -> dict[str, Any]:
        requests = {name: {**request, **asked[name], **of_groups.get(name, {})} for name in asked}
        totals = clients.sum(question, requests, contributors)
        if len(totals) < len(requests):
            raise _ContributorDropped
        return totals

    start = dict.fromkeys(sizes, (np.zeros((1, width)), Intercepts.initial(1)))
    findings, at_zero = [], {}
    if len(sizes) >= 3:
        at_zero = _round(total, {}, start, "diagonal" if width > MAX_NEWTON_WIDTH else "each")
        for name in reversed_clients(at_zero):
            findings += [reversal_finding(client, left_out=True) for client in contributors[name]]
            del sizes[name]
    if not sizes:
        return FittedFederation([], "", findings=findings)
    if len(sizes) <= 2 and sizes.keys() - groups.keys():
        findings.append(_TWO_SITES if len(summaries) == 2 else _FEW_CONTRIBUTORS)

    everybody, largest = frozenset(sizes), next((n for n in largest_first if n in sizes), "")
    others = dict.fromkeys(summaries, everybody)
    for fold in balanced_sets(sizes, MAX_FOLDS):
        others |= {client: everybody - fold for name in fold for client in contributors[name]}
    fewer = {name: members - {largest} for name, members in others.items()}
    ranked = sorted(sizes, key=lambda name: (-sizes[name], name))
    partners = {name: sizes[name] for name in ranked[:MOST_PARTNERS]} if config.partners else {}
    of_kind = ([name for name in kind if name in sizes] for kind in (large, groups))
    fit = partial(_fit, total, encoding, Interactions(total, encoding, n_cuts, *of_kind), at_zero)
    with convergence_findings() as of_solver:
        main = fit({everybody, *others.values(), *fewer.values()})
        fitted = main.models
        slopes = {n: main.coefficients[others[contributors[n][0]] or everybody] for n in sizes}
        importance = column_importance(main.ask, main.encoding, slopes, fitted[everybody].n_rows)
        without = models_without_each(partners, others, lambda sets: fit(sets).models)
    return FittedFederation(
        [client for name in sizes for client in contributors[name]],
        largest,
        fitted[everybody],
        {name: fitted[members] for name, members in others.items() if members},
        {name: fitted[members] for name, members in fewer.items() if members},
        findings + of_solver,
        importance,
        partners,
        without,
    )


@dataclass(frozen=True)
class _Fit:
    models: dict[Members, FederationModel]
    encoding: Encoding
    """With the pairs of all these models. So are the coefficients and the rounds."""
    coefficients: dict[Members, np.ndarray]
    ask: Round


def _fit(
    total: Total,
    encoding: Encoding,
    interactions: Interactions,
    at_zero: Mapping[str, Statistics],
    sets: set[Members],
) -> _Fit:
    """One model for each set of contributors that is not empty."""
    if not (wanted := sorted(filter(None, sets), key=sorted)):
        return _Fit({}, encoding, {}, partial(_round, total, {}))
    chosen = interactions.choose(wanted)
    ask = partial(_round, total, interactions.requests(chosen.pairs))
    used = np.hstack([np.ones((len(wanted), width_of(encoding)), bool), chosen.used])
    coefficients, intercepts = fit_federation(ask, wanted, used, None if chosen.pairs else at_zero)
    models = {
        members: FederationModel(
            encoding + list(compress(chosen.encoding, chosen.used[i])),
            np.append(coefficients[i, used[i]], intercepts.mean[i]),
            float(intercepts.variance[i]),
            float(intercepts.base_rate[i]),
            round(intercepts.n_rows[i]),
        )
        for i, members in enumerate(wanted)
    }
    by_members = dict(zip(wanted, coefficients, strict=True))
    return _Fit(models, encoding + chosen.encoding, by_members, ask)


def _round(
    total: Total, of_pairs: Requests, points: Mapping[str, Point], hessian: HessianKind
) -> dict[str, Statistics]:
    requests = {
        name: {"point": point, "hessian": hessian, **of_pairs.get(name, {})}
        for name, point in points.items()
    }
    return total(local_statistics, requests)


def summary(client: ClientData, config: DecisionConfig) -> ClientSummary:
    """Question: the counts, levels and scales that are not too small to give."""
    rows = checked_rows(client, config)[0]
    min_cell = max(config.min_cell, client.min_cell)
    found = summarise(rows, config.kinds, min_cell, unscaled_family(config))
    return found if found.contributes else as_member(found)


def local_statistics(
    client: ClientData,
    config: DecisionConfig,
    family: Family,
    encoding: Encoding,
    point: Point,
    hessian: HessianKind,
    counts: GroupCounts | None,
    pairs: Pairs | None = None,
    pair_counts: PairCounts | None = None,
) -> Statistics:
    """Question: the loss, gradient and Hessian at a point. A group's member gets its counts."""
    own = contribution_of(client, config, family, encoding, counts)
    return own.objective(pairs, pair_counts).statistics(*point, hessian)
