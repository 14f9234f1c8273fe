from dataclasses import replace

import numpy as np
import pytest
from builders import dataset, federate, pooled, training

from fedbenefit.core import rates
from fedbenefit.core.errors import UserError
from fedbenefit.core.networks import initial_weights, logits
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, EQUAL_OPPORTUNITY, EQUALISED_ODDS
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.methods.base import Method
from fedbenefit.methods.registry import BUILT_IN, method_class
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.trainers.base import Loss, Schedule, Steering, trainer_class
from fedbenefit.trainers.batches import Orders, shuffled

FEDERATED = [name for name in BUILT_IN if issubclass(method_class(name), Method)]
CLIENTS = dataset(clients=2, rows=330).train


@pytest.mark.parametrize("attribute", ["sex", "region"])
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("method", FEDERATED)
def test_linear_agrees_with_torch(method, optimizer, attribute):
    options = {"rounds": 3, "epochs": 2, "batch_size": 100, "learning_rate": 0.05}
    options |= {"optimizer": optimizer, "attribute": attribute}
    if method in ("fedsgd", "puffle_private"):
        options |= {"batch_size": "all", "epochs": 1}
    linear = federate(method, CLIENTS, **options)
    assert np.abs(linear).max() > 0.02
    assert np.abs(linear - federate(method, CLIENTS, trainer="torch", **options)).max() < 1e-4


def random_rows(rng):
    n, numeric, categorical = rng.integers(1, 300), rng.integers(0, 20), rng.integers(1, 6)
    # Slot 3 of each column stands for a level that training never saw.
    level = rng.integers(4, size=(n, categorical))
    onehot = np.where(level == 3, 3 * categorical, level + 3 * np.arange(categorical))
    dense = rng.normal(size=(n, numeric)).astype(np.float32)
    inputs = Inputs(dense, onehot.astype(np.uint16), int(3 * categorical))
    groups = {"a": rng.integers(-1, 5, n).astype(np.int16)}
    return Rows(inputs, rng.integers(2, size=n).astype(np.uint8), groups, {"a": 5})


@pytest.mark.parametrize("seed", range(20))
def test_any_shape_and_loss_agrees_with_torch(seed):
    rng = np.random.default_rng(seed)
    rows = random_rows(rng)
    loss = Loss(
        cell_weights=rng.uniform(0.2, 2, (5, 2)),
        row_weights=rng.uniform(0, 2, len(rows)) if seed % 2 else None,
        penalty=rng.uniform(0, 0.9),
        notion=EQUAL_OPPORTUNITY if seed % 4 > 1 else DEMOGRAPHIC_PARITY,
        steering=Steering(target=0.1, rate=0.05, momentum=0.9) if seed % 3 else None,
    )
    size = int(rng.choice([1, 7, 64, 1000]))
    plan = Schedule(optimizer="sgd", learning_rate=0.05, epochs=2, batch_size=size, seed=seed)
    start = rng.normal(size=(1, rows.inputs.width + 1)).astype(np.float32)
    ours, theirs = (trainer_class(name)(rows, "a", ()) for name in ("linear", "torch"))
    trained = ours.train(start, [loss], [plan])
    np.testing.assert_allclose(trained, theirs.train(start, [loss], [plan]), atol=1e-4)
    np.testing.assert_allclose(ours.measure(start), theirs.measure(start), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("trainer", ["linear", "torch"])
def test_a_step_toward_equal_opportunity_follows_autograd(trainer):
    import torch

    rows = CLIENTS["c0"]
    start = 80 * initial_weights(rows.inputs.width, (), np.random.default_rng(2))
    w = torch.tensor(start, dtype=torch.float64, requires_grad=True)
    p = torch.sigmoid(torch.tensor(rows.inputs.matrix()) @ w[:-1] + w[-1])
    one, other = ((rows.labels == 1) & (rows.groups["sex"] == z) for z in (0, 1))
    masses = (p * (p > 0.5), (1 - p) * (p <= 0.5))
    gap = max(abs(mass[one].mean() - mass[other].mean()) for mass in masses)
    entropy = torch.nn.functional.binary_cross_entropy(p, torch.tensor(1.0 * rows.labels))
    (0.3 * entropy + 0.7 * gap).backward()

    plan = Schedule(optimizer="sgd", learning_rate=1.0, epochs=1, batch_size=len(rows), seed=0)
    loss = Loss(penalty=0.7, notion=EQUAL_OPPORTUNITY)
    (end,) = trainer_class(trainer)(rows, "sex", ()).train(start[None], [loss], [plan])
    np.testing.assert_allclose(start - end, w.grad, atol=1e-5)


@pytest.mark.parametrize("trainer", ["linear", "torch"])
@pytest.mark.parametrize("method", ["puffle", "puffle_tunable", "puffle_private"])
def test_a_notion_of_two_rates_is_refused_as_a_penalty(method, trainer):
    job = training(method, CLIENTS, trainer=trainer, rounds=3, epochs=1)
    with pytest.raises(UserError, match="equalised_odds cannot be a training penalty"):
        InProcess(CLIENTS).run([replace(job, notion=EQUALISED_ODDS.name)])


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_trials_in_lanes_equal_trials_alone(optimizer):
    base = training("fedminmax", CLIENTS, "region", rounds=3, batch_size=100, optimizer=optimizer)
    trials = [
        replace(
            base, params={**base.params, "learning_rate": 0.004 * i, "adversary_rate": 0.01 * i}
        )
        for i in range(1, 20)
    ]
    runtime = InProcess(CLIENTS)
    alone = [runtime.run([trial])[0] for trial in trials]
    np.testing.assert_allclose(runtime.run(trials), alone, atol=1e-5)


def test_soft_disparity_follows_its_definition():
    import torch

    from fedbenefit.trainers.torch import soft_disparity

    p = torch.tensor([0.9, 0.6, 0.2, 0.7, 0.4])
    # Class 1: (0.9 + 0.6) / 3 against 0.7 / 2. Class 0: 0.8 / 3 against 0.6 / 2.
    assert soft_disparity(p.logit(), torch.tensor([0, 0, 0, 1, 1]), 2) == pytest.approx(0.15)
    assert soft_disparity(p.logit(), torch.tensor([1, 1, 1, 1, 1]), 2) == 0


def test_an_mlp_learns_and_predicts_without_torch():
    options = {"optimizer": "adam", "learning_rate": 0.02, "batch_size": 64, "rounds": 4}
    weights = federate("fedavg", CLIENTS, trainer="torch", hidden=(8, 4), **options)
    rows, selected = pooled(weights, CLIENTS, "sex", hidden=(8, 4))
    assert rates.accuracy(rows, selected) > 0.72
    by_torch = [
        trainer_class("torch")(r, "sex", (8, 4)).measure(weights[None]) for r in CLIENTS.values()
    ]
    np.testing.assert_array_equal(sum(counts[0] for _, counts in by_torch), selected)


def test_compact_rows_equal_their_matrix():
    rng = np.random.default_rng(5)
    inputs = random_rows(rng).inputs
    weights = initial_weights(inputs.width, (), rng)
    np.testing.assert_array_equal(inputs.sparse().toarray(), inputs.matrix())
    expected = inputs.matrix() @ weights[:-1] + weights[-1]
    np.testing.assert_allclose(logits(weights, (), inputs), expected, atol=1e-12)


def test_every_order_of_rows_is_equally_likely():
    from scipy.stats import chisquare

    orders = shuffled(4, 24_000, 7)
    assert (np.sort(orders) == np.arange(4)).all()
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 0.01


def test_kept_orders_are_those_that_a_new_shuffle_gives():
    orders, rng = Orders(50), np.random.default_rng(0)
    for epochs, seed in rng.integers(1, 13, (300, 2)).tolist():
        np.testing.assert_array_equal(orders(epochs, seed), shuffled(50, epochs, seed))
    assert 50 < sum(map(len, orders._kept.values())) <= 64
