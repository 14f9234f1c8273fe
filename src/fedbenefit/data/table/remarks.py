"""How cells were read where that is not plain: one warning for each rule, not for each column."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.config.study import Study
from fedbenefit.core.names import listed
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.numbers import ABOVE, BELOW, LIMIT
from fedbenefit.data.table.sites import has_two_spellings
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.values import as_text, key_of


def remarks(table: Table, rows: pd.DataFrame, study: Study) -> Iterator[str]:
    source = study.table
    numeric = {n: rows[n].dtype.kind == "f" for n in rows if n in table and n != CLIENT}
    yield from _missing(table, numeric, source)
    for name, is_number in (numeric | ({source.client: False} if source.client else {})).items():
        column = table.column(name, "")
        is_client = name == source.client
        missing = column.among(()) if is_client else table.missing(column, numeric=is_number)
        if is_number:
            cuts = [
                cut
                for part in study.attribute_parts
                if key_of(part.column) == key_of(name)
                for cut in part.cuts or ()
            ]
            yield from _numbers(column, ~missing & (column.counts > 0), cuts)
        elif merged := column.categories(missing)[1]:
            yield from _spellings(table, column, merged, source)


def _spellings(
    table: Table, column: Column, merged: list[list[str]], source: TableSource
) -> Iterator[str]:
    name, is_client = column.name, key_of(column.name) == key_of(source.client)
    if key_of(name) in map(key_of, source.keep_spellings):
        yield (
            f"Column {name!r}: kept {listed(merged[0])} apart. If they mean the same, merge "
            "them with --same."
        )
        return
    if is_client or not has_two_spellings(table, column, source.client):
        # That one site writes 1.0 for another's 1 is not worth a word.
        merged = [texts for texts in merged if len(set(map(as_text, texts))) > 1]
        remedy = "" if is_client else " If they differ, list the column in `table.keep_spellings`."
    else:
        remedy = " If they differ, pass --category (`table.keep_spellings`)."
    if merged:
        yield (
            f"Column {name!r}: read {listed(merged[0])} as one value"
            f"{f', and likewise {len(merged) - 1} more' * (len(merged) > 1)}.{remedy}"
        )


def _missing(table: Table, numeric: Mapping[str, bool], source: TableSource) -> Iterator[str]:
    for name, codes in source.missing_by_column.items():
        n = table.column(name, "").counts[table.missing_codes[key_of(name)]].sum()
        yield (
            f"Column {name!r}: read {listed(codes)} as missing, in {n:,} of its rows."
            if n
            else f"Column {name!r} never has the missing code {listed(codes)}. Check it."
        )
    found, places = set(), []
    for name, is_number in numeric.items():
        column = table.column(name, "")
        # Whoever lists the words needs no reminder of the usual ones.
        known = column.among(() if source.missing is None else MISSING)
        words = table.missing(column, numeric=is_number) & ~known & (column.counts > 0)
        words &= ~table.missing_codes.get(key_of(name), np.zeros_like(words))
        if n := column.counts[words].sum():
            found |= set(map(as_text, column.text.filter(words).to_pylist()))
            places.append(f"{name!r} ({n:,} row{'s' * int(n > 1)})")
    label = table.column(source.label or "", "the label")
    struck = table.missing(label) & ~label.among(MISSING)
    if struck.any() and source.missing is not None and not source.missing_by_column.get(label.name):
        found |= set(map(as_text, label.text.filter(struck).to_pylist()))
        places.insert(0, f"the label {label.name!r}")
    if places:
        yield f"Read {listed(sorted(found))} as missing in {listed(places, 30, str)}. " + (
            "`table.missing` lists such words."
            if source.missing is None
            else "If a code is a real value in some column, give it as --missing COLUMN=CODE."
        )


def _numbers(column: Column, present: np.ndarray, cuts: list[float]) -> Iterator[str]:
    name = column.name
    if (present & column.like("%")).any():
        yield f"Column {name!r}: read percentages as fractions, so 12% is 0.12."
    for unit in column.units(present):
        yield f"Column {name!r}: read as numbers in {unit!r}. If they are codes, pass --category."
    if (limits := present & column.like(LIMIT)).any():
        row, text = column.first(limits)
        edge = round(column.number[column.codes[row]], 12) + 0
        yield (
            f"Column {name!r}: read a limit as the number at its edge, so {text!r} is "
            f"{edge:g}, in {column.counts[limits].sum():,} of its "
            "rows. For another number, pass --same COLUMN=NUMBER:LIMIT."
        )
    for cut in cuts:
        under = column.number < cut
        if (either := limits & np.where(under, column.like(ABOVE), column.like(BELOW))).any():
            yield (
                f"Column {name!r} has {column.first(either)[1]!r}, which may lie on either side "
                f"of the cut at {cut:g}. Move the cut, or give it a number with --same."
            )
