"""Codes that are spelt in several ways, at one site or from site to site."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.lines import at_rows
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table.table import Table


def spelling_findings(rows: pd.DataFrame, kinds: Mapping[str, str]) -> list[Finding]:
    """One finding for each category and site whose codes lack the others' leading zeros."""
    names = [name for name, kind in kinds.items() if kind == "category"]
    return [finding for name in names for finding in _lost_zeros(rows, name)]


def has_two_spellings(table: Table, name: str, client: str) -> bool:
    """Whether one client writes both AA and aa. One spelling for each client is only a habit."""
    column = table.column(name)
    missing = table.missing(column)
    values, merged = column.categories(missing)
    if not merged or client not in table:
        return bool(merged)
    clients = table.column(client)
    rows = pd.DataFrame(
        {
            "client": clients.categories(clients.is_empty)[0].codes,
            "value": values.codes,
            "spelling": column.categories(missing, keep_spellings=True)[0].codes,
        }
    )
    return bool(rows.drop_duplicates().duplicated(["client", "value"]).any())


def _lost_zeros(rows: pd.DataFrame, name: str) -> Iterator[Finding]:
    codes, levels = pd.factorize(rows[name])
    place = {str(level): i for i, level in enumerate(levels)}
    twins = [
        (i, place[bare])
        for text, i in place.items()
        if text[:1] == "0" and text[1:2].isdecimal()
        if (bare := text.lstrip("0") or "0") in place
    ]
    if not twins:
        return
    padded, stripped = np.array(twins).T
    clients, client_names = pd.factorize(rows[CLIENT])
    has = np.zeros((len(client_names), len(levels) + 1), bool)  # The last place is for missing.
    has[clients, codes] = True
    for i, client in enumerate(client_names):
        if has[i, padded].any():
            continue  # It writes the zeros where it means them.
        # Where another site has both 01 and 1, they are two codes.
        lost = stripped[~(has[:, padded] & has[:, stripped]).any(axis=0)]
        if (affected := (clients == i) & np.isin(codes, lost)).any():
            finding = Finding(
                check="lost_zeros",
                problem=(
                    "Codes lack the leading zeros that they have at other sites, as when a "
                    "spreadsheet turns 007 into 7. They count as different categories, so this "
                    "site learns nothing about them from the others."
                ),
                remedy="Export the column as text at this site, or merge the spellings.",
                column=name,
                client=str(client),
            )
            yield at_rows(finding, rows, affected)
