"""What a model is scored by. To add a measure, write a subclass and list it in `MEASURES`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fedbenefit.decision.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's output, by [..., row]."""

    values: np.ndarray
    """The expected outcome, such as a risk."""
    decisions: np.ndarray
    """True for each row that is flagged."""


@dataclass(frozen=True)
class Measure(ABC):
    """The mean of a score per row. Higher is better, and 0.01 of it is called a point.

    The difference between two models' scores must be linear in the outcome, since the expected
    gain puts a risk in the outcome's place.
    """

    name: ClassVar[str]
    """In options and tables."""
    title: ClassVar[str]
    """In sentences, as is the definition."""
    definition: ClassVar[str]
    is_error: ClassVar[bool] = False
    """Whether the reported figure is an error, so that less is better."""

    @abstractmethod
    def row_scores(self, y: np.ndarray, predictions: Predictions, base_rate: float) -> np.ndarray:
        """The score of each row with the outcome `y`, at a client with that mean outcome."""

    @property
    def follows_base_rate(self) -> bool:
        """Whether the threshold depends on the base rate."""
        return self.threshold(0.25) != self.threshold(0.75)

    def threshold(self, base_rate: float) -> float:
        """The risk above which it is better to flag a row."""
        return 0.5

    def reported(self, score: float) -> float:
        """The figure that users know, for a mean score."""
        return score

    def gain_factor(self, alone: Any, joined: Any) -> Any:
        """What the difference between two mean scores is multiplied by to give the gain."""
        return 1.0

    def error_factor(self, gain: Any) -> Any:
        """What corrects a standard error that takes `gain_factor` for a constant."""
        return 1.0

    def score(self, outcome: Outcome, predictions: Predictions) -> Any:
        """The mean over the rows, with the predictions' other axes kept."""
        return outcome.average(self.row_scores(outcome.values, predictions, outcome.mean))

    def guessing(self, outcome: Outcome) -> float:
        """The best score without inputs: the mean outcome, and one decision for everybody."""
        constant = Predictions(np.full((2, 1), outcome.mean), np.array([[False], [True]]))
        return float(self.score(outcome, constant).max())


@dataclass(frozen=True)
class Accuracy(Measure):
    name = title = "accuracy"
    definition = "the share of decisions that are right"

    def row_scores(self, y: np.ndarray, predictions: Predictions, base_rate: float) -> np.ndarray:
        return np.where(predictions.decisions, y, 1.0 - y)


@dataclass(frozen=True)
class BalancedAccuracy(Measure):
    name, title = "balanced_accuracy", "balanced accuracy"
    definition = "the mean of the share of cases caught and the share of the others cleared"

    def row_scores(self, y: np.ndarray, predictions: Predictions, base_rate: float) -> np.ndarray:
        return np.where(predictions.decisions, y / base_rate, (1.0 - y) / (1 - base_rate)) / 2

    def threshold(self, base_rate: float) -> float:
        return base_rate


@dataclass(frozen=True)
class CostWeightedAccuracy(Measure):
    name, title = "cost_weighted_accuracy", "cost-weighted accuracy"
    definition = "the share of right decisions, with each case weighted by the cost of missing it"

    miss_cost: float
    """A missed case costs as much as this many false alarms."""

    def row_scores(self, y: np.ndarray, predictions: Predictions, base_rate: float) -> np.ndarray:
        mean_cost = self.miss_cost * base_rate + 1 - base_rate
        return (
            np.where(predictions.decisions, self.miss_cost * y.astype(float), 1.0 - y) / mean_cost
        )

    def threshold(self, base_rate: float) -> float:
        return 1 / (1 + self.miss_cost)


@dataclass(frozen=True)
class NetBenefit(Measure):
    """Vickers and Elkin (2006)."""

    name, title = "net_benefit", "net benefit"
    definition = "cases caught per person, less the false alarms at the odds of the threshold"

    risk_threshold: float

    def row_scores(self, y: np.ndarray, predictions: Predictions, base_rate: float) -> np.ndarray:
        odds = self.risk_threshold / (1 - self.risk_threshold)
        return predictions.decisions * (y - (1.0 - y) * odds)

    def threshold(self, base_rate: float) -> float:
        return self.risk_threshold


@dataclass(frozen=True)
class Brier(Measure):
    name, title, is_error = "brier", "Brier score", True
    definition = "the mean squared difference between the risk and the outcome"

    def row_scores(self, y: np.ndarray, predictions: Predictions, base_rate: float) -> np.ndarray:
        return -((y - predictions.values) ** 2)

    def reported(self, score: float) -> float:
        return -score


@dataclass(frozen=True)
class RootMeanSquareError(Brier):
    """The gain is its relative fall."""

    name, title = "rmse", "root mean square error"
    definition = "the typical distance between the prediction and the outcome"

    def reported(self, score: float) -> float:
        return float(np.sqrt(-score))

    def gain_factor(self, alone: Any, joined: Any) -> Any:
        return 1 / (np.sqrt(-alone) * (np.sqrt(-alone) + np.sqrt(-joined)) + 1e-300)

    def error_factor(self, gain: Any) -> Any:
        """The less is left of the error, the less its fall can vary (the delta method)."""
        return np.minimum(1 - gain, 1)


MEASURES: dict[str, type[Measure]] = {
    measure.name: measure
    for measure in (
        Accuracy,
        BalancedAccuracy,
        CostWeightedAccuracy,
        NetBenefit,
        Brier,
        RootMeanSquareError,
    )
}
