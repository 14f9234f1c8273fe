"""`fairness_library: aif360`, against the built-in methods and AIF360's own predictions."""

import importlib.util
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import dataset, federate
from sklearn.linear_model import LogisticRegression

from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError
from fedbenefit.core.notions import NOTIONS
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.methods.local_fair_aif360 import LocalFairAif360
from fedbenefit.pipeline.plan import Plan

DATA = dataset(clients=2, rows=400)
ROWS, UNSEEN = DATA.train["c0"], DATA.train["c1"]


def fit(kind, fairness, attribute, rows=ROWS):
    method = kind(kind.space)
    method.notion = NOTIONS[fairness]
    return method.fit(rows, attribute)


def test_the_stored_mixture_predicts_as_aif360_does():
    from aif360.sklearn.inprocessing import ExponentiatedGradientReduction

    seen, unseen = (
        pd.DataFrame(rows.inputs.matrix()).rename(columns=str).assign(z=rows.groups["sex"])
        for rows in (ROWS, UNSEEN)
    )
    theirs = ExponentiatedGradientReduction("z", LogisticRegression(max_iter=1000), "EqualizedOdds")
    expected = theirs.fit(seen, ROWS.labels).predict_proba(unseen)[:, 1]
    found = fit(LocalFairAif360, "equalised_odds", "sex").decide(UNSEEN.inputs)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("fairness", ["demographic_parity", "equal_opportunity"])
def test_with_unknown_groups_it_meets_the_bound_as_the_built_in_method_does(fairness):
    theirs, ours = (
        fit(kind, fairness, "region").decide(ROWS.inputs) for kind in (LocalFairAif360, LocalFair)
    )
    region = ROWS.groups["region"]
    compared = (region >= 0) & ((ROWS.labels == 1) | (fairness == "demographic_parity"))
    rates = [theirs[compared & (region == z)].mean() for z in range(3)]
    assert np.abs(rates - theirs[compared].mean()).max() == pytest.approx(0.01, abs=1e-3)
    errors = [np.abs(decided - ROWS.labels).mean() for decided in (theirs, ours)]
    assert errors[0] < errors[1] + 0.02


@pytest.mark.parametrize("each", [1, 10])
def test_a_client_whose_group_decides_the_label_gets_a_model(each):
    rows = ROWS.take(np.ravel([np.flatnonzero(ROWS.groups["sex"] == z)[:each] for z in (0, 1)]))
    rows = replace(rows, labels=rows.groups["sex"].astype(np.uint8))
    decided = fit(LocalFairAif360, "demographic_parity", "sex", rows).decide(rows.inputs)
    assert abs(decided[rows.labels == 1].mean() - decided[rows.labels == 0].mean()) < 0.05


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_reweighing_gives_the_same_model_on_either_library(attribute):
    options = {"attribute": attribute, "batch_size": 50, "optimizer": "adam", "rounds": 3}
    ours, theirs = (federate(m, DATA.train, **options) for m in ("reweighing", "reweighing_aif360"))
    np.testing.assert_allclose(theirs, ours, atol=1e-6)


def test_the_key_swaps_the_library_and_nothing_else(monkeypatch):
    plain, swapped = (Plan(load_study(fairness_library=name)) for name in ("builtin", "aif360"))
    assert swapped.labels == plain.labels and "aif360" in swapped.versions()
    for key, run in plain.runs.items():
        ending = "_aif360" if run.method in ("local_fair", "reweighing") else ""
        assert swapped.runs[key] == replace(run, use=run.use + ending)

    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda n: None if n == "fairlearn" else find(n)
    )
    with pytest.raises(UserError, match="local_fair needs the package fairlearn"):
        Plan(load_study(fairness_library="aif360"))
