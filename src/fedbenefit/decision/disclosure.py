"""What a site tells the server about its rows, and the encoding that the server makes of that.

A site names no level and gives no count under its minimum cell size, and no sum that it sends has
an entry for such a level. Nor can a small count be found by subtracting the others from the total.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.rows import Inputs
from fedbenefit.data.columns import LABEL
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.data.facts import facts_of, varies
from fedbenefit.data.values import merged_levels, numbers

LEAST_ROWS = 30
_CUTS = np.array([-1.5, -1, -0.5, 0, 0.5, 1, 1.5])  # in standard deviations


@dataclass(frozen=True)
class Outline:
    """A site's first message. A count that is too small to give is None."""

    n: int | None
    positives: int | None
    columns: dict[str, dict[str, Any]]
    """By name: its `kind`, and its `levels`, or the `n`, `mean` and `sd` of its numbers."""
    contributes: bool


def outline(rows: pd.DataFrame, kinds: Mapping[str, str], cell: int) -> Outline:
    n, positives = len(rows), int(rows[LABEL].sum())
    columns = {
        name: {"kind": kind, **facts_of(rows[name], kind, cell)} for name, kind in kinds.items()
    }
    counts = min(positives, n - positives) >= max(cell, 1)
    # With no more rows than inputs, the sums would determine the rows.
    inputs = sum(max(len(facts.get("levels", ())), 1) for facts in columns.values())
    contributes = counts and n >= max(LEAST_ROWS, inputs)
    return Outline(n if n >= cell else None, positives if counts else None, columns, contributes)


def merged_encoding(outlines: Mapping[str, Outline], kinds: Mapping[str, str]) -> Encoding:
    """Every named level one-hot, and each number both scaled and in bins."""
    encoding: Encoding = []
    sites = [outlines[name] for name in sorted(outlines) if outlines[name].contributes]
    for name, kind in kinds.items():
        each = [site.columns.get(name, {}) for site in sites]
        if kind == "category":
            levels = merged_levels([facts.get("levels", ()) for facts in each])
            if len(levels) > 1:
                encoding.append({"column": name, "kind": "category", "levels": levels})
        elif known := [(f["n"], f["mean"], f["sd"]) for f in each if "mean" in f]:
            n, means, spreads = np.array(known).T
            mean = float(n @ means / n.sum())
            scale = float(np.sqrt(n @ (spreads**2 + (means - mean) ** 2) / n.sum()))
            encoding += [
                {"column": name, "kind": "number", "offset": mean, "scale": scale, "fill": mean},
                {"column": name, "kind": "bins", "cuts": (mean + scale * _CUTS).tolist()},
            ]
    return encoding


def shareable_inputs(rows: pd.DataFrame, encoding: Encoding, cell: int) -> Inputs:
    """The inputs that a site's sums are made of."""
    inputs = encode(rows, encoding)
    numeric = [entry["column"] for entry in encoding if entry["kind"] == "number"]
    for name, column in zip(numeric, inputs.dense.T, strict=True):
        if not varies(numbers(rows[name]), cell):
            column[:] = 0
    for column in inputs.onehot.T:
        counts = np.bincount(column, minlength=inputs.slots + 1)
        column[counts[column] < cell] = inputs.slots
        # Too few "others" could be counted by subtraction, so they hide in the largest level.
        if (others := column == inputs.slots).sum() < cell:
            column[others] = counts[:-1].argmax()
    return inputs
