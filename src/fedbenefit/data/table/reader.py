"""From a file, a folder or a DataFrame to typed rows and findings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.federation import (
    check_label_codes,
    check_no_hidden_wild_outcome,
    check_not_copied,
)
from fedbenefit.data.checks.table import table_findings
from fedbenefit.data.columns import CLIENT, CURRENT_SCORE, LABEL, LINE, PERSON, TIME, WEIGHT
from fedbenefit.data.table import typed
from fedbenefit.data.table.cleaning import clean
from fedbenefit.data.table.kinds import check_needs_no_cuts, with_inferred_types
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.partition import partition_rows
from fedbenefit.data.table.sources import Source, load
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import key_of


class ColumnError(UserError):
    """A column does not fit its type or role. The message may quote a cell; these two do not."""

    def __init__(self, message: str, column: str = "", role: str = "") -> None:
        super().__init__(message)
        self.column, self.role = column, role


@dataclass(frozen=True)
class Reading:
    rows: pd.DataFrame
    """In the source's order: the typed columns, LINE, and one for each role, such as LABEL."""
    options: ReadOptions
    """With the types and units that were inferred."""
    table: Table
    """The cells of those rows."""

    @cached_property
    def findings(self) -> list[Finding]:
        """What was skipped or assumed, and what is suspect."""
        return [*self.table.findings, *table_findings(self.table, self.rows, self.options)]


def read(source: Source, options: ReadOptions) -> Reading:
    """Read a user's table. Every command and function of fedbenefit does so through this one.

    Parameters
    ----------
    source : path, DataFrame or Table
        A file, a folder with one file for each client, or cells that are in memory already.
    options : ReadOptions
        The columns' roles and types, and what the file leaves open.

    Returns
    -------
    Reading
        The rows and the findings. What cannot be read without a guess raises `UserError`.
    """
    table = clean(load(source, options), options)
    roles = _role_columns(table, options)
    if options.other_columns == "infer":
        options = with_inferred_types(table, options)
    elif options.other_columns == "refuse":
        _check_all_listed(table, options)
    columns = _typed_columns(table, options)
    if options.partition:
        rows = pd.DataFrame(columns | roles, copy=False)
        clients = partition_rows(rows, options.partition, options.attributes, options.seed)
        roles = {CLIENT: clients, **roles}
    elif options.scope == "federation":
        outcome = {name: roles[name] for name in (LABEL, TIME) if name in roles}
        check_not_copied(columns | outcome, roles[CLIENT])
        if options.outcome == "number":
            check_no_hidden_wild_outcome(table, roles[LABEL], roles[CLIENT])
    return Reading(pd.DataFrame(columns | roles | {LINE: table.lines}, copy=False), options, table)


def _role_columns(table: Table, options: ReadOptions) -> dict[str, Any]:
    """A new role needs a key in `TableOptions`, an entry in its `roles`, and a branch here."""
    columns: dict[str, Any] = {}
    if options.reads_clients:
        columns[CLIENT] = typed.as_clients(table.column(options.client_column))
        if options.outcome == "binary":
            check_label_codes(table.column(options.roles["label"]), columns[CLIENT])
    elif options.site:
        columns[CLIENT] = pd.Categorical.from_codes(np.zeros(len(table), int), [options.site])
    amounts = {"time": TIME, "weight": WEIGHT, "current score": CURRENT_SCORE}
    if options.outcome == "number":
        amounts["label"] = LABEL
    elif options.label:
        with _reading(options.label, "label"):
            columns[LABEL] = typed.as_labels(table, options)[0]
    if options.person:
        with _reading(options.person, "person"):
            columns[PERSON] = typed.as_persons(table, table.column(options.person, "the person"))
    for role in (role for role in amounts if role in options.roles):
        with _reading(options.roles[role], "number" if role == "label" else role):
            columns[amounts[role]] = typed.as_amounts(table, options, role)
    if options.scope == "federation" and TIME in columns:
        typed.check_events_by_horizon(columns[LABEL], columns[TIME], options)
    return columns


def _typed_columns(table: Table, options: ReadOptions) -> dict[str, np.ndarray | pd.Categorical]:
    kinds: dict[str, str] = {n: kind for n, kind in options.columns.items() if kind != "ignore"}
    by_key = {key_of(name): kind for name, kind in kinds.items()}
    cut = {name for name, grouping in options.groupings if grouping.get("cuts")}
    for name, _ in options.groupings:
        kinds[name] = "number" if name in cut else by_key.get(key_of(name), "category")
    kinds |= _only_reported(table, options, kinds)
    kept = [table.column(name, "`table.keep_spellings`").name for name in options.keep_spellings]
    is_new = options.scope == "new_rows"
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for name in sorted(kinds, key=key_of):
        column = table.column(name, "the model" if is_new else "`table.columns` or `attributes`")
        with _reading(name, kinds[name]):
            if kinds[name] == "number":
                columns[name] = typed.as_numbers(table, column, may_retype=not is_new)
            elif name in options.levels:
                columns[name] = typed.as_known_categories(table, column, options.levels[name])
            else:
                columns[name] = typed.as_categories(table, column, column.name in kept)
    return columns


def _only_reported(table: Table, options: ReadOptions, read: dict[str, str]) -> dict[str, str]:
    """The types of the columns of `report_groups` that are not read anyway."""
    roles = {key_of(name): role for role, name in options.roles.items()}
    kinds = {}
    for name, grouping in options.reported_groupings:
        table.column(name, "the reported groups")
        if role := roles.get(key_of(name)):
            raise UserError(f"{name!r} is the {role}, so its groups cannot be reported on.")
        if not (grouping.get("cuts") or grouping.get("groups")):
            check_needs_no_cuts(table, name, is_reported=True)
        if key_of(name) not in map(key_of, read):
            kinds[name] = "number" if grouping.get("cuts") else "category"
    return kinds


def _check_all_listed(table: Table, options: ReadOptions) -> None:
    listed = {*map(key_of, [*options.columns, *options.roles.values(), *dict(options.groupings)])}
    if others := [name for name in table.names if key_of(name) not in listed]:
        raise UserError(
            f"The study does not say what to do with {', '.join(map(repr, others[:20]))}. Give "
            "each column a line under `table.columns`: number, category or ignore."
        )


@contextmanager
def _reading(column: str, role: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise ColumnError(str(error), column, role) from None
