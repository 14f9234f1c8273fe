"""One client's part in the federation's fit, with all suppression applied."""

from functools import cached_property

import numpy as np

from fedbenefit.core.rows import Inputs
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.factors import Factors, Pairs
from fedbenefit.decision.federation.pair_suppression import (
    PairCounts,
    ShownCells,
    two_way_people,
)
from fedbenefit.decision.federation.pairs import (
    PairScores,
    efficient_scores,
    own_fit,
    room_for_pairs,
)
from fedbenefit.decision.federation.statistics import LocalObjective
from fedbenefit.decision.federation.suppression import GroupCounts, suppress, suppress_in_group
from fedbenefit.decision.outcome import Outcome


class Contribution:
    """The rows that a client's sums are made of.

    Parameters
    ----------
    inputs
        Its rows in the federation's encoding, without pairs. They are changed in place.
    encoding
        That encoding.
    outcome
        Of those rows.
    family
        The kind of outcome.
    min_cell
        The minimum cell size.
    counts
        Its group's, if it is a member of one.
    """

    def __init__(
        self,
        inputs: Inputs,
        encoding: Encoding,
        outcome: Outcome,
        family: Family,
        min_cell: int,
        counts: GroupCounts | None,
    ) -> None:
        if counts:
            suppress_in_group(inputs, encoding, counts, min_cell)
        else:
            suppress(inputs, encoding, outcome.persons, min_cell)
        self.encoding, self._inputs, self._outcome, self._family = encoding, inputs, outcome, family
        self._min_cell, self._counts = min_cell, counts
        self._latest: tuple[Pairs | None, LocalObjective] | None = None

    def objective(
        self, pairs: Pairs | None = None, pair_counts: PairCounts | None = None
    ) -> LocalObjective:
        """With `pairs` as further inputs. A group's member needs their counts."""
        if not self._latest or self._latest[0] is not pairs:
            of_pairs = None
            if pairs:
                factors, levels, people = self._tabulated(pairs.n_cuts)
                if self._counts and pair_counts:
                    people[factors.tables_of(pairs.factors)] = pair_counts.people
                cells = ShownCells(factors, people, self._min_cell)
                of_pairs = cells.inputs(levels, pairs.factors, self._room)
            objective = LocalObjective(self._inputs, self._outcome, self._family, of_pairs)
            self._latest = pairs, objective
        return self._latest[1]

    def pair_scores(self, n_cuts: int) -> PairScores:
        """The evidence for each candidate pair. Only a large client sends it."""
        factors, levels, people = self._tabulated(n_cuts)
        if not self._room or not self._family.is_informative(self._outcome):
            return PairScores(*np.zeros((2, len(factors.candidates))))
        cells = ShownCells(factors, people, self._min_cell)
        at_fit = own_fit(self.objective(), self._inputs.width)
        return efficient_scores(cells, levels, at_fit, self._outcome.persons, self._room)

    def pair_counts(self, pairs: Pairs) -> PairCounts:
        """A member's part of its group's counts, only in the tables that `pairs` are from."""
        factors, _, people = self._tabulated(pairs.n_cuts)
        is_counted = int(self._family.is_informative(self._outcome))
        return PairCounts(is_counted * people[factors.tables_of(pairs.factors)])

    @cached_property
    def _room(self) -> int:
        if self._counts:
            return room_for_pairs(int(self._counts.people), self._inputs.width)
        n_slots = np.count_nonzero(np.unique(self._inputs.onehot) < self._inputs.slots)
        return room_for_pairs(self._outcome.n_people, self._inputs.dense.shape[1] + int(n_slots))

    def _tabulated(self, n_cuts: int) -> tuple[Factors, np.ndarray, np.ndarray]:
        """The factors, the levels by [row, column], and the people by [level, level]."""
        factors = Factors(self.encoding, n_cuts)
        levels = factors.levels(self._inputs)
        return factors, levels, two_way_people(levels, self._outcome.persons, len(factors.holds))
