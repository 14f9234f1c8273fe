"""One client's outcomes, with the person and the weight of each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fedbenefit.data.columns import PERSON, WEIGHT


@dataclass(frozen=True, eq=False)
class FollowUp:
    """For a time to an event: how long each row was followed, and whether that ended in it."""

    time: np.ndarray
    event: np.ndarray
    weights: np.ndarray
    """Sampling weights."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the models predict, per row."""

    values: np.ndarray
    """Floats for a number. Otherwise whole numbers, 0 or 1."""
    persons: np.ndarray
    """Whole numbers. One person's rows stay in one fold, and count once in a standard error."""
    weights: np.ndarray
    """For sampling and censoring. A row whose value is unknown has 0."""
    follow_up: FollowUp | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: np.ndarray) -> Self:
        follow_up = self.follow_up and FollowUp(*(v[index] for v in vars(self.follow_up).values()))
        return type(self)(self.values[index], self.persons[index], self.weights[index], follow_up)

    @cached_property
    def size(self) -> float:
        """The sum of the weights. It is never quite 0."""
        return max(float(self.weights.sum()), 1e-12)

    def average(self, per_row: np.ndarray) -> Any:
        """The weighted mean over the last axis, which has one entry per row."""
        return per_row @ self.weights / self.size

    @cached_property
    def mean(self) -> float:
        return float(self.average(self.values))

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def labels(self) -> np.ndarray:
        """Each row's class, 0 or 1. A number is divided at its mean."""
        if self.is_number:
            return (self.values > self.mean + 1e-9 * abs(self.mean)).astype(np.uint8)
        return self.values

    @cached_property
    def n_people(self) -> int:
        return len(np.unique(self.persons))

    def people_by_class(self) -> tuple[int, int]:
        """How many people are known to have a row of class 0, and of class 1."""
        persons, labels = self.persons[self.weights > 0], self.labels[self.weights > 0]
        negatives, positives = (len(np.unique(persons[labels == y])) for y in (0, 1))
        return negatives, positives


def persons_of(rows: pd.DataFrame) -> np.ndarray:
    """Each row's person, numbered from 0."""
    return pd.factorize(rows[PERSON])[0] if PERSON in rows else np.arange(len(rows))


def weights_of(rows: pd.DataFrame) -> np.ndarray:
    return rows[WEIGHT].to_numpy(float) if WEIGHT in rows else np.ones(len(rows))


def normalised(weights: np.ndarray) -> np.ndarray:
    """Scaled to sum to the effective sample size (Kish 1965), so that they claim no more."""
    return weights * (weights.sum() / (weights @ weights)) if weights.any() else weights
