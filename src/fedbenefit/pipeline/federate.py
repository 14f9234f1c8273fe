"""The rounds in which the contributors' sums become the federation's models."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.findings import Finding
from fedbenefit.core.rows import width_of
from fedbenefit.data.checks.client import repaired
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.convergence import convergence_findings
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.disclosure import (
    ClientSummary,
    merged_encoding,
    shareable_inputs,
    summarise,
)
from fedbenefit.decision.federation.fit import MAX_NEWTON_WIDTH, contributor_folds, fit_federation
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.federation.reversal import reversal_finding, reversed_clients
from fedbenefit.decision.federation.statistics import HessianKind, LocalObjective, Statistics
from fedbenefit.pipeline.clients import Client, Clients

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
    """The models by client. None of a client's own has seen its rows."""

    contributors: list[str]
    largest: str
    models: dict[str, FederationModel] = field(default_factory=dict)
    models_without_largest: dict[str, FederationModel] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def federate(
    clients: Clients, config: DecisionConfig, family: Family, summaries: Mapping[str, ClientSummary]
) -> Federation:
    """Fit, for each client in `summaries`, the model of the other contributors."""
    encoding = merged_encoding(summaries, config.kinds)
    width = width_of(encoding)

    def ask(coefficients: Mapping[str, np.ndarray], hessian: HessianKind) -> dict[str, Statistics]:
        request = {"config": config, "family": family, "encoding": encoding, "hessian": hessian}
        requests = {name: {**request, "coefficients": coefficients[name]} for name in coefficients}
        return clients.sum(local_statistics, requests)

    sizes = {name: each.n or 0 for name, each in summaries.items() if each.contributes}
    findings = []
    if len(sizes) >= 3 and width:
        kind: HessianKind = "diagonal" if width > MAX_NEWTON_WIDTH else "each"
        for name in reversed_clients(ask(dict.fromkeys(sizes, np.zeros((1, width))), kind)):
            findings.append(reversal_finding(name, left_out=True))
            del sizes[name]
    if len(sizes) in (1, 2):
        findings.append(_TWO_SITES if len(summaries) == 2 else _FEW_CONTRIBUTORS)

    largest = min(sizes, key=lambda name: (-sizes[name], name), default="")
    fold_of = {name: fold for fold in contributor_folds(sizes) for name in fold}
    others = {name: frozenset(sizes).difference(fold_of.get(name, ())) for name in summaries}
    fewer = {name: members - {largest} for name, members in others.items()}
    wanted = sorted(filter(None, {*others.values(), *fewer.values()}), key=sorted)
    if not (wanted and width):
        return Federation(list(sizes), largest, findings=findings)
    with convergence_findings() as of_solver:
        solutions = fit_federation(ask, wanted, sizes, width)
    fitted = {key: FederationModel(encoding, w) for key, w in zip(wanted, solutions, strict=True)}
    return Federation(
        list(sizes),
        largest,
        {name: fitted[members] for name, members in others.items() if members},
        {name: fitted[members] for name, members in fewer.items() if members},
        findings + of_solver,
    )


def summary(client: Client, config: DecisionConfig) -> ClientSummary:
    """Question: the counts, levels and scales that are not too small to give."""
    rows = repaired(client.table(), config.kinds, client.name)[0]
    return summarise(rows, config.kinds, max(config.min_cell, client.min_cell))


def local_statistics(
    client: Client,
    config: DecisionConfig,
    family: Family,
    encoding: Encoding,
    coefficients: np.ndarray,
    hessian: HessianKind,
) -> Statistics:
    """Question: the loss, gradient and Hessian at these coefficients."""
    if client.cache.get("encoding") is not encoding:
        rows = repaired(client.table(), config.kinds, client.name)[0]
        inputs = shareable_inputs(rows, encoding, max(config.min_cell, client.min_cell))
        client.cache["objective"] = LocalObjective(inputs, family.outcome(rows), family)
        client.cache["encoding"] = encoding
    return client.cache["objective"].statistics(coefficients, hessian)
