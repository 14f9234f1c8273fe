"""The comparison at one client: its figures, the detail for its page, and its two models."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fedbenefit.core.findings import Finding
from fedbenefit.core.names import listed
from fedbenefit.decision import inference
from fedbenefit.decision.cross_validation import CrossValidatedModel, CrossValidation
from fedbenefit.decision.fairness.constraint import CURVE_LIMITS
from fedbenefit.decision.fairness.gaps import Gaps, group_rates
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.federation.reversal import reversal_finding
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.measures import Predictions
from fedbenefit.decision.metrics import auc, model_metrics, z_of_auc
from fedbenefit.decision.model import SavedModel, SiteModel
from fedbenefit.decision.results import ClientResult, CurvePoint, Estimate, GroupRates
from fedbenefit.decision.terms import FederationLinear

MIN_PEOPLE_PER_CLASS = 10
_REVERSED_Z = -4


@dataclass(frozen=True)
class Assessment:
    result: ClientResult
    groups: list[GroupRates] = field(default_factory=list)
    curves: list[CurvePoint] = field(default_factory=list)
    models: dict[str, SavedModel] = field(default_factory=dict)
    """`alone` and `joined`, where the client can have them."""
    findings: list[Finding] = field(default_factory=list)


def assess(
    client: CrossValidation,
    goal: Goal,
    federation: FederationModel | None,
    without_largest: FederationModel | None = None,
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

    Returns
    -------
    The evidence, without a verdict.
    """
    outcome = client.outcome
    result = ClientResult(
        client=client.name,
        objective=client.membership.attribute,
        n=len(outcome),
        positives=int(outcome.values.sum()),
        fairness=goal.fairness if client.membership.attribute else "",
        limit=goal.limit,
        limit_enforced=False,
        measure=goal.measure.name,
        federation_auc=auc(client.offset(federation), outcome) if federation else None,
    )
    if client.family.limiting_count(outcome) < MIN_PEOPLE_PER_CLASS:
        saved = {"joined": _unadapted(client, goal, federation)} if federation else {}
        return Assessment(replace(result, obstacle="too_few_rows"), models=saved)

    alone, joined = client.model(goal), client.model(goal, federation)
    gaps = _reported_gaps(client, goal)
    result = replace(
        result,
        limit_enforced=client.constraint(goal) is not None,
        small_groups=_small_groups(client, goal),
        guessing=goal.measure.guessing(outcome),
        alone=model_metrics(alone, outcome, goal.measure, gaps),
        joined=model_metrics(joined, outcome, goal.measure, gaps),
        gain=_gain(client, goal, federation),
        brier_gain=inference.brier_gain(alone.predictions, joined.predictions, outcome),
        obstacle="" if federation else "no_federation",
    )
    findings, models = [], {"alone": alone.saved}
    if federation:
        result = replace(
            result,
            federation_adds=inference.score_test(
                alone.predictions, client.offset(federation), outcome
            ),
            gain_without_largest=_gain(client, goal, without_largest),
        )
        models["joined"] = joined.saved
        if z_of_auc(result.federation_auc or 0, outcome) < _REVERSED_Z:
            findings.append(reversal_finding(client.name, left_out=False))

    rates: list[GroupRates] = []
    curves: list[CurvePoint] = []
    for side, model in (("alone", alone), ("joined", joined)):
        rates += group_rates(side, model.predictions.decisions, outcome, client.membership)
        if gaps and result.limit_enforced:
            curves += _curve(side, model, gaps, goal)
    return Assessment(result, rates, curves, models, findings)


def _gain(client: CrossValidation, goal: Goal, federation: FederationModel | None) -> Estimate:
    alone, joined = client.model(goal).predictions, client.model(goal, federation).predictions
    has_rule = client.constraint(goal) is not None
    inflation = inference.FOLD_INFLATION_WITH_RULE if has_rule else inference.FOLD_INFLATION
    return inference.paired_gain(goal.measure, alone, joined, client.outcome, inflation)


def _unadapted(client: CrossValidation, goal: Goal, federation: FederationModel) -> SavedModel:
    """A client that can learn nothing can still take the federation's model, with no limit."""
    # A handful of rows cannot give a base rate, but their risks can.
    base_rate = float(client.family.inverse_link(client.offset(federation)).mean())
    terms, threshold = (
        (FederationLinear(federation.coefficients),),
        goal.measure.threshold(base_rate),
    )
    model = SiteModel(own_encoding=[], terms=terms, threshold=threshold, family=client.family)
    return SavedModel(model, federation.encoding)


def _reported_gaps(client: CrossValidation, goal: Goal) -> Gaps | None:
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
