"""One client's outcomes, with the person and the weight of each row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fedbenefit.data.columns import PERSON


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the models predict, per row."""

    values: np.ndarray
    persons: np.ndarray
    """Whole numbers. One person's rows stay in one fold, and count once in a standard error."""
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: np.ndarray) -> Self:
        return type(self)(self.values[index], self.persons[index], self.weights[index])

    def average(self, per_row: np.ndarray) -> Any:
        """The weighted mean over the last axis, which has one entry per row."""
        return per_row @ self.weights / self.weights.sum()

    @property
    def mean(self) -> float:
        return float(self.average(self.values))

    @property
    def n_people(self) -> int:
        return len(np.unique(self.persons))

    def people_by_class(self) -> tuple[int, int]:
        """How many people have a row with the value 0, and with the value 1."""
        negatives, positives = (len(np.unique(self.persons[self.values == y])) for y in (0, 1))
        return negatives, positives


def persons_of(rows: pd.DataFrame) -> np.ndarray:
    """Each row's person, numbered from 0."""
    return pd.factorize(rows[PERSON])[0] if PERSON in rows else np.arange(len(rows))
