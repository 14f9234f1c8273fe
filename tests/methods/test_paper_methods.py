import numpy as np
import pandas as pd
import pytest
from builders import dataset, federate, pooled
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from fedbenefit.core import rates
from fedbenefit.core.networks import initial_weights, logits, sigmoid
from fedbenefit.core.seeds import generator
from fedbenefit.methods.fedminmax import project_onto_simplex
from fedbenefit.methods.local import Local
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.methods.reweighing import independence_weights

CLIENTS = dataset(rows=1500).train
ROWS = CLIENTS["c0"]
CONVERGED = {"optimizer": "adam", "learning_rate": 0.03, "batch_size": 256, "rounds": 60}


def test_one_full_step_of_fedavg_is_a_gradient_step_on_the_pooled_rows():
    clients = {"large": ROWS, "small": CLIENTS["c1"].take(slice(90))}
    step = {"rounds": 1, "epochs": 1, "batch_size": "all", "optimizer": "sgd", "learning_rate": 0.5}
    x = np.vstack([np.c_[rows.inputs.matrix(), np.ones(len(rows))] for rows in clients.values()])
    y = np.concatenate([rows.labels for rows in clients.values()])
    start = initial_weights(ROWS.inputs.width, (), generator(1, "start"))
    expected = start - 0.5 * x.T @ (sigmoid(x @ start) - y) / len(y)
    np.testing.assert_allclose(federate("fedavg", clients, **step), expected, atol=1e-6)


def test_the_order_of_clients_changes_nothing():
    backwards = dict(reversed(CLIENTS.items()))
    np.testing.assert_array_equal(federate("fedminmax", CLIENTS), federate("fedminmax", backwards))


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_reweighing_weights_equal_aif360s(attribute):
    from aif360.sklearn import preprocessing

    rows = ROWS.take(ROWS.groups[attribute] >= 0)
    index = pd.Index(rows.groups[attribute], name="z")
    frame, labels = pd.DataFrame({"x": 0}, index=index), pd.Series(rows.labels, index=index)
    _, expected = preprocessing.Reweighing("z").fit_transform(frame, labels)
    ours = independence_weights(rows.counts(attribute)[:-1])[rows.groups[attribute], rows.labels]
    np.testing.assert_allclose(ours, expected, rtol=1e-12)


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_puffle_lowers_disparity(attribute):
    def counts(weight):
        weights = federate(
            "puffle", CLIENTS, attribute=attribute, **CONVERGED, **{"lambda": weight}
        )
        return pooled(weights, CLIENTS, attribute)

    plain, fair = counts(0.0), counts(0.85)
    assert rates.disparity(*fair) < rates.disparity(*plain) / 2
    assert rates.accuracy(*fair) > 0.6  # the majority class has 0.54


def test_puffle_without_a_penalty_is_fedavg():
    plain = federate("puffle", CLIENTS, **{"lambda": 0.0})
    np.testing.assert_array_equal(plain, federate("fedavg", CLIENTS))


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_fedminmax_lowers_the_worst_groups_risk(attribute):
    def risks(weights):
        losses = counts = 0
        for rows in CLIENTS.values():
            signed = logits(weights, (), rows.inputs) * (1 - 2.0 * rows.labels)
            losses = losses + rows.counts(attribute, np.logaddexp(0, signed))[:-1]
            counts = counts + rows.counts(attribute)[:-1]
        return (losses / counts).ravel()

    options = {"learning_rate": 0.2, "batch_size": 128, "rounds": 400, "attribute": attribute}
    plain = federate("fedavg", CLIENTS, optimizer="sgd", **options)
    minimax = federate("fedminmax", CLIENTS, adversary_rate=0.1, **options)
    # A general solver gives the lowest worst risk that any weights can reach.
    under_bound = {"type": "ineq", "fun": lambda v: v[-1] - risks(v[:-1])}
    best = minimize(lambda v: v[-1], np.append(plain, 1.0), constraints=under_bound).fun
    assert best <= risks(minimax).max() < risks(plain).max() - 0.01
    assert risks(minimax).max() < best + 0.015


@pytest.mark.parametrize("groups", ["cells", "attribute"])
def test_fedminmax_with_an_idle_adversary_is_fedavg(groups):
    shared = {"learning_rate": 0.1, "batch_size": 128, "rounds": 3, "optimizer": "sgd", "epochs": 2}
    idle = federate("fedminmax", CLIENTS, adversary_rate=0.0, groups=groups, **shared)
    np.testing.assert_allclose(idle, federate("fedavg", CLIENTS, **shared), atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_simplex_projection_equals_a_general_solver(seed):
    point = np.random.default_rng(seed).normal(size=2 + seed)
    nearest = minimize(
        lambda mu: ((mu - point) ** 2).sum(),
        np.full(len(point), 1 / len(point)),
        bounds=[(0.01, 1)] * len(point),
        constraints={"type": "eq", "fun": lambda mu: mu.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(project_onto_simplex(point, 0.01), nearest.x, atol=1e-6)


def test_local_is_scikit_learns_model():
    expected = LogisticRegression(max_iter=1000).fit(ROWS.inputs.matrix(), ROWS.labels)
    decided = Local(Local.space).fit(ROWS, None).decide(ROWS.inputs)
    np.testing.assert_array_equal(decided, expected.predict(ROWS.inputs.matrix()))


def test_local_fair_gives_the_probabilities_of_fairlearns_mixture():
    x = ROWS.inputs.matrix()
    learner = LogisticRegression(solver="newton-cholesky")
    mixture = ExponentiatedGradient(learner, DemographicParity())
    mixture.fit(x, ROWS.labels, sensitive_features=ROWS.groups["sex"])
    decided = LocalFair(LocalFair.space).fit(ROWS, "sex").decide(ROWS.inputs)
    assert np.abs(decided - mixture._pmf_predict(x)[:, 1]).mean() < 0.01


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_local_fair_keeps_each_group_within_its_bound(attribute):
    decided = LocalFair({**LocalFair.space, "bound": 0.02}).fit(ROWS, attribute).decide(ROWS.inputs)
    rates = ROWS.counts(attribute, decided).sum(1)[:-1] / ROWS.counts(attribute).sum(1)[:-1]
    overall = decided[ROWS.groups[attribute] >= 0].mean()
    assert np.abs(rates - overall).max() == pytest.approx(0.02, abs=0.002)
