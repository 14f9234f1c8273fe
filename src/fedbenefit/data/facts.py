"""A summary of one site's column that gives away no count under `cell` rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.data.values import levels_of, numbers, positions


def facts_of(column: pd.Series, kind: str, cell: int) -> dict[str, Any]:
    if kind == "category":
        if len(column) < cell:
            return {"levels": []}
        levels = levels_of(column)
        counts = np.bincount(positions(column, levels), minlength=len(levels))
        return {"levels": [level for level, n in zip(levels, counts, strict=True) if n >= cell]}
    return _facts_of_numbers(numbers(column), cell)


def facts_by_client(
    column: pd.Series, kind: str, places: Iterable[np.ndarray]
) -> list[dict[str, Any]]:
    """The facts of each set of rows in `places`, with no minimum cell size."""
    if kind != "category":
        values = numbers(column)
        return [_facts_of_numbers(values[own], 1) for own in places]
    levels = levels_of(column)
    codes = positions(column, levels)
    return [{"levels": [levels[code] for code in np.unique(codes[own])]} for own in places]


def _facts_of_numbers(values: np.ndarray, cell: int) -> dict[str, Any]:
    if not (varies(values, cell) and np.nanstd(values)):  # tiny numbers square to 0
        return {}
    known = values[~np.isnan(values)]
    n = len(known) if len(values) - len(known) >= cell else len(values)
    return rounded_moments(n, known.mean(), known.std())


def rounded_moments(n: int, mean: float, sd: float) -> dict[str, Any]:
    """Rounded to a hundredth of the spread or so, which hides what any one row adds."""
    digits = 2 - int(np.floor(np.log10(sd)))
    return {"n": n, "mean": round(float(mean), digits), "sd": round(float(sd), digits)}


def varies(values: np.ndarray, cell: int) -> bool:
    """Whether enough rows differ from the commonest number. A rare 1 among 0s is a small cell."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return bool(counts.sum() - counts.max(initial=0) >= max(cell, 1))
