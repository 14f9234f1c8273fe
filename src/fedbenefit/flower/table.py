"""From a node's own file to its training and test rows, with errors that quote no cell."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.config.federation import Federation
from fedbenefit.core.errors import warn
from fedbenefit.core.rows import Rows
from fedbenefit.core.splits import Holdout
from fedbenefit.data.attributes import assign_groups
from fedbenefit.data.encoding import encode
from fedbenefit.data.table.rows import clean_inputs
from fedbenefit.data.table.sources import read_source
from fedbenefit.data.table.stated import as_stated
from fedbenefit.data.table.table import Table
from fedbenefit.data.table.told import read_as_told, split_values
from fedbenefit.data.table.typed import as_persons
from fedbenefit.data.values import key_of, levels_of, natural, positions
from fedbenefit.flower.own_file import kept_back
from fedbenefit.flower.site import TOLD, Refusal, Site, told_as

_OF_THE_DECISION = ("category", "number", "drop_incomplete")


def load_rows(site: Site, study: Federation, encoding: str) -> tuple[Rows, Rows]:
    if unused := [key for key in _OF_THE_DECISION if key in site.options]:
        flag = unused[0].replace("_", "-")
        raise Refusal(f"it was started with --{flag}, which only `flower decide` follows.")
    with told_as(f"its file cannot be read, or has no column {study.table.label!r}"):
        source, table = _read(site, study)
    for note in table.notes:
        warn(note)
    if len(table) < 2:
        raise Refusal("its file has fewer than two rows. Give it more, or leave the client out.")
    persons, table = _persons(table, source.person)
    entries, n_groups = study.encodings[encoding], {}
    groups: dict[str, np.ndarray] = {}
    for attribute in study.attributes:
        values = [value for group in (attribute.groups or {}).values() for value in group]
        column = _categories(table, attribute.column or attribute.name, values)
        with told_as(f"its attribute {attribute.name!r} has a value that is in no group"):
            groups |= assign_groups(column.to_frame(), [attribute.model_dump()])[0]
        n_groups[attribute.name] = len(attribute.groups or ())
    # A column that is both a number and a category is read as a number.
    ordered = sorted(entries, key=lambda entry: entry["kind"] != "category")
    cleaned = {entry["column"]: _cleaned(table, entry) for entry in ordered}
    labels = _labels(table, str(source.label), source.positive or [])
    inputs = encode(pd.DataFrame(cleaned), entries)
    rows = Rows(inputs, labels.to_numpy("uint8"), groups, n_groups, persons)
    holdout, name = Holdout(study.test_share, study.seed), key_of(site.client)
    if persons is None:
        is_test = holdout.mask(len(rows), name)
    else:
        is_test = holdout.by_person({name: persons})[name]
    return rows.take(~is_test), rows.take(is_test)


def _persons(table: Table, name: str | None) -> tuple[np.ndarray | None, Table]:
    """Each row's person, and the table without that column, which no model may see."""
    if not name:
        return None, table
    if name not in table:
        raise Refusal(f"its file has no column {name!r}. Add it, or correct `person` or --person.")
    others = {key: column for key, column in table.columns.items() if key != key_of(name)}
    return as_persons(table, table.column(name, "the person")), replace(table, columns=others)


def _read(site: Site, study: Federation) -> tuple[TableSource, Table]:
    """As the federation's file says, except where the node's own options say otherwise."""
    source, own = study.table.model_copy(update={"path": site.data}), site.options
    if not own:
        return source, read_source(source)
    keys = source.model_dump() | {key: own[key] for key in ("label", "person") if own.get(key)}
    source, table = read_as_told(Namespace(**dict.fromkeys(TOLD) | dict(own)), **keys)
    table = as_stated(table, source)
    if texts := own.get("positive"):
        label = table.column(str(source.label), "the label")
        positive = [value for text in texts for value in split_values(text, [label])]
        source = source.model_copy(update={"positive": positive})
    hidden = kept_back(site, table) - {key_of(own.get("person") or "")}
    columns = {key: column for key, column in table.columns.items() if key not in hidden}
    return source, replace(table, columns=columns)


def _labels(table: Table, name: str, positive: str | list[str]) -> pd.Series:
    wanted = [positive] if isinstance(positive, str) else positive
    column = table.column(name, "the label")
    # Of two values, as in + and -, each is a class.
    if column.n_distinct(~column.among(())) <= 2:
        table = replace(table, missing_words=())
    label = _categories(table, name, wanted)
    if label.isna().any():
        raise Refusal(f"its label {name!r} has empty cells or missing values. Remove those rows.")
    is_positive = pd.Series(positions(label, wanted) >= 0)
    if len(levels_of(label)) > 1 and not is_positive.any():
        raise Refusal(
            f"its label {name!r} is never {positive!r}. Correct `positive`, or the file's spelling."
        )
    return is_positive


def _categories(table: Table, name: str, levels: list[str]) -> pd.Series:
    return _cleaned(table, {"column": name, "kind": "category", "levels": levels})


def _cleaned(table: Table, entry: dict) -> pd.Series:
    if (name := entry["column"]) not in table:
        raise Refusal(f"its file has no column {name!r}. Add it, or correct the schema.")
    with told_as(f"its column {name!r} has a value that is not a number"):
        values = clean_inputs(table, [entry])[name]
    return _as_declared(values, entry["levels"]) if entry["kind"] == "category" else values


def _as_declared(values: pd.Series, levels: list[str]) -> pd.Series:
    """A file's 01, +1 or 1.50 is the level 1 or 1.5, unless it is a level as it stands."""
    keys, by_number = set(map(key_of, levels)), {natural(level): level for level in levels}
    return values.map(
        lambda value: value if key_of(value) in keys else by_number.get(natural(value), value),
        na_action="ignore",
    )
