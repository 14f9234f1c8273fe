"""The grid's answers say no more than its numbers hold, and compare like with like."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fake_tables import fake_study, fake_tables
from test_report import page_of, words, worked

from fedbenefit.config.loading import load_study
from fedbenefit.config.specs import RunSpec
from fedbenefit.core.models import Model
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.prepare import prepare
from fedbenefit.evaluation.sweeps import sweep_table
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.methods.personal_fair_alone import PersonalFairAlone
from fedbenefit.pipeline.grid import plan_runs
from fedbenefit.predictor import Predictor
from fedbenefit.report.answers import client_answers
from fedbenefit.report.panels import comparison_chart
from fedbenefit.training.alone import fit_alone
from fedbenefit.training.runs import Outcome, Run


def answers_of(tables):
    return client_answers(tables).set_index("client")


def rows_of(dense, labels, groups):
    inputs = Inputs(dense.astype(np.float32), np.zeros((len(dense), 0), np.uint16), 0)
    return Rows(inputs, labels.astype(np.uint8), {"z": groups.astype(np.int16)}, {"z": 2})


def test_a_degenerate_model_gains_nothing():
    tables = worked(all="o+", few="o+", costly="-+", sound="o+")
    rates = {"all": 1.0, "few": 0.0006, "costly": 1.0, "sound": 0.3}
    tables["clients"]["selection_rate"] = tables["clients"]["client"].map(rates)
    answers = answers_of(tables)
    assert list(answers["answer"]) == ["no verdict", "no verdict", "worse", "better"]
    assert "nearly everybody the same answer" in answers.loc["few", "text"]
    tables["runs"] = tables["runs"].assign(degenerate=tables["runs"]["federation"] == "mixed")
    assert answers_of(tables).loc["sound", "answer"] == "no verdict"


def test_the_words_give_hidden_losses_gaps_and_a_guessing_baseline():
    tables = worked(a="o+ ?? ??", b="-- ?? ??", c="oo -- --", d="-? -? -?")
    clients = tables["clients"]
    coin = (clients["client"] == "a") & (clients["method"] == "local_fair")
    tables["clients"] = clients.assign(balanced_accuracy=np.where(coin, 0.52, 0.7), n_test=1000)
    text = answers_of(tables)["text"]
    assert "could still lower accuracy by up to 0.030" in text["a"]
    assert list(text.str.contains("guessing")) == [True, False, False, False]
    assert text["b"].startswith("1 of 3 federations is clearly worse")
    assert "could be −0.030 to +0.010 in accuracy, and −0.010 to +0.030 in" in text["c"]
    assert text["d"].startswith("Every federation is clearly worse")
    assert "3 could be judged on accuracy only" in text["d"]
    page = words(page_of(tables))
    for part in (
        "up to 0.030 in the other",
        "for 1 of them, some have no",
        "1 of 4 clients, Local",
    ):
        assert part in page
    assert "too close" not in page


@pytest.mark.parametrize(("step", "cause"), [(0.07, "seeds differ"), (0.01, "too few test rows")])
def test_a_wide_interval_is_blamed_on_its_larger_part(step, cause):
    tables = worked(a="+o")
    benefit, once = tables["benefit"], tables["clients"].assign(seed=0, disparity_age=0.1)
    benefit.loc[benefit["metric"] == "disparity_age", ["low", "high"]] = [-0.46, 0.48]
    once = once.drop_duplicates(["method", "federation", "intervention"])
    # With two seeds, Student's half-width is 12.7 × step / 2.
    tables["clients"] = pd.concat([once, once.assign(seed=1, disparity_age=0.1 + step)])
    assert cause in answers_of(tables).loc["a", "text"]


def test_nobody_can_join_the_random_control():
    tables = worked(a="++ --")
    for table in (tables[name] for name in ("runs", "benefit", "clients")):
        control = (table["method"] == "method 1") & (table["federation"] == "mixed")
        table.loc[control, "federation"] = "random"
    assert list(answers_of(tables).loc["a", ["answer", "n_options"]]) == ["worse", 1]


def test_figures_of_federations_show_no_local_method():
    tables = fake_tables(clients=2, methods=1, own_methods=["Solo"])
    for table in (tables["runs"], tables["benefit"]):
        table.loc[table["method"] == "solo", "federation"] = "none"
    for baseline, shown in (("local", True), ("local_fair", False)):
        (panels,) = comparison_chart(tables, "accuracy", baseline).blocks.values()
        assert ("Solo" in [panel.heading for panel in panels]) == shown


@pytest.mark.parametrize("method", ["local", "local_fair"])
def test_with_hidden_layers_a_client_learns_xor_alone(method, monkeypatch):
    # Planning checks for torch, which is slow to import and trains no local model.
    monkeypatch.setattr("fedbenefit.pipeline.grid.require_extra", lambda *_: None)
    runs = plan_runs(load_study("demo", trainer="torch", hidden=[16]))
    spec = next(run for run in runs if run.method == method)
    x = np.random.default_rng(0).normal(size=(300, 2))
    rows = rows_of(x, x[:, 0] * x[:, 1] > 0, np.arange(300) % 2)
    train, test = rows.take(slice(200)), rows.take(slice(200, None))
    spec = replace(spec, space={**spec.space, "bound": 0.2})
    (model,) = fit_alone(spec, train, test, "z").models
    assert model.hidden == (16,)
    assert np.mean(np.abs(model.decide(test.inputs) - test.labels)) < 0.15


def test_the_report_names_local_methods_without_the_layers():
    tables = fake_study(clients=2, methods=1)
    assert "Unlike models" not in page_of(tables, hidden=[4])
    for table in tables.values():
        table.replace({"local_fair": "solo"}, inplace=True)
    assert "Unlike models" in page_of(tables, hidden=[4])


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


def test_a_mixtures_decision_follows_the_row_and_not_its_place():
    encoding = [{"column": "x", "kind": "number", "offset": 0.0, "scale": 1.0, "fill": 0.0}]
    predictor = Predictor(Model(np.array([[0.0, 1], [0, -1]]), mix=(0.2, 0.8)), encoding)
    rows = pd.DataFrame({"x": np.arange(2000)})
    decided = predictor.predict(rows)
    assert decided.mean() == pytest.approx(0.2, abs=0.03)
    assert np.array_equal(predictor.predict(rows[::-1]), decided[::-1])
    assert [predictor.predict(rows[i : i + 1])[0] for i in range(20)] == list(decided[:20])
    assert np.array_equal(predictor.scores(rows)["decision"], decided)
    assert np.mean(predictor.predict(rows, seed=1) != decided) == pytest.approx(0.32, abs=0.04)


@pytest.mark.parametrize(("least", "expected"), [(0, 0.5), (5, 0.0)])
def test_a_sweep_leaves_out_rare_groups(least, expected):
    half = pd.DataFrame({"x": [*[-1, 1] * 10, 1], "z": [*"a" * 10, *"b" * 10, "c"]})
    table = pd.concat([half.assign(**{TEST: test}) for test in (False, True)], ignore_index=True)
    table = table.assign(**{CLIENT: "c0", LABEL: (table["x"] > 0).astype(int)})
    data = prepare("data", table, attributes=[{"name": "z"}], roles={"x": "standard"})
    names = {"method": "local", "use": "local", "federation": "none", "intervention": "none"}
    spec = RunSpec(dataset="data", space={}, seed=0, **names)
    outcome = Outcome.of("none", [Model(np.array([[1.0, 0.0]]))], data.test["c0"])
    results = [Run(spec, [0], {}, [], {"c0": outcome})], {"c0": "z"}, [], {"local": "Local"}
    frontier = sweep_table("frontier", {"default": data}, *results, 0.95, least)
    assert list(frontier["disparity"]) == [expected]
