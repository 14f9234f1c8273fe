"""The stage that decides: sites outline their columns, add up a shared model, and assess it.

The exchange is the same whether the rows are in this process or on the sites' own machines.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fedbenefit.config.specs import Brief
from fedbenefit.core.findings import Finding
from fedbenefit.core.parallel import one_thread
from fedbenefit.core.rates import label_disparity
from fedbenefit.core.rows import UNKNOWN, width_of
from fedbenefit.data.attributes import groups_of
from fedbenefit.data.checks.client import repaired
from fedbenefit.data.checks.leaks import leak_findings
from fedbenefit.data.checks.spellings import spelling_findings
from fedbenefit.data.columns import LABEL
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.values import key_of
from fedbenefit.decision import disclosure
from fedbenefit.decision.assessment import Assessment, assess
from fedbenefit.decision.goal import RARE, Goal
from fedbenefit.decision.reversal import reversal_finding, reversed_clients
from fedbenefit.decision.shared import (
    WIDEST_NEWTON,
    Contribution,
    Sums,
    fit_shared,
    leave_out_groups,
)
from fedbenefit.decision.site import Attribute, Shared, Site, counts_of, large_groups_of
from fedbenefit.decision.solvers import convergence_findings
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.verdicts import borrowed_estimates, concluded
from fedbenefit.pipeline.clients import Clients, LocalTables, Member

Outlines = Mapping[str, disclosure.Outline]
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


@one_thread()
def decide(clients: Clients, brief: Brief, objectives: Mapping[str, str]) -> Decision:
    found, largest, findings = assessed(clients, brief, objectives)
    if isinstance(clients, LocalTables):
        findings += spelling_findings(clients.rows, brief.kinds)
    borrowed = borrowed_estimates({name: site.row for name, site in found.items()})
    sites = {
        name: replace(site, row=concluded(site.row, borrowed[name], brief.margin))
        for name, site in found.items()
    }
    return Decision(clients.dataset, sites, largest, clients.synthetic, findings)


@one_thread()
def assessed(
    clients: Clients, brief: Brief, objectives: Mapping[str, str]
) -> tuple[dict[str, Assessment], str, list[Finding]]:
    """Each site's evidence, the site that contributes the most rows, and the server's findings.

    A site that is not in `objectives` cares about the attribute where its labels differ most.
    """
    outlines = clients.ask(outline, {name: {"brief": brief} for name in clients.names})
    sizes = {name: told.n or 0 for name, told in outlines.items() if told.contributes}
    encoding = disclosure.merged_encoding(outlines, brief.kinds)
    left_out = _reversed(clients, brief, encoding, list(sizes))
    sizes = {name: size for name, size in sizes.items() if name not in left_out}
    largest = min(sizes, key=lambda name: (-sizes[name], name), default="")
    with convergence_findings() as findings:
        shared = shared_models(clients, brief, outlines, sizes, largest, encoding)
    findings += [reversal_finding(name, left_out=True) for name in left_out]
    if len(outlines) == 2 and sizes:
        findings.append(_TWO_SITES)
    elif len(sizes) in (1, 2):
        findings.append(_FEW_CONTRIBUTORS)
    goal, stated = goal_of(brief, outlines), {key_of(c): z for c, z in objectives.items()}
    common = {"brief": brief, "goal": goal}
    found = clients.ask_in_parallel(
        assessment,
        {n: {**common, "stated": stated.get(key_of(n), ""), "shared": shared[n]} for n in outlines},
    )
    for name, site in found.items():
        site.row["contributed"] = name in sizes
    return found, largest, findings


def _reversed(clients: Clients, brief: Brief, encoding: Encoding, names: list[str]) -> list[str]:
    if len(names) < 3 or not encoding:
        return []
    width = width_of(encoding)
    request = {"encoding": encoding, "brief": brief, "weights": np.zeros((1, width))}
    request["curvature"] = "diagonal" if width > WIDEST_NEWTON else "each"
    return reversed_clients(clients.ask(add_up, dict.fromkeys(names, request)))


def goal_of(brief: Brief, outlines: Outlines) -> Goal:
    measure = brief.measure or "accuracy"
    told = [(each.positives, each.n) for each in outlines.values() if each.positives]
    if brief.miss_cost:
        measure = "cost_weighted_accuracy"
    elif not brief.measure and told:
        positives, n = np.array(told).sum(0)
        measure = "balanced_accuracy" if min(positives, n - positives) < RARE * n else measure
    return Goal(
        measure=measure,
        miss_cost=brief.miss_cost or 1.0,
        fairness=brief.fairness,
        limit=brief.limit if brief.attributes else None,
        attribute_at_decision=brief.attribute_at_decision,
    )


def shared_models(
    clients: Clients,
    brief: Brief,
    outlines: Outlines,
    sizes: Mapping[str, int],
    largest: str,
    encoding: Encoding | None = None,
) -> dict[str, list[Shared | None]]:
    """For each site: the model of the others, and that of the others without the largest."""
    encoding = encoding or disclosure.merged_encoding(outlines, brief.kinds)
    groups = leave_out_groups(sizes)
    wanted = {}
    for name in outlines:
        others = frozenset(sizes).difference(*(group for group in groups if name in group))
        wanted[name] = [others, others - {largest}]
    members = sorted({own for pair in wanted.values() for own in pair if own}, key=sorted)
    if not (members and encoding):
        return {name: [None, None] for name in outlines}

    def round(weights: Mapping[str, np.ndarray], curvature: str) -> dict[str, Sums]:
        common = {"encoding": encoding, "brief": brief, "curvature": curvature}
        return clients.ask(add_up, {name: {**common, "weights": weights[name]} for name in weights})

    asked = {name: size for name, size in sizes.items() if any(name in own for own in members)}
    fitted = fit_shared(round, members, asked, width_of(encoding))
    models = {own: Shared(encoding, weights) for own, weights in zip(members, fitted, strict=True)}
    return {name: [models.get(own) for own in pair] for name, pair in wanted.items()}


def outline(member: Member, brief: Brief) -> disclosure.Outline:
    rows = repaired(member.table(), brief.kinds, member.name)[0]
    return disclosure.outline(rows, brief.kinds, max(brief.min_cell, member.min_cell))


def add_up(
    member: Member, brief: Brief, encoding: Encoding, weights: np.ndarray, curvature: str
) -> Sums:
    if member.kept.get("encoding") is not encoding:
        rows = repaired(member.table(), brief.kinds, member.name)[0]
        inputs = disclosure.shareable_inputs(rows, encoding, max(brief.min_cell, member.min_cell))
        member.kept["contribution"] = Contribution(inputs, rows[LABEL].to_numpy())
        member.kept["encoding"] = encoding
    return member.kept["contribution"].sums(weights, curvature)


def assessment(
    member: Member, brief: Brief, goal: Goal, stated: str, shared: list[Shared | None]
) -> Assessment:
    rows, findings = repaired(member.table(), brief.kinds, member.name)
    findings += leak_findings(rows, brief.kinds, member.name)
    attribute = objective_of(rows, brief, goal, stated)
    with convergence_findings(member.name) as of_solvers:
        found = assess(Site(member.name, rows, brief.kinds, attribute, brief.seed), goal, *shared)
    return replace(found, findings=[*findings, *found.findings, *of_solvers])


def objective_of(rows: pd.DataFrame, brief: Brief, goal: Goal, stated: str) -> Attribute:
    """The stated one, or else the one with the most disparate labels that can carry a limit."""
    labels, names = rows[LABEL].to_numpy(np.uint8), [each["name"] for each in brief.attributes]
    options = [
        Attribute(z, *groups_of(rows, brief.attributes, z)) for z in ([stated] if stated else names)
    ]

    def merit(attribute: Attribute) -> tuple[bool, float]:
        disparity = label_disparity(counts_of(attribute, labels)) if attribute.groups else 0
        return len(large_groups_of(attribute, labels, goal)) > 1, np.nan_to_num(disparity)

    return max(options, key=merit, default=Attribute("", np.full(len(rows), UNKNOWN), []))
