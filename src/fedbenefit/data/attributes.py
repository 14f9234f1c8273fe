"""Sorting a table's rows into the groups of each sensitive attribute."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.core.rows import UNKNOWN
from fedbenefit.data.values import as_text, column_of, levels_of, numbers, positions

AttributeEntry = Mapping[str, Any]
"""An entry of a study's `attributes`."""
Groups = tuple[dict[str, np.ndarray], dict[str, list[str]]]
"""By attribute: each row's group (UNKNOWN for a missing value), and the groups' names."""
MAX_GROUPS = 100


def assign_groups(
    table: pd.DataFrame, attributes: Sequence[AttributeEntry], *, needs_two: bool = True
) -> Groups:
    """For all of a study's rows. With `needs_two`, each attribute must have two groups."""
    codes, names = {}, {}
    for attribute in attributes:
        name = attribute["name"]
        for part in parts_of(attributes, name) if needs_two else ():
            _check_cuts(table, part, name)
        codes[name], names[name] = groups_of(table, attributes, name)
        if needs_two and len(names[name]) < 2:
            raise UserError(
                f"Attribute {name!r} has {'one group' if names[name] else 'no values'}, and needs "
                "at least two groups. Check its column, or leave the attribute out."
            )
    return codes, names


def groups_of(
    table: pd.DataFrame, attributes: Sequence[AttributeEntry], name: str
) -> tuple[np.ndarray, list[str]]:
    """Each row's group of one attribute, and the groups' names, however few there are."""
    first, *others = parts_of(attributes, name)
    groups, names = _assign(table, first, name)
    for part in others:
        groups, names = _cross(groups, names, *_assign(table, part, name))
        _check_count(names, name)
    return groups.astype(np.int16), names


def parts_of(attributes: Sequence[AttributeEntry], name: str) -> list[AttributeEntry]:
    """Each with its `column`. In `cross`, a name is that of another attribute, or of a column."""
    plain = {each["name"]: each for each in attributes if not each.get("cross")}
    (attribute,) = (each for each in attributes if each["name"] == name)
    parts = (
        plain.get(part, {"column": part}) if isinstance(part, str) else part
        for part in attribute.get("cross") or [attribute]
    )
    return [{**part, "column": part.get("column") or part["name"]} for part in parts]


def groupings_of(attributes: Sequence[AttributeEntry]) -> list[tuple[str, AttributeEntry]]:
    """Each column that the attributes read, with its `groups` or `cuts`."""
    parts = (part for each in attributes for part in parts_of(attributes, each["name"]))
    return [(part["column"], part) for part in parts]


def _column(table: pd.DataFrame, part: AttributeEntry, name: str) -> pd.Series:
    return column_of(table, part["column"], f"Attribute {name!r}")


def _assign(table: pd.DataFrame, part: AttributeEntry, name: str) -> tuple[np.ndarray, list[str]]:
    column = _column(table, part, name)
    if part.get("cuts"):
        return _cut(column, part["cuts"])
    groups = part.get("groups") or {level: [level] for level in levels_of(column) if level}
    _check_count(list(groups), name)
    values = [value for listed_values in groups.values() for value in listed_values]
    owner = [i for i, listed_values in enumerate(groups.values()) for _ in listed_values]
    place = positions(column, values)
    others = column[place < 0].unique() if (place < 0).any() else ()
    for stray in filter(None, map(as_text, others)):
        raise UserError(
            f"Column {column.name!r} has the value {stray!r}, which is in no group of the "
            f"attribute {name!r}. Add it to one of that attribute's `groups`."
        )
    return np.array([*owner, UNKNOWN])[place], list(groups)


def _cut(column: pd.Series, cuts: Sequence[float]) -> tuple[np.ndarray, list[str]]:
    """A cut starts a new group: cuts at 30 and 50 put 30 in the middle one."""
    values, points = numbers(column), [as_text(cut) for cut in cuts]
    between = [f"{low} to under {high}" for low, high in pairwise(points)]
    groups = np.where(np.isnan(values), UNKNOWN, np.searchsorted(cuts, values, side="right"))
    return groups, [f"under {points[0]}", *between, f"{points[-1]} or more"]


def _check_cuts(table: pd.DataFrame, part: AttributeEntry, name: str) -> None:
    if not part.get("cuts"):
        return
    column = _column(table, part, name)
    if len(set(_cut(column, part["cuts"])[0].tolist()) - {UNKNOWN}) == 1:
        raise UserError(
            f"Column {column.name!r} runs from {np.nanmin(numbers(column)):g} to "
            f"{np.nanmax(numbers(column)):g}, so cutting it at "
            f"{', '.join(map(as_text, part['cuts']))} leaves one group. Choose cuts in that range."
        )


def _cross(
    first: np.ndarray, first_names: list[str], second: np.ndarray, second_names: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The pairs that occur. A row that lacks either value is in none."""
    known, n = (first != UNKNOWN) & (second != UNKNOWN), len(second_names)
    groups = np.full(len(first), UNKNOWN)
    pairs, groups[known] = np.unique((first * n + second)[known], return_inverse=True)
    return groups, [f"{first_names[pair // n]} × {second_names[pair % n]}" for pair in pairs]


def _check_count(groups: Sequence[str], name: str) -> None:
    if len(groups) > MAX_GROUPS:
        raise UserError(
            f"Attribute {name!r} has {len(groups):,} groups, and the limit is {MAX_GROUPS}. "
            "Merge its values with `groups`, or give `cuts` if they are numbers."
        )
