"""What shows only when clients are compared. A label coded otherwise, or a copy, is an error."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import Finding, note
from fedbenefit.core.names import counted, listed
from fedbenefit.data.agreement import Facts, disagreements
from fedbenefit.data.attributes import Groups, groups_of
from fedbenefit.data.checks.spellings import spelling_findings
from fedbenefit.data.checks.wild_values import is_wild
from fedbenefit.data.columns import CLIENT, LABEL, PERSON, TEST, TIME, WEIGHT
from fedbenefit.data.facts import facts_by_client
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text

_FEW_ROWS = 50
_FEW_TESTED = 10
_LEAST_COMPARED = 30
_LEAST_ROWS = 20  # A smaller client may lack one of three classes by chance.
_COPIED_SHARE = 0.9
_LOG_CHANCE = np.log(1e-9)


def federation_findings(
    table: Table, rows: pd.DataFrame, options: ReadOptions
) -> Iterator[Finding]:
    names = [name for name in rows if name in table and name != CLIENT]
    kinds = {name: "number" if rows[name].dtype.kind == "f" else "category" for name in names}
    yield from _disagreements(rows, kinds)
    amounts = {LABEL: options.roles["label"]} if options.outcome == "number" else {}
    amounts |= {TIME: options.roles["time"]} if TIME in rows else {}
    of_outcome = rows[[CLIENT, *amounts]].rename(columns=amounts)
    for finding in _disagreements(of_outcome, dict.fromkeys(amounts.values(), "number")):
        if finding.check == "different_units":
            yield finding
    yield from spelling_findings(rows, kinds)
    yield from _small_clients(rows, options)
    if options.person:
        n_clients = rows[[PERSON, CLIENT]].drop_duplicates()[PERSON].value_counts()
        if n := n_clients.gt(1).sum():
            yield Finding(
                check="shared_persons",
                problem=f"It has {counted(n, 'value')} at several sites. If these are the same "
                "people, the others' model has seen some of a site's, which flatters joining.",
                remedy="If they are different people, put the site's name into the identifier.",
                column=options.person,
            )


def check_no_hidden_wild_outcome(
    table: Table, outcomes: np.ndarray, clients: pd.Categorical
) -> None:
    """A client leaves out its own wild outcomes, but a very small one cannot tell them."""
    hidden = is_wild(outcomes) & (np.bincount(clients.codes)[clients.codes] < _LEAST_COMPARED)
    for code in np.unique(clients.codes[hidden]):
        own = clients.codes == code
        hidden[own] &= ~is_wild(outcomes[own])
    if hidden.any():
        row = int(hidden.argmax())
        raise UserError(
            f"The label is {as_text(outcomes[row])} at {table.where(row)}, far from all its other "
            "values, and would spoil every site's model. Correct it, or leave such rows out "
            "(--drop, `table.drop`)."
        )


def rare_group_findings(rows: pd.DataFrame, groups: Groups) -> Iterator[Finding]:
    """For the grid of methods, which tests on a share of the rows only."""
    for attribute, codes in groups[0].items():
        known = rows[codes >= 0]
        tested = known[TEST].groupby([known[CLIENT], codes[codes >= 0]], observed=True).sum()
        by_client = tested.groupby(level=0, observed=False)
        is_rare = (by_client.min() < _FEW_TESTED) & (by_client.size() > 1)
        yield from _about_clients(
            "rare_group",
            f"A group of {attribute!r} has under {_FEW_TESTED} test rows, too few to judge its "
            "disparity",
            is_rare & (rows.groupby(CLIENT, observed=False).size() >= _FEW_ROWS),
            "Merge rare groups in the study's `attributes`.",
        )


def _disagreements(rows: pd.DataFrame, kinds: Mapping[str, str]) -> Iterator[Finding]:
    by_client = rows.groupby(CLIENT, observed=True).indices
    places = {str(name): own for name, own in by_client.items() if len(own) >= _LEAST_COMPARED}
    summaries: dict[str, dict[str, Facts]] = {client: {} for client in places}
    for name, kind in kinds.items():
        column = rows[name]
        if kind == "number":  # a wild value has a finding of its own, and is no other unit
            values, wild = column.to_numpy(), np.zeros(len(rows), bool)
            for own in places.values():
                wild[own] = is_wild(values[own])
            column = column.mask(wild)
        each = facts_by_client(column, kind, places.values())
        for client, facts in zip(places, each, strict=True):
            if "levels" in facts:  # a missing value is no spelling that clients share
                facts["levels"] = list(filter(None, facts["levels"]))
            summaries[client][name] = {"kind": kind, **facts}
    return (replace(each.finding, names_clients=True) for each in disagreements(summaries))


def _small_clients(rows: pd.DataFrame, options: ReadOptions) -> Iterator[Finding]:
    labels = rows.groupby(CLIENT, observed=True)[LABEL]
    problem = f"Fewer than {_FEW_ROWS} rows, so wide intervals"
    yield from _about_clients("few_rows", problem, labels.size() < _FEW_ROWS)
    if WEIGHT in rows:
        weights = rows[WEIGHT].groupby(rows[CLIENT], observed=True)
        effective = weights.sum() ** 2 / weights.agg(lambda own: own @ own)  # Kish (1965)
        is_uneven = (effective < _FEW_ROWS) & (effective < labels.size() / 4)
        problem = f"Weights so uneven that the rows count as under {_FEW_ROWS}, so wide intervals"
        remedy = "Check the largest weights, and trim them if they are right."
        yield from _about_clients("uneven_weights", problem, is_uneven, remedy)
    problem = f"Only one {'class' if options.outcome == 'binary' else 'value of the label'}"
    problem += ", so no test of their models"
    if TIME in rows:  # Where everybody has the event, the times still differ.
        problem = "No event, so no test of their models"
    is_constant = labels.max() == 0 if TIME in rows else labels.nunique() < 2
    yield from _about_clients("one_class", problem, is_constant)
    for attribute in (each["name"] for each in options.attributes):
        codes = pd.Series(groups_of(rows, options.attributes, attribute)[0])
        n_groups = codes.mask(codes < 0).groupby(rows[CLIENT], observed=True).nunique()
        problem = f"Fewer than two groups of {attribute!r}, so no disparity on it"
        yield from _about_clients("one_group", problem, n_groups < 2)


def _about_clients(check: str, problem: str, chosen: pd.Series, remedy: str = "") -> list[Finding]:
    if not (names := list(chosen.index[chosen])):
        return []
    return [note(check, f"{problem}: {'sites' if names[1:] else 'site'} {listed(names)}.", remedy)]


def check_label_codes(label: Column, clients: pd.Categorical) -> None:
    """Refuses a number that is the higher class at one client and the lower at another."""
    if not 2 < len(np.unique(label.plain[label.occurs])) <= 50:
        return
    by_codes: dict[tuple[float, ...], list[str]] = defaultdict(list)
    small = set()
    for name, own in pd.Series(label.plain[label.codes]).groupby(clients, observed=True):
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
