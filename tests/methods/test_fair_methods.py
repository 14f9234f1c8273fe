"""FedFACT, FedFB and FairGrad, against independent calculations and known limits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import QUICK_DECISION, dataset, federate, people, pooled, training
from scipy.optimize import linprog

import fedbenefit
from fedbenefit.core.models import restore
from fedbenefit.core.notions import NOTIONS
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.methods.fairgrad import FairGrad
from fedbenefit.methods.fedfb import FedFB
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.training.post_processing import post_processed

CLIENTS = dataset(clients=3, rows=1500).train
ATTRIBUTES = list(CLIENTS["c0"].groups)


def fedfact(attribute, **bounds):
    plan = training("fedfact", CLIENTS, attribute=attribute, **bounds)
    (result,) = InProcess(CLIENTS).run([plan])
    return [post_processed(plan, result[-1], rows) for rows in CLIENTS.values()]


@pytest.mark.parametrize("attribute", ATTRIBUTES)
@pytest.mark.parametrize(("overall", "local"), [(0.01, 1), (1, 0.03), (0.01, 0.05)])
def test_fedfact_solves_its_linear_programme(attribute, overall, local):
    models = fedfact(attribute, global_bound=overall, local_bound=local)
    pairs = list(zip(models, CLIENTS.values(), strict=True))
    gain = np.concatenate([2 * model.risk(rows.inputs) - 1 for model, rows in pairs])
    decided = np.concatenate([model.decide_rows(rows) for model, rows in pairs])
    group = np.concatenate([rows.groups[attribute] for _, rows in pairs])
    client = np.repeat(range(3), [len(rows) for _, rows in pairs])
    gaps, bounds = [], []
    for among, bound in [(client >= 0, overall), *((client == k, local) for k in range(3))]:
        for z in np.unique(group[among & (group >= 0)]):
            own, others = among & (group == z), among & (group != z) & (group >= 0)
            gap = own / own.sum() - others / others.sum()
            gaps, bounds = [*gaps, gap, -gap], [*bounds, bound, bound]
    best = -linprog(-gain, gaps, bounds, bounds=(0, 1)).fun
    assert (np.array(gaps) @ decided - bounds).max() < 0.01
    assert gain @ decided / len(gain) == pytest.approx(best / len(gain), abs=0.003)


def test_fedfact_without_bounds_is_fedavg():
    same = {"learning_rate": 0.05, "batch_size": 256, "optimizer": "adam", "epochs": 1}
    for model in fedfact(ATTRIBUTES[0], global_bound=1, local_bound=1, **same):
        np.testing.assert_array_equal(model.weights, federate("fedavg", CLIENTS, **same))
        assert (model.thresholds == 0.5).all()
        again = restore(*model.stored(0), 0)
        rows = CLIENTS["c0"]
        np.testing.assert_array_equal(again.decide_rows(rows), model.decide_rows(rows))


def test_fedfact_is_tuned_and_stored_with_its_thresholds(tmp_path):
    data = people(clients=2, rows=1500).drop(columns=TEST)
    data = data.rename(columns={CLIENT: "site", LABEL: "hired"})
    params = {"global_bound": [0.0, 1.0], "local_bound": 1.0, "learning_rate": 0.05}
    results = fedbenefit.compare(
        data,
        client="site",
        label="hired",
        sensitive=["sex"],
        methods=["local", "local_fair", "fedfact"],
        settings={"fedfact": {"params": params, "target": 0.1}},
        decision=QUICK_DECISION,
        seeds=[0],
    )
    (run,) = (r for r in results._runs if r.spec.id.endswith("fedfact-mixed-sex"))
    assert run.params["global_bound"] == 0
    assert run.convergence[-1]["disparity"] < 0.01 < 0.1 < run.convergence[-2]["disparity"]
    run.save(tmp_path / "run.npz")
    predictor = fedbenefit.load_model(tmp_path / "run.npz", client="c0")
    decided = pd.Series(predictor.predict(data))
    assert abs(decided.groupby(data["sex"]).mean().diff().iloc[1]) < 0.04
    men = data["sex"] == "m"
    np.testing.assert_array_equal(predictor.predict(data[men]), decided[men])


def stepped(server, counts, report):
    """The weights after one step."""
    server.start({"a": counts.sum()}, {"a": {"counts": counts}})
    for _ in range(2):
        server.broadcast()
        server.update({"a": report})
    return server.broadcast()["weights"]


COUNTS = np.array([[30.0, 10], [20, 40]])


def test_fedfb_step_by_hand():
    server = FedFB({"alpha": 0.3})
    weights = stepped(server, COUNTS, {"losses": np.array([[6.0, 8], [12, 9]])})
    step = 0.3 * ((8 - 6) / 40 + (12 - 9) / 60 + 30 / 40 - 20 / 60)
    expected = np.array([[0.4 - step, 0.4 + step], [0.6 + step, 0.6 - step]]) / [[0.4], [0.6]]
    np.testing.assert_allclose(weights, expected)
    assert server.shares({"a": 100})["a"] == pytest.approx((expected * COUNTS).sum())


def test_fairgrad_step_by_hand():
    server, selected = FairGrad({"eta": 0.1, "slack": 0.05}), np.array([[3.0, 4], [5, 36]])
    server.notion = NOTIONS["equal_opportunity"]
    # The positive cells: their error rates are 0.6 and 0.1, and 0.2 together.
    c = np.array([[0.2 - 1, 0.8], [0.2, 0.8 - 1]])
    multipliers = 0.1 * np.array([-0.4 + 0.05, 0.1 - 0.05])
    expected = np.c_[[1, 1], 1 + c.T @ multipliers / [0.1, 0.4]]
    np.testing.assert_allclose(stepped(server, COUNTS, {"selected": selected}), expected)


PLAIN = {"rounds": 40, "learning_rate": 0.3, "batch_size": 256, "optimizer": "sgd", "epochs": 1}


@pytest.mark.parametrize(("method", "step"), [("fedfb", "alpha"), ("fairgrad", "eta")])
def test_without_a_step_it_is_fedavg(method, step):
    idle = federate(method, CLIENTS, **PLAIN, **{step: 0})
    np.testing.assert_allclose(idle, federate("fedavg", CLIENTS, **PLAIN), atol=1e-5)


@pytest.mark.parametrize(
    ("method", "notion", "params"),
    [("fedfb", "demographic_parity", {"alpha": 0.5, "gap_from": "errors"})]
    + [("fairgrad", notion, {"eta": 0.1, "slack": 0.0}) for notion in NOTIONS],
)
def test_it_closes_the_gap_of_its_notion(method, notion, params):
    table = people(rows=1500)
    clients = dataset(table.assign(hours=table["sex"].eq("m") * 1.0)).train  # Sex is an input.
    plan = replace(training(method, clients, **PLAIN, **params), notion=notion)
    fair, plain = InProcess(clients).run([plan, training("fedavg", clients, **PLAIN)])
    after, before = (NOTIONS[notion].gap(*pooled(w[-1], clients, "sex")) for w in (fair, plain))
    assert after < before / 3
