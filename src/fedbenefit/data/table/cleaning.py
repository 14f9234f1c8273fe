"""Applying the options on values: which are the same or missing, and which rows are left out."""

from dataclasses import replace

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.findings import note
from fedbenefit.core.names import counted
from fedbenefit.data.checks.refusals import check_occur, check_units
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.values import key_of

_DROP = "leaving out rows (--drop, `table.drop`)"
_SAME = "merging spellings (--same, `table.same`)"
_CODE = "a missing code (--missing, `table.missing_by_column`)"
_RECODE = "recoding (--recode-label, `table.recode_label`)"


def clean(table: Table, options: ReadOptions) -> Table:
    """The table as the options describe it, in which each row has its client and label."""
    if options.reads_clients and options.client is None and CLIENT not in table:
        raise UserError(
            "Name the column that says which client a row belongs to (--client, `table.client`). "
            f"{suggest('client', table.names)} To make up clients, pass --partition."
        )
    table = _respelt(_recoded(table, options), options)
    codes = {
        key_of(name): table.column(name, _CODE).equal_to(values)
        for name, values in options.missing_by_column.items()
    }
    words = MISSING if options.missing is None else options.missing
    table = replace(table, missing_words=words, missing_codes=codes)
    for name, values in options.drop.items():
        column = table.column_or_client(name, _DROP)
        check_occur(values, column, name, _DROP, options)
        whose = f" whose {name} is {' or '.join(map(repr, values))}"
        table = table.without(column.rows_with(values), "dropped_rows", "row", whose)
    check_units(table, options.units)
    if options.scope == "new_rows":
        return table
    table = _complete_rows(table, options)
    if not len(table):
        raise UserError("No row is left. Check the data, --drop and --drop-incomplete.")
    return table


def _recoded(table: Table, options: ReadOptions) -> Table:
    for client, changes in options.recode_label.items():
        clients = table.column(options.client_column, "the client")
        check_occur([client], clients, options.client or "client", _RECODE, options)
        label = new_label = table.column(options.roles["label"], "the label")
        for old, new in changes.items():
            rows = clients.rows_with([client]) & label.rows_with([old])
            if not rows.any():
                raise UserError(f"The label is never {old!r} at {client}. Correct the {_RECODE}.")
            new_label = new_label.rewritten(rows, new)
        table = table.with_column(new_label)
    return table


def _respelt(table: Table, options: ReadOptions) -> Table:
    for name, spellings in options.same.items():
        column = table.column_or_client(name, _SAME)
        for kept, others in spellings.items():
            check_occur(others, column, name, _SAME, options)
            if (rows := column.rows_with(others)).any():
                column = column.rewritten(rows, kept)
        table = table.with_column(column)
    return table


def _complete_rows(table: Table, options: ReadOptions) -> Table:
    roles = {r: name for r, name in options.roles.items() if r in ("label", "time", "weight")}
    if options.reads_clients:
        roles = {"client": options.client_column, **roles}
    has_classes = options.outcome == "binary"
    table = _with_classes(table, options) if has_classes else table
    for role, name in roles.items():
        column = table.column(name, f"the {role}")
        is_client, is_class = role == "client", role == "label" and has_classes
        # NA may be a client's name.
        lacking = column.is_empty if is_client else table.missing(column, numeric=not is_class)
        rows = lacking[column.codes]
        if rows.any() and not options.drop_incomplete:
            hint = ""
            n_words = column.n_distinct(lacking & ~column.is_empty)
            if is_class and n_words == column.n_distinct(~lacking) == 1:
                hint = " If it is a class, name the positive one (--positive, `table.positive`)."
            raise UserError(
                f"Column {column.name!r} gives no {role} in {counted(rows.sum(), 'row')}, first "
                f"at {table.where(rows.argmax())}. Fill such rows in, remove them if they are "
                "totals or notes, or have them skipped (--drop-incomplete, "
                f"`table.drop_incomplete`).{hint}"
            )
        lacked = "site" if is_client else role
        table = table.without(rows, "incomplete_rows", "row", f" without a {lacked}")
    return table


def _with_classes(table: Table, options: ReadOptions) -> Table:
    """Where a word for a missing value is one of the label's classes.

    That is a dash beside plus signs, a word named as positive, or the only other value beside the
    positive one. The last is not for one client alone, which may truly have one class and gaps.
    """
    label = table.column(options.roles["label"], "the label")
    key, missing = key_of(label.name), table.missing(label)
    words = missing & label.occurs & ~(label.is_empty | table.missing_codes.get(key, False))
    named, others = label.equal_to(options.positive_values), ~missing & label.occurs
    classes = words & named
    if label.like(r"^\++$")[others].all() and (others.any() or "+" in options.positive_values):
        classes |= words & (label.keys == "-")
    is_pair = label.n_distinct(others) == label.n_distinct(words) == 1 and named[others].all()
    if is_pair and options.scope == "federation" and not (classes.any() or options.drop_incomplete):
        classes = words
        problem = f"Read {label.first(words)[1]!r} as the negative class, not as a missing value."
        table = table.with_findings(note("negative_class", problem, column=label.name))
    return replace(table, classes={key: classes})
