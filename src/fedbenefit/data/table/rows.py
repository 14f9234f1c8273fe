"""The cleaned and typed rows that a study trains on, or that a saved model predicts for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.splits import Holdout
from fedbenefit.data.columns import CLIENT, LABEL, LINE, PERSON, TEST
from fedbenefit.data.table.classes import class_hint, with_classes
from fedbenefit.data.table.partition import partition_rows
from fedbenefit.data.table.sites import check_label_codes, check_not_copied, recoded
from fedbenefit.data.table.stated import as_stated, check_named
from fedbenefit.data.table.table import Table
from fedbenefit.data.table.typed import as_categories, as_clients, as_labels, as_numbers, as_persons
from fedbenefit.data.values import differ_by_spelling, key_of


def client_rows(frame: pd.DataFrame | Table, study: Study) -> pd.DataFrame:
    """The study's columns under its spelling of their names, with CLIENT, LABEL, LINE, TEST."""
    holdout = Holdout(study.test_share, study.seed)
    return split_rows(frame, study.table, study.attribute_columns, holdout, study.attribute_entries)


def split_rows(
    frame: pd.DataFrame | Table,
    source: TableSource,
    sensitive: Sequence[tuple[str, bool]],
    holdout: Holdout,
    attributes: Sequence[Mapping[str, Any]] = (),
) -> pd.DataFrame:
    """`sensitive` has the attributes' columns, each with whether it is cut.

    Only a partition reads `attributes`.
    """
    table = complete_rows(frame, source)
    kinds = {name: kind for name, kind in source.columns.items() if kind != "ignore"}
    by_key = {key_of(name): kind for name, kind in kinds.items()}
    for name, is_cut in sensitive:
        kinds[name] = "number" if is_cut else by_key.get(key_of(name), "category")
    role = "the study's `table.columns` or `attributes`"
    columns = {name: table.column(name, role) for name in sorted(kinds, key=key_of)}
    named = {*map(key_of, [*source.columns, *kinds, source.client, source.label, source.person])}
    if unnamed := [name for name in table.names if key_of(name) not in named]:
        raise UserError(
            f"The study does not say what to do with {', '.join(map(repr, unnamed[:20]))}. Give "
            "each column a line under `table.columns`: number, category or ignore."
        )
    rows: dict[str, Any] = {}
    role = "`table.keep_spellings`"
    kept = {key_of(table.column(name, role).name) for name in source.keep_spellings}
    for name, column in columns.items():
        if kinds[name] == "number":
            rows[name] = as_numbers(table, column)
        else:
            rows[name] = as_categories(table, column, keep_spellings=key_of(name) in kept)
    label = table.column(source.label or "", "the label")
    own = {LABEL: as_labels(table, label, source.positive)[0]}
    if source.person:
        own[PERSON] = as_persons(table, table.column(source.person, "the person"))
    if source.partition:
        typed = pd.DataFrame(rows | own, copy=False)
        clients = partition_rows(typed, source.partition, attributes, holdout.seed)
    else:
        clients = as_clients(table.column(source.client or CLIENT, "the client"))
        check_not_copied({**rows, LABEL: own[LABEL]}, clients)
    rows |= {CLIENT: clients, **own, LINE: table.lines}
    names = {key_of(name): name for name in clients.categories}
    for client in source.objectives:
        if key_of(client) not in names:
            raise UserError(
                f"An objective is stated for {client!r}, which is not a client. "
                f"{suggest(client, names.values())}"
            )
    order = np.argsort(clients.codes, kind="stable")
    for name in rows:
        rows[name] = rows[name][order]
    sizes = np.bincount(clients.codes)
    if TEST in table:  # a published split
        marks = table.column(TEST, "")
        masks = [marks.number[marks.codes[order]] == 1]
    elif source.person:
        persons = dict(zip(names, np.split(rows[PERSON], np.cumsum(sizes)[:-1]), strict=True))
        masks = list(holdout.by_person(persons).values())
    else:
        masks = [holdout.mask(n, key) for key, n in zip(names, sizes, strict=True)]
    return pd.DataFrame({**rows, TEST: np.concatenate(masks)}, copy=False)


def complete_rows(frame: pd.DataFrame | Table, source: TableSource) -> Table:
    """The table, once each of its rows is known to have a client and a label."""
    if not isinstance(frame, Table):
        frame = Table.of(frame, decimal=source.decimal).only_data()
    frame = recoded(frame, source)
    check_named(frame, source)
    table = as_stated(frame, source)
    if source.partition:  # Until the rows are typed, they are one client's.
        table = table.of_one_client("all")
    if source.client is None and CLIENT not in table:
        raise UserError(
            "Name the column that says which client a row belongs to (--client, `table.client`). "
            f"{suggest('client', table.names)} To make up clients, pass --partition."
        )
    clients = table.column(source.client or CLIENT, "the client")
    all_clients = bool(source.partition) or int(np.count_nonzero(clients.counts)) > 1
    table = with_classes(table, source, all_clients=all_clients)
    for role, name in (("client", source.client or CLIENT), ("label", source.label or "")):
        column = table.column(name, f"the {role}")
        lacking = (table.missing(column) if role == "label" else column.among(()))[column.codes]
        if lacking.any() and not source.drop_incomplete:
            n, first = int(lacking.sum()), table.where(int(np.argmax(lacking)))
            raise UserError(
                f"Column {column.name!r} gives no {role} in {n:,} row{'s, first' * (n > 1)} at "
                f"{first}. Fill such rows in, remove them if they are totals or notes, or have "
                "them skipped (--drop-incomplete, `table.drop_incomplete`)."
                + (class_hint(table, column) if role == "label" else "")
            )
        table = table.without(lacking, f"row{{s}} without a {role}")
    if not len(table):
        raise UserError("The table has a header, but no rows of data. Check the file.")
    check_label_codes(
        table.column(source.label or "", "the label"), table.column(source.client or CLIENT, "")
    )
    return table


def clean_inputs(table: Table, encoding: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows made ready for an encoding that they had no part in, cleaned as in training."""
    rows: dict[str, Any] = {}
    for entry in encoding:
        column = table.column(entry["column"], "the model")
        if entry["kind"] == "category":
            # A word such as NA is a value like any other if it was one in training.
            levels = column.among([str(level) for level in entry["levels"]]) & ~column.among(())
            # An attribute has no levels here. Its groups tell later which spellings differ.
            keep = not entry["levels"] or differ_by_spelling(entry["levels"])
            missing = table.missing(column) & ~levels
            rows[entry["column"]] = column.categories(missing, keep_spellings=keep)[0]
        else:
            rows[entry["column"]] = as_numbers(table, column)
    return pd.DataFrame(rows, index=range(len(table)))
