"""A column's values as numbers, categories or labels, or an error that names the line."""

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import listed
from fedbenefit.data.checks.refusals import check_not_rounded, check_numbers, header_hint
from fedbenefit.data.table import limits
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text, differ_by_spelling, key_of

_YES = {
    *("1", "+", "true", "t", "yes", "y", "positive", "pos"),
    *("ja", "wahr", "oui", "vrai", "sí", "si"),
}
_NO = {"0", "-1", "-", "false", "f", "no", "n", "negative", "neg", "nein", "falsch", "non", "faux"}
_OR_GRADES = " If they are amounts or grades, pass --outcome number (`table.outcome`)."


def as_numbers(table: Table, column: Column, *, may_retype: bool) -> np.ndarray:
    check_numbers(table, column, may_retype=may_retype)
    return np.where(table.missing(column, numeric=True), np.nan, column.number)[column.codes]


def as_categories(table: Table, column: Column, keep_spellings: bool) -> pd.Categorical:
    missing = table.missing(column)
    fix = "Leave it out (--ignore, `table.columns`), or merge its rare values."
    subject = f"Column {column.name!r}"
    limits.check(column.n_distinct(~missing), limits.CATEGORIES, subject, "categories", fix)
    return column.categories(missing, keep_spellings=keep_spellings)[0]


def as_known_categories(table: Table, column: Column, levels: list[str]) -> pd.Categorical:
    """An attribute has no `levels`. Its groups tell later which spellings differ."""
    missing = table.missing(column) & (column.is_empty | ~column.among(levels))
    return column.categories(missing, keep_spellings=not levels or differ_by_spelling(levels))[0]


def as_clients(column: Column) -> pd.Categorical:
    """Only an empty cell is missing here: NA may be a client's name."""
    empty = column.is_empty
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
    check_not_rounded(table, column)
    persons = pd.factorize(column.keys, sort=True)[0][column.codes]
    nobody = table.missing(column)[column.codes]
    persons[nobody] = persons.max() + 1 + np.arange(nobody.sum())
    return np.unique(persons, return_inverse=True)[1]


def as_amounts(table: Table, options: ReadOptions, role: str) -> np.ndarray:
    """The numbers of the column with that role: the label, time, weight or current score."""
    column = table.column(options.roles[role], f"the {role}")
    values = as_numbers(table, column, may_retype=False)
    if role in ("time", "weight") and (low := values < 0 if role == "time" else values <= 0).any():
        raise UserError(
            f"The {role} {column.name!r} must be {'0 or more' if role == 'time' else 'above 0'}, "
            f"but {table.where(low.argmax())} has {as_text(values[low][0])}. Correct it, or leave "
            "such rows out (--drop, `table.drop`)."
        )
    if options.scope != "federation" or role == "weight":
        return values
    if len(np.unique(values[~np.isnan(values)])) < 2:
        raise UserError(
            f"The {role} {column.name!r} has fewer than two different numbers. Check that it is "
            "the right column."
        )
    if role == "time" and options.horizon and options.horizon > values.max():
        raise UserError(
            f"Nobody is followed up to the horizon {options.horizon:g}: {column.name!r} ends at "
            f"{values.max():g}. Give an earlier one, in that column's unit (--horizon, "
            "`table.horizon`)."
        )
    return values


def check_events_by_horizon(events: np.ndarray, times: np.ndarray, options: ReadOptions) -> None:
    if options.horizon and options.horizon < (first := times[events == 1].min()):
        raise UserError(
            f"Nobody has the event by the horizon {options.horizon:g}: the first is at {first:g}. "
            f"Give a later one, in the unit of {options.roles['time']!r} (--horizon, "
            "`table.horizon`)."
        )


def as_labels(table: Table, options: ReadOptions) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's label, the values that count as positive, and the other values."""
    column = table.column(options.roles["label"], "the label")
    missing, is_alone = table.missing(column), options.scope == "one_client"
    if (n := column.n_distinct(~missing)) > 50:
        raise UserError(
            f"The label {column.name!r} has {n:,} different values, and must have two. Add a "
            "column that says yes or no for each row, and use that as the label. To predict a "
            "number, pass --outcome number (`table.outcome`)."
        )
    values, merged = column.categories(missing)
    names, sizes = list(values.categories), np.bincount(values.codes)
    keys = [key_of(name) for name in names]
    wanted = {key_of(value): as_text(value) for value in options.positive_values}
    side = _NO if wanted.keys() & _NO else _YES
    # F and N may be fraud and normal: naming one of them sets it against the other.
    splits_a_side = set() < wanted.keys() < set(keys) <= side
    if is_yes_or_no(names) and wanted.keys() <= side and not splits_a_side:
        chosen = np.array([key in side for key in keys])
    elif is_alone:  # It may lack a positive value, and its rarer value may be common elsewhere.
        if not wanted:
            raise UserError(f"Name the positive value of the label {column.name!r} (--positive).")
        chosen = np.bincount(values.codes, column.rows_with(wanted.values())) > 0
        if len(names) > 1 and len(set(chosen)) == 1:
            raise UserError(f"--positive matches all or none of the label's {listed(names)}.")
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
            f"two. The rarest is {names[rare]!r}, at {table.where(row)}. Correct it, or name the "
            "values to set against all others (--positive, `table.positive`)."
            + (_OR_GRADES if np.isfinite(column.number[~missing & column.occurs]).all() else "")
            + header_hint(row)
        )
    else:
        chosen = np.isin(keys, list(wanted) or keys[-1 - int(np.argmin(sizes[::-1]))])
    # Without censoring, every row has the event.
    is_uncensored = "time" in options.roles and chosen.all() and (wanted or is_yes_or_no(names))
    may_be_one_class = is_alone or is_uncensored
    if len(wanted) > 1 and chosen.all() and not may_be_one_class:
        raise UserError(f"Every value of the label {column.name!r} is positive. Name fewer.")
    if (chosen.all() or not chosen.any()) and not may_be_one_class:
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


def is_yes_or_no(values: list[str]) -> bool:
    """Whether the values say which is positive. With both 0 and -1, one may mean "not known"."""
    keys = set(map(key_of, values))
    return keys <= _YES | _NO and not {"0", "-1"} <= keys
