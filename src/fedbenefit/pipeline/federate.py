"""The rounds in which the contributors' sums become the federation's models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.findings import Finding
from fedbenefit.core.rows import width_of
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.decision.convergence import convergence_findings
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.contributors import as_member
from fedbenefit.decision.federation.disclosure import (
    ClientSummary,
    summarise,
)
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
from fedbenefit.decision.federation.reversal import reversal_finding, reversed_clients
from fedbenefit.decision.federation.statistics import HessianKind, LocalObjective, Statistics
from fedbenefit.decision.federation.suppression import (
    GroupCounts,
    suppress,
    suppress_in_group,
)
from fedbenefit.decision.goal import unscaled_family
from fedbenefit.decision.partners import MOST_PARTNERS, Members, models_without_each
from fedbenefit.pipeline.checked import checked_rows
from fedbenefit.pipeline.clients import Client, Clients
from fedbenefit.pipeline.groups import Group, groups_and_encoding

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
class Federation:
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
) -> Federation:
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
) -> Federation:
    if not (width := width_of(encoding)):
        return Federation([], "")
    large = {name: each.n or 0 for name, each in summaries.items() if each.contributes}
    largest_first = sorted(large, key=lambda name: (-large[name], name))
    sizes = large | {name: group.people for name, group in groups.items()}
    sizes = {name: size for name, size in sizes.items() if name not in clients.dropped}
    contributors = {name: groups[name].members if name in groups else (name,) for name in sizes}
    request = {"config": config, "family": family, "encoding": encoding, "counts": None}
    of_groups = {name: {"config": g.config, "counts": g.counts} for name, g in groups.items()}

    def ask(points: Mapping[str, Point], hessian: HessianKind) -> dict[str, Statistics]:
        requests = {
            name: {**request, "point": point, "hessian": hessian, **of_groups.get(name, {})}
            for name, point in points.items()
        }
        totals = clients.sum(local_statistics, requests, contributors)
        if len(totals) < len(requests):
            raise _ContributorDropped
        return totals

    findings = []
    if len(sizes) >= 3:
        at_zero = dict.fromkeys(sizes, (np.zeros((1, width)), Intercepts.initial(1)))
        for name in reversed_clients(
            ask(at_zero, "diagonal" if width > MAX_NEWTON_WIDTH else "each")
        ):
            findings += [reversal_finding(client, left_out=True) for client in contributors[name]]
            del sizes[name]
    if not sizes:
        return Federation([], "", findings=findings)
    if len(sizes) <= 2 and sizes.keys() - groups.keys():
        findings.append(_TWO_SITES if len(summaries) == 2 else _FEW_CONTRIBUTORS)

    everybody, largest = frozenset(sizes), next((n for n in largest_first if n in sizes), "")
    others = dict.fromkeys(summaries, everybody)
    for fold in balanced_sets(sizes, MAX_FOLDS):
        others |= {client: everybody - fold for name in fold for client in contributors[name]}
    fewer = {name: members - {largest} for name, members in others.items()}
    ranked = sorted(sizes, key=lambda name: (-sizes[name], name))
    partners = {name: sizes[name] for name in ranked[:MOST_PARTNERS]} if config.partners else {}
    with convergence_findings() as of_solver:
        fitted = _fit(ask, encoding, {everybody, *others.values(), *fewer.values()})
        without = models_without_each(partners, others, partial(_fit, ask, encoding))
    unseen = {name: fitted[others[contributors[name][0]] or everybody] for name in sizes}
    slopes = {name: model.coefficients[:-1] for name, model in unseen.items()}
    return Federation(
        [client for name in sizes for client in contributors[name]],
        largest,
        fitted[everybody],
        {name: fitted[members] for name, members in others.items() if members},
        {name: fitted[members] for name, members in fewer.items() if members},
        findings + of_solver,
        column_importance(ask, encoding, slopes, fitted[everybody].n_rows),
        partners,
        without,
    )


def _fit(ask: Round, encoding: Encoding, sets: set[Members]) -> dict[Members, FederationModel]:
    """One model for each set of contributors that is not empty."""
    if not (wanted := sorted(filter(None, sets), key=sorted)):
        return {}
    coefficients, intercepts = fit_federation(ask, wanted, width_of(encoding))
    return {
        members: FederationModel(
            encoding,
            np.append(coefficients[i], intercepts.mean[i]),
            float(intercepts.variance[i]),
            float(intercepts.base_rate[i]),
            round(intercepts.n_rows[i]),
        )
        for i, members in enumerate(wanted)
    }


def summary(client: Client, config: DecisionConfig) -> ClientSummary:
    """Question: the counts, levels and scales that are not too small to give."""
    rows = checked_rows(client, config)[0]
    min_cell = max(config.min_cell, client.min_cell)
    found = summarise(rows, config.kinds, min_cell, unscaled_family(config))
    return found if found.contributes else as_member(found)


def local_statistics(
    client: Client,
    config: DecisionConfig,
    family: Family,
    encoding: Encoding,
    point: Point,
    hessian: HessianKind,
    counts: GroupCounts | None,
) -> Statistics:
    """Question: the loss, gradient and Hessian at a point. A group's member gets its `counts`."""
    return objective_of(client, config, family, encoding, counts).statistics(*point, hessian)


def objective_of(
    client: Client,
    config: DecisionConfig,
    family: Family,
    encoding: Encoding,
    counts: GroupCounts | None,
) -> LocalObjective:
    """The client's loss, on inputs without small cells."""
    if client.cache.get("encoding") is not encoding:
        rows, min_cell = checked_rows(client, config)[0], max(config.min_cell, client.min_cell)
        inputs, outcome = encode(rows, encoding), family.outcome(rows)
        if counts:
            suppress_in_group(inputs, encoding, counts, min_cell)
        else:
            suppress(inputs, encoding, outcome.persons, min_cell)
        client.cache["objective"] = LocalObjective(inputs, outcome, family)
        client.cache["encoding"] = encoding
    return client.cache["objective"]
