"""Local methods with hidden layers, and with rows of unknown group."""

from dataclasses import replace

import numpy as np
import pytest

from fedbenefit.config.loading import load_study
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.methods.personal_fair_alone import PersonalFairAlone
from fedbenefit.pipeline.grid import plan_runs
from fedbenefit.training.alone import fit_alone


def rows_of(dense, labels, groups):
    inputs = Inputs(dense.astype(np.float32), np.zeros((len(dense), 0), np.uint16), 0)
    return Rows(inputs, labels.astype(np.uint8), {"z": groups.astype(np.int16)}, {"z": 2})


@pytest.mark.parametrize("method", ["local", "local_fair"])
def test_with_hidden_layers_a_client_learns_xor_alone(method, monkeypatch):
    # Planning checks for torch, which is slow to import and trains no local model.
    monkeypatch.setattr("fedbenefit.pipeline.grid.require_extra", lambda *_: None)
    monkeypatch.setattr("fedbenefit.methods.reduction._ROUNDS", 1)  # each fits several networks
    runs = plan_runs(load_study("demo", trainer="torch", hidden=[16]))
    spec = next(run for run in runs if run.method == method)
    x = np.random.default_rng(0).normal(size=(300, 2))
    rows = rows_of(x, x[:, 0] * x[:, 1] > 0, np.arange(300) % 2)
    train, test = rows.take(slice(200)), rows.take(slice(200, None))
    spec = replace(spec, space={**spec.space, "bound": 0.2})
    (model,) = fit_alone(spec, train, test, "z").models
    assert model.hidden == (16,)
    assert np.mean(np.abs(model.decide(test.inputs) - test.labels)) < 0.15


def skewed(n=600):
    rng = np.random.default_rng(0)
    groups = rng.random(n) < 0.15
    x = rng.normal(size=(n, 2)) + np.outer(groups, [1.5, 0])
    return x, x.sum(1) + rng.logistic(size=n) > 0.5, groups.astype(int)


@pytest.mark.parametrize("missing", [1, 60])
def test_missing_attributes_leave_the_bound_as_it_is(missing):
    x, labels, groups = skewed()
    groups[np.argsort(x[:, 1])[-missing:]] = -1
    rows = rows_of(x, labels, groups)
    model = LocalFair({"C": 1.0, "bound": 0.05, "bounds": "disparity"}).fit(rows, "z")
    decided = model.decide(rows.inputs)
    gap = decided[groups == 1].mean() - decided[groups == 0].mean()
    assert gap == pytest.approx(0.05, abs=0.003)


def test_the_personal_model_of_a_group_learns_from_known_rows_only():
    x, labels, groups = skewed()
    groups[np.flatnonzero(groups)[::2]] = -1
    rows, method = rows_of(x, labels, groups), PersonalFairAlone(PersonalFairAlone.space)
    whole, known = method.fit(rows, "z"), method.fit(rows.take(groups >= 0), "z")
    np.testing.assert_allclose(whole.weights[1], known.weights[1], atol=1e-6)
