"""A group's levels and scales, from sums over its members. No member sees another's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.data.facts import rounded_moments
from fedbenefit.data.values import numbers, positions
from fedbenefit.decision.federation.disclosure import people_by_code
from fedbenefit.decision.outcome import persons_of

Levels = Mapping[str, Sequence[str]]
"""By column."""
_MAX_EXPONENT = 64
_TOP = 2.0**12
"""Numbers are scaled to lie below this, where fixed-point sums of their squares are precise."""


@dataclass(frozen=True)
class ColumnCounts:
    """People."""

    by_level: np.ndarray
    """The levels that were asked for, one column after another."""
    by_magnitude: np.ndarray
    """By [number, binary exponent]."""

    def bounds(self, min_cell: int) -> np.ndarray:
        """For each number, a power of two that few people exceed. Their values are wild, or too
        few to be hidden in a sum of squares. It is 0 if few have any value but 0."""
        at_or_above = self.by_magnitude[:, ::-1].cumsum(1)[:, ::-1]
        reached = (at_or_above >= min_cell).sum(1)
        return np.where(reached, 2.0 ** (reached - _MAX_EXPONENT), 0)


@dataclass(frozen=True)
class Moments:
    """One entry per number, over its values within the bound."""

    n: np.ndarray
    varying: np.ndarray
    """The people who differ from their client's commonest value."""
    first: np.ndarray
    """The sum of the scaled values, per person of the group. Likewise their squares."""
    second: np.ndarray


def count_columns(rows: pd.DataFrame, kinds: Mapping[str, str], levels: Levels) -> ColumnCounts:
    """One member's part."""
    persons, numeric = persons_of(rows), _numeric(kinds)
    by_level = [
        people_by_code(positions(rows[name], own) + 1, persons, len(own) + 1)[1:]
        for name, own in levels.items()
    ]
    by_magnitude = np.zeros((len(numeric), 2 * _MAX_EXPONENT), int)
    for i, name in enumerate(numeric):
        values = numbers(rows[name])
        counted = np.abs(values) > 0
        exponents = np.frexp(values)[1].clip(-_MAX_EXPONENT, _MAX_EXPONENT - 1) + _MAX_EXPONENT
        codes = np.where(counted, exponents + 1, 0)
        by_magnitude[i] = people_by_code(codes, persons, 2 * _MAX_EXPONENT + 1)[1:]
    return ColumnCounts(np.concatenate([np.zeros(0, int), *by_level]), by_magnitude)


def sum_moments(
    rows: pd.DataFrame, kinds: Mapping[str, str], bounds: np.ndarray, group_people: float
) -> Moments:
    """One member's part."""
    persons, sums = persons_of(rows), np.zeros((4, len(bounds)))
    for i, name in enumerate(_numeric(kinds)):
        values = numbers(rows[name])
        if (inside := np.abs(values) < bounds[i]).any():
            scaled = values[inside] * (_TOP / bounds[i])
            distinct, counts = np.unique(scaled, return_counts=True)
            varying = len(np.unique(persons[inside][scaled != distinct[counts.argmax()]]))
            sums[:, i] = len(scaled), varying, scaled.sum(), scaled @ scaled
    return Moments(sums[0], sums[1], sums[2] / group_people, sums[3] / group_people)


def group_facts(
    kinds: Mapping[str, str],
    levels: Levels,
    counts: ColumnCounts,
    moments: Moments,
    people: float,
    min_cell: int,
) -> dict[str, dict[str, Any]]:
    """From a group's totals, what a large client would say of its columns."""
    facts: dict[str, dict[str, Any]] = {}
    by_level = iter(counts.by_level)
    for name, own in levels.items():
        facts[name] = {"levels": [level for level in own if next(by_level) >= min_cell]}
    units = counts.bounds(min_cell) / _TOP
    for i, name in enumerate(_numeric(kinds)):
        if moments.varying[i] >= min_cell:
            mean, square = (
                each[i] * people / moments.n[i] for each in (moments.first, moments.second)
            )
            if square > mean**2:
                sd = np.sqrt(square - mean**2)
                facts[name] = rounded_moments(int(moments.n[i]), mean * units[i], sd * units[i])
    return facts


def _numeric(kinds: Mapping[str, str]) -> list[str]:
    return [name for name, kind in kinds.items() if kind == "number"]
