"""The ceiling, the proximal term and the server's step, against independent calculations."""

import re
from functools import partial

import numpy as np
import pytest
from builders import dataset, federate, people, training
from own_data import draft
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from workflows import ROOT

from fedbenefit.config.loading import validate
from fedbenefit.core.errors import UserError
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.flower.comparison import given_params
from fedbenefit.methods.base import Method
from fedbenefit.methods.registry import register
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study import local_clients, run_grid
from fedbenefit.report import panels
from fedbenefit.runtimes.client import TrainingClient
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Payload
from fedbenefit.trainers.base import Loss, Privacy, Schedule, trainer_class
from fedbenefit.trainers.private import train_privately

CLIENTS = dataset(rows=200).train
LOCAL = {"optimizer": "sgd", "learning_rate": 0.3, "epochs": 2, "batch_size": 50}


def study_of(methods):
    table = people(rows=200).drop(columns=TEST).rename(columns={CLIENT: "site", LABEL: "hired"})
    keys = {"methods": methods, "settings": {"local_fair": {"use": "local"}}}
    understood = draft(table, sensitive=["sex"], study_keys=keys, client="site", label="hired")
    return validate(understood.overlay), understood.rows


def test_central_is_the_pooled_fit_and_neither_an_option_nor_a_baseline():
    study, rows = study_of(["central", "local", "local_fair"])
    plan = Plan(study)
    clients = local_clients(plan, rows)
    tables, runs = run_grid(plan, clients)
    data = clients.encoded["default"]
    oracle = LogisticRegression(max_iter=1000).fit(
        np.vstack([part.inputs.matrix() for part in data.train.values()]),
        np.concatenate([part.labels for part in data.train.values()]),
    )
    (model,) = runs[-1].outcomes["c1"].models
    expected = np.append(oracle.coef_, oracle.intercept_)
    np.testing.assert_allclose(model.weights[0], expected, atol=1e-4)
    scored = tables["clients"].query("method == 'central' and federation == 'pooled'")
    expected = {c: oracle.score(part.inputs.matrix(), part.labels) for c, part in data.test.items()}
    assert scored.set_index("client")["accuracy"].to_dict() == pytest.approx(expected)

    assert set(tables["benefit"]["baseline"]) == {"local", "local_fair"}
    assert (tables["answers"]["n_options"] == 0).all()
    (shown,) = panels.comparison_chart(tables, "accuracy", "local_fair").blocks.values()
    assert (shown[-1].heading, shown[-1].rows["value"].count()) == ("Central", 3)


def test_central_is_refused_across_machines():
    with pytest.raises(UserError, match="central trains on all clients' rows in one place"):
        given_params(study_of(["local", "local_fair", "central"])[0])


@pytest.mark.parametrize("way", ["linear", "torch", "private"])
def test_the_proximal_term_leads_to_a_ridge_fit_around_the_received_weights(way):
    rows, mu = CLIENTS["c0"], 0.5
    x = np.column_stack([rows.inputs.matrix(), np.ones(len(rows))])
    start = np.random.default_rng(0).normal(size=(2, x.shape[1])).astype(np.float32)

    def objective(w):
        entropy = np.logaddexp(0, x @ w) - rows.labels * (x @ w)
        return entropy.mean() + mu / 2 * np.sum((w - start[0]) ** 2)

    plan = Schedule(optimizer="sgd", learning_rate=0.7, epochs=40, batch_size=len(rows), seed=0)
    trainer = trainer_class("torch" if way == "torch" else "linear")(rows, None, ())
    if way == "private":
        exact = Privacy(clip=100, noise=0, sampling_rate=1, steps=40)
        found = train_privately(trainer, start[0], Loss(proximal=mu, privacy=exact), plan)
    else:  # Two models, which could otherwise share the kernel that has no proximal term.
        found = trainer.train(start, [Loss(proximal=mu), Loss()], [plan, plan])[0]
    np.testing.assert_allclose(found, minimize(objective, start[0].astype(float)).x, atol=1e-4)


def test_fedprox_is_fedavg_at_zero_and_otherwise_moves_less():
    plain = federate("fedavg", CLIENTS, rounds=1, **LOCAL)
    np.testing.assert_array_equal(federate("fedprox", CLIENTS, rounds=1, mu=0, **LOCAL), plain)
    ((start, held),) = InProcess(CLIENTS).run(
        [training("fedprox", CLIENTS, rounds=1, mu=2, **LOCAL)]
    )
    assert np.linalg.norm(held - start) < np.linalg.norm(plain - start) / 2


def assert_follows(ours, strategy_from, before_round=lambda strategy, number: None):
    """Each round, Flower's strategy gets the replies to our weights, and must take our step."""
    from flwr.common import Code, FitRes, Status, ndarrays_to_parameters, parameters_to_ndarrays

    (history,) = InProcess(CLIENTS).run([ours])
    strategy = strategy_from(initial_parameters=ndarrays_to_parameters([history[0]]))
    for number, weights in enumerate(history[:-1]):
        results = []
        for name, rows in CLIENTS.items():
            reply = TrainingClient(name, rows).train([ours], number, {0: Payload(weights, {})})[0]
            sent = ndarrays_to_parameters([reply.weights])
            results.append((None, FitRes(Status(Code.OK, ""), sent, len(rows), {})))
        before_round(strategy, number + 1)
        (expected,) = parameters_to_ndarrays(strategy.aggregate_fit(number + 1, results, [])[0])
        np.testing.assert_allclose(history[number + 1], expected, atol=1e-4)


@pytest.mark.parametrize("optimizer", ["yogi", "adam", "adagrad"])
def test_fedyogi_takes_the_steps_of_flowers_strategies(optimizer):
    kind = getattr(pytest.importorskip("flwr.server.strategy"), f"Fed{optimizer.title()}")
    betas = {} if optimizer == "adagrad" else {"beta_1": 0.9, "beta_2": 0.8}
    params = {"server_optimizer": optimizer, "server_rate": 0.2, "tau": 0.01, "rounds": 8}
    ours = training("fedyogi", CLIENTS, beta1=betas.get("beta_1", 0), beta2=0.8, **params, **LOCAL)

    def undo_bias_correction(strategy, number):
        if optimizer == "adam":
            strategy.eta = 0.2 * (1 - 0.9 ** (number + 1)) / np.sqrt(1 - 0.8 ** (number + 1))

    assert_follows(ours, partial(kind, eta=0.2, tau=0.01, **betas), undo_bias_correction)


def test_the_documented_server_method_is_flowers_fedavgm(tmp_path):
    kind = pytest.importorskip("flwr.server.strategy").FedAvgM
    page = (ROOT / "docs/own-methods.md").read_text(encoding="utf-8")
    code = re.findall("```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "momentum.py").write_text(code)
    ours = training(f"{tmp_path / 'momentum.py'}:Momentum", CLIENTS, momentum=0.9, **LOCAL)
    assert_follows(ours, partial(kind, server_momentum=0.9))


def test_a_faulty_step_or_proximal_weight_is_explained():
    class Forgetful(Method):
        def server_step(self, weights, average):
            weights += average

    class Repelled(Method):
        def training_loss(self, client, received):
            return Loss(proximal=-1)

    with pytest.raises(UserError, match=r"Forgetful\.server_step must return the next weights"):
        federate(register(Forgetful), CLIENTS)
    with pytest.raises(UserError, match="the proximal weight -1"):
        federate(register(Repelled), CLIENTS)
