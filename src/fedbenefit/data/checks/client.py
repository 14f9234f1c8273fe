"""The checks that need one client's rows only, so that they can run where those rows are."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.copies import with_copies_as_one_person
from fedbenefit.data.checks.wild_values import without_wild_outcomes, without_wild_values
from fedbenefit.data.columns import CURRENT_SCORE


def repaired(
    rows: pd.DataFrame, kinds: Mapping[str, str], client: str
) -> tuple[pd.DataFrame, list[Finding]]:
    """The rows without wild values and with copies marked, and what was found."""
    columns = [name for name in rows if not str(name).startswith("__")]
    rows, copies = with_copies_as_one_person(rows, columns, client)
    numeric = [name for name, kind in kinds.items() if kind == "number"]
    rows, wild = without_wild_values(rows, numeric, client)
    if CURRENT_SCORE in rows:
        rows, scores = without_wild_values(rows, [CURRENT_SCORE], client)
        problem = "A current score lies far from all the others, and was read as missing."
        wild += [replace(finding, column="", problem=problem) for finding in scores]
    rows, outcomes = without_wild_outcomes(rows, client)
    return rows, copies + wild + outcomes
