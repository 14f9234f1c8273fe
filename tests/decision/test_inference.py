"""Standard errors, and borrowing between clients."""

import builders
import numpy as np
import pytest
from decision_cases import client_of

from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.decision.assessment import assess
from fedbenefit.decision.borrowing import random_effects
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import clustered_mean
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate


def test_repeated_rows_of_a_person_add_no_certainty():
    differences = np.random.default_rng(0).normal(size=(1, 200))
    once = Outcome(np.zeros(200), np.arange(200), np.ones(200))
    thrice = clustered_mean(differences.repeat(3, 1), once.take(np.arange(200).repeat(3)))
    assert vars(thrice) == pytest.approx(vars(clustered_mean(differences, once)))


def test_noise_with_repeated_persons_scores_as_chance():
    sides = []
    for seed in range(6):
        rows = builders.people(clients=1, rows=100, seed=seed).assign(**{PERSON: range(100)})
        rows[LABEL] = np.random.default_rng(seed + 9).integers(2, size=100)
        client = client_of(rows.loc[rows.index.repeat(3)])
        sides.append(assess(client, Goal(), None).result.alone)
    assert np.mean([side.score for side in sides]) < 0.56
    assert sum(side.beats_guessing for side in sides) <= 1


def test_borrowing_covers_the_truth_and_lowers_the_error():
    rng, sizes = np.random.default_rng(0), np.geomspace(50, 3000, 25)
    truth = (0.3 + 0.1 * rng.normal(size=(40, 25))) / np.sqrt(sizes)
    errors = 0.4 / np.sqrt(sizes)
    seen = truth + errors * rng.normal(size=truth.shape)
    shrunk = [random_effects(list(map(Estimate.normal, gains, errors)), sizes) for gains in seen]
    means = np.array([[each.value for each in row] for row in shrunk])
    spreads = np.array([[each.standard_error for each in row] for row in shrunk])
    assert np.std(means - truth) < 0.5 * np.std(seen - truth)
    assert np.mean(abs(means - truth) < 1.96 * spreads) > 0.93
