"""What shows only when clients are compared: a label coded differently, or a copied client."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import listed
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text, key_of

_LEAST_ROWS = 20  # A smaller client may lack one of three classes by chance.
_COPIED_SHARE = 0.9
_LOG_CHANCE = np.log(1e-9)


def recoded(table: Table, source: TableSource) -> Table:
    """With the label's values replaced at the clients that `table.recode_label` names."""
    if table.recoded or not source.recode_label:
        return table
    role = "recoding (--recode-label, `table.recode_label`)"
    clients = table.column(source.client or CLIENT, "the client")
    label = new_label = table.column(source.label or "", "the label")
    for client, changes in source.recode_label.items():
        own = (clients.keys == key_of(client))[clients.codes]
        if not own.any():
            known = sorted(set(filter(None, clients.text.to_pylist())))
            raise UserError(f"There is no client {client!r} for {role}. {suggest(client, known)}")
        for old, new in changes.items():
            if not (rows := own & label.equal_to([old])[label.codes]).any():
                raise UserError(f"The label is never {old!r} at {client}. Correct the {role}.")
            new_label = new_label.rewritten(rows, Table.repeated(new, int(rows.sum())))
    return replace(table, columns={**table.columns, key_of(label.name): new_label}, recoded=True)


def check_label_codes(label: Column, clients: Column) -> None:
    """Refuses a number that is the higher class at one client and the lower at another."""
    if not 2 < len(np.unique(label.plain[label.counts > 0])) <= 50:
        return
    names = clients.categories(clients.among(()))[0]
    by_codes: dict[tuple[float, ...], list[str]] = defaultdict(list)
    small = set()
    for name, own in pd.Series(label.plain[label.codes]).groupby(names, observed=True):
        by_codes[tuple(np.unique(own.dropna()))].append(str(name))
        if len(own) < _LEAST_ROWS:
            small.add(name)
    pairs = [codes for codes in by_codes if len(codes) == 2 and set(by_codes[codes]) - small]
    for low, high in ((a, b) for a in pairs for b in pairs if a[1] == b[0]):
        if any({*low, *high} <= set(codes) for codes in by_codes):
            continue  # The label has three classes.
        usual, odd = sorted((low, high), key=lambda codes: -len(by_codes[codes]))
        changes = ",".join(f"{as_text(a)}={as_text(b)}" for a, b in zip(odd, usual, strict=True))
        uses = [
            f"{' and '.join(map(as_text, codes))} at {listed(by_codes[codes], show=str)}"
            for codes in (odd, usual)
        ]
        raise UserError(
            f"The label {label.name!r} has {uses[0]}, but {uses[1]}, so {as_text(low[1])} may mean "
            "opposite things. Say what each value becomes, as in --recode-label "
            f"{shlex.quote(f'{by_codes[odd][0]}:{changes}')} (`table.recode_label`)."
        )


def has_two_spellings(table: Table, column: Column, client: str | None) -> bool:
    """Whether one client writes both AA and aa. One spelling for each client is only a habit."""
    missing = table.missing(column)
    values, merged = column.categories(missing)
    if not merged:
        return False
    clients = table.column(client or CLIENT, "the client")
    rows = pd.DataFrame(
        {
            "client": clients.categories(clients.among(()))[0].codes,
            "value": values.codes,
            "spelling": column.categories(missing, keep_spellings=True)[0].codes,
        }
    )
    return bool(rows.drop_duplicates().duplicated(["client", "value"]).any())


def check_not_copied(columns: Mapping[str, object], clients: pd.Categorical) -> None:
    """Refuses a client whose rows are nearly all another's, in any order, unless by chance.

    A new row is among a client's rows about as often as that client's rows repeat each other
    (Good-Turing). Chernoff's bound then limits the chance of so many matches.
    """
    hashes = pd.util.hash_pandas_object(pd.DataFrame(columns, copy=False), index=False)
    contents, distinct = pd.factorize(hashes)
    if len(distinct) == len(contents):
        return
    names, n = clients.categories, len(clients.categories)
    pairs, repeats = np.unique(contents * n + clients.codes, return_counts=True)
    content, client = np.divmod(pairs, n)
    sizes = np.bincount(client, minlength=n)
    chance = (np.bincount(client, repeats * (repeats > 1)) + 1) / (np.bincount(client, repeats) + 1)
    elsewhere = np.bincount(client, np.bincount(content)[content] > 1)
    for suspect in np.flatnonzero(elsewhere >= _COPIED_SHARE * sizes):
        shared = np.bincount(client, np.isin(content, content[client == suspect], kind="table"))
        shared[suspect] = 0
        for other in np.flatnonzero((shared >= _COPIED_SHARE * sizes[suspect]) & (chance < 0.9)):
            observed = np.array([shared[other], sizes[suspect] - shared[other]])
            expected = sizes[suspect] * np.array([chance[other], 1 - chance[other]])
            log_chance = -observed @ np.log(np.maximum(observed, 1) / expected)
            if observed[0] > expected[0] and log_chance < _LOG_CHANCE:
                raise UserError(
                    f"The sites {names[suspect]!r} and {names[other]!r} hold the same rows: "
                    f"{observed[0]:,.0f} of the first's {sizes[suspect]:,} distinct rows are also "
                    "the second's. Each would be tested on rows that the other lends it. Remove "
                    "the copy, or leave it out (--drop, `table.drop`)."
                )
