"""Which rows are in which group, and which groups are large enough to be compared.

A *cell* is a group with a label, and has the number 2 × group + label.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fedbenefit.core.notions import Notion
from fedbenefit.core.rates import label_disparity
from fedbenefit.core.rows import UNKNOWN
from fedbenefit.data.attributes import groups_of
from fedbenefit.decision.outcome import Outcome

MIN_GROUP_ROWS = 30
"""A group with fewer rows in one of the notion's events cannot carry a limit."""


@dataclass(frozen=True, eq=False)
class ComparedGroups:
    """The groups between which gaps are measured."""

    attribute: str
    names: list[str]
    codes: np.ndarray
    """Each row's place in `names`. Any other row has the code `count`."""

    @property
    def count(self) -> int:
        return len(self.names)

    def cells(self, outcome: Outcome) -> np.ndarray:
        return 2 * self.codes + outcome.values

    def take(self, index: np.ndarray) -> Self:
        return replace(self, codes=self.codes[index])

    def contrasts(self, outcome: Outcome, notion: Notion) -> np.ndarray:
        """By [gap, cell]. The mean of contrast × decision is a group's rate minus the others'."""
        totals = np.bincount(self.cells(outcome), outcome.weights, minlength=2 * self.count + 2)
        shares = totals / outcome.weights.sum()
        group, label = np.divmod(np.arange(len(shares)), 2)
        contrasts = []
        for event in notion.events:
            counted = np.isin(label, event) & (group < self.count)
            for code in range(1 if self.count == 2 else self.count):
                inside, outside = counted & (group == code), counted & (group != code)
                share_inside, share_outside = shares @ inside, shares @ outside
                if share_inside and share_outside:
                    contrasts.append(inside / share_inside - outside / share_outside)
                else:  # a group of a few people may have no row in the training folds
                    contrasts.append(np.zeros(len(shares)))
        return np.array(contrasts)


@dataclass(frozen=True, eq=False)
class Membership:
    """Each row's group of the attribute that a client cares about."""

    attribute: str
    codes: np.ndarray
    """Each row's place in `names`, or UNKNOWN."""
    names: list[str]

    @classmethod
    def none(cls, n: int) -> Self:
        return cls("", np.full(n, UNKNOWN), [])

    def take(self, index: np.ndarray) -> Self:
        return replace(self, codes=self.codes[index])

    def counts(self, outcome: Outcome) -> np.ndarray:
        """Rows with a known outcome, by [group, label]. The last group is the unknown one."""
        size = len(self.names) + 1
        cells = (self.codes % size * 2 + outcome.labels)[outcome.weights > 0]
        return np.bincount(cells, minlength=2 * size).reshape(-1, 2)

    def among(self, names: Sequence[str]) -> ComparedGroups:
        places = np.full(len(self.names) + 1, len(names))
        places[[self.names.index(name) for name in names]] = range(len(names))
        return ComparedGroups(self.attribute, list(names), places[self.codes])

    def large_groups(
        self, outcome: Outcome, notion: Notion, min_rows: int = MIN_GROUP_ROWS
    ) -> ComparedGroups:
        """The groups with `min_rows` in each of the notion's events."""
        smallest_event = np.min(notion.by_event(self.counts(outcome)[:-1]), axis=0)
        return self.among([self.names[code] for code in np.flatnonzero(smallest_event >= min_rows)])


def choose_attribute(
    rows: pd.DataFrame,
    attributes: Sequence[Mapping[str, Any]],
    objective: str,
    outcome: Outcome,
    notion: Notion,
) -> Membership:
    """The client's `objective`, or else the most disparate attribute that can carry a limit."""
    names = [objective] if objective else [attribute["name"] for attribute in attributes]
    options = [Membership(name, *groups_of(rows, attributes, name)) for name in names]

    def merit(membership: Membership) -> tuple[bool, float]:
        disparity = label_disparity(membership.counts(outcome)) if membership.names else 0
        return membership.large_groups(outcome, notion).count > 1, np.nan_to_num(disparity)

    return max(options, key=merit, default=Membership.none(len(rows)))
