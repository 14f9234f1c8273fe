"""The binary inputs that pairs are made of: a category's level, or a number above a cut.

For pairs, each column has a few *levels*. A number has two or four, since all its bins would leave
most cells of a two-way table too small to be sent.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from fedbenefit.core.rows import Inputs, slots_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.values import key_of

FEW_CUTS, MANY_CUTS = 1, 3
_SIZE_FOR_MANY_CUTS = 1000


@dataclass(frozen=True)
class Pairs:
    """Some pairs, as the server names them to a client."""

    n_cuts: int
    factors: np.ndarray
    """By [pair, 2], as places in `Factors.entries`."""


def number_of_cuts(sizes: Collection[int]) -> int:
    """Many if the average row is at a contributor that is large enough for their cells."""
    is_large = sum(n**2 for n in sizes) >= _SIZE_FOR_MANY_CUTS * sum(sizes)
    return MANY_CUTS if is_large else FEW_CUTS


class Factors:
    """The factors of the federation's encoding. Levels are numbered through all columns.

    Parameters
    ----------
    encoding
        It has no pairs, and at least one category or binned number.
    n_cuts
        How many of each number's cuts are factors. They are evenly spaced among its bins.
    """

    def __init__(self, encoding: Encoding, n_cuts: int) -> None:
        self._onehot = [entry for entry in encoding if entry["kind"] != "number"]
        self.n_cuts, by_column = n_cuts, (_factors_of(entry, n_cuts) for entry in self._onehot)
        entries, self._level_of_slot, holds = zip(*by_column, strict=True)
        self.entries: Encoding = [entry for own in entries for entry in own]
        self.holds: np.ndarray = block_diag(*holds).astype(bool)
        """By [level, factor]."""
        self.column_of_level = np.repeat(range(len(holds)), [len(each) for each in holds])
        self.column_of_factor = np.repeat(range(len(holds)), list(map(len, entries)))
        self.candidates = np.argwhere(self.column_of_factor[:, None] < self.column_of_factor)
        """All pairs of two columns' factors, by [pair, 2]."""

    def levels(self, inputs: Inputs) -> np.ndarray:
        """Each row's level, by [row, column]."""
        levels, start = np.empty(inputs.onehot.shape, np.int32), 0
        for column, entry in enumerate(self._onehot):
            slots = np.minimum(inputs.onehot[:, column] - start, slots_of(entry))
            first = np.searchsorted(self.column_of_level, column)
            levels[:, column] = first + self._level_of_slot[column][slots]
            start += slots_of(entry)
        return levels

    def tables_of(self, pairs: np.ndarray) -> np.ndarray:
        """Marks the two-way tables that `pairs` are from and their margins, by [level, level]."""
        first, second = self.column_of_factor[pairs].T
        is_used = np.zeros((len(self._onehot),) * 2, bool)
        is_used[first, second] = is_used[second, first] = True
        by_level = is_used[self.column_of_level][:, self.column_of_level]
        return by_level | np.diag(by_level.any(0))

    def encoding_of(self, pairs: np.ndarray) -> Encoding:
        """One entry, of one input, for each of the pairs by [pair, 2]."""
        parts = ([self.entries[first], self.entries[second]] for first, second in pairs)
        return [{"column": of[0]["column"], "kind": "pair", "of": of} for of in parts]


def _factors_of(entry: Mapping[str, Any], n_cuts: int) -> tuple[Encoding, np.ndarray, np.ndarray]:
    """Its factors, the level of each slot and last of none, and `holds` for this column."""
    name, slots = entry["column"], np.arange(slots_of(entry) + 1)
    if entry["kind"] == "bins":
        cuts = np.arange(1, n_cuts + 1) * slots_of(entry) // (n_cuts + 1) - 1
        factors = [{"column": name, "kind": "above", "cut": entry["cuts"][i]} for i in cuts]
        level_of_slot = np.append(np.searchsorted(cuts, slots[:-1]), 0)
        return factors, level_of_slot, np.tri(len(cuts) + 1, len(cuts), -1)
    levels = entry["levels"]
    # By itself, the level AA would match aa too. Of two levels, one says all.
    alike = Counter(map(key_of, levels))
    kept = [i for i, level in enumerate(levels) if alike[key_of(level)] == 1]
    kept = kept[1:] if len(levels) == 2 else kept
    factors = [{"column": name, "kind": "category", "levels": [levels[i]]} for i in kept]
    return factors, slots, np.eye(len(slots))[:, kept]
