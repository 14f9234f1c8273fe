"""`local_fair` against AIF360 and scikit-learn, and on several cores."""

import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from builders import dataset, people
from fairlearn import reductions
from sklearn.linear_model import LogisticRegression

import fedbenefit
from fedbenefit.config.specs import RunSpec
from fedbenefit.core import parallel
from fedbenefit.core.errors import UserError
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import UNKNOWN, Inputs
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.methods import logistic
from fedbenefit.methods.local import Local
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.methods.registry import register
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.train import train

DATA = dataset(clients=3, rows=600)
ROWS = DATA.train["c0"]
OBJECTIVES = {"c0": "sex", "c1": "region", "c2": "sex"}


class SharedSolver:
    """Every clone is this one solver, so that each fit starts from the last."""

    def __init__(self, solver=None):
        self.solver = solver or LogisticRegression(solver="newton-cholesky", warm_start=True)

    def __sklearn_clone__(self):
        return SharedSolver(self.solver)

    def fit(self, x, y, sample_weight):
        self.decided = self.solver.fit(x, y, sample_weight).predict(x)

    def predict(self, x):
        return self.decided


def parity(fairness, bound, rows, attribute):
    """fairlearn's constraint. A row of unknown group is given no event."""
    labels = pd.Series(rows.labels.astype(int))
    events = {
        "demographic_parity": labels.map({0: "all", 1: "all"}),
        "equal_opportunity": labels.map({1: "true"}),
        "equalised_odds": labels.map({0: "false", 1: "true"}),
    }[fairness].where(rows.groups[attribute] != UNKNOWN)

    class Parity(reductions.UtilityParity):
        def load_data(self, x, y, *, sensitive_features):
            super().load_data(x, labels, sensitive_features=sensitive_features, event=events)

    return Parity(difference_bound=bound)


@pytest.mark.parametrize("fairness", NOTIONS)
@pytest.mark.parametrize(("attribute", "bound"), [("sex", 0.01), ("region", 0.03)])
def test_the_mixture_is_aif360s(fairness, attribute, bound):
    from aif360.sklearn.inprocessing import ExponentiatedGradientReduction

    method = LocalFair({**LocalFair.space, "bound": bound})
    method.notion = NOTIONS[fairness]
    ours = method.fit(ROWS, attribute).decide(ROWS.inputs)
    x = pd.DataFrame(ROWS.inputs.matrix()).rename(columns=str).assign(z=ROWS.groups[attribute])
    constraint = parity(fairness, bound, ROWS, attribute)
    theirs = ExponentiatedGradientReduction("z", SharedSolver(), constraint).fit(x, ROWS.labels)
    assert ((ours > 0) & (ours < 1)).any()
    np.testing.assert_allclose(ours, theirs.predict_proba(x)[:, 1], atol=1e-6)


def inputs_of(numeric, columns, levels):
    """Some rows have a category that has no slot."""
    rng, n, slots = np.random.default_rng(0), 500, columns * levels
    onehot = rng.integers(levels, size=(n, columns)) + levels * np.arange(columns)
    onehot[rng.random(onehot.shape) < 0.05] = slots
    return Inputs(rng.normal(size=(n, numeric)).astype(np.float32), onehot.astype(np.uint16), slots)


@pytest.mark.parametrize(
    ("shape", "solver", "dense_cells"),
    [
        ((3, 2, 5), "newton-cholesky", 1e6),
        ((3, 2, 5), "newton-cholesky", 0),
        ((3, 0, 0), "newton-cholesky", 1e6),
        ((0, 3, 4), "newton-cholesky", 1e6),
        ((2, 3, 80), "lbfgs", 1e6),
    ],
)
def test_each_refit_is_scikit_learns(shape, solver, dense_cells, monkeypatch):
    monkeypatch.setattr(logistic, "_MOST_DENSE_CELLS", dense_cells)
    inputs, rng = inputs_of(*shape), np.random.default_rng(1)
    ours, x = logistic.WarmStartLogistic(inputs, 0.5), inputs.matrix()
    theirs = LogisticRegression(C=0.5, solver=solver, max_iter=1000, warm_start=True)
    for _ in range(3):  # The labels change wholly, so that steps overshoot.
        labels = 3 * x @ rng.normal(size=inputs.width) > rng.logistic(size=len(x))
        costs = rng.random(len(x))
        weights, decided = ours(labels, costs / costs.mean())
        theirs.fit(x, labels, costs / costs.mean())
        np.testing.assert_allclose(weights, np.append(theirs.coef_, theirs.intercept_), atol=1e-6)
        np.testing.assert_array_equal(decided, theirs.predict(x))


def test_separable_labels_without_a_penalty_are_still_learnt():
    inputs = inputs_of(1, 2, 4)
    learner = logistic.WarmStartLogistic(inputs, 1e30)
    for labels in (inputs.dense[:, 0] > 0, inputs.dense[:, 0] < 0):
        weights, decided = learner(labels, np.ones(len(labels)))
        assert np.isfinite(weights).all() and (decided == labels).mean() > 0.99


def local_run(use, cores, **keys):
    space = (LocalFair if use == "local_fair" else Local).space
    names = {"dataset": "data", "method": use, "use": use, "federation": "none"}
    spec = RunSpec(**names, intervention="own", space=space, seed=0, **keys)
    clients = LocalClients({"default": DATA}, cores)
    # Clients that have been in a federation hold trainers, which a spawned process is sent too.
    point = {"learning_rate": 0.1, "optimizer": "adam", "batch_size": 64, "epochs": 1, "rounds": 1}
    joint = replace(spec, use="fedavg", federation="mixed", intervention="none", hidden=())
    train(clients, [joint], OBJECTIVES, {joint.id: point}, [0])
    return train(clients, [spec], OBJECTIVES, {}, [])[0].outcomes


@pytest.mark.parametrize(
    ("use", "hidden", "platform"),
    [("local_fair", (), "linux"), ("local_fair", (), "darwin"), ("local", (3,), "linux")],
)
def test_the_cores_change_no_result(use, hidden, platform, monkeypatch):
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform=platform))
    one, two = (local_run(use, cores, hidden=hidden) for cores in (1, 2))
    assert list(one) == list(two) == list(OBJECTIVES)
    for name in one:
        np.testing.assert_array_equal(one[name].models[0].weights, two[name].models[0].weights)
        np.testing.assert_array_equal(one[name].predictions, two[name].predictions)


def test_an_error_in_another_process_reaches_the_user(monkeypatch):
    def refuse(*_):
        raise UserError(f"Process {os.getpid()} refused.")

    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(LocalFair, "fit", refuse)
    table = people(clients=2).drop(columns=[TEST]).rename(columns={CLIENT: "site", LABEL: "y"})
    keys = {"client": "site", "label": "y", "sensitive": "sex", "methods": ["local", "local_fair"]}
    with pytest.raises(UserError, match=rf"^Process (?!{os.getpid()} )\d+ refused\.$"):
        fedbenefit.compare(table, cores=2, **keys)
    with pytest.raises(UserError, match="`cores` must be a whole number above 0"):
        fedbenefit.compare(table, cores=0, **keys)


def test_a_users_method_stays_in_this_process():
    processes = []

    class Mine(Local):
        def fit(self, rows, attribute):
            processes.append(os.getpid())
            return super().fit(rows, attribute)

    assert all(outcome.models for outcome in local_run(register(Mine), 2).values())
    assert processes == [os.getpid()] * 3
