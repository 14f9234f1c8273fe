"""From the clients' tables to an encoded dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.rows import Rows
from fedbenefit.data.attributes import AttributeEntry, assign_groups
from fedbenefit.data.checks.wild_values import is_wild
from fedbenefit.data.columns import CLIENT, LABEL, PERSON, TEST
from fedbenefit.data.dataset import Dataset
from fedbenefit.data.encoding import Encoding, encode, fit_encoding
from fedbenefit.data.values import column_of, numbers

_AMOUNTS = ("standard", "bins", "crossed")


def prepare(
    name: str,
    table: pd.DataFrame,
    *,
    attributes: Sequence[AttributeEntry],
    roles: Mapping[str, Any],
    synthetic: bool = False,
) -> Dataset:
    """Encode a table that has the columns CLIENT, LABEL and TEST. Test rows shape no input."""
    table = _without_wild_values(table, [n for n, role in roles.items() if role in _AMOUNTS])
    is_test = table[TEST].to_numpy(bool)
    encoding = fit_encoding(table[~is_test], roles)
    rows, groups = to_rows(table, attributes, encoding)
    train, test = {}, {}
    for client, index in table.groupby(CLIENT, sort=False, observed=True).indices.items():
        train[str(client)] = rows.take(index[~is_test[index]])
        test[str(client)] = rows.take(index[is_test[index]])
    return Dataset(name, train, test, groups, encoding, synthetic)


def _without_wild_values(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Client by client, as the decision does, which reports them."""
    clients = table.groupby(CLIENT, sort=False, observed=True).indices.values()
    for name in columns:
        values = numbers(column_of(table, name, "The model"))
        wild = np.concatenate([own[is_wild(values[own])] for own in clients])
        if len(wild):
            values = values.copy()
            values[wild] = np.nan
            table = table.assign(**{name: values})
    return table


def to_rows(
    table: pd.DataFrame, attributes: Sequence[AttributeEntry], encoding: Encoding
) -> tuple[Rows, dict[str, list[str]]]:
    """The encoded rows, and the names of each attribute's groups."""
    codes, groups = assign_groups(table, attributes)
    n_groups = {attribute: len(names) for attribute, names in groups.items()}
    labels = table[LABEL].to_numpy(np.uint8)
    persons = table[PERSON].to_numpy() if PERSON in table else None
    return Rows(encode(table, encoding), labels, codes, n_groups, persons), groups
