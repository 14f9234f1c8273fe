"""Inferring whether a column holds numbers or categories, or is of no use to a model."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.data.checks.spellings import has_two_spellings
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.numbers import LIMIT
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text, key_of

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d\d|\d{4})|\d\d?:\d\d(:\d\d)?"
    rf"|\d\d?\.?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}})([ T].*)?$"
)
DOTTED_CODE = r"^0\d+\.\d+$"
_MANY = 10
_MOST_UNCUT = 20
ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|key|index|no|nr|number|mrn|ssn|serialno|unnamed|column \d+)([^a-z]|$))"
    r"|[a-z](Id|ID)$"
)


def with_inferred_types(table: Table, options: ReadOptions) -> ReadOptions:
    """The options with a type for each column that has no role, and with the units."""
    given = {table.column(n, f"the type {kind}").name: kind for n, kind in options.columns.items()}
    roles = {key_of(name): role for role, name in options.roles.items()}
    groupings = {key_of(name): (name, grouping) for name, grouping in options.groupings}
    cut = {key_of(name) for name, grouping in options.groupings if grouping.get("cuts")}
    kinds: dict[str, str] = {}
    for name in table.names:
        if role := roles.get(key := key_of(name)):
            if name in given and role in ("client", "label"):  # The others may say "ignore".
                raise UserError(f"{name!r} is the {role}, so it takes no type.")
        elif key in groupings:
            spelt, grouping = groupings[key]
            kinds[spelt] = given.get(name, "number" if key in cut else "category")
            if not (name in given or key in cut or grouping.get("groups")):
                check_needs_no_cuts(table, spelt)
        elif options.site:  # A newcomer's further columns may be ones that the consortium left out.
            kinds[name] = given.get(name, "ignore")
        else:
            kinds[name] = given.get(name) or infer_kind(table, table.column(name))[0]
    categories = [name for name, kind in given.items() if kind == "category"]
    kept = [name for name in categories if has_two_spellings(table, name, options.client_column)]
    units = units_of(table, kinds) | options.units
    return options.replace(
        columns=kinds, keep_spellings=options.keep_spellings or kept, units=units
    )


def units_of(table: Table, kinds: Mapping[str, str]) -> dict[str, str]:
    """The unit of each column of numbers that is written with one."""
    numeric = {n: table.column(n) for n in kinds if kinds[n] == "number" and n in table}
    found = {name: column.units(~table.missing(column)) for name, column in numeric.items()}
    return {name: units[0] for name, units in found.items() if len(units) == 1}


def infer_kind(table: Table, column: Column) -> tuple[str, str]:
    """`number`, `category` or `ignore`, and the reason for ignoring."""
    present = table.present(column)
    rows = int(column.counts[present].sum())
    if not rows:
        return "ignore", "is empty"
    if column.counts[present & column.like(_DATE)].sum() > 0.8 * rows:
        return "ignore", "holds dates or times"
    if _holds_numbers(table, column):
        named_so = bool(ID_NAME.search(column.name))
        values = np.unique(column.number[present & np.isfinite(column.number)])
        unique = len(values) > 0.95 * rows and not (values % 1).any()
        counts_up = np.ptp(values) < 1.2 * rows and rows >= 100
        if unique and rows >= 10 and (named_so or counts_up):
            return "ignore", "looks like an identifier"
        return "number", ""
    distinct = column.n_distinct(present)
    if distinct > 0.5 * rows and (distinct > 50 or (distinct > 0.9 * rows and rows >= 10)):
        return "ignore", "looks like an identifier or free text"
    return "category", ""


def _holds_numbers(table: Table, column: Column) -> bool:
    """Mostly numbers is enough: a stray word must be an error, not a change of type."""
    present = table.present(column, numeric=True)
    is_number = present & np.isfinite(column.number)
    if _are_padded_codes(column, is_number):
        return False
    # Bands such as <5 and >10, or a few phrases such as "2 years" and "never", are categories.
    exact = column.n_distinct(is_number & ~column.like(LIMIT))
    if exact < (_MANY if (present & ~is_number).any() else 3) or len(column.units(present)) > 1:
        is_number &= np.isfinite(column.plain)
    return bool(2 * column.counts[is_number].sum() > column.counts[present].sum())


def _are_padded_codes(column: Column, is_number: np.ndarray) -> bool:
    """Codes such as 02134 or 008.45 are often padded, or all as wide. One 07 among ages is not."""
    padded = is_number & column.like(DOTTED_CODE)
    if not (column.number[is_number] % 1).any():
        padded |= is_number & column.like(r"^0\d+$")
    if not padded.any():
        return False
    rows, width = column.counts[is_number].sum(), len(column.first(padded)[1].partition(".")[0])
    as_wide = is_number & column.like(rf"^\d{{{min(width, 99)}}}(\.|$)")
    is_fixed_width = width > 2 and column.counts[as_wide].sum() >= 0.9 * rows
    return bool(is_fixed_width or column.counts[padded].sum() >= 0.05 * rows)


def check_needs_no_cuts(table: Table, name: str, *, is_reported: bool = False) -> None:
    column = table.column(name)
    n = column.n_distinct(table.present(column))
    if n > _MOST_UNCUT and _holds_numbers(table, column):
        cuts = pd.Series(column.number[column.codes]).quantile([1 / 3, 2 / 3], "lower").unique()
        example = ":".join([name, *map(as_text, cuts)])
        other_way = "" if is_reported else ", or pass --category to make each number a group"
        raise UserError(
            f"The {'reported' if is_reported else 'sensitive'} column {name!r} has {n:,} different "
            f"numbers. Say where to cut it into groups, as in {example!r}{other_way}."
        )
