"""The inputs that a contributor's sums are made of.

No linear combination of one column's inputs is non-zero for fewer people than the minimum cell
size. Cells of two columns, or of a column and the outcome, can be smaller. A group's members
follow the counts of the whole group.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fedbenefit.core.rows import Inputs, slots_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.disclosure import modes, people_by_code
from fedbenefit.decision.outcome import Outcome

_WILD = 15  # in standard deviations


@dataclass(frozen=True)
class GroupCounts:
    """People, as sums over the members that have both outcomes. No other adds to a gradient."""

    people: np.ndarray
    by_slot: np.ndarray
    """With each level or bin."""
    varying: np.ndarray
    """For each number, those who differ from their client's commonest value in their bin."""


def member_counts(
    inputs: Inputs, encoding: Encoding, family: Family, outcome: Outcome
) -> GroupCounts:
    """One member's part of its group's counts."""
    persons, is_counted = outcome.persons, int(family.is_informative(outcome))
    by_slot = np.zeros(inputs.slots + 1, int)
    for column in inputs.onehot.T:
        by_slot += people_by_code(column, persons, inputs.slots + 1)
    varying = []
    for values, bins in _numbers(inputs, encoding):
        differs = (values != modes(values, bins)) & (np.abs(values) <= _WILD)
        varying.append(len(np.unique(persons[differs])))
    return GroupCounts(
        people=np.array(is_counted * outcome.n_people),
        by_slot=is_counted * by_slot[:-1],
        varying=is_counted * np.array(varying, int),
    )


def suppress_in_group(
    inputs: Inputs, encoding: Encoding, total: GroupCounts, min_cell: int
) -> None:
    """Change a member's inputs in place, given its group's counts."""
    none, people = inputs.slots, np.append(total.by_slot, 0)
    starts = np.cumsum([0, *(slots_of(entry) for entry in encoding if entry["kind"] != "number")])
    for column, start, end in zip(inputs.onehot.T, starts, starts[1:], strict=False):
        own = people[start:end]
        others = total.people - own[own >= min_cell].sum()
        # Too few "others" could be counted by subtraction, so they hide in the largest level.
        column[people[column] < min_cell] = start + own.argmax() if others < min_cell else none
    # A member may have too few rows to notice a wild value by itself.
    inputs.dense[np.abs(inputs.dense) > _WILD] = 0
    # A number that hardly varies within its bins is left to them.
    inputs.dense[:, total.varying < min_cell] = 0


def suppress(inputs: Inputs, encoding: Encoding, persons: np.ndarray, min_cell: int) -> None:
    """Change a large client's inputs in place."""
    none = inputs.slots
    for column in inputs.onehot.T:
        people = people_by_code(column, persons, none + 1)
        column[people[column] < min_cell] = none
        if len(np.unique(persons[others := column == none])) < min_cell:
            column[others] = people[:-1].argmax()
    for values, own_bins in _numbers(inputs, encoding):
        # A number minus its commonest value in each bin singles out the rows that differ from it.
        for bins in (np.zeros(len(values), int), own_bins):
            commonest = modes(values, bins)
            if len(np.unique(persons[values != commonest])) < min_cell:
                values[:] = commonest


def _numbers(inputs: Inputs, encoding: Encoding) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each number's values, as a view, and its bins."""
    categorical = [entry["column"] for entry in encoding if entry["kind"] != "number"]
    numeric = [entry["column"] for entry in encoding if entry["kind"] == "number"]
    for name, values in zip(numeric, inputs.dense.T, strict=True):
        if name in categorical:
            yield values, inputs.onehot[:, categorical.index(name)]
        else:
            yield values, np.zeros(len(values), int)
