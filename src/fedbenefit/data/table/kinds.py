"""Guessing whether a column holds numbers or categories, or is of no use to a model."""

import re

import numpy as np

from fedbenefit.core.names import listed
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.numbers import LIMIT
from fedbenefit.data.table.table import Table

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d\d|\d{4})|\d\d?:\d\d(:\d\d)?"
    rf"|\d\d?\.?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}})([ T].*)?$"
)
_DOTTED_CODE = r"^0\d+\.\d+$"
_MANY = 10
ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|key|index|no|nr|number|mrn|ssn|serialno|unnamed|column \d+)([^a-z]|$))"
    r"|[a-z](Id|ID)$"
)


def guess_kind(table: Table, column: Column) -> tuple[str, str]:
    """`number`, `category` or `ignore`, and the reason for ignoring."""
    present = ~table.missing(column) & (column.counts > 0)
    rows = int(column.counts[present].sum())
    if not rows:
        return "ignore", "is empty"
    if column.counts[present & column.like(_DATE)].sum() > 0.8 * rows:
        return "ignore", "holds dates or times"
    if holds_numbers(table, column):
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


def holds_numbers(table: Table, column: Column) -> bool:
    """Mostly numbers is enough: a stray word must be an error, not a change of type."""
    present = ~table.missing(column, numeric=True) & (column.counts > 0)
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
    padded = is_number & column.like(_DOTTED_CODE)
    if not (column.number[is_number] % 1).any():
        padded |= is_number & column.like(r"^0\d+$")
    if not padded.any():
        return False
    rows, width = column.counts[is_number].sum(), len(column.first(padded)[1].partition(".")[0])
    as_wide = is_number & column.like(rf"^\d{{{min(width, 99)}}}(\.|$)")
    is_fixed_width = width > 2 and column.counts[as_wide].sum() >= 0.9 * rows
    return bool(is_fixed_width or column.counts[padded].sum() >= 0.05 * rows)


def why_no_number(table: Table, column: Column) -> str:
    """For a column that was not taken for numbers, a warning if it looks like them."""
    present = ~table.missing(column, numeric=True) & (column.counts > 0)
    is_number = present & np.isfinite(column.number)
    if 2 * column.counts[is_number].sum() <= column.counts[present].sum():
        return ""
    # A few padded whole numbers are plainly codes. Many may be ages, padded by an export.
    pattern = r"^0\d+(\.\d+)?$" if column.n_distinct(is_number) > 50 else _DOTTED_CODE
    if (coded := is_number & column.like(pattern)).any():
        return (
            f"Column {column.name!r} has leading zeros, as in {column.first(coded)[1]!r}, so it "
            "is read as codes. If it holds amounts, pass --number."
        )
    if len(units := column.units(present)) > 1 and column.n_distinct(is_number) > _MANY:
        return (
            f"Column {column.name!r} mixes the units {listed(units)}, so it is not read as "
            "numbers. Convert it to one unit, or pass --ignore."
        )
    return ""
