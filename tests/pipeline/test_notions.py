"""The study's `fairness`, from the key to the answers."""

import warnings

import numpy as np
import pytest
from builders import dataset, people
from fairlearn import reductions
from sklearn.linear_model import LogisticRegression

import fedbenefit
from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError
from fedbenefit.core.notions import NOTIONS
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.paper.scope import has_claims
from fedbenefit.pipeline.plan import Plan
from fedbenefit.report import html, options, panels


def test_the_decision_follows_the_study_unless_it_is_set():
    study = load_study(fairness="equalised_odds")
    assert study.decision.fairness == "equalised_odds"
    assert has_claims(load_study()) and not has_claims(study)
    study = load_study(fairness="equalised_odds", decision={"fairness": "equal_opportunity"})
    assert (study.fairness, study.decision.fairness) == ("equalised_odds", "equal_opportunity")
    with pytest.raises(UserError, match=r"^The study's `fairness` is 'odds'[^\n]*$"):
        load_study(fairness="odds")


@pytest.mark.parametrize(
    ("fairness", "unable"),
    [("equal_opportunity", "reweighing"), ("equalised_odds", "puffle, reweighing")],
)
def test_methods_that_cannot_follow_are_named_before_anything_runs(fairness, unable):
    methods = ["local", "local_fair", "fedavg", "puffle", "reweighing"]
    with pytest.raises(UserError, match=f"cannot aim at .*Take {unable} out of `methods`"):
        Plan(load_study(fairness=fairness, methods=methods))


@pytest.mark.parametrize(
    ("fairness", "moment"),
    [
        ("equal_opportunity", reductions.TruePositiveRateParity),
        ("equalised_odds", reductions.EqualizedOdds),
    ],
)
def test_the_fair_local_model_is_fairlearns(fairness, moment):
    rows = dataset(clients=1, rows=400).train["c0"]
    method = LocalFair(LocalFair.space)
    method.notion = NOTIONS[fairness]
    ours = method.fit(rows, "sex").decide(rows.inputs)
    x, learner = rows.inputs.matrix(), LogisticRegression(solver="newton-cholesky")
    theirs = reductions.ExponentiatedGradient(learner, moment(difference_bound=0.01))
    theirs.fit(x, rows.labels.astype(int), sensitive_features=rows.groups["sex"])
    assert np.abs(ours - theirs._pmf_predict(x)[:, 1]).mean() < 0.01
    assert method.notion.gap(rows.counts("sex"), rows.counts("sex", ours)) < 0.05


def test_a_study_of_equal_opportunity_is_judged_by_that_gap():
    table = people(clients=2, rows=400).drop(columns=[TEST, "region"])
    table = table.rename(columns={CLIENT: "site", LABEL: "y"})
    point = {"learning_rate": 0.1, "optimizer": "adam", "batch_size": 64, "epochs": 1, "rounds": 3}
    with warnings.catch_warnings(action="ignore"):
        results = fedbenefit.compare(
            table,
            client="site",
            label="y",
            sensitive="sex",
            fairness="equal_opportunity",
            methods=["local", "local_fair", "puffle", "fairfed"],
            settings={
                "puffle": {"params": point | {"lambda": 0.5}},
                "fairfed": {"params": point | {"beta": 1.0}},
            },
            frontier={"methods": ["puffle"], "targets": [0.1]},
            seeds=[0],
        )
    tables = results.tables
    assert set(tables["decision"]["fairness"]) == {"equal_opportunity"}
    assert set(tables["runs"]["fairness"]) == {"equal_opportunity"}

    benefit = tables["benefit"].query("metric == 'equal_opportunity_sex'")
    own = benefit.query("method == 'puffle' and baseline == 'local'")["difference"]
    runs = options.named_runs(tables)
    judged = options.judge(tables, runs).join(runs["method"], on="run")
    judged = judged.query("method == 'puffle' and baseline == 'local'")
    assert list(judged["disparity_difference"]) == list(own)
    counted = tables["no_worse"].query("method == 'puffle' and baseline == 'local'")
    assert counted["mean_disparity_difference"].item() == pytest.approx(own.mean())

    plain = tables["clients"].query("method == 'local'")["equal_opportunity_sex"]
    assert list(tables["frontier"].query("method == 'local'")["disparity"]) == list(plain)
    pooled = tables["pooled"].query("method == 'local'")
    assert pooled["mean_client_equal_opportunity_sex"].item() == pytest.approx(plain.mean())

    (heading,) = panels.comparison_chart(tables, "disparity", "local").blocks
    assert heading.startswith("sex equal opportunity gap")
    assert html._grid(tables, results._plan.resolved())["notion"].name == "equal_opportunity"
