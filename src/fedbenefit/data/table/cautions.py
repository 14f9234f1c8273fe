"""Warnings about data that can be used, but perhaps not as its owner expects."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedbenefit.config.study import Study
from fedbenefit.core.names import listed
from fedbenefit.data.agreement import disagreements
from fedbenefit.data.attributes import Groups
from fedbenefit.data.checks.leaks import gives_away
from fedbenefit.data.checks.wild_values import is_wild
from fedbenefit.data.columns import CLIENT, LABEL, PERSON, TEST
from fedbenefit.data.facts import facts_of
from fedbenefit.data.table.kinds import ID_NAME
from fedbenefit.data.table.remarks import remarks
from fedbenefit.data.table.table import Table
from fedbenefit.data.table.typed import as_labels, is_yes_or_no
from fedbenefit.data.values import as_text

_FEW_ROWS = 50
_FEW_TESTED = 10
_SAMPLE = 50_000
_LEAST_COMPARED = 30
_PERSON_NAME = re.compile(r"(?i)patient|person|subject|participant|respondent|student|^pid$")
_EXCEL_DAYS = (36526, 49310)  # the years 2000 to 2034
_MISSING_CODES = (-9999, -999, -99, -9, 999, 9999, 99999, 999999)


def cautions(table: Table, rows: pd.DataFrame, groups: Groups, study: Study) -> Iterator[str]:
    yield from _label(table, study)
    yield from remarks(table, rows, study)
    yield from _far_codes(table, rows, study)
    yield from _sites(table, rows)
    yield from _inputs(table, rows, study)
    yield from _giveaways(rows, groups, study)
    yield from _clients(rows, groups, study)
    if study.table.person:
        yield from _persons(table, rows, study.table.person)
    else:
        yield from _repeats(table, study)


def _label(table: Table, study: Study) -> Iterator[str]:
    source = study.table
    label = table.column(source.label or "", "the label")
    _, yes, no = as_labels(table, label, source.positive)
    if len(yes) + len(no) > 2:
        yield (
            f"The label has {len(yes) + len(no)} values: {listed(yes)} count{'s' * (len(yes) < 2)}"
            f" as positive, and {listed(no)} as negative."
            + " Check that none is a typing error."
            * (not is_yes_or_no([*yes, *no]))
        )


def _far_codes(table: Table, rows: pd.DataFrame, study: Study) -> Iterator[str]:
    """The usual codes for a missing value, where the check for wild values leaves them in."""
    inputs = study.columns_seen(with_attributes=False)
    for name in (name for name in rows if name in table and rows[name].dtype.kind == "f"):
        values = rows[name].to_numpy()
        if name in inputs:
            values = values[~is_wild(values)]
        values = np.unique(values[~np.isnan(values)])
        for end, rest in ((values[:1], values[1:]), (values[-1:], values[:-1])):
            is_code = len(rest) > 1 and end[0] in _MISSING_CODES
            if is_code and abs(end - rest).min() > 2 * np.ptp(rest):
                text = as_text(end[0])
                yield (
                    f"Column {name!r} has {text}, far from its other values. If that stands for "
                    f"a missing value, pass --missing {shlex.quote(f'{name}={text}')}."
                )


def _sites(table: Table, rows: pd.DataFrame) -> Iterator[str]:
    names = [name for name in rows if name in table and name != CLIENT]
    kinds = {name: "number" if rows[name].dtype.kind == "f" else "category" for name in names}
    outlines = {
        str(site): {n: {"kind": k, **facts_of(own[n], k, 1)} for n, k in kinds.items()}
        for site, own in rows.groupby(CLIENT, observed=True)
        if len(own) >= _LEAST_COMPARED
    }
    for facts in (facts for own in outlines.values() for facts in own.values()):
        if "levels" in facts:  # a missing value is no spelling that sites share
            facts["levels"] = list(filter(None, facts["levels"]))
    yield from (each.text for each in disagreements(outlines))


def _repeats(table: Table, study: Study) -> Iterator[str]:
    """An identifier that the models don't see still tells that they see one person twice."""
    sites = table.column(study.table.client or CLIENT, "")
    for name, kind in study.table.columns.items():
        if kind != "ignore" or name not in table:
            continue
        column = table.column(name, "")
        if not (ID_NAME.search(column.name) or _PERSON_NAME.search(column.name)):
            continue
        known = ~table.missing(column)[column.codes]
        pairs = pd.DataFrame({"site": sites.codes[known], "id": column.codes[known]})
        n = int(pairs.duplicated().sum())
        # A few values with many rows each are wards or the like.
        if n and len(pairs) - n >= max(20, len(pairs) / 100):
            yield (
                f"Column {column.name!r} repeats an earlier value in {n:,} of its rows. If it "
                f"tells whose row it is, pass --person {shlex.quote(column.name)}: a model "
                "tested on people that it was trained on looks better than it is."
            )


def _inputs(table: Table, rows: pd.DataFrame, study: Study) -> Iterator[str]:
    whole = []
    for name, kind in study.input_columns.items():
        if re.search(r"(?i:(^|[^a-z])(uu)?id$)|[a-z](Id|ID)$", table.column(name, "").name):
            yield (
                f"Column {name!r} is named like an identifier. If it is one, pass --ignore, or "
                "--person if it tells whose row it is."
            )
        if kind == "number":
            values = np.unique(rows[name].dropna())
            if len(values) > 2 and not (values % 1).any():
                whole.append(name)
            if len(values) > 1 and _EXCEL_DAYS[0] <= values[0] and values[-1] <= _EXCEL_DAYS[1]:
                yield f"Column {name!r} may hold dates as Excel's day numbers, and is used as such."
    if whole:
        yield (
            f"Read the whole numbers in {listed(whole, 30)} as amounts. Pass --category for a "
            "column whose numbers are codes."
        )


def _giveaways(rows: pd.DataFrame, groups: Groups, study: Study) -> Iterator[str]:
    sample = np.random.default_rng(0).permutation(len(rows))[:_SAMPLE]
    for attribute, codes in groups[0].items():
        known = sample[codes[sample] >= 0]
        for name in study.columns_seen(with_attributes=False):
            if len(known) >= _LEAST_COMPARED and gives_away(rows[name].iloc[known], codes[known]):
                yield (
                    f"Column {name!r} gives away the attribute {attribute!r}. To hide that, pass "
                    "--ignore."
                )


def _persons(table: Table, rows: pd.DataFrame, name: str) -> Iterator[str]:
    column = table.column(name, "the person")
    if n := column.counts[table.missing(column)].sum():
        yield f"Column {name!r} is missing in {n:,} of its rows. Each counts as one person."
    if n := rows[[PERSON, CLIENT]].drop_duplicates()[PERSON].value_counts().gt(1).sum():
        yield (
            f"Values of {name!r} that occur at several clients: {n:,}. If these are the same "
            "people, the others' model has seen some of a client's people, which flatters joining."
        )


def _clients(rows: pd.DataFrame, groups: Groups, study: Study) -> Iterator[str]:
    names, client = rows[CLIENT].cat.categories, rows[CLIENT].cat.codes.to_numpy(int)
    sizes, positives = np.bincount(client), np.bincount(client, rows[LABEL])
    troubles = {
        f"Fewer than {_FEW_ROWS} rows, so few clear verdicts": sizes < _FEW_ROWS,
        "Only one class, so no model of their own": (positives == 0) | (positives == sizes),
    }
    for attribute, codes in groups[0].items():
        counts = np.zeros((len(names), len(groups[1][attribute]) + 1), int)
        np.add.at(counts, (client, codes), 1)
        present = counts[:, :-1] > 0
        lone = present.sum(1) < 2
        troubles[f"Fewer than two groups of {attribute!r}, so no disparity on it"] = lone
        if not study.methods:  # the decision tests on all rows
            continue
        tested = np.zeros_like(counts)
        np.add.at(tested, (client, codes), rows[TEST].to_numpy(int))
        rare = (present & (tested[:, :-1] < _FEW_TESTED)).any(1) & (sizes >= _FEW_ROWS)
        troubles[
            f"A group of {attribute!r} with under {_FEW_TESTED} test rows, too few to judge "
            "its disparity (merge rare groups in the study's `attributes`)"
        ] = rare & ~lone
    for trouble, chosen in troubles.items():
        if chosen.any():
            yield f"{trouble}: client{'s' * int(chosen.sum() > 1)} {listed(list(names[chosen]))}."
