"""Methods with state at the client, against plain numpy and autograd."""

import re
from dataclasses import replace

import numpy as np
import pytest
from builders import dataset, federate, people, training
from scipy.optimize import minimize
from scipy.special import expit
from workflows import ROOT

import fedbenefit
from fedbenefit.core.errors import UserError
from fedbenefit.core.networks import initial_weights
from fedbenefit.core.seeds import derive, generator
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.methods.registry import register
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.trainers.batches import shuffled

SEED, RATE, SIZE, EPOCHS, ROUNDS = 1, 0.2, 32, 2, 4
LOCAL = {"optimizer": "sgd", "learning_rate": RATE, "batch_size": SIZE, "epochs": EPOCHS}
LOCAL |= {"rounds": ROUNDS, "attribute": None, "seed": SEED}


def unlike_people(rows=200):
    """At c2 the inputs mean the opposite."""
    table = people(rows=rows)
    table.loc[table[CLIENT] == "c2", LABEL] ^= 1
    return table


CLIENTS = {
    name: rows.take(slice(size))
    for (name, rows), size in zip(
        dataset(unlike_people()).train.items(), (140, 20, 75), strict=True
    )
}
X = {c: np.column_stack([rows.inputs.matrix(), np.ones(len(rows))]) for c, rows in CLIENTS.items()}
START = initial_weights(X["c0"].shape[1] - 1, (), generator(SEED, "start")).astype(float)


def sgd(name, w, round, extra=lambda w: 0, epochs=EPOCHS):
    """The trained weights, and the number of steps."""
    x, y, steps = X[name], CLIENTS[name].labels, 0
    for order in shuffled(len(y), epochs, derive(SEED, name, round)):
        for batch in np.split(order, range(SIZE, len(y), SIZE)):
            w = w - RATE * (x[batch].T @ (expit(x[batch] @ w) - y[batch]) / len(batch) + extra(w))
            steps += 1
    return w, steps


def drawn(round, fraction):
    order = generator(SEED, "participants", round).permutation(3)
    return [f"c{i}" for i in order[: 3 if fraction == 1 else 2]]


def fedavg_round(w, round, names):
    trained = [sgd(name, w, round)[0] for name in names]
    return np.average(trained, axis=0, weights=[len(X[name]) for name in names])


def personal(method, **options):
    """The shared weights, and by client those that it uses."""
    runtime, ours = InProcess(CLIENTS), training(method, CLIENTS, **LOCAL | options)
    final = runtime.run([ours])[0][-1]
    return final, {c: each.personal_weights(ours, final) for c, each in runtime.clients.items()}


@pytest.mark.parametrize("trainer", ["linear", "torch"])
@pytest.mark.parametrize("fraction", [1, 0.6])
def test_scaffold_is_the_papers_algorithm(trainer, fraction):
    w, c, own = START, 0, dict.fromkeys(CLIENTS, 0)
    for round in range(ROUNDS):
        moves, changes = [], []
        for name in drawn(round, fraction):
            y, steps = sgd(name, w, round, lambda _, shift=c - own[name]: shift)
            new = own[name] - c + (w - y) / (steps * RATE)
            moves.append(y - w)
            changes.append(new - own[name])
            own[name] = new
        w, c = w + np.mean(moves, axis=0), c + np.sum(changes, axis=0) / 3
    found = federate("scaffold", CLIENTS, trainer=trainer, fraction=fraction, **LOCAL)
    np.testing.assert_allclose(found, w, atol=1e-5)


def test_scaffold_ends_where_the_mean_of_the_clients_gradients_vanishes():
    def slope(w):
        each = [x.T @ (expit(x @ w) - CLIENTS[c].labels) / len(x) for c, x in X.items()]
        return np.linalg.norm(np.mean(each, axis=0))

    class Equal(fedbenefit.Method):
        def shares(self, sizes):
            return dict.fromkeys(sizes, 1)

    options = LOCAL | {"batch_size": "all", "epochs": 20, "rounds": 150}
    corrected, drifted = (federate(m, CLIENTS, **options) for m in ("scaffold", register(Equal)))
    assert slope(corrected) < min(1e-3, slope(drifted) / 5)


@pytest.fixture
def documented_ditto(tmp_path):
    page = (ROOT / "docs/own-methods.md").read_text(encoding="utf-8")
    code = re.findall("```python\n(.*?)```", page, re.DOTALL)[2]
    assert len(code.splitlines()) <= 24
    (tmp_path / "my_ditto.py").write_text(code)
    return f"{tmp_path / 'my_ditto.py'}:Ditto"


@pytest.mark.parametrize("trainer", ["linear", "torch"])
@pytest.mark.parametrize("fraction", [1, 0.6])
def test_ditto_is_the_papers_algorithm(trainer, fraction, documented_ditto):
    w, own = START, {}
    for round in range(ROUNDS):
        for name in drawn(round, fraction):
            own[name] = sgd(name, own.get(name, w), round, lambda v, w=w: 0.7 * (v - w))[0]
        w = fedavg_round(w, round, drawn(round, fraction))
    for method in ("ditto", documented_ditto):
        shared, found = personal(method, trainer=trainer, fraction=fraction, **{"lambda": 0.7})
        np.testing.assert_allclose(shared, w, atol=1e-5)
        for name in CLIENTS:
            np.testing.assert_allclose(found[name], own[name], atol=1e-5)


def test_dittos_own_model_minimises_its_objective():
    options = {"batch_size": "all", "epochs": 5, "rounds": 400, "learning_rate": 0.7}
    shared, own = personal("ditto", **options, **{"lambda": 0.5})

    def objective(v):
        scores = X["c2"] @ v
        entropy = np.logaddexp(0, scores) - CLIENTS["c2"].labels * scores
        return entropy.mean() + 0.25 * np.sum((v - shared) ** 2)

    np.testing.assert_allclose(own["c2"], minimize(objective, START).x, atol=2e-3)


@pytest.mark.parametrize("trainer", ["linear", "torch"])
def test_finetune_goes_on_from_fedavg(trainer):
    w = START
    for round in range(ROUNDS):
        w = fedavg_round(w, round, list(CLIENTS))
    for name, found in personal("finetune", trainer=trainer, finetune_epochs=3)[1].items():
        np.testing.assert_allclose(found, sgd(name, w, "end", epochs=3)[0], atol=1e-5)


@pytest.mark.parametrize("method", ["scaffold", "ditto"])
def test_a_training_shares_its_state_with_no_other(method):
    one, runtime = training(method, CLIENTS, **LOCAL), InProcess(CLIENTS)
    other = replace(one, params={**one.params, "epochs": 1})
    found = []
    for trainings in ([one], [other, one, one], [one]):
        final = runtime.run(trainings)[-1][-1]
        found.append(runtime.clients["c1"].personal_weights(one, final))
    np.testing.assert_array_equal(found[1:], [found[0]] * 2)


def test_a_network_gets_a_personal_model_too():
    shared, own = personal("ditto", trainer="torch", hidden=(3,), **{"lambda": 0.01})
    assert own["c2"].shape == shared.shape and np.abs(own["c2"] - shared).max() > 0.01


@pytest.mark.filterwarnings("ignore::fedbenefit.DataWarning")
def test_a_study_scores_and_saves_each_clients_own_model(documented_ditto, tmp_path):
    def table(**options):
        return unlike_people(**options).drop(columns=TEST).rename(columns={CLIENT: "s", LABEL: "y"})

    quick = {"params": {"learning_rate": 0.1, "batch_size": 16, "optimizer": "sgd", "epochs": 2}}
    mine = {"use": documented_ditto, "params": quick["params"] | {"lambda": [2.0, 0.01]}}
    results = fedbenefit.compare(
        table(),
        client="s",
        label="y",
        sensitive="sex",
        seeds=[0],
        methods=["local", "local_fair", "fedavg", "mine"],
        settings={"fedavg": quick, "mine": mine},
    )
    trials = results.tables["tuning"].query("method == 'mine'")
    assert trials.query("chosen")["lambda"].item() == 0.01
    odd = results.tables["clients"].query("client == 'c2'").set_index("method")["accuracy"]
    assert odd["fedavg"] < 0.5 < odd["mine"] - 0.1
    new = table(rows=1000).query("s == 'c2'")
    assert (results.model("mine", client="c2").predict(new) == new["y"]).mean() > 0.7
    last = results.tables["convergence"].query("method == 'mine'")["accuracy"].iloc[-1]
    assert last > 0.72


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda c, w: None, r"Faulty.local_update must return weights of shape"),
        (lambda c, w: c.train(w[1:]), "client.train got weights of shape"),
        (lambda c, w: c.train(w, epochs=0), "client.train got epochs=0"),
        (lambda c, w: c.train(w, fedbenefit.Loss(correction=w[1:])), "`correction` of shape"),
        (lambda c, w: c.train(w, fedbenefit.Loss(anchor=0)), "`anchor` of shape"),
    ],
)
def test_a_faulty_update_is_explained(update, message):
    class Faulty(fedbenefit.Method):
        def local_update(self, client, received):
            return update(client, received.weights)

    with pytest.raises(UserError, match=message):
        federate(register(Faulty), CLIENTS)
