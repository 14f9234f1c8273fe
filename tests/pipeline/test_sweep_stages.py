"""A cell's tuning and repeats, the sweep's tables, and stable federations."""

import numpy as np
import pandas as pd
import pytest
from builders import people
from scipy import stats
from sklearn.linear_model import LogisticRegression

from fedbenefit.config.loading import merge, validate
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.draws import draw_repeat
from fedbenefit.evaluation.sweep_tables import by_cell, by_repeat
from fedbenefit.pipeline.encode import local_clients
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study import run_grid
from fedbenefit.pipeline.sweep import run_repeat, tune_cell
from fedbenefit.workflow.cell_rows import gather_rows
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.sweep_layout import SweepLayout

FIXED = {"learning_rate": 0.1, "batch_size": 51, "optimizer": "adam", "epochs": 2}
STUDY = {
    "source": "table",
    "datasets": ["data"],
    "seeds": [0, 1],
    "attributes": [{"name": "sex"}, {"name": "region"}],
    "table": {"label": "y", "columns": {"skill": "number", "hours": "number"}},
    "methods": ["local", "local_fair", "fedavg", "reweighing"],
    "settings": {
        "fedavg": {"params": FIXED},
        "reweighing": {"params": FIXED | {"batch_size": [33, "all"]}},
    },
}


def plan_of(**keys):
    return Plan(validate(merge(STUDY, keys)))


@pytest.fixture(scope="module")
def cell():
    plan = plan_of(sweep={}, sample={"objectives": {"sex": 0.7}})
    source = people(clients=3, rows=200).drop(columns=TEST)
    searches = tune_cell(plan, source)
    parts = [run_repeat(plan, source, searches, r).assign(size=1, repeat=r) for r in range(3)]
    return plan, source, searches, pd.concat(parts, ignore_index=True)


def test_tuning_returns_the_batch_sizes_of_the_study(cell):
    sizes = {
        search["method"]: [trial["params"]["batch_size"] for trial in search["trials"]]
        for search in cell[2]
    }
    assert sizes == {"fedavg": [51], "reweighing": [33, "all"]}


def test_a_repeat_scores_the_baseline_as_scikit_learn_does(cell):
    plan, source, _, clients = cell
    rows = draw_repeat(source, plan.study, 2).rows
    inputs = rows[["hours", "skill"]]
    inputs = (inputs - inputs[~rows[TEST]].mean()) / inputs[~rows[TEST]].std(ddof=0)
    train, test = ((rows[CLIENT] == "c1") & (rows[TEST] == side) for side in (False, True))
    model = LogisticRegression().fit(inputs[train], rows[LABEL][train])
    found = clients.query("repeat == 2 and client == 'c1' and method == 'fedavg'").iloc[0]
    alone = model.score(inputs[test], rows[LABEL][test])
    assert found["accuracy"] - found["accuracy_gain"] == pytest.approx(alone)
    assert (found["n_train"], found["n_test"]) == (160, 40)


def test_the_tables_are_means_over_clients_with_students_interval(cell):
    clients = cell[3]
    repeats = by_repeat(clients, ["size"])
    assert set(repeats["n_clients"]) == {3}  # also for the clusters, which count as one run
    fair = clients.query("method == 'local_fair'").set_index(["repeat", "client"])
    joined = clients.query("federation == 'cluster'").set_index(["repeat", "client"])
    gains = (joined["accuracy"] - fair["accuracy"]).unstack()
    found = repeats.query("federation == 'cluster'")
    np.testing.assert_allclose(found["accuracy_gain"], gains.mean(axis=1))
    np.testing.assert_allclose(found["share_gain"], (gains > 1e-7).mean(axis=1))
    summary = by_cell(repeats, ["size"], 0.9)
    found = summary.query("federation == 'cluster' and metric == 'accuracy_gain'").iloc[0]
    expected = stats.ttest_1samp(gains.mean(axis=1), 0).confidence_interval(0.9)
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected))


def test_a_cluster_that_was_empty_in_tuning_still_trains(cell):
    plan, source, searches, _ = cell
    empty = {"trials": [], "chosen": None}
    searches = [s | empty if s["federation"] == "cluster" else s for s in searches]
    found = run_repeat(plan, source, searches, 0).query("federation == 'cluster'")
    assert len(found) == 3 and found["accuracy"].min() > 0.6


def test_a_cell_runs_a_task_of_its_own_and_methods_with_state():
    pytest.importorskip("folktables")
    acs = {"groups": {"A": ["WY"], "B": ["VT"]}, "synthetic_rows": 600}
    acs["tasks"] = {"pay": {"use": "folktables:ACSIncome"}}
    keys = {"source": "synthetic", "datasets": ["pay"], "acs": acs, "seeds": [0], "sweep": {}}
    keys |= {"methods": ["local", "local_fair", "scaffold", "ditto"], "tuning": {"trials": 2}}
    sweep = SweepLayout(Layout(keys))
    rows, _ = gather_rows(*sweep.sources.values(), [], {})
    plan, rows = Plan(validate(sweep.cell("pay")["settings"])), rows.reset_index(drop=True)
    found = run_repeat(plan, rows, tune_cell(plan, rows), 0)
    assert set(found["method"]) == set(keys["methods"]) and found["accuracy_gain"].notna().all()


def stable(rows):
    plan = plan_of(methods=["local", "local_fair", "fedavg"], stable={"methods": ["fedavg"]})
    tables, _ = run_grid(plan, local_clients(plan, rows))
    return tables["stable"].set_index("client"), tables["benefit"]


def reversed_at(rows, where):
    return rows.assign(**{LABEL: rows[LABEL].where(~where, 1 - rows[LABEL])})


def test_a_client_that_is_clearly_worse_off_leaves_and_the_others_retrain():
    rows = people(clients=4, rows=500)
    is_odd = rows[CLIENT] == "c3"
    found, _ = stable(reversed_at(rows, is_odd))
    assert found["stays"].to_dict() == {"c0": True, "c1": True, "c2": True, "c3": False}
    assert found["step"].tolist() == [2, 2, 2, 1]
    assert found.loc["c3", "validation_accuracy_gain_high"] < 0
    assert np.isnan(found.loc["c3", "accuracy_gain"])

    # Its labels no longer reach the others, and no test row has a say in who leaves.
    noise = is_odd & (rows.index % 7 > 0)
    other, _ = stable(reversed_at(rows, noise))
    pd.testing.assert_frame_equal(other[:3], found[:3])
    other, _ = stable(reversed_at(rows, is_odd | rows[TEST]))
    decided = ["stays", "step", *found.filter(like="validation")]
    pd.testing.assert_frame_equal(other[decided], found[decided])


def test_a_federation_that_nobody_leaves_has_the_results_of_the_grid():
    found, benefit = stable(people(clients=3, rows=300))
    grid = benefit.query("method == 'fedavg' and baseline == 'local' and metric == 'accuracy'")
    assert found["stays"].all()
    np.testing.assert_allclose(found["accuracy_gain"], grid["difference"])


def test_one_client_is_no_federation():
    rows = people(clients=2, rows=600)
    rows = rows[(rows[CLIENT] == "c0") | (rows.index % 2 == 0)]
    found, _ = stable(reversed_at(rows, rows[CLIENT] == "c1"))
    assert not found["stays"].any() and found["accuracy_gain"].isna().all()
