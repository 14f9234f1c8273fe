"""A column's values as numbers, categories or labels, or an error that names the line."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import listed
from fedbenefit.data.table import limits
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.numbers import WITH_UNIT
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text, key_of

_YES = {
    *("1", "+", "true", "t", "yes", "y", "positive", "pos"),
    *("ja", "wahr", "oui", "vrai", "sí", "si"),
}
_NO = {"0", "-1", "-", "false", "f", "no", "n", "negative", "neg", "nein", "falsch", "non", "faux"}
_LARGEST = 1e100  # the square must not overflow when the column is scaled


def as_numbers(table: Table, column: Column) -> np.ndarray:
    missing = table.missing(column, numeric=True)
    present = ~missing & (column.counts > 0)
    stray, units = present & ~(np.abs(column.number) < _LARGEST), column.units(present)
    if len(units) > 1:
        row, text = column.first(present & column.like(WITH_UNIT))
        raise UserError(
            f"Column {column.name!r} mixes the units {listed(units)}, as in {text!r} at "
            f"{table.where(row)}. Convert it to one unit, or leave it out (--ignore)."
        )
    if units:
        worded = present & column.like(WITH_UNIT)
        if 2 * column.counts[worded].sum() < column.counts[present].sum():
            stray |= worded  # a typing error, or not the unit of the other cells
    if stray.any():
        row, text = column.first(stray)
        others = int(column.counts[stray].sum()) - 1
        raise UserError(
            f"Column {column.name!r} holds numbers, but {table.where(row)} has {text[:60]!r}"
            f"{f', and {others:,} more rows have no number' * (others > 0)}. Correct it, declare "
            "it a missing value (--missing, `table.missing`), or make the column a category "
            "(--category, `table.columns`)." + _header_hint(row)
        )
    if (doubtful := present & column.doubtful).any():
        row, text = column.first(doubtful)
        if not re.search(r"[.,]\d{3}(?!\d)", text):
            raise UserError(
                f"Column {column.name!r} has {text!r} at {table.where(row)}, but other columns "
                "have decimal points. If it lists choices, make it a category (--category, "
                "`table.columns`), or give each choice a column. If the comma is a decimal mark, "
                "say so with --decimal , (`table.decimal`)."
            )
        raise UserError(
            f"Column {column.name!r} has {text!r} at {table.where(row)}, where the mark may set "
            "off decimals or thousands. State the decimal mark: --decimal . or --decimal , "
            "(`table.decimal`)."
        )
    priced = column.text.filter(present & column.like(r"\p{Sc}"))
    signs = pc.unique(pc.replace_substring_regex(priced, r"\P{Sc}", "")).to_pylist()
    if len(signs) > 1:
        raise UserError(
            f"Column {column.name!r} mixes the currencies {' and '.join(sorted(signs))}. "
            "Convert its amounts to one of them."
        )
    return np.where(missing, np.nan, column.number)[column.codes]


def as_categories(table: Table, column: Column, *, keep_spellings: bool = False) -> pd.Categorical:
    missing = table.missing(column)
    fix = "Leave it out (--ignore, `table.columns`), or merge its rare values."
    subject = f"Column {column.name!r}"
    limits.check(column.n_distinct(~missing), limits.CATEGORIES, subject, "categories", fix)
    return column.categories(missing, keep_spellings=keep_spellings)[0]


def as_clients(column: Column) -> pd.Categorical:
    """Only an empty cell is missing here: NA may be a client's name."""
    empty = column.among(())
    fix = "Check that it is the client column, or merge small clients."
    subject = f"The client column {column.name!r}"
    limits.check(column.n_distinct(~empty), limits.CLIENTS, subject, "clients", fix)
    clients = column.categories(empty)[0]
    if len(clients.categories) < 2:
        raise UserError(
            f"The data has only the client {clients.categories[0]!r}, and a federation needs at "
            "least two. Check the client column, or add the other clients' rows."
        )
    return clients


def as_persons(table: Table, column: Column) -> np.ndarray:
    """A whole number for each person. A row that names nobody is a person of its own."""
    if (rounded := column.like(r"^\d([.,]\d+)?[eE]\+\d+$") & (column.counts > 0)).any():
        raise UserError(
            f"Column {column.name!r} has an identifier that was rounded like a number, at "
            f"{table.where(column.first(rounded)[0])}, so people cannot be told apart. Export or "
            "load that column as text."
        )
    persons = pd.factorize(column.keys, sort=True)[0][column.codes]
    nobody = table.missing(column)[column.codes]
    persons[nobody] = persons.max() + 1 + np.arange(nobody.sum())
    return np.unique(persons, return_inverse=True)[1]


def as_list(values: Any) -> list[Any]:
    """From none, one or several."""
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def as_labels(
    table: Table, column: Column, positive: object = None, *, may_have_one_class: bool = False
) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's label, the values that count as positive, and the other values."""
    missing = table.missing(column)
    if (n := column.n_distinct(~missing)) > 50:
        raise UserError(
            f"The label {column.name!r} has {n:,} different values, and must have two. Add a "
            "column that says yes or no for each row, and use that as the label."
        )
    values, merged = column.categories(missing)
    names, sizes = list(values.categories), np.bincount(values.codes)
    keys = [key_of(name) for name in names]
    wanted = {key_of(value): as_text(value) for value in as_list(positive)}
    side = _NO if wanted.keys() & _NO else _YES
    # F and N may be fraud and normal: naming one of them sets it against the other.
    splits_a_side = set() < wanted.keys() < set(keys) <= side
    if is_yes_or_no(names) and wanted.keys() <= side and not splits_a_side:
        chosen = np.array([key in side for key in keys])
    elif absent := [text for key, text in wanted.items() if key not in keys]:
        raise UserError(
            f"The label {column.name!r} never has the positive value {absent[0]!r}. "
            f"{suggest(absent[0], names)}"
        )
    elif not wanted and len(names) > 2:
        rare = int(np.argmin(sizes))
        row = int(np.argmax(values.codes == rare))
        raise UserError(
            f"The label {column.name!r} has {len(names)} values ({listed(names)}), and must have "
            f"two. The rarest is {names[rare]!r}, at "
            f"{table.where(row)}. Correct it, or name the "
            "values to set against all others (--positive, `table.positive`)." + _header_hint(row)
        )
    else:
        chosen = np.isin(keys, list(wanted) or keys[-1 - int(np.argmin(sizes[::-1]))])
    if len(wanted) > 1 and chosen.all() and not may_have_one_class:
        raise UserError(f"Every value of the label {column.name!r} is positive. Name fewer.")
    if (chosen.all() or not chosen.any()) and not may_have_one_class:
        fix = "Check that it is the label column."
        if len(names) > 1:
            fix = "If these differ, name the positive one (--positive, `table.positive`)."
        elif merged and len(set(map(as_text, merged[0]))) > 1:
            fix = f"{listed(merged[0])} count as one value. If they differ, rename one."
        raise UserError(
            f"The label {column.name!r} has one class ({listed(names)}), so there is nothing to "
            f"predict. {fix}"
        )
    ranked = np.argsort(-sizes, kind="stable")
    yes, no = ([names[i] for i in ranked if chosen[i] == wish] for wish in (True, False))
    return chosen[values.codes].astype(np.uint8), yes, no


def _header_hint(row: int) -> str:
    hint = " If it is a further header row, skip those (--extra-headers, `table.extra_headers`)."
    return hint if row < 3 else ""


def is_yes_or_no(values: list[str]) -> bool:
    """Whether the values say which is positive. With both 0 and -1, one may mean "not known"."""
    keys = set(map(key_of, values))
    return keys <= _YES | _NO and not {"0", "-1"} <= keys
