"""Small clients contribute in groups, and get an answer."""

from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG

import fedbenefit
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.encoding import encode
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.federation.contributors import form_groups
from fedbenefit.decision.federation.disclosure import ClientSummary
from fedbenefit.decision.federation.fit import L2_PENALTY
from fedbenefit.decision.metrics import auc
from fedbenefit.decision.outcome import Outcome
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.federate import federate, summary


def federation_of(rows, config=CONFIG):
    clients = LocalTables("data", rows)
    summaries = clients.ask(summary, {name: {"config": config} for name in clients.names})
    return federate(clients, config, Binomial(), summaries), form_groups(summaries, config.min_cell)


def test_a_members_model_is_a_direct_fit_without_its_whole_group():
    from sklearn.linear_model import LogisticRegression

    rows = builders.people(clients=16, rows=25)
    federation, groups = federation_of(rows, replace(CONFIG, min_cell=1))
    (own,) = (members for members in groups.values() if "c0" in members)
    model, others = federation.models["c0"], rows[~rows[CLIENT].isin(own)]
    x = np.hstack([encode(others, model.encoding).matrix(), 100 * pd.get_dummies(others[CLIENT])])
    oracle = LogisticRegression(C=1 / L2_PENALTY, solver="newton-cholesky", tol=1e-8)
    expected = oracle.fit(x, others[LABEL]).coef_[0, : len(model.coefficients) - 1]
    assert len(federation.contributing) == 16 and model.n_rows == len(others)
    np.testing.assert_allclose(model.coefficients[:-1], expected, atol=0.02)


def test_a_group_needs_three_members_with_both_outcomes():
    rows = builders.people(clients=4, rows=25)
    rows.loc[rows[CLIENT].isin(["c0", "c1"]), LABEL] = 0
    assert federation_of(rows)[0].contributing == []


def test_one_long_table_is_no_group_by_itself():
    summaries = {f"c{i}": ClientSummary(12 if i else 5000, None, {}, False) for i in range(10)}
    assert min(map(len, form_groups(summaries, 10).values())) >= 3


@pytest.mark.parametrize("spread", [0, 1])
def test_the_intercepts_variance_follows_the_clients(spread):
    rng, rows = np.random.default_rng(0), builders.people(clients=20, rows=200)
    shifts = spread * np.linspace(-1.6, 1.6, 20).repeat(200)
    rows[LABEL] = (rng.logistic(size=len(rows)) < rows["skill"] - 1 + shifts) * 1
    model = federation_of(rows)[0].model
    assert model.intercept_variance == pytest.approx(shifts.var(), abs=0.07 + 0.3 * spread)
    assert np.mean(model.raw_predictions(rows) - rows["skill"]) == pytest.approx(-1, abs=0.15)


def test_the_auc_compares_rows_within_folds():
    from sklearn.metrics import roc_auc_score

    rng, folds, labels = np.random.default_rng(0), np.arange(200) // 100, np.arange(200) % 2
    risk = (labels + rng.normal(size=200) + 5 * folds).round()
    expected = np.mean([roc_auc_score(labels[folds == k], risk[folds == k]) for k in (0, 1)])
    outcome = Outcome(labels, np.arange(200), np.ones(200))
    assert auc(risk, outcome, folds) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_consortium_of_small_sites_gets_answers_and_a_model(tmp_path):
    rows = builders.people(clients=1, rows=2300).drop(columns=[TEST, CLIENT, "region"])
    sizes = [1, 3, 5, 8, 10, 12, 14, 16, 18, 20, 22, 25, 28, 29, 29]
    rows, new = rows.rename(columns={LABEL: "y"}), slice(300, None)
    own = rows[: sum(sizes)].assign(site=np.arange(len(sizes)).repeat(sizes))
    results = fedbenefit.decide(own, client="site", label="y", sensitive="sex")
    table = results.tables["decision"]
    assert table["contributed"].all() and table["next_step"].ne("").all()
    assert table["expected_gain"].between(table["expected_low"], table["expected_high"]).all()
    assert table["verdict"].isin(["join", "lean_join"]).mean() > 0.5
    scores = [
        [
            np.mean(results.site_model(c, side).predict(rows[new]) == rows["y"][new])
            for c in range(15)
        ]
        for side in ("alone", "joined")
    ]
    truth = pd.Series(np.diff(scores, axis=0)[0], map(str, range(15)))[table["client"]].to_numpy()
    assert np.mean((table["expected_low"] < truth) & (truth < table["expected_high"])) >= 0.8
    results.save(tmp_path)
    everybody = fedbenefit.load_model(tmp_path / "federation.npz")
    assert np.mean(everybody.predict(rows[new]) == rows["y"][new]) > 0.72
