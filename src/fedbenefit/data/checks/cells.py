"""How cells were read where that is not plain: classes, missing values, spellings and limits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding, note
from fedbenefit.core.names import counted, listed
from fedbenefit.data.checks.spellings import has_two_spellings
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.numbers import ABOVE, BELOW, LIMIT
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.table.typed import as_labels, is_yes_or_no
from fedbenefit.data.values import as_text, key_of


def cell_findings(table: Table, rows: pd.DataFrame, options: ReadOptions) -> Iterator[Finding]:
    is_number = {n: rows[n].dtype.kind == "f" for n in rows if n in table and n != CLIENT}
    if options.outcome == "binary":
        yield from _classes(table, options)
    else:
        yield from _numbers(table, table.column(options.roles["label"]), options)
    yield from _missing_codes(table, options)
    yield from _missing_words(table, is_number, options)
    for name in is_number:
        check = _numbers if is_number[name] else _spellings
        yield from check(table, table.column(name), options)
    if options.client and options.client in table:
        yield from _spellings(table, table.column(options.client), options)


def _classes(table: Table, options: ReadOptions) -> Iterator[Finding]:
    label, (_, yes, no) = options.roles["label"], as_labels(table, options)
    is_plain = is_yes_or_no([*yes, *no])
    if len(yes) + len(no) > 2:
        problem = f"Counted {listed(yes)} as positive, and {listed(no)} as negative."
        remedy = "" if is_plain else "Check that none is a typing error."
        yield note("label_values", problem, remedy, column=label)
    elif not (is_plain or options.positive):
        problem = f"Took {yes[0]!r} as the positive label, because it is not the commoner value."
        yield note(
            "positive_label", problem, "If that is wrong, name the other.", "positive", label
        )


def _missing_codes(table: Table, options: ReadOptions) -> Iterator[Finding]:
    for name, codes in options.missing_by_column.items():
        if n := table.column(name).counts[table.missing_codes[key_of(name)]].sum():
            problem = f"Read {listed(codes)} as missing, in {counted(n, 'row')}."
            yield note("missing_code", problem, column=name, rows=int(n))
        else:
            problem = f"It never has the missing code {listed(codes)}."
            yield Finding(check="no_effect", problem=problem, remedy="Check the code.", column=name)


def _missing_words(
    table: Table, is_number: dict[str, bool], options: ReadOptions
) -> Iterator[Finding]:
    """One finding for all columns, since a file writes the same word in each."""
    found, places = set(), []
    for name in is_number:
        column = table.column(name)
        # Whoever lists the words needs no reminder of the usual ones.
        known = column.among(() if options.missing is None else MISSING)
        words = table.missing(column, numeric=is_number[name]) & ~known & column.occurs
        words &= ~table.missing_codes.get(key_of(name), np.zeros_like(words))
        if n := column.counts[words].sum():
            found |= set(map(as_text, column.text.filter(words).to_pylist()))
            places.append(f"{name!r} ({counted(n, 'row')})")
    label = table.column(options.roles["label"])
    in_label = table.missing(label) & ~label.among(MISSING)
    if in_label.any() and options.missing and key_of(label.name) not in table.missing_codes:
        found |= set(map(as_text, label.text.filter(in_label).to_pylist()))
        places.insert(0, f"the label {label.name!r}")
    if not places:
        return
    problem = f"Read {listed(sorted(found))} as missing in {listed(places, 30, str)}."
    if options.missing is None:
        yield note("missing_word", problem, "`table.missing` lists such words.")
    else:
        remedy = "If a code is a real value in some column, give it for single columns."
        yield note("missing_word", problem, remedy, "missing_by_column")


def _spellings(table: Table, column: Column, options: ReadOptions) -> Iterator[Finding]:
    name, is_client = column.name, key_of(column.name) == key_of(options.client)
    merged = column.categories(column.is_empty if is_client else table.missing(column))[1]
    if not merged:
        return
    if key_of(name) in map(key_of, options.keep_spellings):
        problem, remedy = f"Kept {listed(merged[0])} apart.", "If they mean the same, merge them."
        yield note("kept_spellings", problem, remedy, "same", name)
        return
    if is_client or not has_two_spellings(table, name, options.client_column):
        # That one site writes 1.0 for another's 1 is not worth a word.
        merged = [texts for texts in merged if len(set(map(as_text, texts))) > 1]
        option = "keep_spellings"
    else:
        option = "keep_spellings" if options.other_columns == "refuse" else "category"
    if not merged:
        return
    more = f", and likewise {len(merged) - 1} more" if merged[1:] else ""
    problem = f"Read {listed(merged[0])} as one value{more}."
    if is_client:
        yield note("merged_spellings", problem, column=name)
    else:
        yield note("merged_spellings", problem, "If they differ, keep them apart.", option, name)


def _numbers(table: Table, column: Column, options: ReadOptions) -> Iterator[Finding]:
    name, present = column.name, table.present(column, numeric=True)
    if (present & column.like("%")).any():
        yield note("percentages", "Read percentages as fractions, so 12% is 0.12.", column=name)
    for unit in column.units(present):
        remedy = "If they are codes, make it a category."
        yield note("unit", f"Read as numbers in {unit!r}.", remedy, "category", name)
    if not (limits := present & column.like(LIMIT)).any():
        return
    row, text = column.first(limits)
    edge = round(column.number[column.codes[row]], 12) + 0
    problem = f"Read a limit as the number at its edge, so {text!r} is {edge:g}."
    remedy = "For another number, merge the limit into it."
    yield note("limit", problem, remedy, "same", name).at(table.lines[limits[column.codes]])
    groupings = (grouping for own, grouping in options.groupings if key_of(own) == key_of(name))
    for cut in (cut for grouping in groupings for cut in grouping.get("cuts") or ()):
        either = limits & np.where(column.number < cut, column.like(ABOVE), column.like(BELOW))
        if either.any():
            yield Finding(
                check="limit_at_cut",
                problem=f"{column.first(either)[1]!r} may be on either side of {cut:g}.",
                remedy="Move the cut, or merge the limit into a number.",
                option="same",
                column=name,
            ).at(table.lines[either[column.codes]])
