"""The comparison at one client: its figures, the detail for its page, and its two models."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fedbenefit.core.findings import Finding
from fedbenefit.core.names import listed
from fedbenefit.core.seeds import generator
from fedbenefit.data.values import key_of
from fedbenefit.decision import inference
from fedbenefit.decision.borrowing import SharedEvidence
from fedbenefit.decision.cross_validation import CrossValidatedModel, CrossValidation
from fedbenefit.decision.evidence import Evidence, check_federation, model_based_gain
from fedbenefit.decision.fairness.constraint import CURVE_LIMITS
from fedbenefit.decision.fairness.gaps import Gaps, group_rates
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.federation.reversal import reversal_finding
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.learning_curve import learning_curve
from fedbenefit.decision.measures import Predictions
from fedbenefit.decision.metrics import auc, model_metrics
from fedbenefit.decision.model import SavedModel
from fedbenefit.decision.partners import PartnerEffect
from fedbenefit.decision.results import ClientResult, CurvePoint, Estimate, GroupRates
from fedbenefit.decision.untested import untested_models
from fedbenefit.decision.validation.records import Validation

MIN_TESTED, MIN_TESTED_PER_CLASS = 15, 3
"""Cross-validation needs this many."""
_REVERSED_Z = -4
_EXACT_FIT = 1e-4  # 1 − R²


@dataclass(frozen=True)
class Assessment:
    result: ClientResult
    groups: list[GroupRates] = field(default_factory=list)
    curves: list[CurvePoint] = field(default_factory=list)
    models: dict[str, SavedModel] = field(default_factory=dict)
    """`alone` and `joined`, where the client can have them."""
    findings: list[Finding] = field(default_factory=list)
    evidence: Evidence | None = None
    """For the expected gain, if there is a federation. It stays with the client."""
    shared: SharedEvidence | None = None
    validation: Validation = field(default_factory=Validation)
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    """By column, if they are to be saved. They are personal data, and stay with the client."""
    partners: dict[str, PartnerEffect] = field(default_factory=dict)


def assess(
    client: CrossValidation,
    goal: Goal,
    federation: FederationModel | None,
    without_largest: FederationModel | None = None,
    *,
    with_curve: bool = False,
) -> Assessment:
    """Compare a client's best model alone with its best model in the federation.

    Parameters
    ----------
    client
        Its rows.
    goal
        The measure and the fairness limit.
    federation
        A model that has seen none of its rows, if there is one.
    without_largest
        That model if the largest contributor declines.
    with_curve
        Whether to measure a learning curve, for the clients that are too small to be tested.

    Returns
    -------
    The evidence, without a verdict.
    """
    outcome, has_decisions = client.outcome, goal.family.has_decisions
    result = ClientResult(
        client=client.name,
        objective=client.membership.attribute,
        n=len(outcome),
        positives=int(outcome.values.sum()) if has_decisions else None,
        fairness=goal.fairness if client.membership.attribute and has_decisions else "",
        limit=goal.limit,
        limit_enforced=False,
        measure=goal.measure.name,
        federation_auc=auc(client.offset(federation), outcome)
        if federation and has_decisions
        else None,
    )
    evidence = None
    if federation:
        evidence = check_federation(goal, outcome, federation, client.offset(federation))
    if (
        outcome.n_people < MIN_TESTED
        or client.family.limiting_count(outcome) < MIN_TESTED_PER_CLASS
    ):
        result = replace(result, obstacle="too_few_rows" if federation else "no_federation")
        return Assessment(
            result, models=untested_models(client, goal, federation), evidence=evidence
        )

    alone, joined = client.model(goal), client.model(goal, federation)
    gaps = reported_gaps(client, goal) if has_decisions else None
    result = replace(
        result,
        limit_enforced=client.constraint(goal) is not None,
        small_groups=_small_groups(client, goal),
        guessing=goal.measure.reported(goal.measure.guessing(outcome)),
        alone=model_metrics(alone, outcome, goal, gaps),
        joined=model_metrics(joined, outcome, goal, gaps),
        gain=_gain(client, goal, federation),
        brier_gain=inference.brier_gain(alone.predictions, joined.predictions, outcome)
        if has_decisions
        else None,
        obstacle="" if federation else "no_federation",
    )
    findings, models = _exact_fit(client), {"alone": alone.saved}
    if federation and evidence:
        pair = alone.predictions, joined.predictions
        result = replace(
            result,
            gain_without_largest=_gain(client, goal, without_largest),
            gap_change=gaps.change(pair[0].decisions, pair[1].decisions) if gaps else None,
            caught_change=inference.caught_change(*pair, outcome) if has_decisions else None,
        )
        evidence = replace(evidence, model_based=model_based_gain(goal.measure, *pair, outcome))
        if with_curve:
            rng = generator(client.seed, "learning curve", key_of(client.name))
            curve = learning_curve(client.data, goal, federation, client.offset(federation), rng)
            evidence = replace(evidence, curve=curve)
        models["joined"] = joined.saved
        if evidence.federation_z < _REVERSED_Z:
            findings.append(reversal_finding(client.name, left_out=False))

    rates: list[GroupRates] = []
    curves: list[CurvePoint] = []
    for side, model in (("alone", alone), ("joined", joined)):
        if has_decisions:
            rates += group_rates(side, model.predictions.decisions, outcome, client.membership)
        if gaps and result.limit_enforced:
            curves += _curve(side, model, gaps, goal)
    shared = SharedEvidence.of(evidence) if evidence else None
    return Assessment(result, rates, curves, models, findings, evidence, shared)


def _exact_fit(client: CrossValidation) -> list[Finding]:
    if client.data.dispersion > _EXACT_FIT * client.data.null_dispersion:
        return []
    return [
        Finding(
            check="leaked_label",
            problem="The inputs give the outcome almost exactly, so any gain is negligible.",
            remedy="If the outcome was worked out from some columns, leave those out.",
            client=client.name,
        )
    ]


def _gain(client: CrossValidation, goal: Goal, federation: FederationModel | None) -> Estimate:
    alone, joined = client.model(goal).predictions, client.model(goal, federation).predictions
    has_rule = client.constraint(goal) is not None
    inflation = inference.FOLD_INFLATION_WITH_RULE if has_rule else inference.FOLD_INFLATION
    return inference.paired_gain(goal.measure, alone, joined, client.outcome, inflation)


def reported_gaps(client: CrossValidation, goal: Goal) -> Gaps | None:
    """Between the large groups, or else between all that have the rows for a rate."""
    groups = client.membership.large_groups(client.outcome, goal.notion)
    if groups.count < 2:
        groups = client.membership.large_groups(client.outcome, goal.notion, min_rows=1)
    return Gaps(groups, client.outcome, goal.notion) if groups.count > 1 else None


def _small_groups(client: CrossValidation, goal: Goal) -> str:
    if goal.limit is None:
        return ""
    membership = client.membership
    large = membership.large_groups(client.outcome, goal.notion).names
    present = [membership.names[code] for code in np.unique(membership.codes) if code >= 0]
    small = [name for name in present if name not in large]
    return listed(small) if small else ""


def _curve(side: str, model: CrossValidatedModel, gaps: Gaps, goal: Goal) -> Iterator[CurvePoint]:
    for limit, decisions in zip(CURVE_LIMITS, model.decisions_by_limit, strict=True):
        score = goal.measure.score(gaps.outcome, Predictions(model.predictions.values, decisions))
        gap = float(gaps.largest(decisions))
        yield CurvePoint(side=side, limit=limit, gap=gap, score=float(score.mean()))
