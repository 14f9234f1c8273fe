"""The stage that sets grid methods against each site's best alone: decision_methods.csv."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fedbenefit.config.specs import NONE, OWN, Brief
from fedbenefit.data.checks.client import repaired
from fedbenefit.data.columns import TEST
from fedbenefit.decision.challenge import Challenger, Contest
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.site import Site
from fedbenefit.pipeline.clients import LocalTables, Member
from fedbenefit.pipeline.decide import goal_of, objective_of, outline
from fedbenefit.training.runs import Run

_COLUMNS = (
    *("dataset", "client", "objective", "method", "n_test", "fairness", "limit", "limit_enforced"),
    *("attribute_at_decision", "measure", "alone", "joined", "gain", "low", "high", "gap_alone"),
    *("gap_joined", "as_trained", "gap_as_trained", "methods_tried", "verdict", "synthetic"),
)


def challenge(
    clients: LocalTables, brief: Brief, objectives: Mapping[str, str], runs: Sequence[Run]
) -> pd.DataFrame:
    """Of a method's `runs`, a site takes the one for its own objective."""
    goal = goal_of(brief, clients.ask(outline, {name: {"brief": brief} for name in clients.names}))
    requests = {}
    for name in clients.names:
        own = (run for run in runs if run.spec.intervention in (NONE, OWN, objectives[name]))
        challengers = {
            run.spec.method: Challenger(outcome.models, run.encoding, outcome.predictions)
            for run in own
            if (outcome := run.outcomes.get(name))
        }
        request = {"brief": brief, "goal": goal, "stated": objectives[name]}
        requests[name] = request | {"challengers": challengers}
    rows = [
        {"dataset": clients.dataset, "client": name, **row, "synthetic": clients.synthetic}
        for name, found in clients.ask_in_parallel(contests, requests).items()
        for row in found
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def contests(
    member: Member, brief: Brief, goal: Goal, stated: str, challengers: Mapping[str, Challenger]
) -> list[dict[str, Any]]:
    rows = repaired(member.table(), brief.kinds, member.name)[0]
    attribute, is_test = objective_of(rows, brief, goal, stated), rows[TEST].to_numpy(bool)
    of_training = replace(attribute, codes=attribute.codes[~is_test])
    site = Site(member.name, rows[~is_test], brief.kinds, of_training, brief.seed)
    held: dict[Goal, Contest] = {}
    found = []
    for method, challenger in challengers.items():
        # A method that reads the attribute meets a site that may read it too.
        reads = goal.attribute_at_decision or any(
            getattr(m, "attribute", "") for m in challenger.models
        )
        own = replace(goal, attribute_at_decision=reads)
        if own not in held:
            held[own] = Contest(site, rows[is_test], attribute.codes[is_test], own)
        row = held[own].against(challenger, len(challengers), brief.margin)
        keys = {"objective": attribute.name, "method": method, "methods_tried": len(challengers)}
        found.append(keys | vars(own) | row)
    return found
