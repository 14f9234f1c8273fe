"""Columns that tell that one person has several rows, where nobody named the person."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.core.names import counted
from fedbenefit.data.table.kinds import ID_NAME
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import codes_of

_PERSON = "patient|person|subject|participant|respondent|student"
_PERSON_ID = re.compile(rf"(id)?({_PERSON})(id|uuid|key|no|nr|number)?|p?id|uuid|mrn|ssn")
_LEAST_SHARE = 0.01  # Fewer repeats are slips in the numbering, and flatter no model.
_LEAST_KAPPA = 0.9
_CHANCE = 1e-4


def repeated_persons(
    table: Table, rows: pd.DataFrame, name: str, options: ReadOptions
) -> Iterator[Finding]:
    """A value repeats only within a site, since each site may number its people from 1."""
    names_person = bool(_PERSON_ID.fullmatch(re.sub(r"[\W_]", "", name.lower())))
    if not (names_person or ID_NAME.search(name) or re.search(_PERSON, name.lower())):
        return
    column, sites = table.column(name), _sites(table, options)
    known = ~table.missing(column)[column.codes]
    # Each file of a folder has codes of its own for the same text.
    values = np.asarray(column.text.dictionary_encode().indices)[column.codes]
    first = pd.Series(np.arange(len(table))).groupby([sites, values]).transform("first").to_numpy()
    repeats = known & (first != np.arange(len(table)))
    if repeats.sum() < max(1, _LEAST_SHARE * known.sum()):
        return
    # A few values with many rows each are wards or the like.
    if len(np.unique(values[known])) < 3 or (known & ~repeats).sum() < max(20, known.sum() / 100):
        return
    # Any other identifier may be a doctor's or a clinic's, whose rows are of different people.
    others = (rows[other] for other in rows if other in table and table.column(other) is not column)
    if names_person or any(_is_trait(codes_of(each), sites, first, repeats) for each in others):
        yield Finding(
            check="repeated_persons",
            problem=f"It repeats an earlier value in {counted(repeats.sum(), 'row')}. A model "
            "tested on people that it was trained on looks better than it is.",
            remedy="If it tells whose row it is, name it as the person.",
            option="person",
            column=column.name,
        ).at(table.lines[repeats])


def _sites(table: Table, options: ReadOptions) -> np.ndarray:
    if options.client_column not in table:
        return np.zeros(len(table), int)
    clients = table.column(options.client_column)
    return clients.categories(clients.is_empty)[0].codes


def _is_trait(codes: np.ndarray, sites: np.ndarray, first: np.ndarray, repeats: np.ndarray) -> bool:
    """Whether the repeats agree with their first rows, as on a person's sex, beyond chance."""
    agrees = (codes == codes[first])[repeats]
    rows = pd.Series(codes)
    shares = rows.groupby([sites, codes]).transform("size") / rows.groupby(sites).transform("size")
    by_chance = shares.to_numpy()[first[repeats]].mean()
    if by_chance ** agrees.sum() > _CHANCE:
        return False
    return bool((agrees.mean() - by_chance) / (1 - by_chance) >= _LEAST_KAPPA)  # Cohen's kappa
