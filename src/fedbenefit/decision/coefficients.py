"""The federation's model as a table, in the data's own units and level names.

A row's linear predictor is the sum of coefficient × first factor × second factor over all terms.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from itertools import pairwise, product
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.decision.families import Gaussian
from fedbenefit.decision.model import SavedModel
from fedbenefit.decision.terms import FederationLinear


@dataclass(frozen=True)
class Factor:
    """A number made of one column's value. All but `number` are 1 where they hold, and else 0."""

    kind: str = "constant"
    """`constant`, `number`, `level`, `interval` or `missing`."""
    column: str = ""
    level: str = ""
    lower: float = np.nan
    """It belongs to the interval, and `upper` does not."""
    upper: float = np.nan

    def __str__(self) -> str:
        if self.kind == "level":
            return f"{self.column} = {self.level}"
        if self.kind == "missing":
            return f"{self.column} is missing"
        if self.kind != "interval":
            return self.column or "(intercept)"
        if self.upper == inf:
            return f"{self.column} >= {self.lower:.5g}"
        if self.lower == -inf:
            return f"{self.column} < {self.upper:.5g}"
        return f"{self.column} in [{self.lower:.5g}, {self.upper:.5g})"


_OF_FACTOR = [each.name for each in fields(Factor)]
_COLUMNS = ["term", "coefficient", "link", *_OF_FACTOR, "fill", *(f"{n}_2" for n in _OF_FACTOR)]


def coefficients_table(saved: SavedModel | None) -> pd.DataFrame:
    """One row per term of the federation's model, with the intercept first.

    Parameters
    ----------
    saved
        That model. Without one, the table is empty.

    Returns
    -------
    pandas.DataFrame
        docs/python.md describes its columns.
    """
    if saved is None:
        return pd.DataFrame(columns=_COLUMNS)
    (term,) = saved.model.terms
    assert isinstance(term, FederationLinear)
    numeric = [entry for entry in saved.encoding if entry["kind"] == "number"]
    others = [entry for entry in saved.encoding if entry["kind"] != "number"]
    family, coefficients = saved.model.family, term.coefficients.astype(float)
    if isinstance(family, Gaussian):
        coefficients = family.scale * coefficients
        coefficients[-1] += family.centre
    slopes = coefficients[: len(numeric)] / [entry["scale"] for entry in numeric]
    intercept = coefficients[-1] - slopes @ [entry["offset"] for entry in numeric]

    records = [_record(intercept, Factor())]
    for entry, slope in zip(numeric, slopes, strict=True):
        records.append(_record(slope, Factor("number", entry["column"])) | {"fill": entry["fill"]})
    indicators = [factors for entry in others for factors in _indicators(entry)]
    for factors, value in zip(indicators, coefficients[len(numeric) : -1], strict=True):
        if value or len(factors) == 1:
            records.append(_record(value, *factors))
    records.sort(key=lambda record: (bool(record["column_2"]), record["column"].casefold()))
    return pd.DataFrame(records, columns=_COLUMNS).assign(link=family.link_name)


def _indicators(entry: Mapping[str, Any]) -> list[tuple[Factor, ...]]:
    """The factors of each of an entry's inputs, in the order of `encode`."""
    name = entry["column"]
    if entry["kind"] == "pair":
        return [first + second for first, second in product(*map(_indicators, entry["of"]))]
    if entry["kind"] == "bins":
        ends = pairwise([-inf, *entry["cuts"], inf])
        return [(Factor("interval", name, lower=lower, upper=upper),) for lower, upper in ends]
    if entry["kind"] == "above":
        return [(Factor("interval", name, lower=entry["cut"], upper=inf),)]
    levels = entry["levels"] if entry["kind"] == "category" else [""]
    return [(Factor("level" if level else "missing", name, level),) for level in levels]


def _record(coefficient: float, *factors: Factor) -> dict[str, Any]:
    first, second = (*factors, Factor())[:2]
    record = {"term": " & ".join(map(str, factors)), "coefficient": float(coefficient)}
    return record | asdict(first) | {f"{key}_2": value for key, value in asdict(second).items()}
