"""The stage that decides: fit the federation's models, test them at each client, and conclude.

The sequence is the same whether the rows are in this process or on the clients' own machines.
"""

from collections.abc import Mapping
from dataclasses import replace

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.parallel import one_thread
from fedbenefit.data.checks.leaks import leak_findings
from fedbenefit.data.values import key_of
from fedbenefit.decision.assessment import Assessment, assess
from fedbenefit.decision.borrowing import Borrowed, borrow
from fedbenefit.decision.convergence import convergence_findings
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness.groups import choose_attribute
from fedbenefit.decision.federation.disclosure import ClientSummary
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal, choose_family, choose_goal
from fedbenefit.decision.newcomer import ConsortiumEvidence
from fedbenefit.decision.partners import partner_effects, partner_worths
from fedbenefit.decision.predictions import out_of_fold
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.untested import federation_as_saved
from fedbenefit.decision.verdicts import with_verdict
from fedbenefit.pipeline.checked import checked_rows
from fedbenefit.pipeline.clients import ClientData, Clients
from fedbenefit.pipeline.federate import federate, summary
from fedbenefit.pipeline.newcomer import load_federation
from fedbenefit.pipeline.validate import validated
from fedbenefit.report.explanations import explained

_CURVE_LENDERS, _LENDERS_FOR_NEWCOMERS = 8, 3


@one_thread()
def decide(clients: Clients, config: DecisionConfig, objectives: Mapping[str, str]) -> Decision:
    """Tell each client whether it should join.

    Parameters
    ----------
    clients
        Those of one dataset.
    config
        The inputs, the measure and the fairness limit.
    objectives
        By client, the attribute that it cares about. Any other client takes the attribute on which
        its labels differ most.

    Returns
    -------
    Each client's assessment, as far as it discloses that.
    """
    summaries = clients.ask(summary, {name: {"config": config} for name in clients.names})
    saved = load_federation(config.federation, config) if config.federation else None
    family = saved.family if saved else choose_family(config, summaries.values())
    federation = (
        saved.offered_to(clients) if saved else federate(clients, config, family, summaries)
    )
    base_rate = federation.model.base_rate if federation.model else 0.5
    goal = choose_goal(config, summaries.values(), base_rate, family)
    lenders = _curve_lenders(summaries)

    objective_of = {key_of(name): attribute for name, attribute in objectives.items()}
    contributing = set(federation.contributing)
    requests = {
        name: {
            "config": config,
            "goal": goal,
            "objective": objective_of.get(key_of(name), ""),
            "federation": federation.models.get(name),
            "without_largest": federation.models_without_largest.get(name),
            "contributed": name in contributing,
            "with_curve": name in lenders and not saved,
            "without_partners": federation.models_without.get(name, {}),
        }
        for name in clients.names
    }
    assessments = clients.ask_in_parallel(assessment, requests)

    shared = {name: each.shared for name, each in assessments.items() if each.shared}
    results = [each.result for each in assessments.values()]
    borrowed = (
        dict.fromkeys(clients.names, saved.borrowed(goal)) if saved else borrow(results, shared)
    )
    concluded = clients.ask(
        conclusion,
        {name: {"assessed": assessments[name], "borrowed": borrowed[name]} for name in assessments},
    )
    findings = [*federation.findings, *clients.findings]
    model = federation_as_saved(federation.model, goal) if federation.model else None
    consortium = None
    if federation.model:
        consortium = ConsortiumEvidence.of(federation.model, goal.measure, results, shared)
    effects = [each.partners for each in assessments.values()]
    return Decision(
        clients.dataset,
        concluded,
        federation.largest,
        clients.synthetic,
        findings,
        model,
        importance=federation.importance,
        consortium=consortium,
        partners=partner_worths(federation.partners, effects) if config.partners else None,
    )


def _curve_lenders(summaries: Mapping[str, ClientSummary]) -> list[str]:
    """The largest clients. Fewer, if only a newcomer could be too small for cross-validation."""
    are_large = all(summary.contributes for summary in summaries.values())
    ranked = sorted(summaries, key=lambda name: (-(summaries[name].n or 0), name))
    return ranked[: _LENDERS_FOR_NEWCOMERS if are_large else _CURVE_LENDERS]


def assessment(
    client: ClientData,
    config: DecisionConfig,
    goal: Goal,
    objective: str,
    federation: FederationModel | None,
    without_largest: FederationModel | None,
    contributed: bool,
    with_curve: bool,
    without_partners: Mapping[str, FederationModel | None],
) -> Assessment:
    """Question: how do the client's best models compare, alone and joined?"""
    rows, findings = checked_rows(client, config)
    findings = findings + leak_findings(rows, config.kinds, client.name)
    outcome = goal.family.outcome(rows)
    findings += goal.family.findings(outcome, client.name)
    membership = choose_attribute(rows, config.attributes, objective, outcome, goal.notion)
    own = CrossValidation(client.name, rows, config.kinds, goal.family, membership, config.seed)
    with convergence_findings(client.name) as of_solvers:
        assessed = assess(own, goal, federation, without_largest, with_curve=with_curve)
        assessed = validated(assessed, own, config, goal, federation)
        is_tested = assessed.result.is_compared
        effects = partner_effects(own, goal, federation, without_partners, is_tested=is_tested)
    predictions = (
        out_of_fold(own, goal, federation, assessed.result) if config.save_predictions else {}
    )
    assessed = replace(assessed, partners=effects, predictions=predictions)
    result = replace(assessed.result, margin=config.margin, contributed=contributed)
    if config.federation:  # A saved federation has no model without its largest member.
        result = replace(result, gain_without_largest=None)
    return replace(assessed, result=result, findings=[*findings, *assessed.findings, *of_solvers])


def conclusion(client: ClientData, assessed: Assessment, borrowed: Borrowed) -> Assessment:
    """Question: given the other clients' evidence, what is the verdict?"""
    result = with_verdict(assessed.result, assessed.evidence, borrowed)
    return replace(assessed, result=explained(result))
