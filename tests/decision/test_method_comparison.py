"""Grid methods against a site's best alone, on the grid's held-out rows."""

from dataclasses import replace

import builders
import numpy as np
import pytest
from decision_cases import CONFIG

from fedbenefit.config.loading import validate
from fedbenefit.core.errors import UserError
from fedbenefit.core.models import Model
from fedbenefit.data.columns import LABEL, TEST
from fedbenefit.data.encoding import encode
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.method_comparison import TrainedMethod
from fedbenefit.pipeline.clients import ClientData
from fedbenefit.pipeline.compare_methods import method_results
from fedbenefit.pipeline.plan import Plan

ROWS = builders.people(clients=1, rows=6000)
ROWS["secret"] = ROWS[LABEL] + np.random.default_rng(0).normal(0, 0.3, len(ROWS))


def trained(column, slope, intercept):
    encoding = [{"column": column, "kind": "number", "offset": 0, "scale": 1, "fill": 0}]
    model = Model(np.array([[slope, intercept]]))
    return TrainedMethod(
        "", [model], encoding, model.decide(encode(ROWS[ROWS[TEST]], encoding))[None]
    )


def run(goal, rows=ROWS, **methods):
    named = [replace(method, name=name) for name, method in methods.items()]
    found = method_results(ClientData("a", table=lambda: rows), CONFIG, goal, "sex", named)
    return {result.method: vars(result) for result in found}


def test_a_method_is_judged_on_held_out_rows_and_for_the_number_tried():
    from scipy.stats import norm
    from sklearn.metrics import accuracy_score

    knows, weak = trained("secret", 10, -5), trained("hours", 0.1, -4.2)
    both, one = run(Goal(), knows=knows, weak=weak), run(Goal(), knows=knows)["knows"]
    assert [row["verdict"] for row in both.values()] == ["join", "stay"]
    assert one["joined"] == pytest.approx(
        accuracy_score(ROWS[LABEL][ROWS[TEST]], knows.decisions[0])
    )
    wider = (both["knows"]["high"] - one["gain"]) / (one["high"] - one["gain"])
    assert wider == pytest.approx(norm.ppf(1 - 0.0125) / norm.ppf(0.975))


def test_both_sides_are_held_to_the_sites_limit_without_its_test_labels():
    goal, hours = Goal(limit=0.05), trained("hours", 0.1, -4.2)
    row = run(goal, hours=hours)["hours"]
    assert row["gap_as_trained"] > 0.4 and row["gap_alone"] < 0.1
    # This model knows little but the group, so the rule stops before it is no better than guessing.
    assert row["gap_joined"] < 0.2
    flipped = ROWS.assign(**{LABEL: ROWS[LABEL] ^ ROWS[TEST]})
    again = run(goal, flipped, hours=hours)["hours"]
    assert [again["alone"], again["joined"]] == pytest.approx([1 - row["alone"], 1 - row["joined"]])


def test_a_method_with_its_own_rule_that_breaks_the_limit_is_no_gain():
    knows = trained("secret", 10, -5)
    own_rule = replace(knows, models=[replace(knows.models[0], rule="threshold", mix=(2.0,))])
    row = run(Goal(limit=0.05), own_rule=own_rule)["own_rule"]
    assert row["low"] > 0 and row["verdict"] == "stay"


def test_only_a_federation_that_one_can_join_is_a_trained():
    plan = Plan(validate({"decision": {"methods": ["puffle"]}}))
    assert {run.id for run in plan.compared_runs} == {"puffle-mixed-SEX", "puffle-mixed-MAR"}
    with pytest.raises(UserError, match="not one of its federated"):
        Plan(validate({"decision": {"methods": ["local"]}}))
