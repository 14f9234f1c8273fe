"""The rule that keeps a limit, against fairlearn and on new rows."""

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import KINDS, client_of

from fedbenefit.config.loading import load_study
from fedbenefit.core.models import restore
from fedbenefit.data.acs import release
from fedbenefit.data.columns import LABEL
from fedbenefit.data.encoding import encode
from fedbenefit.data.inputs import decision_config
from fedbenefit.decision.assessment import assess
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness.groups import ComparedGroups, choose_attribute
from fedbenefit.decision.fairness.rule import cell_probabilities, known_groups
from fedbenefit.decision.fairness.thresholds import ThresholdProblem, threshold_shifts
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.outcome import Outcome


@pytest.fixture(scope="module")
def large():
    """A site, and further rows like its own."""
    people = builders.people(clients=2, rows=4100)
    return client_of(people[:4100]), people[4100:]


def shifted_decisions(risk, codes, n_groups, labels, notion, limit):
    outcome = Outcome(labels, np.arange(len(risk)), np.ones(len(risk)))
    groups = ComparedGroups("group", list("abc"[:n_groups]), codes)
    in_cell = cell_probabilities(risk, known_groups(codes, n_groups))
    problem = ThresholdProblem(
        **{"risk": risk, "threshold": 0.5, "weights": outcome.weights, "blind": False},
        cells=groups.cells(outcome),
        cell_probabilities=in_cell,
        contrasts=groups.contrasts(outcome, notion),
    )
    return risk - in_cell @ threshold_shifts(problem, [limit])[0] > 0.5


@pytest.mark.parametrize(
    ("fairness", "theirs"),
    [("demographic_parity",) * 2, ("equal_opportunity", "true_positive_rate_parity")],
)
def test_the_rule_is_fairlearns_threshold_optimiser(fairness, theirs):
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.linear_model import LogisticRegression

    rows = builders.people(clients=1, rows=8000)
    groups, labels = rows["sex"].eq("m").to_numpy(int), rows[LABEL].to_numpy()
    x = np.column_stack([rows["skill"], rows["hours"] / 10, groups])
    learner = LogisticRegression().fit(x, labels)
    oracle = ThresholdOptimizer(estimator=learner, constraints=theirs, prefit=True)
    oracle.fit(x, labels, sensitive_features=groups)
    expected = oracle.predict(x, sensitive_features=groups, random_state=0)
    risk, notion = learner.predict_proba(x)[:, 1], Goal(fairness=fairness).notion
    found = shifted_decisions(risk, groups, 2, labels, notion, 0.001)
    assert np.mean(found == labels) == pytest.approx(np.mean(expected == labels), abs=0.005)
    assert np.mean(found == expected) > 0.95


@pytest.mark.parametrize("known", [False, True], ids=["blind", "known"])
@pytest.mark.parametrize(
    ("fairness", "oracle"),
    [
        ("demographic_parity", "demographic_parity_difference"),
        ("equal_opportunity", "true_positive_rate_difference"),
        ("equalised_odds", "equalized_odds_difference"),
    ],
)
def test_a_saved_model_keeps_its_limit_on_new_rows(large, fairness, oracle, known):
    from fairlearn import metrics

    site, later = large
    gaps = []
    for limit in (None, 0.05):
        found = assess(
            site, Goal(limit=limit, fairness=fairness, attribute_at_decision=known), None
        )
        model, encoding = found.models["alone"].model, found.models["alone"].encoding
        groups = later["sex"].eq("m").to_numpy(int)
        decided = model.decide(encode(later, encoding), groups if model.groups else None)
        gaps.append(getattr(metrics, oracle)(later[LABEL], decided, sensitive_features=groups))
    assert found.result.alone.gap == pytest.approx(0.05, abs=0.02)
    assert gaps[1] < min(0.1, gaps[0] - 0.03)


def test_a_limit_holds_among_three_groups_and_leaves_out_a_small_one():
    rows = builders.people(clients=1, rows=4100)
    rows.loc[rows.index[:12], "region"] = "east"
    row = assess(client_of(rows, "region"), Goal(limit=0.03), None).result.to_record()
    assert row["gap_alone"] < 0.045 and row["limit_cost_alone"] > 0.005
    assert row["limit_enforced"] and "east" in row["small_groups"]


@pytest.mark.parametrize("n_groups", [2, 3])
def test_a_group_without_training_rows_shifts_no_threshold(n_groups):
    risk = np.tile(np.linspace(0.1, 0.9, 50), n_groups - 1)
    groups = np.arange(1, n_groups).repeat(50)
    found = shifted_decisions(risk, groups, n_groups, (risk > 0.5) * 1, Goal().notion, 0.05)
    assert (found == (risk > 0.5)).all()


def test_a_saved_model_is_as_sure_of_a_rare_group_as_the_folds_that_tuned_its_rule():
    rows = builders.people(clients=1, rows=6000)
    rows = pd.concat([rows[rows["sex"] != "f"], rows[rows["sex"] == "f"][:35]])
    rows["title"], goal = rows["sex"], Goal(limit=0.05)
    constraint = client_of(rows, kinds=KINDS | {"title": "category"}).constraint(goal)
    tuned = constraint.probabilities.out_of_fold[:, -35:].mean((0, 1))
    np.testing.assert_allclose(constraint.probabilities.fitted[-35:].mean(0), tuned, atol=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_blind_rule_neither_flags_a_negligible_risk_nor_clears_a_near_certain_one(seed):
    rng = np.random.default_rng(seed)
    is_male = rng.random(3300) < 0.5
    rows = pd.DataFrame({"skill": rng.normal(1.1 * is_male), "hours": rng.normal(size=3300)})
    rows["sex"] = np.where(is_male, "m", "f")
    rows[LABEL] = (rng.logistic(2 * rows["skill"] - 1.1) > 0) * 1
    site = client_of(rows[:300], kinds={"skill": "number", "hours": "number"})
    saved = assess(site, Goal(limit=0.05), None).models["alone"]
    model, inputs = restore(*saved.model.stored(0), 0), encode(rows[300:], saved.encoding)
    risk, flagged = model.risk(inputs), model.decide(inputs) > 0
    assert np.mean(flagged != (risk > 0.5)) > 0.05
    assert not flagged[risk < 0.1].any() and flagged[risk > 0.9].all()


@pytest.mark.parametrize(("state", "attribute"), [("WI", "MAR"), ("IL", "SEX")])
def test_a_large_site_meets_a_costly_limit_on_new_rows(real_data, tmp_path, state, attribute):
    """In WI many alike rows change their decision together. In IL the limit costs ten points."""
    release.download(state, mirror=str(real_data / "release"), cache=tmp_path)
    rows = release.load_client("employment", state, cache=tmp_path).sample(frac=1, random_state=0)
    own, later = rows[:12000].reset_index(drop=True), rows[12000:]
    config, goal = decision_config(load_study("corrected"), "employment"), Goal(limit=0.05)
    groups, later_groups = (
        choose_attribute(part, config.attributes, attribute, goal.family.outcome(part), goal.notion)
        for part in (own, later)
    )
    found = assess(CrossValidation(state, own, config.kinds, goal.family, groups, 0), goal, None)
    assert found.result.alone.gap == pytest.approx(0.05, abs=0.008)
    saved = found.models["alone"]
    flagged = pd.Series(saved.model.decide(encode(later, saved.encoding)))
    assert np.ptp(flagged.groupby(later_groups.codes).mean()) < 0.075
