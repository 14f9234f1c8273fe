"""A client's learners and their stacking, against independent fits."""

from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import KINDS, client_of

from fedbenefit.core.rows import Inputs
from fedbenefit.core.splits import Folds
from fedbenefit.data.columns import LABEL
from fedbenefit.data.encoding import encode, fit_encoding
from fedbenefit.decision.assessment import assess
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.metrics import auc
from fedbenefit.decision.ridge import RidgeSolver
from fedbenefit.decision.stacking import stacking_weights
from fedbenefit.decision.training_data import L2_PENALTIES


@pytest.fixture(scope="module")
def large():
    """A site, and further rows like its own."""
    people = builders.people(clients=2, rows=4100)
    return client_of(people[:4100]), people[4100:]


@pytest.mark.parametrize("widest", [1200, 0], ids=["exact", "diagonal"])
def test_ridge_is_scikit_learns(monkeypatch, widest):
    from sklearn.linear_model import LogisticRegression

    monkeypatch.setattr("fedbenefit.decision.ridge._MAX_WIDTH_OF_COVARIANCE", widest)
    rows = builders.people(clients=1)
    inputs, labels = encode(rows, fit_encoding(rows, builders.ROLES)), rows[LABEL].to_numpy()
    train = np.random.default_rng(0).random((len(rows), 2)) < 0.8
    found = RidgeSolver(inputs).fit(Binomial(), labels, train, np.array([2.0, 100.0]))
    for weights, used, penalty in zip(found.T, train.T, (2, 100), strict=True):
        oracle = LogisticRegression(C=1 / penalty, tol=1e-8)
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
    found = RidgeSolver(inputs).fit(
        Binomial(), labels, np.ones((10_000, 1), bool), np.array([2.0])
    )[:, 0]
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
    ridge = RidgeSolver(replace(whole, dense=whole.dense[:, 1:])).with_input(dense[:, 0])
    start = rng.normal(size=(whole.width + 1, 4)).astype(np.float32) / 3
    found = ridge.fit(Binomial(), labels, train, L2_PENALTIES, offset, start, 2.0)
    for weights, used, penalty in zip(found.T, train.T, L2_PENALTIES, strict=True):
        x, y, own = (torch.tensor(a[used] * 1.0) for a in (whole.matrix(), labels, offset))

        def loss(w, x=x, y=y, own=own, penalty=penalty):
            z = x @ w[:-1] + w[-1] + own
            return (torch.log1p(z.exp()) - y * z).sum() + penalty / 2 * w[:-1] @ w[:-1] + w[-1] ** 2

        w = torch.tensor(weights, dtype=torch.float64)
        gradient = torch.autograd.functional.jacobian(loss, w)
        hessian = torch.autograd.functional.hessian(loss, w, vectorize=True)
        assert torch.linalg.solve(hessian, gradient).abs().max() < 0.02


def test_alone_is_as_strong_as_a_plain_pipeline(large):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import brier_score_loss, roc_auc_score

    site, later = large
    x, new = (pd.get_dummies(rows[list(KINDS)]) for rows in (site.rows, later))
    learners = LogisticRegression(max_iter=500), HistGradientBoostingClassifier(max_iter=40)
    plain = np.mean(
        [m.fit(x, site.outcome.values).predict_proba(new)[:, 1] for m in learners], axis=0
    )
    saved = site.model(Goal()).saved
    risk, labels = saved.model.risk(encode(later, saved.encoding)), later[LABEL].to_numpy()
    assert brier_score_loss(labels, risk) < brier_score_loss(labels, plain) + 0.001
    assert auc(risk.round(1), Binomial().outcome(later)) == pytest.approx(
        roc_auc_score(labels, risk.round(1))
    )


def test_a_huge_code_in_a_number_column_spoils_no_risk():
    rows = builders.people(clients=1, rows=200)
    encoding = fit_encoding(rows, {"skill": "standard"})
    rows.loc[:2, "skill"] = 1e12
    site = client_of(rows)
    found = assess(site, Goal(), FederationModel(encoding, np.array([1.4, 0]), 0.5, 0.5, 1000))
    saved = found.models["joined"]
    assert found.result.joined.auc > 0.75
    assert auc(saved.model.risk(encode(rows, saved.encoding)), site.outcome) > 0.75


def test_stacking_finds_the_one_learner_that_knows():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(3000, 3)) * 2
    # The second learner knows the first half of the rows, and the third the rest.
    halves = np.arange(3000) // 1500 == [[0], [1]]
    labels = rng.logistic(size=3000) < np.where(halves[0], logits[:, 1], logits[:, 2])
    (weights,) = stacking_weights(Binomial(), logits[None], labels, halves[None])
    np.testing.assert_allclose(weights, [[0, 1, 0], [0, 0, 1]], atol=0.05)


def test_folds_are_balanced_and_keep_a_person_whole():
    persons = np.arange(100).repeat(3)
    folds = Folds(5, 0).deal(persons % 4 == 0, persons, "a")
    assert (folds.reshape(-1, 3) == folds[::3, None]).all()
    assert np.bincount(folds[persons % 4 == 0]).tolist() == [15] * 5
