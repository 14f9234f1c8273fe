"""Paired counts of a client's test rows: all that evaluation needs, so rows can stay at home."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fedbenefit.rows import Rows
from fedbenefit.runs import Outcome


@dataclass(frozen=True)
class Entry:
    """A client's part in one run."""

    intervention: str
    models: list[int]
    """Its places in the counts, one a seed. None for a gap."""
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

    def margins(self, models: list[int]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By attribute: rows by [group, label], and rows predicted 1 by [model, group, label]."""
        return {
            attribute: (both[..., 0, 0], np.moveaxis(both[..., 0, models], -1, 0))
            for attribute, both in self.both.items()
        }

    def gaps(self, attribute: str, names: list[str]) -> str:
        """Says which groups have no test rows, if any."""
        sizes = self.both[attribute][:-1, :, 0, 0].sum(1)
        absent = [name for name, size in zip(names, sizes, strict=True) if not size]
        return f"no test rows with {attribute} {', '.join(absent)}" if absent else ""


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
