"""The comparison at one site: its row of decision.csv, the detail for its page, and two models."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fedbenefit.core.findings import Finding
from fedbenefit.core.names import listed
from fedbenefit.core.networks import sigmoid
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision import evidence
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.model import SiteModel
from fedbenefit.decision.reversal import reversal_finding
from fedbenefit.decision.rule import LEAST_ROWS, contrasts
from fedbenefit.decision.sides import CURVE, Groups, Side
from fedbenefit.decision.site import Shared, Site, counts_of

LEAST_OF_A_CLASS = 10
_REVERSED_Z = -4
Row = dict[str, Any]


@dataclass(frozen=True)
class Assessment:
    row: Row
    groups: list[Row] = field(default_factory=list)
    curves: list[Row] = field(default_factory=list)
    models: dict[str, tuple[SiteModel, Encoding]] = field(default_factory=dict)
    """`alone` and `joined`, where the site can have them."""
    findings: list[Finding] = field(default_factory=list)


def assess(
    site: Site, goal: Goal, shared: Shared | None, without_largest: Shared | None = None
) -> Assessment:
    """`without_largest` is the federation's model if its largest member declines."""
    labels, persons = site.labels, site.persons
    row: Row = {
        "objective": site.attribute.name,
        "n": len(labels),
        "positives": int(labels.sum()),
        "fairness": goal.fairness if site.attribute.name else "",
        "limit": np.nan if goal.limit is None else goal.limit,
        "limit_enforced": False,
        "measure": goal.measure,
        "federation_auc": evidence.auc(site.offset(shared), labels) if shared else np.nan,
    }
    if min(len(np.unique(persons[labels == y])) for y in (0, 1)) < LEAST_OF_A_CLASS:
        return Assessment(row | {"obstacle": "too_few_rows"}, models=_as_it_is(site, goal, shared))

    sides = {"alone": site.side(goal, None)}
    sides["joined"] = site.side(goal, shared) if shared else sides["alone"]
    alone, joined = sides.values()
    row |= {"limit_enforced": site.groups(goal) is not None, "limit_note": _limit_note(site, goal)}
    row |= {"guessing": goal.guessing(labels)}
    row["gain"], row["gain_error"] = evidence.gain(alone, joined, labels, persons, goal)
    row["brier_gain"], row["brier_error"] = evidence.brier_gain(alone, joined, labels, persons)
    if shared:
        row["federation_adds"] = evidence.adds_to(alone, site.offset(shared), labels, persons)
        smaller = site.side(goal, without_largest, shared) if without_largest else alone
        row["gain_without_largest"], row["error_without_largest"] = evidence.gain(
            alone, smaller, labels, persons, goal
        )
    else:
        row["obstacle"] = "no_federation"

    found, compared = Assessment(row), _compared(site, goal)
    if shared and evidence.z_of_auc(row["federation_auc"], labels, persons) < _REVERSED_Z:
        found.findings.append(reversal_finding(site.name, left_out=False))
    for name, side in sides.items():
        row[name] = float(goal.score(labels, side.decisions).mean())
        row |= {f"{k}_{name}": v for k, v in evidence.measures(side, labels, goal).items()}
        row[f"beats_guessing_{name}"] = evidence.beats_guessing(side, labels, persons, goal)
        if compared:
            gap = evidence.gap(side.decisions, labels, persons, compared, goal)
            row[f"gap_{name}"], row[f"gap_low_{name}"] = gap
            found.curves.extend({"side": name, **p} for p in _curve(side, labels, compared, goal))
        rates = evidence.group_rates(
            side.decisions, labels, site.attribute.codes, site.attribute.groups
        )
        found.groups.extend({"side": name, **of_group} for of_group in rates)
    found.models["alone"] = site.model(goal, None, alone), site.encoding
    if shared:
        found.models["joined"] = site.model(goal, shared, joined), site.encoding + shared.encoding
    return found


def _as_it_is(site: Site, goal: Goal, shared: Shared | None) -> dict[str, Any]:
    """A site that can learn nothing can still take the federation's model, with no limit."""
    if not shared:
        return {}
    # Balanced accuracy needs a base rate, which a handful of rows cannot give.
    expected = sigmoid(site.offset(shared)).mean()
    is_balanced = goal.measure == "balanced_accuracy"
    threshold = float(expected) if is_balanced else goal.threshold(site.labels)
    model = SiteModel(own_encoding=[], threshold=threshold, shared=shared.weights)
    return {"joined": (model, shared.encoding)}


def _compared(site: Site, goal: Goal) -> Groups | None:
    """The groups whose gap is reported: the large ones, or else all that have the rows for one."""
    chosen = site.large_groups(goal)
    if len(chosen) < 2:
        by_event = goal.notion.by_event(counts_of(site.attribute, site.labels)[:-1])
        chosen = np.flatnonzero(np.min(by_event, axis=0)).tolist()
    return Groups(site.codes_among(chosen), len(chosen), np.zeros(0)) if len(chosen) > 1 else None


def _curve(side: Side, labels: np.ndarray, groups: Groups, goal: Goal) -> list[Row]:
    cells = 2 * groups.codes + labels
    contrast = contrasts(cells, groups.count, goal.notion)[:, cells] / len(cells)
    gaps = np.abs(side.by_limit @ contrast.T).max(-1).mean(-1)
    scores = goal.score(labels, side.by_limit).mean(-1)
    points = zip(CURVE, gaps[1:], scores[1:], strict=False)
    return [{"limit": limit, "gap": gap, "score": score} for limit, gap, score in points]


def _limit_note(site: Site, goal: Goal) -> str:
    if goal.limit is None:
        return ""
    large, attribute = site.large_groups(goal), site.attribute
    present = np.flatnonzero(counts_of(attribute, site.labels)[:-1].sum(1))
    small = [attribute.groups[z] for z in present if z not in large]
    words: dict[tuple, str] = {((0, 1),): "rows", ((1,),): "positive rows"}
    rows = words.get(goal.notion.events, "rows of each class")
    if len(large) < 2:
        return (
            f"The limit is not enforced, because fewer than two groups of {attribute.name} have "
            f"{LEAST_ROWS} {rows}."
        )
    if small:
        return f"The limit leaves out groups without {LEAST_ROWS} {rows}: {listed(small)}."
    return ""
