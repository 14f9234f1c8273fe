"""Columns that can be used, but may not hold what their type or role says."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding, note
from fedbenefit.core.names import listed
from fedbenefit.data.attributes import groups_of
from fedbenefit.data.checks.leaks import gives_away
from fedbenefit.data.checks.persons import repeated_persons
from fedbenefit.data.checks.roles import role_findings
from fedbenefit.data.checks.wild_values import is_wild
from fedbenefit.data.columns import CURRENT_SCORE, LABEL, WEIGHT
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.kinds import DOTTED_CODE, infer_kind
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text, key_of

_SAMPLE = 50_000
_MIN_ROWS = 30
_NAMED_ID = re.compile(r"(?i:^id[_ .]|(^|[^a-z])(uu)?id$)|[a-z](Id|ID)$")
_EXCEL_DAYS = (36526, 49310)  # the years 2000 to 2034
_MISSING_CODES = (-9999, -999, -99, -9, 999, 9999, 99999, 999999)


def column_findings(table: Table, rows: pd.DataFrame, options: ReadOptions) -> Iterator[Finding]:
    sensitive = {key_of(name) for name, _ in options.groupings}
    kinds = {n: kind for n, kind in options.columns.items() if key_of(n) not in sensitive}
    inputs = [name for name, kind in kinds.items() if kind != "ignore"]
    for name in (name for name in kinds if name in table):
        if kinds[name] != "number":
            yield from _not_read_as_numbers(table, table.column(name))
        if kinds[name] == "ignore":
            yield from _ignored(table, table.column(name))
        if not options.person and (kinds[name] == "ignore" or _NAMED_ID.search(name)):
            yield from repeated_persons(table, rows, table.column(name).name, options)
    for name in (name for name in rows if name in table and rows[name].dtype.kind == "f"):
        yield from _far_codes(table, rows[name], is_input=name in inputs)
    for role, name in (("label", LABEL), ("weight", WEIGHT), ("current score", CURRENT_SCORE)):
        if name in rows and rows[name].dtype.kind == "f":
            yield from _far_codes(table, rows[name].rename(options.roles[role]), is_input=False)
    yield from _inputs(table, rows[inputs])
    yield from role_findings(rows[inputs], options)
    yield from _proxies(rows, inputs, options)
    if options.person:
        column = table.column(options.person)
        if (nobody := table.missing(column)[column.codes]).any():
            problem = "Each row that names nobody counts as one person."
            yield note("no_person", problem, column=column.name).at(table.lines[nobody])


def _ignored(table: Table, column: Column) -> Iterator[Finding]:
    if not (reason := infer_kind(table, column)[1]):
        return
    problem = f"It {reason}, so the model does not see it."
    if "identifier" in reason:
        yield note("ignored", problem, "To use it, give it a type.", "category", column.name)
    else:
        remedy = "To use it, turn it into a number, such as an age." if "dates" in reason else ""
        yield note("ignored", problem, remedy, column=column.name)


def _not_read_as_numbers(table: Table, column: Column) -> Iterator[Finding]:
    present = table.present(column, numeric=True)
    is_number = present & np.isfinite(column.number)
    if 2 * column.counts[is_number].sum() <= column.counts[present].sum():
        return
    # A few padded whole numbers are plainly codes. Many may be ages, padded by an export.
    n_distinct = column.n_distinct(is_number)
    if (is_number & column.like(r"^0\d+(\.\d+)?$" if n_distinct > 50 else DOTTED_CODE)).any():
        problem = "It has leading zeros, so it is read as codes."
        yield note("leading_zeros", problem, "If it holds amounts, say so.", "number", column.name)
    elif len(units := column.units(present)) > 1 and n_distinct > 10:
        yield Finding(
            check="mixed_units",
            problem=f"It mixes the units {listed(units)}, so it is not read as numbers.",
            remedy="Convert it to one unit.",
            column=column.name,
        )


def _far_codes(table: Table, column: pd.Series, *, is_input: bool) -> Iterator[Finding]:
    """The usual codes for a missing value, where the check for wild values leaves them in."""
    values = column.to_numpy()
    if not np.isin(values, _MISSING_CODES).any():
        return
    distinct = np.unique(values[~np.isnan(values) & ~(is_input & is_wild(values))])
    for end, rest in ((distinct[:1], distinct[1:]), (distinct[-1:], distinct[:-1])):
        if len(rest) > 1 and end[0] in _MISSING_CODES and abs(end - rest).min() > 2 * np.ptp(rest):
            yield Finding(
                check="far_code",
                problem=f"It has {as_text(end[0])}, far from its other values.",
                remedy="If that stands for a missing value, declare it.",
                option="missing_by_column",
                column=str(column.name),
            ).at(table.lines[values == end[0]])


def _inputs(table: Table, inputs: pd.DataFrame) -> Iterator[Finding]:
    whole = []
    for name in map(str, inputs):
        if _NAMED_ID.search(table.column(name).name):
            problem, remedy = "It is named like an identifier.", "If it is one, leave it out."
            yield Finding(
                check="identifier", problem=problem, remedy=remedy, option="ignore", column=name
            )
        if inputs[name].dtype.kind != "f":
            continue
        values = np.unique(inputs[name].dropna())
        if len(values) > 2 and not (values % 1).any():
            whole.append(name)
        if len(values) > 1 and _EXCEL_DAYS[0] <= values[0] and values[-1] <= _EXCEL_DAYS[1]:
            problem = "It may hold dates as Excel's day numbers, and is used as such."
            yield note("excel_days", problem, column=name)
    if whole:
        problem = f"Read the whole numbers in {listed(whole, 30)} as amounts."
        yield note("whole_numbers", problem, "Make a column of codes a category.", "category")


def _proxies(rows: pd.DataFrame, inputs: list[str], options: ReadOptions) -> Iterator[Finding]:
    """Inputs from which a model can read an attribute."""
    sample = np.random.default_rng(0).permutation(len(rows))[:_SAMPLE]
    for attribute in (each["name"] for each in options.attributes):
        groups = groups_of(rows, options.attributes, attribute)[0]
        known = sample[groups[sample] >= 0]
        for name in inputs if len(known) >= _MIN_ROWS else ():
            if gives_away(rows[name].iloc[known], groups[known]):
                problem = f"It gives away the attribute {attribute!r}."
                yield note("proxy", problem, "To hide that, leave it out.", "ignore", name)
