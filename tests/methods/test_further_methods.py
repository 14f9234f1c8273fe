"""The methods beyond the paper's grid, against independent calculations and known limits."""

from dataclasses import replace

import numpy as np
import pytest
from builders import dataset, federate, pooled, training
from scipy.optimize import linprog
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from fedbenefit.config.specs import RunSpec
from fedbenefit.core import rates
from fedbenefit.core.models import Model
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.methods import personal
from fedbenefit.methods.base import Client, Received
from fedbenefit.methods.fairfed import FairFed
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.methods.personal_fair_alone import PersonalFairAlone
from fedbenefit.runtimes.client import TrainingClient
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.training.together import outcome_of, trainings_of

DATA = dataset(clients=4, rows=1500)
CLIENTS = DATA.train | {"c3": DATA.train["c3"].take(slice(300))}
ROWS = CLIENTS["c0"]


def design(rows):
    return np.c_[rows.inputs.matrix(), np.ones(len(rows))]


def own_disparity(model, rows, attribute):
    decided = model.decide(rows.inputs)
    return rates.disparity(rows.counts(attribute), rows.counts(attribute, decided))


def test_fedsgd_is_gradient_descent_on_the_pooled_rows():
    (history,) = InProcess(CLIENTS).run([training("fedsgd", CLIENTS, rounds=20, learning_rate=0.5)])
    x = np.vstack(list(map(design, CLIENTS.values())))
    y, w = np.concatenate([rows.labels for rows in CLIENTS.values()]), history[0]
    for _ in range(20):
        w = w - 0.5 * x.T @ (sigmoid(x @ w) - y) / len(y)
    np.testing.assert_allclose(history[-1], w, atol=1e-5)


def test_a_fraction_of_the_clients_trains_and_is_averaged_each_round():
    rounds = []

    class Spy(InProcess):
        def exchange(self, trainings, round, requests):
            rounds.append(super().exchange(trainings, round, requests))
            return rounds[-1]

    (history,) = Spy(CLIENTS).run([training("fedavg", CLIENTS, fraction=0.5, rounds=12)])
    assert {len(replies) for replies in rounds} == {2}
    assert {name for replies in rounds for name in replies} == set(CLIENTS)
    for replies, weights in zip(rounds, history[1:], strict=True):
        sizes = [len(CLIENTS[name]) for name in replies]
        expected = np.average([reply[0].weights for reply in replies.values()], 0, sizes)
        np.testing.assert_allclose(weights, expected, atol=1e-6)


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_global_reweighing_with_one_client_is_local(attribute):
    local, shared = (
        [federate(method, clients, attribute=attribute) for clients in ({"c0": ROWS}, CLIENTS)]
        for method in ("reweighing", "global_reweighing")
    )
    np.testing.assert_array_equal(local[0], shared[0])
    assert not np.array_equal(local[1], shared[1])


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_fairfed_without_beta_is_reweighing(attribute):
    plain = federate("reweighing", CLIENTS, attribute=attribute)
    idle, active = (federate("fairfed", CLIENTS, attribute=attribute, beta=b) for b in (0, 2))
    np.testing.assert_allclose(idle, plain, atol=1e-6)
    assert np.abs(active - plain).max() > 1e-3


@pytest.mark.parametrize(
    ("beta", "expected"), [(1, [11 / 30, 14 / 30, 5 / 30]), (5, [7 / 41, 34 / 41, 0])]
)
def test_fairfed_shares_by_hand(beta, expected):
    # The clients' gaps are 0.3, 0.1 and -0.4, and the federation's is 0. So the distances are
    # 0.3, 0.1 and 0.4, whose mean is 4/15.
    selected = {"a": [60, 30], "b": [50, 40], "c": [20, 60]}
    server, sizes = FairFed({"beta": beta}), {"a": 400, "b": 300, "c": 300}
    server.start(sizes, {name: {"rows": np.array([100, 100])} for name in sizes})
    server.update({name: {"selected": np.array(value)} for name, value in selected.items()})
    assert list(server.shares(sizes).values()) == pytest.approx(expected)


def test_tunable_puffle_starts_lambda_from_the_received_disparity():
    method = training("puffle_tunable", CLIENTS).new_method()
    client = Client(ROWS, "sex", np.array([[50, 50], [50, 50]]))

    def start(round, selected):
        received = Received(round, {}, None, lambda: np.array(selected), None, None)
        return method.training_loss(client, received).penalty

    assert start(0, [[10, 50], [0, 20]]) == 0
    assert start(1, [[10, 50], [0, 20]]) == pytest.approx((0.4 - 0.05) / 0.95)
    assert start(1, [[10, 12], [0, 20]]) == 0


def test_tunable_puffle_is_fedavg_for_one_round_and_then_lowers_disparity():
    first = [federate(method, CLIENTS, rounds=1) for method in ("puffle_tunable", "fedavg")]
    np.testing.assert_array_equal(*first)
    options = {"optimizer": "adam", "batch_size": 256, "rounds": 20, "epochs": 10}
    plain = federate("fedavg", CLIENTS, **options)
    steered = federate("puffle_tunable", CLIENTS, lambda_rate=1.0, **options)
    before, after = (rates.disparity(*pooled(w, CLIENTS, "sex")) for w in (plain, steered))
    assert after < before / 2


def test_a_matched_bound_is_on_the_disparity_itself():
    model = LocalFair({"C": 1.0, "bound": 0.05, "bounds": "disparity"}).fit(ROWS, "sex")
    assert own_disparity(model, ROWS, "sex") == pytest.approx(0.05, abs=0.002)


def test_a_refit_is_ridge_regression_around_its_prior():
    x, y = csr_array(design(ROWS)), ROWS.labels.astype(float)
    zero, prior = np.zeros(x.shape[1]), np.linspace(-1, 1, x.shape[1])
    expected = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(ROWS.inputs.matrix(), y)
    fitted = personal.penalised_logistic(x, y, zero, 2.0, zero)
    np.testing.assert_allclose(
        sigmoid(x @ fitted), expected.predict_proba(x[:, :-1])[:, 1], atol=0.003
    )
    np.testing.assert_allclose(
        personal.penalised_logistic(x, y, prior, 1e9, zero)[:-1], prior[:-1], atol=1e-3
    )


def test_the_personal_rule_is_as_good_as_the_linear_programs_optimum():
    rows = dataset(clients=1, rows=8000).train["c0"]
    model = PersonalFairAlone({"bound": 0.03, "folds": 3}).fit(rows, "sex")
    label, male = (sigmoid(logits(weights, (), rows.inputs)) for weights in model.weights)
    decided, p = model.decide(rows.inputs), rows.groups["sex"].mean()
    tilt = male / p - (1 - male) / (1 - p)
    best = linprog(1 - 2 * label, A_ub=[tilt], b_ub=[tilt @ decided], bounds=(0, 1))
    assert (2 * label - 1) @ decided == pytest.approx(-best.fun, rel=1e-6)
    assert own_disparity(model, rows, "sex") == pytest.approx(0.03, abs=0.01)


def test_the_personal_model_bounds_every_group():
    rows = dataset(clients=1, rows=12_000).train["c0"]
    loose, tight = (
        PersonalFairAlone({"bound": b, "folds": 3}).fit(rows, "region") for b in (1, 0.05)
    )
    assert own_disparity(tight, rows, "region") < 0.07 < 0.15 < own_disparity(loose, rows, "region")


def personal_outcome(clients, name, objective):
    spec = RunSpec(
        **{"dataset": "data", "method": "personal_fair", "use": "personal_fair", "seed": 0},
        **{"federation": "mixed", "intervention": "own", "space": {}},
    )
    params = training("personal_fair", clients, optimizer="adam", batch_size=128).params
    trainings = trainings_of(spec, params, list(clients), [0], DATA.groups, {})
    finals = [Model(history[-1:]) for history in InProcess(clients).run(trainings)]
    client = TrainingClient(name, clients[name])
    return trainings, outcome_of(spec, trainings, finals, client, ROWS, objective)


def test_the_federation_models_every_attribute_and_helps_a_tiny_client():
    clients = CLIENTS | {"c3": CLIENTS["c3"].take(slice(40))}
    trainings, outcome = personal_outcome(clients, "c3", "sex")
    targets = [None, ["sex", 1], ["region", 0], ["region", 1], ["region", 2]]
    assert [t.predicts for t in trainings] == targets
    assert {replace(t, predicts=None) == trainings[0] for t in trainings} == {True}

    def loss(model, head, y):
        return np.logaddexp(0, logits(model.weights[head], (), ROWS.inputs) * (1 - 2.0 * y)).mean()

    alone = PersonalFairAlone(personal.SPACE).fit(clients["c3"], "sex")
    for head, y in enumerate((ROWS.labels, ROWS.groups["sex"])):
        assert loss(outcome.models[0], head, y) < loss(alone, head, y)


def test_fedminmax_can_return_the_mean_of_its_rounds():
    both = [training("fedminmax", CLIENTS, iterate=word) for word in ("last", "average")]
    last, average = InProcess(CLIENTS).run(both)
    np.testing.assert_allclose(average[-1], last[1:].mean(0), atol=1e-6)
    assert np.abs(average[-1] - last[-1]).max() > 1e-4


@pytest.mark.parametrize(("rule", "expected"), [("keep", [0.5, 0.5]), ("accuracy", [0.525, 0.475])])
def test_fairfed_for_a_client_with_one_group(rule, expected):
    # a's gap is 0.2 and the federation's 0.25. Accuracies of 0.9 and 0.7 put b 0.1 from the mean.
    server, sizes = FairFed({"beta": 1, "undefined_gap": rule}), {"a": 200, "b": 200}
    server.start(sizes, {"a": {"rows": np.array([100, 100])}, "b": {"rows": np.array([200, 0])}})
    a = {"selected": np.array([50, 30]), "correct": np.array([180])}
    server.update({"a": a, "b": {"selected": np.array([115, 0]), "correct": np.array([140])}})
    assert list(server.shares(sizes).values()) == pytest.approx(expected)
