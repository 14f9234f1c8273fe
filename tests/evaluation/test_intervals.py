"""Seeded simulations in which the truth is known."""

from itertools import product

import numpy as np
import pytest
from builders import dataset
from scipy.stats import ttest_1samp

from fedbenefit.core import rates
from fedbenefit.evaluation import metrics
from fedbenefit.evaluation.counts import count_pairs
from fedbenefit.evaluation.intervals import Interval, over_seeds, sampling_bounds, verdict
from fedbenefit.training.runs import Outcome

# Each draw of the cells' sizes serves several draws of the predictions, judged in one call.
SIZES, DRAWS = 200, 10
# 5% and about three standard errors of the simulation.
NOMINAL = 0.067


def simulate(metric, n, first, second, *, agreement=0.8, shares=(0.55, 0.45), seeds=1, wobble=0):
    """Intervals on fresh test rows, for models given by their selection rates by [group, label].

    On a share `agreement` of the rows, all models use the same random number. With several seeds,
    each seed moves the first model's rate in group 0 by normal noise of size `wobble`.
    """
    rng, groups = np.random.default_rng(n), len(shares)
    first, second = (np.broadcast_to(rates, (groups, 2)) for rates in (first, second))
    sizes = rng.multinomial(n, np.outer(shares, [0.6, 0.4]).ravel(), SIZES)
    # Every way in which a draw's models can decide on a row.
    ones = np.array(list(product((False, True), repeat=seeds + 1)))
    places = 1 + np.arange(DRAWS * (seeds + 1)).reshape(DRAWS, -1)
    ours, theirs = places[:, :-1].ravel(), places[:, -1].repeat(seeds)
    function = metrics.OVERALL.get(metric) or metrics.BY_ATTRIBUTE[metric].gap
    found = []
    for size in sizes.reshape(SIZES, groups, 2, 1):
        # By [group, label, draw, way, model].
        chances = np.stack([*seeds * [first], second], -1)[:, :, None, None].repeat(DRAWS, 2)
        chances[0, ..., :-1] += wobble * rng.normal(size=(DRAWS, 1, seeds))
        chances = chances.clip(0, 1)
        apart = np.where(ones, chances, 1 - chances).prod(-1)
        together = np.where(ones, chances, 1).min(-1) - np.where(ones, 0, chances).max(-1)
        drawn = rng.multinomial(size, agreement * together.clip(0) + (1 - agreement) * apart)
        both = np.zeros((groups + 1, 2, places.size + 1, places.size + 1))
        both[:-1, :, 0, :1], both[:-1, :, 0, places] = size, drawn @ ones
        both[:-1, :, places[:, :, None], places[:, None]] = (ones.T * drawn[..., None, :]) @ ones
        values = function(both[..., 0, 0], np.moveaxis(both[..., 0, :], -1, 0))
        differences = (values[ours] - values[theirs]).reshape(DRAWS, seeds)
        bounds = sampling_bounds(metric, both, ours, theirs, 0.95).reshape(DRAWS, seeds, 2)
        for draw in zip(differences, bounds, strict=True):
            found.append(list(vars(over_seeds(*draw, 0.95)).values()))
    return np.array(found).T


def missed(intervals, truth=0.0):
    _, low, high = intervals
    return np.mean((low > truth) | (high < truth))


def gap(size):
    return np.array([[0.15, 0.65], [0.15, 0.65]]) + np.array([[size], [0]])


EQUALLY_GOOD = {
    "same accuracy": ("accuracy", gap(0), gap(0), {}),
    "nearly the same predictions": ("accuracy", gap(0), gap(0), {"agreement": 0.97}),
    "errors of opposite kinds": ("accuracy", [0.1, 0.55], [0.2, 0.7], {}),
    "same balanced accuracy": ("balanced_accuracy", [0.1, 0.6], [0.2, 0.7], {}),
    "no disparity": ("disparity", gap(0), gap(0), {}),
    "no disparity, unrelated models": ("disparity", gap(0), gap(0), {"agreement": 0}),
    "no disparity, one model constant": ("disparity", gap(0), 0.0, {}),
    "disparity near zero": ("disparity", gap(0.02), gap(0.02), {}),
    "opposite disparities near zero": ("disparity", gap(0.02), gap(-0.02), {}),
    "large disparity": ("disparity", gap(0.2), gap(0.2), {}),
    "opposite disparities": ("disparity", gap(0.14), gap(-0.14), {}),
    "small group": ("disparity", gap(0.1), gap(0.1), {"shares": (0.02, 0.98)}),
    "five groups": ("disparity", [0.15, 0.65], 0.0, {"shares": (0.5, 0.3, 0.1, 0.07, 0.03)}),
    "same opportunity": ("equal_opportunity", gap(0.2), gap(0.2), {}),
    "same odds": ("equalised_odds", gap(0.1), gap(0.1), {}),
    "seeds differ, accuracy": ("accuracy", gap(0), gap(0), {"seeds": 5, "wobble": 0.05}),
    "seeds differ, disparity": ("disparity", gap(0.2), gap(0.2), {"seeds": 5, "wobble": 0.05}),
}


@pytest.mark.parametrize("n", [500, 4000])
@pytest.mark.parametrize("case", EQUALLY_GOOD)
def test_equally_good_models_get_few_clear_verdicts(case, n):
    metric, first, second, options = EQUALLY_GOOD[case]
    assert missed(simulate(metric, n, first, second, **options)) <= NOMINAL


@pytest.mark.parametrize(
    ("metric", "n", "first", "second", "truth"),
    [
        ("accuracy", 500, [0.10, 0.70], [0.16, 0.64], 0.06),
        ("accuracy", 4000, [0.10, 0.70], [0.12, 0.68], 0.02),
        ("disparity", 500, gap(0.3), gap(0.1), 0.2),
        ("disparity", 4000, gap(0.1), gap(0), 0.1),
        ("disparity", 4000, gap(0.15), gap(0.1), 0.05),
    ],
)
def test_a_real_difference_is_found_and_covered(metric, n, first, second, truth):
    intervals = simulate(metric, n, first, second)
    assert np.mean(intervals[1] > 0) > 0.8
    assert missed(intervals, truth) <= NOMINAL


def test_away_from_zero_the_bounds_equal_a_paired_bootstrap():
    rng = np.random.default_rng(0)
    rows = dataset(clients=1, rows=12_000).test["c0"]
    skill, male = rows.inputs.dense[:, 0], rows.groups["sex"]
    # The second model is a mixture, so its predictions are fractions.
    a, b = 1.0 * (skill + male > 0.5), 0.7 * (skill + 0.5 * male > 0.3) + 0.3 * (skill > 0)
    both = count_pairs(rows, "sex", {"run": Outcome("none", [], np.array([a, b]))}).both["sex"]
    # Resampling rows is drawing how often each distinct kind of row occurs.
    kinds, sizes = np.unique(np.c_[rows.cells("sex")[0], a, b], axis=0, return_counts=True)
    drawn = rng.multinomial(len(rows), sizes / len(rows), 10_000)
    cells = np.eye(6)[kinds[:, 0].astype(int)]
    n, by_a, by_b = ((drawn * p @ cells).reshape(-1, 3, 2) for p in (1, *kinds.T[1:]))
    for name, metric in {"accuracy": rates.accuracy, "disparity": rates.disparity}.items():
        differences = metric(n, by_a) - metric(n, by_b)
        ours = sampling_bounds(name, both, np.array([1]), np.array([2]), 0.95)[0]
        np.testing.assert_allclose(ours, np.quantile(differences, [0.025, 0.975]), atol=0.0015)


def test_rare_groups_leave_the_disparity_but_not_the_accuracy():
    rows = dataset(clients=1, rows=400).test["c0"]
    decided = 1.0 * (rows.inputs.dense[:, 0] > 0)
    whole = count_pairs(rows, "region", {"run": Outcome("none", [], decided[None])})
    judged, names = whole.without_rare_groups(1000), ["north", "south", "west"]
    rare = np.bincount(rows.groups["region"] + 1)[1:].argmin()
    one, other = (decided[rows.groups["region"] == z].mean() for z in {0, 1, 2} - {rare})
    assert rates.disparity(*judged.margins([1])["region"]) == pytest.approx(abs(one - other))
    assert rates.accuracy(*judged.margins([1])["region"]) == np.mean(decided == rows.labels)
    assert judged.omission_note("region", names) == f"too few test rows with region {names[rare]}"
    np.testing.assert_array_equal(judged.both["sex"], whole.both["sex"])


def test_without_sampling_error_the_interval_is_students():
    differences = np.array([0.01, 0.03, -0.02, 0.05, 0.02])
    interval = over_seeds(differences, np.c_[differences, differences], 0.9)
    expected = ttest_1samp(differences, 0).confidence_interval(0.9)
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("low", "high", "margin", "accuracy", "disparity"),
    [
        (0.01, 0.03, 0, "better", "worse"),
        (-0.03, -0.01, 0, "worse", "better"),
        (-0.01, 0.03, 0, "unclear", "unclear"),
        (0.01, 0.03, 0.02, "unclear", "unclear"),
        (np.nan, np.nan, 0, "unclear", "unclear"),
    ],
)
def test_verdicts(low, high, margin, accuracy, disparity):
    interval = Interval((low + high) / 2, low, high)
    assert verdict(interval, higher_is_better=True, margin=margin) == accuracy
    assert verdict(interval, higher_is_better=False, margin=margin) == disparity
