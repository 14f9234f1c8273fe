"""One client's encoded rows and their folds, which all of its learners share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fedbenefit.core.rows import Inputs
from fedbenefit.core.splits import Folds
from fedbenefit.data.encoding import Encoding, fit_encoding
from fedbenefit.decision.families import Family
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.ridge import RidgeSolver

L2_PENALTIES = np.array([2.0, 15.0, 100.0, 1000.0])
SMALL = 150
"""A client with fewer rows gets ten folds, since each row counts, and no trees."""


class RepeatedFolds:
    """Repeated k-fold cross-validation. It has one fit per repeat and fold, and one on all rows."""

    def __init__(self, folds: np.ndarray) -> None:
        self.of_row = folds
        """Each row's fold, by [repeat, row]."""
        self.n_repeats, self.n_folds = len(folds), int(folds.max()) + 1
        self.fit_of_row = folds + self.n_folds * np.arange(self.n_repeats)[:, None]
        """The fit that did not see the row, by [repeat, row]."""
        fits = range(self.n_repeats * self.n_folds + 1)
        self.train = np.column_stack([(self.fit_of_row != fit).all(0) for fit in fits])
        """Marks each fit's rows, by [row, fit]. The last fit has all."""

    def out_of_fold(self, by_fit: np.ndarray) -> np.ndarray:
        """From predictions by [row, fit] to the held-out ones by [repeat, row]."""
        return by_fit[np.arange(len(by_fit)), self.fit_of_row]


def stratified_folds(
    strata: np.ndarray, persons: np.ndarray, seed: int, name: str
) -> RepeatedFolds:
    """The fewer rows, the more the result depends on the folds, so they are repeated."""
    is_small = len(strata) < SMALL
    repeats = range(4 if is_small else int(np.clip(8000 // len(strata), 1, 12)))
    folds = Folds(10 if is_small else 5, seed)
    return RepeatedFolds(np.array([folds.deal(strata, persons, name, i) for i in repeats]))


@dataclass(frozen=True, eq=False)
class TrainingData:
    inputs: Inputs
    encoding: Encoding
    outcome: Outcome
    family: Family
    folds: RepeatedFolds

    @cached_property
    def solver(self) -> RidgeSolver:
        return RidgeSolver(self.inputs)

    @cached_property
    def row_weights(self) -> np.ndarray:
        """By [row, fit], with 0 for a held-out row."""
        return self.folds.train * self.outcome.weights.astype(np.float32)[:, None]

    @cached_property
    def null_dispersion(self) -> float:
        """Of the model without inputs."""
        null = self.family.link(np.full((1, len(self.outcome)), self.outcome.mean))
        return self.family.dispersion(self.outcome, null)

    @cached_property
    def dispersion(self) -> float:
        """Of a ridge regression's out-of-fold predictions. It is 1 unless the outcome is a number.

        Precise outcomes outweigh a penalty sooner. Each fit uses the last estimate, until that
        settles.
        """
        dispersion = self.null_dispersion
        penalties = np.full(self.row_weights.shape[1], L2_PENALTIES[0] / self.null_dispersion)
        while self.outcome.is_number:
            weights = self.row_weights / dispersion
            fits = self.solver.fit(self.family, self.outcome.values, weights, penalties)
            raw = self.folds.out_of_fold(self.solver.raw_predictions(fits))
            dispersion, last = self.family.dispersion(self.outcome, raw), dispersion
            if not dispersion < last / 2:
                return min(dispersion, last)
        return dispersion


def own_encoding(rows: pd.DataFrame, kinds: Mapping[str, str]) -> Encoding:
    """Categories are one-hot. A number enters as it is, and in bins."""
    roles = {name: "standard" if kind == "number" else kind for name, kind in kinds.items()}
    binned = {name: "bins" for name, kind in kinds.items() if kind == "number"}
    bins = fit_encoding(rows, binned, bins=int(np.clip(len(rows) // 100, 3, 16)))
    return fit_encoding(rows, roles) + [entry for entry in bins if entry["kind"] == "bins"]
