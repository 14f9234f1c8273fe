"""The gain of a client of each small size, which a large client measures on samples of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import clustered_mean
from fedbenefit.decision.measures import Predictions
from fedbenefit.decision.training_data import L2_PENALTIES, TrainingData

SIZES = (2, 4, 8, 16, 32, 64)
_MIN_PEOPLE_TO_SAMPLE, _MOST_PEOPLE = 24, 5000
_SAMPLES = 16


@dataclass(frozen=True)
class LearningCurve:
    """By [size, scenario], for the first few of `SIZES`. The scenarios are those of `Evidence`."""

    means: list[list[float]]
    variances: list[list[float]]
    """Of one small client's gain."""

    def at(self, size: float) -> tuple[np.ndarray, np.ndarray]:
        """The means and the variances by scenario."""
        known = np.log(SIZES[: len(self.means)])
        means, variances = (
            np.array([np.interp(np.log(size), known, column) for column in np.transpose(table)])
            for table in (self.means, self.variances)
        )
        return means, variances

    @classmethod
    def pooled(cls, curves: Sequence[Self], rows: Sequence[int]) -> Self:
        """The variance also covers the differences between the clients that measured them."""
        means, variances = [], []
        for i in range(max(len(curve.means) for curve in curves)):
            known = [(c, n) for c, n in zip(curves, rows, strict=True) if i < len(c.means)]
            weights = np.sqrt([n for _, n in known])
            each = np.array([curve.means[i] for curve, _ in known])
            within = np.array([curve.variances[i] for curve, _ in known])
            mean = np.average(each, 0, weights)
            means.append(mean.tolist())
            variances.append(np.average(within + (each - mean) ** 2, 0, weights).tolist())
        return cls(means, variances)


def learning_curve(
    data: TrainingData,
    goal: Goal,
    federation: FederationModel,
    offset: np.ndarray,
    rng: np.random.Generator,
) -> LearningCurve | None:
    """Give small samples the models of an untested client, and test those on the other rows.

    Neither side is held to a limit, as a client of that size cannot be.
    """
    if data.outcome.n_people > _MOST_PEOPLE:
        ranks = rng.permutation(data.outcome.persons.max() + 1)[data.outcome.persons]
        kept = np.flatnonzero(ranks < _MOST_PEOPLE)
        fewer = replace(data.outcome.take(kept), persons=ranks[kept])
        data, offset = replace(data, inputs=data.inputs.take(kept), outcome=fewer), offset[kept]
    outcome, family, measure = data.outcome, data.family, goal.measure
    if outcome.n_people < _MIN_PEOPLE_TO_SAMPLE:
        return None

    def row_scores(raw: np.ndarray, threshold: np.ndarray | float) -> np.ndarray:
        values = family.inverse_link(raw)
        predictions = Predictions(values, values > threshold)
        return measure.row_scores(outcome.values, predictions, outcome.mean)

    reversed_offset = 2 * family.link(federation.base_rate) - offset
    scenarios = [offset, rng.permutation(offset), reversed_offset]

    def joined_row_scores(raw: np.ndarray, sample: np.ndarray) -> np.ndarray:
        own = outcome.take(sample)
        raw = raw + federation.own_intercept(family, own, raw[sample])
        base_rate = federation.expected_mean(own, family.inverse_link(raw[sample]))
        return row_scores(raw, measure.threshold(base_rate))

    means, variances = [], []
    for size in (size for size in SIZES if 2 * size <= outcome.n_people):
        orders = [rng.permutation(outcome.persons.max() + 1) for _ in range(_SAMPLES)]
        samples = np.array([order[outcome.persons] < size for order in orders])
        row_weights = (samples * outcome.weights).T.repeat(len(L2_PENALTIES), 1)
        fits = data.solver.fit(family, outcome.values, row_weights, np.tile(L2_PENALTIES, _SAMPLES))
        raw = data.solver.raw_predictions(fits.reshape(len(fits), _SAMPLES, -1).mean(2)).T
        thresholds = np.array([[goal.threshold(outcome.take(sample))] for sample in samples])
        alone, held_out = row_scores(raw, thresholds), ~samples * outcome.weights
        held_out /= held_out.sum(1, keepdims=True) + 1e-12
        joined = np.array([[joined_row_scores(raw, s) for s in samples] for raw in scenarios])
        alone_scores, joined_scores = (alone * held_out).sum(1), (joined * held_out).sum(2)
        factors = measure.gain_factor(alone_scores, joined_scores)
        gains = (joined_scores - alone_scores) * factors  # by [scenario, sample]
        differences = (joined - alone).mean(1) * np.mean(factors)
        errors = np.array([clustered_mean(d[None], outcome).standard_error for d in differences])
        errors *= measure.error_factor(gains.mean(1))
        means.append(gains.mean(1).round(4).tolist())
        variances.append((gains.var(1, ddof=1) + np.square(errors)).round(6).tolist())
    return LearningCurve(means, variances)
