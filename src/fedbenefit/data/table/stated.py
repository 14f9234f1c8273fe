"""What a user states about a table's values: which are the same or missing, and which to drop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fedbenefit.config.attributes import TableSource
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import listed
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.marks import with_own_marks
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import key_of

_DROP = "leaving out rows (--drop, `table.drop`)"
_SAME = "merging spellings (--same, `table.same`)"
_CODE = "a missing code (--missing, `table.missing_by_column`)"


def as_stated(table: Table, source: TableSource) -> Table:
    """With the source's missing values, and without its dropped rows. Twice is as once."""
    table = with_own_marks(respelt(table, source.same), source.client)
    table = with_missing(table, source.missing, source.missing_by_column)
    for name, values in source.drop.items():
        column = column_or_client(table, name, _DROP)
        what = f"whose {name} is {listed(values).replace(' and ', ' or ')}"
        escaped = what.replace("{", "{{").replace("}", "}}")
        table = table.without(column.equal_to(values)[column.codes], "row{s} " + escaped)
    check_units(table, source.units)
    if source.drop and not len(table):
        raise UserError(f"No row is left after {_DROP}. Name fewer values.")
    return table


def with_missing(
    table: Table, words: Sequence[str] | None, by_column: Mapping[str, Sequence[str]]
) -> Table:
    codes = {
        key_of(name): table.column(name, _CODE).equal_to(values)
        for name, values in by_column.items()
    }
    return replace(table, missing_words=words, missing_codes=codes)


def respelt(table: Table, same: Mapping[str, Mapping[str, Sequence[str]]]) -> Table:
    for name, spellings in same.items():
        column = column_or_client(table, name, _SAME)
        for kept, others in spellings.items():
            if (rows := column.equal_to(others)[column.codes]).any():
                column = column.rewritten(rows, Table.repeated(kept, int(rows.sum())))
        table = replace(table, columns={**table.columns, key_of(column.name): column})
    return table


def units_of(table: Table, kinds: Mapping[str, str]) -> dict[str, str]:
    """The unit of each column of numbers that is written with one."""
    numeric = {n: table.column(n, "") for n in kinds if kinds[n] == "number" and n in table}
    found = {name: column.units(~table.missing(column)) for name, column in numeric.items()}
    return {name: units[0] for name, units in found.items() if len(units) == 1}


def check_units(table: Table, units: Mapping[str, str]) -> None:
    for name, unit in units.items():
        column = table.column(name, "its unit (`table.units`)")
        if other := [u for u in column.units(~table.missing(column)) if u.lower() != unit.lower()]:
            raise UserError(
                f"Column {name!r} is in {listed(other)}, but the study's `table.units` has "
                f"{unit!r}. Convert it."
            )


def check_named(table: Table, source: TableSource) -> None:
    """A mistyped value would keep rows in that were meant to be out, or spellings apart."""
    named = [(name, values, _DROP) for name, values in source.drop.items()]
    named += [(name, v, _SAME) for name, same in source.same.items() for v in same.values()]
    table = respelt(table, source.same)
    for name, values, role in named:
        column = column_or_client(table, name, role)
        for value in (value for value in values if not column.equal_to([value]).any()):
            known = sorted(set(filter(None, column.text[:1000].to_pylist())))
            raise UserError(f"Column {name!r} has no {value!r} for {role}. {suggest(value, known)}")


def column_or_client(table: Table, name: str, role: str) -> Column:
    """Where files' names are the clients, they go by the name "client"."""
    if key_of(name) == "client" and name not in table and CLIENT in table:
        name = CLIENT
    return table.column(name, role)
