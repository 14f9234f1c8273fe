from dataclasses import replace

import numpy as np
import pytest
from builders import dataset, federate, pooled, training
from scipy.stats import norm

from fedbenefit.core import rates
from fedbenefit.core.networks import initial_weights
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, EQUAL_OPPORTUNITY
from fedbenefit.methods.puffle_private import noise_multiplier
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Payload
from fedbenefit.trainers import private
from fedbenefit.trainers.base import Loss, Privacy, Schedule, trainer_class

CLIENTS = dataset(rows=4000).train
ROWS = CLIENTS["c0"].take(np.arange(60))
STEP = Schedule(optimizer="sgd", learning_rate=1.0, epochs=1, batch_size=60, seed=0)
# Each further setting costs a search for its noise.
SHORT = {"rounds": 3, "epochs": 2, "sampling_rate": 0.3}


def neighbour(rng):
    """The same rows, but the first has other inputs, label and groups."""
    rows = ROWS.take(np.arange(len(ROWS)))
    rows.inputs.dense[0] = rng.normal(size=2) * rng.choice([1, 1e4])
    rows.inputs.onehot[0] = rng.integers(rows.inputs.slots + 1)
    rows.labels[0] = 1 - rows.labels[0]
    for name, n_groups in rows.n_groups.items():
        rows.groups[name][0] = rng.integers(-1, n_groups)
    return rows


@pytest.mark.parametrize(("trainer", "hidden"), [("linear", ()), ("torch", ()), ("torch", (5,))])
@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_one_row_moves_everything_released_by_at_most_the_accounted_bound(
    trainer, hidden, attribute
):
    rng, largest = np.random.default_rng(0), 0
    for notion in 15 * [DEMOGRAPHIC_PARITY, EQUAL_OPPORTUNITY]:
        privacy = Privacy(clip=rng.choice([0.01, 0.3, 3]), noise=1, sampling_rate=1, steps=1)
        loss = Loss(penalty=rng.random(), notion=notion, privacy=privacy)
        weights = 30 * initial_weights(ROWS.inputs.width, hidden, rng)
        earlier = rng.uniform(-0.1, 0.6, (ROWS.n_groups[attribute], 3))
        sides = [trainer_class(trainer)(r, attribute, hidden) for r in (ROWS, neighbour(rng))]
        one, other = (private.release(t, weights, np.arange(60), earlier, loss) for t in sides)
        without = private.release(sides[0], weights, np.arange(1, 60), earlier, loss)
        # The accountant's assumption: with a row, the sum is within 1 of the sum without it.
        moves = [np.linalg.norm(side - without) for side in (one, other)]
        assert max(moves) <= 1 + 1e-5
        largest = max(largest, *moves)
    assert largest > 0.95


def test_the_weights_depend_on_the_rows_through_the_noisy_release_alone(monkeypatch):
    def fixed(trainer, weights, batch, statistics, loss):
        return np.ones(len(weights) + statistics.size) + statistics.sum()

    monkeypatch.setattr(private, "release", fixed)
    job = training("puffle_private", ["c"], **SHORT)
    request = {0: Payload(np.zeros(ROWS.inputs.width + 1, np.float32), {})}
    nodes = [InProcess({"c": rows}).clients["c"] for rows in (ROWS, CLIENTS["c1"].take(slice(60)))]
    one, other = (node.train([job], 1, request)[0] for node in nodes)
    np.testing.assert_array_equal(one.weights, other.weights)
    assert one.message == {}
    assert nodes[0].introduce([job]) == nodes[1].introduce([job])


def test_the_accounted_noise_is_added_to_gradient_and_statistics(monkeypatch):
    seen = []

    def zero(trainer, weights, batch, statistics, loss):
        seen.append((len(batch), statistics.copy()))
        return np.zeros(len(weights) + statistics.size)

    monkeypatch.setattr(private, "release", zero)
    trainer = trainer_class("linear")(ROWS, "sex", ())
    privacy = Privacy(clip=2.0, noise=3.0, sampling_rate=0.5, steps=2, seeded=True)
    ends = [
        private.train_privately(trainer, np.zeros(9), Loss(privacy=privacy), replace(STEP, seed=s))
        for s in range(500)
    ]
    assert np.std(ends) * 30 == pytest.approx(3.0 * 2.0 / 0.7**0.5 * 2**0.5, rel=0.04)
    assert np.std([s for _, s in seen[1::2]]) * 30 == pytest.approx(3.0 / 0.15**0.5, rel=0.04)
    assert np.std([size for size, _ in seen]) == pytest.approx(15**0.5, rel=0.1)  # Poisson sampling


@pytest.mark.parametrize("notion", [DEMOGRAPHIC_PARITY, EQUAL_OPPORTUNITY], ids=lambda n: n.name)
def test_without_noise_or_clipping_a_step_follows_puffles_gradient(notion):
    trainer = trainer_class("torch")(ROWS, "region", ())
    start = 50 * initial_weights(ROWS.inputs.width, (), np.random.default_rng(1))
    privacy = Privacy(clip=1e6, noise=0, sampling_rate=1, steps=1)
    loss, batch, size = Loss(penalty=0.6, notion=notion, privacy=privacy), np.arange(60), len(start)
    tally = private.release(trainer, start, batch, np.zeros((3, 3)), loss)[size:]
    exact = tally.reshape(3, 3) / 0.15**0.5 / 60
    gradient = private.release(trainer, start, batch, exact, loss)[:size] * 1e6 / 0.7**0.5 / 60
    expected = start - trainer.train(start[None], [Loss(penalty=0.6, notion=notion)], [STEP])[0]
    np.testing.assert_allclose(gradient, expected, atol=1e-5)


@pytest.mark.parametrize("epsilon", [0.5, 4.0])
def test_without_sampling_the_noise_is_the_analytic_gaussian_mechanisms(epsilon):
    # Balle and Wang 2018, for 25 steps in which a replaced row moves the sum by 2.
    mu = 2 * 25**0.5 / noise_multiplier(epsilon, 1e-5, 1.0, 25)
    delta = norm.cdf(mu / 2 - epsilon / mu) - np.exp(epsilon) * norm.cdf(-mu / 2 - epsilon / mu)
    assert 0.9e-5 < delta <= 1e-5


def test_the_noise_covers_every_step_of_every_round(monkeypatch):
    steps = []
    monkeypatch.setattr(
        private, "release", lambda t, w, b, s, o: steps.append(o.privacy) or np.zeros(15)
    )
    federate("puffle_private", {"c": ROWS}, **SHORT)
    assert {privacy.noise for privacy in steps} == {noise_multiplier(1.0, 1e-5, 0.3, len(steps))}


def test_noise_is_secret_unless_the_study_asks_for_a_simulation():
    from fedbenefit.methods.puffle_private import PrivatePuffle

    def twice(noise):
        return [federate("puffle_private", {"c": ROWS}, noise=noise, **SHORT) for _ in range(2)]

    assert not np.array_equal(*twice(PrivatePuffle.space["noise"]))
    assert np.array_equal(*twice("seeded"))


def test_private_puffle_still_learns_and_lowers_disparity():
    def counts(weight):
        options = {"optimizer": "adam", "learning_rate": 0.03, "epsilon": 4.0, "lambda": weight}
        return pooled(federate("puffle_private", CLIENTS, **options), CLIENTS, "sex")

    plain, fair = counts(0.0), counts(0.8)
    assert rates.accuracy(*fair) > 0.68
    assert rates.disparity(*fair) < rates.disparity(*plain) / 2
