"""A contributor's inputs for pairs, which single out no small cell of a two-way table.

Take each column's commonest level as its reference. A pair then adds to the columns' own effects
only in cells where neither level is the reference. Such a cell is shown only if it and the three
cells that complete its rectangle with the references are large. So whatever a table's margins let
the server work out by subtraction covers a large cell, or follows from the margins alone. People in
any other cell get the input that the two columns' own effects imply.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csc_array, csr_array

from fedbenefit.decision.federation.disclosure import people_by_code
from fedbenefit.decision.federation.factors import Factors


@dataclass(frozen=True)
class PairCounts:
    people: np.ndarray
    """In the cells of `Factors.tables_of`. A group's members follow the total of the group."""


def two_way_sums(levels: np.ndarray, per_row: np.ndarray, size: int) -> np.ndarray:
    """By [level, level], from levels by [row, column]."""
    n, columns = levels.shape
    places = levels.ravel(), np.arange(n + 1) * columns
    onehot = csr_array((np.ones(levels.size), *places), shape=(n, size))
    weighted = csr_array((per_row.astype(float).repeat(columns), *places), shape=(n, size))
    return (onehot.T @ weighted).toarray()


def two_way_people(levels: np.ndarray, persons: np.ndarray, size: int) -> np.ndarray:
    """How many people have a row in each cell, by [level, level]."""
    if persons.max(initial=-1) + 1 == len(persons):
        return two_way_sums(levels, np.ones(len(levels)), size).astype(int)
    people = np.zeros(size * size, int)
    for first, second in combinations_with_replacement(levels.T, 2):
        people += people_by_code(first * size + second, persons, size * size)
    return np.maximum(table := people.reshape(size, size), table.T)


class ShownCells:
    """The cells in which a contributor's pairs count.

    Parameters
    ----------
    factors
        Those of the federation's encoding.
    people
        The contributor's, by [level, level].
    min_cell
        The minimum cell size.
    """

    def __init__(self, factors: Factors, people: np.ndarray, min_cell: int) -> None:
        self.factors, columns = factors, factors.column_of_level
        in_column = np.unique(columns)[:, None] == columns
        references = np.where(in_column, people.diagonal(), -1).argmax(1)
        self.at_reference = factors.holds[references].any(0)
        """By factor, whether it holds at its column's commonest level."""

        large, reference = people >= min_cell, references[columns]
        is_safe = large & large[reference] & large[:, reference] & large[reference][:, reference]
        small_cells = in_column @ ((people > 0) & ~large).astype(float) @ in_column.T
        self.is_shown = is_safe | (small_cells == 0)[columns][:, columns]
        """By [level, level]."""

    def inputs(self, levels: np.ndarray, pairs: np.ndarray, room: int) -> csc_array:
        """By [row, pair]. No cell is shown for the pairs after the first `room`."""
        inputs = np.empty((len(levels), len(pairs)), np.int8, order="F")
        for i, pair in enumerate(pairs):
            of_rows = levels[:, self.factors.column_of_factor[pair]]
            holds = self.factors.holds[of_rows, pair].astype(np.int8)
            is_shown = self.is_shown[of_rows[:, 0], of_rows[:, 1]] & (i < room)
            interaction = (holds - self.at_reference[pair]).prod(1)
            inputs[:, i] = holds.prod(1) - ~is_shown * interaction
        return csc_array(inputs)
