"""Paired counts of a client's test rows: all that evaluation needs, so no row leaves it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fedbenefit.core.rows import UNKNOWN, Rows, has_small_cell
from fedbenefit.training.runs import Outcome

_CELL_SIZE = "the client's minimum cell size"


@dataclass(frozen=True)
class Entry:
    """A client's part in one run."""

    intervention: str
    models: list[int]
    """Its places in the counts, one per seed. It is empty if the client has no model."""
    note: str


@dataclass(frozen=True)
class PairedCounts:
    objective: str
    entries: dict[str, Entry]
    """By run id."""
    both: dict[str, np.ndarray]
    """By attribute, [group, label, model, model]: the rows that both models predict 1.

    Model 0 always predicts 1, so it counts the rows. For a mixture, these are expectations.
    """
    rare: dict[str, list[int]] = field(default_factory=dict)
    merged: list[str] = field(default_factory=list)
    """The attributes in which the client hid groups for its minimum cell size."""
    withheld: bool = False

    def margins(self, models: list[int]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By attribute: rows by [group, label], and rows predicted 1 by [model, group, label]."""
        return {
            attribute: (both[..., 0, 0], np.moveaxis(both[..., 0, models], -1, 0))
            for attribute, both in self.both.items()
        }

    def without_rare_groups(self, least: int) -> "PairedCounts":
        """Counts the `rare_groups` as unknown."""
        both, rare = {}, {}
        for attribute, counts in self.both.items():
            dropped = rare_groups(counts[:-1, :, 0, 0].sum(1), least)
            both[attribute], rare[attribute] = counts.copy(), dropped.tolist()
            both[attribute][-1] += counts[dropped].sum(0)
            both[attribute][dropped] = 0
        return replace(self, both=both, rare=rare)

    def without_small_cells(self, test: Rows, least: int) -> "PairedCounts":
        """Leaves no (group, label) cell with some people but fewer than `least`.

        `test` has the rows that were counted. Whole groups join the unknown one until that is
        large enough too. Every row stays in a cell, so subtracting from a total reveals nothing.
        """
        if has_small_cell(test.people(None), least):
            return self._withheld()
        both, merged = {}, []
        for attribute, counts in self.both.items():
            both[attribute] = own = counts.copy()
            codes = test.groups[attribute].copy()
            regrouped = replace(test, groups={attribute: codes})
            if has_small_cell(test.people(attribute), least):
                merged.append(attribute)
            # Counted anew each time, since one person can have rows in two of the merged groups.
            while has_small_cell(people := regrouped.people(attribute), least):
                small = [g for g, cells in enumerate(people[:-1]) if has_small_cell(cells, least)]
                # Only a group with people of the label that the unknown one lacks can fill it.
                lacking = (people[-1] > 0) & (people[-1] < least)
                helpful = np.flatnonzero(people[:-1, lacking].any(1))
                group = small[0] if small else min(helpful, key=lambda g: people[g].sum())
                own[-1] += own[group]
                own[group] = 0
                codes[codes == group] = UNKNOWN
        return replace(self, both=both, merged=merged)

    def _withheld(self) -> "PairedCounts":
        note = f"test counts withheld for {_CELL_SIZE}"
        entries = {run: Entry(entry.intervention, [], note) for run, entry in self.entries.items()}
        both = {name: np.zeros_like(counts[..., :1, :1]) for name, counts in self.both.items()}
        return PairedCounts(self.objective, entries, both, withheld=True)

    def omission_note(self, attribute: str, names: list[str]) -> str:
        """Says which groups the disparity leaves out, if any."""
        sizes, rare = self.both[attribute][:-1, :, 0, 0].sum(1), self.rare.get(attribute, [])
        absent = [i for i, size in enumerate(sizes) if not size and i not in rare]
        # A hidden group can't be told from one without rows.
        empty = f"{_CELL_SIZE} hides any" if attribute in self.merged else "no"
        return "; ".join(
            f"{amount} test rows with {attribute} {', '.join(names[i] for i in groups)}"
            for amount, groups in ((empty, absent), ("too few", rare))
            if groups and not self.withheld
        )


def count_pairs(test: Rows, objective: str, outcomes: Mapping[str, Outcome]) -> PairedCounts:
    columns: list[np.ndarray] = [np.ones(len(test))]
    entries = {}
    for run, outcome in outcomes.items():
        places = list(range(len(columns), len(columns) + len(outcome.predictions)))
        entries[run] = Entry(outcome.intervention, places, outcome.note)
        columns.extend(outcome.predictions)
    predictions = np.column_stack(columns)
    both = {}
    for attribute in test.groups:
        cells, n_groups = test.cells(attribute)
        parts = (predictions[cells == cell] for cell in range(2 * n_groups + 2))
        products = np.array([part.T @ part for part in parts])
        both[attribute] = products.reshape(n_groups + 1, 2, len(columns), len(columns))
    return PairedCounts(objective, entries, both)


def rare_groups(sizes: np.ndarray, least: int) -> np.ndarray:
    """The groups of fewer than `least` rows, except the two largest.

    A handful of people would otherwise decide the disparity, and make its interval useless.
    """
    return np.flatnonzero((sizes > 0) & (sizes < min(least, np.sort(sizes)[-2])))
