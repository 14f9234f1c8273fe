"""Values that cannot be read without a guess. The error may quote one, so it is never sent on."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import counted, listed
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.numbers import WITH_UNIT
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table

_LARGEST = 1e100  # the square must not overflow when the column is scaled


def check_numbers(table: Table, column: Column, *, may_retype: bool) -> None:
    """Without `may_retype`, as for a trained model, no error suggests another type."""

    def error(values: np.ndarray, remedy: str) -> UserError:
        row, text = column.first(values)
        if may_retype:
            remedy += " If these are codes, make it a category (--category, `table.columns`)."
        return UserError(
            f"Column {column.name!r} holds numbers, but {table.where(row)} has {text[:60]!r} "
            f"({counted(column.counts[values].sum(), 'such row')}). {remedy}"
        )

    present = table.present(column, numeric=True)
    stray, with_unit = (
        present & ~(np.abs(column.number) < _LARGEST),
        present & column.like(WITH_UNIT),
    )
    if len(units := column.units(present)) > 1:
        raise error(with_unit, f"It mixes the units {listed(units)}. Convert it to one.")
    if units and 2 * column.counts[with_unit].sum() < column.counts[present].sum():
        stray |= with_unit  # a typing error, or not the unit of the other cells
    if stray.any():
        remedy = "Correct it, or declare it a missing value (--missing, `table.missing`)."
        raise error(stray, remedy + header_hint(column.first(stray)[0]))
    if (doubtful := present & column.doubtful).any():
        if re.search(r"[.,]\d{3}(?!\d)", column.first(doubtful)[1]):
            doubt = "The mark may set off decimals or thousands. Give the decimal mark"
        else:
            doubt = (
                "The comma may separate choices, since other columns have decimal points. "
                "If it is a decimal mark, say so"
            )
        raise error(doubtful, f"{doubt} (--decimal, `table.decimal`).")
    priced = column.text.filter(present & column.like(r"\p{Sc}"))
    signs = pc.unique(pc.replace_substring_regex(priced, r"\P{Sc}", "")).to_pylist()
    if len(signs) > 1:
        raise UserError(
            f"Column {column.name!r} mixes the currencies {' and '.join(sorted(signs))}. "
            "Convert its amounts to one of them."
        )


def check_units(table: Table, units: Mapping[str, str]) -> None:
    for name, unit in units.items():
        column = table.column(name, "its unit (`table.units`)")
        if other := [u for u in column.units(~table.missing(column)) if u.lower() != unit.lower()]:
            raise UserError(
                f"Column {name!r} is in {listed(other)}, but the study's `table.units` has "
                f"{unit!r}. Convert it."
            )


def check_not_rounded(table: Table, column: Column) -> None:
    if (rounded := column.like(r"^\d([.,]\d+)?[eE]\+\d+$") & column.occurs).any():
        raise UserError(
            f"Column {column.name!r} has an identifier that was rounded like a number, at "
            f"{table.where(column.first(rounded)[0])}, so people cannot be told apart. Export or "
            "load that column as text."
        )


def check_occur(
    values: list[str], column: Column, name: str, purpose: str, options: ReadOptions
) -> None:
    """A mistyped value would keep rows in that were meant to be out, or spellings apart."""
    for value in values:
        if options.scope == "federation" and not column.equal_to([value]).any():
            known = sorted(set(filter(None, column.text[:1000].to_pylist())))
            hint = suggest(value, known)
            raise UserError(f"Column {name!r} has no {value!r} for {purpose}. {hint}")


def header_hint(row: int) -> str:
    hint = " If it is a further header row, skip those (--extra-headers, `table.extra_headers`)."
    return hint if row < 3 else ""
