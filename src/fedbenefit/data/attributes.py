"""Sorting a table's rows into the groups of each sensitive attribute."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.data.values import as_text, column_of, levels_of, positions
from fedbenefit.errors import UserError
from fedbenefit.rows import UNKNOWN

Attribute = Mapping[str, Any]
"""An entry of a study's `attributes`."""


def assign_groups(
    table: pd.DataFrame, attributes: Sequence[Attribute]
) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """By attribute: each row's group (UNKNOWN for a missing value), and the groups' names."""
    codes, names = {}, {}
    for attribute in attributes:
        name = attribute["name"]
        groups, names[name] = _assign(table, attribute)
        if len(names[name]) < 2:
            raise UserError(f"Attribute {name!r} has one group, and needs at least two.")
        codes[name] = groups.astype(np.int16)
    return codes, names


def _assign(table: pd.DataFrame, attribute: Attribute) -> tuple[np.ndarray, list[str]]:
    name = attribute["name"]
    column = column_of(table, attribute.get("column") or name, f"Attribute {name!r}")
    groups = attribute.get("groups") or {level: [level] for level in levels_of(column) if level}
    values = [value for members in groups.values() for value in members]
    owner = [i for i, members in enumerate(groups.values()) for _ in members]
    place = positions(column, values)
    for stray in filter(None, map(as_text, column[place < 0].unique())):
        raise UserError(
            f"Column {column.name!r} has the value {stray!r}, which is in no group of the "
            f"attribute {name!r}. Add it to one of that attribute's `groups`."
        )
    return np.array([*owner, UNKNOWN])[place], list(groups)
