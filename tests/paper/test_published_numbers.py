"""Against the authors' published numbers and a separate implementation, on their rows."""

import functools

import numpy as np
import pandas as pd
import pytest
from builders import federate, pooled

from fedbenefit.config.loading import load_study
from fedbenefit.core import rates
from fedbenefit.data import inputs
from fedbenefit.data.acs import release
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.prepare import prepare
from fedbenefit.evaluation import metrics
from fedbenefit.paper import published as paper
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.grid import plan_runs
from fedbenefit.pipeline.train import train


@pytest.fixture(scope="module")
def cache(real_data, tmp_path_factory):
    folder, mirror = tmp_path_factory.mktemp("cache"), str(real_data / "release")
    for state in release.RELEASED_STATES:
        release.download(state, mirror=mirror, cache=folder)
    paper.published(mirror=mirror, cache=folder)
    return folder


@functools.cache
def load(name, task, cache):
    study = load_study(name)
    table = pd.concat(
        release.load_client(task, state, cache=cache).assign(**{CLIENT: state})
        for state in study.acs.states
    )
    attributes = [attribute.model_dump() for attribute in study.attributes]
    return prepare(task, table, attributes=attributes, roles=inputs.input_roles(study, task))


@pytest.mark.parametrize(("task", "width"), [("income", 40), ("employment", 79)])
def test_released_matches_every_published_number_of_the_local_model(cache, task, width):
    data = load("released", task, cache)
    assert data.train["WY"].inputs.width == width
    (spec,) = (
        r for r in plan_runs(load_study("released")) if (r.dataset, r.method) == (task, "local")
    )
    outcomes = train(LocalClients({"default": data}), [spec], {}, {}, [])[0].outcomes
    published = paper.published(mirror=str(cache), cache=cache).query(
        "dataset == @task and method == 'local'"
    )
    assert len(published) == 20
    for row in published.itertuples():
        test, decided = data.test[row.client], outcomes[row.client].predictions[0]
        ours = metrics.all_metrics(
            {z: (test.counts(z), test.counts(z, decided)) for z in test.groups}
        )
        for metric in ("accuracy", "disparity_SEX", "disparity_MAR"):
            assert ours[metric] == pytest.approx(getattr(row, metric), abs=0.005), (
                row.client,
                metric,
            )


AUTHORS = {"optimizer": "adam", "learning_rate": 0.041, "batch_size": 1115, "epochs": 2}
PUFFLE = {**AUTHORS, "lambda": 0.61}


@pytest.mark.parametrize(
    ("study", "method", "attribute", "params", "expected"),
    [
        ("released", "fedavg", None, AUTHORS, (0.770, 0.12, 0.18)),
        ("released", "puffle", "SEX", PUFFLE, (0.764, 0.02, 0.18)),
        ("released", "reweighing", "SEX", AUTHORS, (0.769, 0.04, 0.18)),
        # The other implementation's rates are unknown. These are on the grid.
        (
            "released",
            "fedminmax",
            "SEX",
            {"learning_rate": 0.5, "adversary_rate": 0.1},
            (0.752, 0.04, 0.24),
        ),
        ("corrected", "fedavg", None, AUTHORS, (0.768, 0.02, 0.16)),
        ("corrected", "puffle", "MAR", PUFFLE, (0.734, 0.01, 0.05)),
    ],
)
def test_income_agrees_with_separate_code(cache, study, method, attribute, params, expected):
    data = load(study, "income", cache)
    weights = federate(method, data.train, attribute=attribute, **params)
    sex, mar = (pooled(weights, data.test, name) for name in ("SEX", "MAR"))
    assert rates.accuracy(*sex) == pytest.approx(expected[0], abs=0.005)
    np.testing.assert_allclose(
        [rates.disparity(*sex), rates.disparity(*mar)], expected[1:], atol=0.015
    )
