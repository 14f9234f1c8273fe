"""The decision's parts against independent oracles, and its verdicts on known cases."""

import sys
from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from workflows import ROOT

from fedbenefit.config.loading import validate
from fedbenefit.core.rows import Inputs
from fedbenefit.core.splits import Folds
from fedbenefit.data.columns import CLIENT, LABEL, PERSON
from fedbenefit.data.encoding import encode, fit_encoding
from fedbenefit.data.inputs import brief_of
from fedbenefit.decision import disclosure, evidence, shared
from fedbenefit.decision.assessment import assess
from fedbenefit.decision.borrowing import borrow
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.learners import STRENGTHS, convex_weights
from fedbenefit.decision.model import known_chances
from fedbenefit.decision.ridge import Ridge
from fedbenefit.decision.rule import cell_chances, contrasts, tilts
from fedbenefit.decision.site import Shared, Site
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.verdicts import concluded
from fedbenefit.pipeline import decide as stage
from fedbenefit.pipeline.clients import LocalTables

sys.path.insert(0, str(ROOT / "benchmarks"))
import calibration

KINDS = {"skill": "number", "hours": "number", "job": "category"}
BRIEF = replace(brief_of(validate({}), "income"), kinds=KINDS, attributes=[{"name": "sex"}], seed=0)


def site_of(rows, attribute="sex"):
    brief = replace(BRIEF, attributes=builders.ATTRIBUTES)
    return Site("a", rows, KINDS, stage.objective_of(rows, brief, Goal(), attribute), 0)


@pytest.fixture(scope="module")
def large():
    """A site, and further rows like its own."""
    people = builders.people(clients=2, rows=4100)
    return site_of(people[:4100]), people[4100:]


@pytest.mark.parametrize("widest", [1200, 0], ids=["exact", "diagonal"])
def test_ridge_is_scikit_learns(monkeypatch, widest):
    from sklearn.linear_model import LogisticRegression

    monkeypatch.setattr("fedbenefit.decision.ridge._WIDEST_EXACT", widest)
    rows = builders.people(clients=1)
    inputs, labels = encode(rows, fit_encoding(rows, builders.ROLES)), rows[LABEL].to_numpy()
    train = np.random.default_rng(0).random((len(rows), 2)) < 0.8
    found = Ridge(inputs).fit(labels, train, np.array([2.0, 100.0]))
    for weights, used, strength in zip(found.T, train.T, (2, 100), strict=True):
        oracle = LogisticRegression(C=1 / strength, tol=1e-8)
        oracle.fit(inputs.matrix()[used], labels[used])
        np.testing.assert_allclose(weights, np.append(oracle.coef_, oracle.intercept_), atol=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_ridge_converges_where_a_few_rows_hold_most_of_a_rare_label(seed):
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(seed)
    dense = rng.normal(size=(10_000, 3)).astype(np.float32)
    dense[:, 0] = 8 * (np.arange(10_000) < 30)
    labels = rng.random(10_000) < np.where(dense[:, 0], 0.6, 0.003)
    inputs = Inputs(dense, np.zeros((10_000, 0), np.uint16), 0)
    found = Ridge(inputs).fit(labels, np.ones((10_000, 1), bool), np.array([2.0]))[:, 0]
    oracle = LogisticRegression(C=0.5, tol=1e-8).fit(dense.astype(float), labels)
    np.testing.assert_allclose(found, np.append(oracle.coef_, oracle.intercept_), atol=0.03)


@pytest.mark.parametrize("levels", [3, 200], ids=["dense", "sparse"])
def test_a_start_an_offset_and_a_further_input_leave_the_optimum_where_it_is(levels):
    import torch

    rng = np.random.default_rng(0)
    dense, onehot = rng.normal(size=(900, 3)), rng.integers(levels, size=(900, 1))
    whole = Inputs(dense.astype(np.float32), onehot.astype(np.uint16), levels)
    offset, train = rng.normal(size=900), rng.random((900, 4)) < 0.8
    labels = rng.logistic(size=900) < dense.sum(1) + offset
    ridge = Ridge(replace(whole, dense=whole.dense[:, 1:])).with_input(dense[:, 0])
    start = rng.normal(size=(whole.width + 1, 4)).astype(np.float32) / 3
    found = ridge.fit(labels, train, STRENGTHS, offset, start)
    for weights, used, strength in zip(found.T, train.T, STRENGTHS, strict=True):
        x, y, own = (torch.tensor(a[used] * 1.0) for a in (whole.matrix(), labels, offset))

        def loss(w, x=x, y=y, own=own, strength=strength):
            z = x @ w[:-1] + w[-1] + own
            return (
                (torch.log1p(z.exp()) - y * z).sum() + strength / 2 * w[:-1] @ w[:-1] + w[-1] ** 2
            )

        w = torch.tensor(weights, dtype=torch.float64)
        slope = torch.autograd.functional.jacobian(loss, w)
        bend = torch.autograd.functional.hessian(loss, w, vectorize=True)
        assert torch.linalg.solve(bend, slope).abs().max() < 0.02


@pytest.mark.parametrize(("sites", "widest"), [(3, 400), (12, 400), (3, 0)])
def test_the_federations_model_is_a_direct_fit_on_the_other_sites(monkeypatch, sites, widest):
    from sklearn.linear_model import LogisticRegression

    monkeypatch.setattr(shared, "WIDEST_NEWTON", widest)
    rows, brief = builders.people(clients=sites, rows=150), replace(BRIEF, min_cell=1)
    clients = LocalTables("data", rows)
    outlines = clients.ask(stage.outline, {name: {"brief": brief} for name in clients.names})
    sizes = dict.fromkeys(clients.names, 150)
    model = stage.shared_models(clients, brief, outlines, sizes, "c1")["c0"][0]
    (group,) = (group for group in shared.leave_out_groups(sizes) if "c0" in group)
    others = rows[~rows[CLIENT].isin(group)]
    # Large indicators leave each site's own bias all but unpenalised.
    x = np.hstack([encode(others, model.encoding).matrix(), 100 * pd.get_dummies(others[CLIENT])])
    oracle = LogisticRegression(C=1 / shared.STRENGTH, solver="newton-cholesky", tol=1e-8)
    expected = oracle.fit(x, others[LABEL]).coef_[0, : len(model.weights) - 1]
    np.testing.assert_allclose(model.weights[:-1], expected, atol=0.02)


def test_alone_is_as_strong_as_a_plain_pipeline(large):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import brier_score_loss, roc_auc_score

    site, later = large
    x, new = (pd.get_dummies(rows[list(KINDS)]) for rows in (site.rows, later))
    learners = LogisticRegression(max_iter=500), HistGradientBoostingClassifier(max_iter=40)
    plain = np.mean([m.fit(x, site.labels).predict_proba(new)[:, 1] for m in learners], axis=0)
    model, encoding = assess(site, Goal(), None).models["alone"]
    risk, labels = model.risk(encode(later, encoding)), later[LABEL].to_numpy()
    assert brier_score_loss(labels, risk) < brier_score_loss(labels, plain) + 0.001
    assert evidence.auc(risk.round(1), labels) == pytest.approx(
        roc_auc_score(labels, risk.round(1))
    )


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
    risk, cells = learner.predict_proba(x)[:, 1], 2 * groups + labels
    in_cell = cell_chances(risk, known_chances(groups, 2))
    contrast = contrasts(cells, 2, Goal(fairness=fairness).notion)
    found = risk - in_cell @ tilts(risk, in_cell, cells, contrast, 0.5, [0.001])[0] > 0.5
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
        model, encoding = found.models["alone"]
        groups = later["sex"].eq("m").to_numpy(int)
        decided = model.decide(encode(later, encoding), groups if model.groups else None)
        gaps.append(getattr(metrics, oracle)(later[LABEL], decided, sensitive_features=groups))
    assert found.row["gap_alone"] == pytest.approx(0.05, abs=0.02)
    assert gaps[1] < min(0.1, gaps[0] - 0.03)


def test_a_limit_holds_among_three_groups_and_leaves_out_a_small_one():
    rows = builders.people(clients=1, rows=4100)
    rows.loc[rows.index[:12], "region"] = "east"
    row = assess(site_of(rows, "region"), Goal(limit=0.03), None).row
    assert row["gap_alone"] < 0.045 and row["limit_cost_alone"] > 0.005
    assert row["limit_enforced"] and "east" in row["limit_note"]


@pytest.mark.parametrize("n_groups", [2, 3])
def test_a_group_without_training_rows_causes_no_tilt(n_groups):
    risk = np.tile(np.linspace(0.1, 0.9, 50), n_groups - 1)
    groups = np.arange(1, n_groups).repeat(50)
    cells, in_cell = 2 * groups + (risk > 0.5), cell_chances(risk, known_chances(groups, n_groups))
    contrast = contrasts(cells, n_groups, Goal().notion)
    assert not tilts(risk, in_cell, cells, contrast, 0.5, [0.05]).any()


def test_a_huge_code_in_a_number_column_spoils_no_risk():
    rows = builders.people(clients=1, rows=200)
    encoding = fit_encoding(rows, {"skill": "standard"})
    rows.loc[:2, "skill"] = 1e12
    site = site_of(rows)
    site.folds = site.folds[:1]
    found = assess(site, Goal(), Shared(encoding, np.array([1.4, 0])))
    model, both = found.models["joined"]
    assert found.row["auc_joined"] > 0.75
    assert evidence.auc(model.risk(encode(rows, both)), site.labels) > 0.75


def test_a_saved_model_is_as_sure_of_a_rare_group_as_the_folds_that_tuned_its_rule():
    rows = builders.people(clients=1, rows=6000)
    rows = pd.concat([rows[rows["sex"] != "f"], rows[rows["sex"] == "f"][:35]])
    rows["title"], goal = rows["sex"], Goal(limit=0.05)
    site = Site("a", rows, KINDS | {"title": "category"}, site_of(rows).attribute, 0)
    tuned = site.groups(goal).chances[:, -35:].mean((0, 1))
    saved = site.group_chances(goal, encode(rows[-35:], site.encoding)).mean(0)
    np.testing.assert_allclose(saved, tuned, atol=0.04)


def test_the_mix_finds_the_one_learner_that_knows():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(3000, 3)) * 2
    # The second learner knows the first half of the rows, and the third the rest.
    halves = np.arange(3000) // 1500 == [[0], [1]]
    labels = rng.logistic(size=3000) < np.where(halves[0], logits[:, 1], logits[:, 2])
    (weights,) = convex_weights(logits[None], labels, halves[None])
    np.testing.assert_allclose(weights, [[0, 1, 0], [0, 0, 1]], atol=0.05)


def test_folds_are_balanced_and_keep_a_person_whole():
    persons = np.arange(100).repeat(3)
    folds = Folds(5, 0).deal(persons % 4 == 0, persons, "a")
    assert (folds.reshape(-1, 3) == folds[::3, None]).all()
    assert np.bincount(folds[persons % 4 == 0]).tolist() == [15] * 5


def test_repeated_rows_of_a_person_add_no_certainty():
    differences = np.random.default_rng(0).normal(size=(1, 200))
    once = evidence.paired(differences, np.arange(200))
    assert evidence.paired(differences.repeat(3, 1), np.arange(200).repeat(3)) == pytest.approx(
        once
    )


def test_noise_with_repeated_persons_scores_as_chance():
    rows = [calibration.noise(number) for number in range(6)]
    assert np.mean([row["alone"] for row in rows]) < 0.55
    assert sum(row["beats_guessing_alone"] for row in rows) <= 1


def test_borrowing_covers_the_truth_and_lowers_the_error():
    rng, sizes = np.random.default_rng(0), np.geomspace(50, 3000, 25)
    truth = (0.3 + 0.1 * rng.normal(size=(40, 25))) / np.sqrt(sizes)
    errors = 0.4 / np.sqrt(sizes)
    seen = truth + errors * rng.normal(size=truth.shape)
    means, spreads = np.moveaxis([borrow(gains, errors, sizes) for gains in seen], 1, 0)
    assert np.std(means - truth) < 0.5 * np.std(seen - truth)
    assert np.mean(abs(means - truth) < 1.96 * spreads) > 0.93


def test_nothing_small_is_named_or_summed():
    rows = builders.people(clients=1, rows=200).assign(flag=[1.0] * 3 + [0.0] * 197)
    rows.loc[:2, "job"] = "astronaut"
    kinds = KINDS | {"flag": "number"}
    told = disclosure.outline(rows, kinds, 10)
    assert "astronaut" not in str(told) and told.columns["flag"] == {"kind": "number"}
    encoding = disclosure.merged_encoding({"a": disclosure.outline(rows, kinds, 1)}, kinds)
    inputs = disclosure.shareable_inputs(rows, encoding, 10)
    assert np.ptp(inputs.dense[:, -1]) == 0
    for column in inputs.onehot.T:  # the rows of no level too, which subtraction would give
        assert np.unique(column, return_counts=True)[1].min() >= 10
    assert not disclosure.outline(rows[:29], kinds, 1).contributes


def test_numbers_too_small_to_scale_are_left_out():
    rows = builders.people(clients=1, rows=50)
    told = disclosure.outline(rows.assign(skill=rows["skill"] * 1e-200), KINDS, 10)
    assert told.columns["skill"] == {"kind": "number"}


ROW = {
    **{"n": 300, "measure": "accuracy", "limit": 0.05, "limit_enforced": True},
    **{"alone": 0.7, "joined": 0.71, "guessing": 0.6},
    **{"gain": 0.01, "gain_error": 0.02, "brier_gain": 0.002, "brier_error": 0.002},
    **{"beats_guessing_alone": True, "beats_guessing_joined": True, "federation_adds": True},
    **{"gap_alone": 0.04, "gap_joined": 0.04, "gap_low_alone": 0, "gap_low_joined": 0},
}
HELPED = {"borrowed_brier_gain": 0.01, "borrowed_brier_error": 0.001}
BREAKS = {"gap_alone": 0.2, "gap_low_alone": 0.1}


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({"obstacle": "too_few_rows", "federation_auc": 0.8}, "no_verdict", "AUC of 0.80"),
        ({"beats_guessing_alone": False, "beats_guessing_joined": False}, "no_verdict", "guessing"),
        (BREAKS | {"gain": -0.1}, "join", "only the joined model keeps"),
        (BREAKS | {"beats_guessing_joined": False, "gain": -0.1}, "stay", "clearly better"),
        ({"gap_joined": 0.2, "gap_low_joined": 0.1, "gain": 0.1}, "stay", "only the alone"),
        (BREAKS | {"gap_joined": 0.2, "gap_low_joined": 0.1}, "unclear", "Both models clearly"),
        (BREAKS | {"gap_joined": 0.06, "gain": 0.05}, "join", "alone model clearly breaks"),
        (BREAKS | {"joined": 0.601, "gain": -0.1}, "stay", "clearly better"),
        ({"gap_alone": 0.051, "gap_low_joined": 0.1, "gain": 0.1}, "unclear", "less fair"),
        ({"gain": 0.005, "gain_error": 0.001}, "little_gain", "real, but small"),
        ({"gain": 0.05}, "join", "+5.0 points (+1.1 to +8.9)"),
        ({"brier_gain": 0.01}, "lean_join", "risks are clearly better"),
        (HELPED, "lean_join", "borrowed"),
        (HELPED | {"federation_adds": False}, "unclear", "4,700 rows"),
        (HELPED | {"gain": -0.001}, "unclear", "rows would settle it"),
    ],
)
def test_the_first_rule_that_applies_gives_the_verdict(changes, verdict, words):
    row = concluded(ROW | changes, {}, 0.01)
    assert row["verdict"] == verdict and words in row["text"]


def test_a_decision_depends_on_no_core_count_and_survives_its_file(tmp_path):
    rows = builders.people(clients=3, rows=120)[:-110]
    one, two = (stage.decide(LocalTables("data", rows, cores=n), BRIEF, {}) for n in (1, 2))
    two.save(tmp_path / "decision.npz")
    for name, table in Decision.load(tmp_path / "decision.npz").tables().items():
        pd.testing.assert_frame_equal(table, one.tables()[name])
    assert one.sites["c2"].row["obstacle"] == "too_few_rows"
    assert list(one.sites["c2"].models) == ["joined"]


def test_a_rare_outcome_gets_balanced_accuracy_and_is_flagged():
    rows = builders.people(clients=2, rows=400)
    rows[LABEL] &= np.random.default_rng(0).random(800) < 0.25
    rows[PERSON] = np.arange(800)
    row = stage.decide(LocalTables("data", rows), BRIEF, {}).sites["c0"].row
    assert row["measure"] == "balanced_accuracy" and row["sensitivity_joined"] > 0.5


def test_intervals_cover_the_truth_on_real_rows(real_data):
    world = calibration.consortium(real_data / "consortia", "stroke", peers=5)
    cases = [("accuracy", "real"), ("demographic parity", "real"), ("accuracy", "opposite")]
    draws = pd.DataFrame(row for n in range(10) for row in calibration.draw(world, n, cases))
    assert draws["truth"].between(draws["low"], draws["high"]).mean() >= 0.9
    assert draws.loc[draws["federation"] == "real", "truth"].mean() > 0.005
    assert not draws.loc[draws["federation"] == "opposite", "verdict"].str.contains("join").any()
