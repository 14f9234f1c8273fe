"""A file's cells, and finding their header among title rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import Finding, note
from fedbenefit.core.names import counted, fold

HEAD = 200
"""How many rows from the top may hold the header."""
Cells = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Labels:
    """What a statistics package's file calls a column, and the values that kept their codes."""

    column: str
    values: Mapping[str, str]


@dataclass(frozen=True)
class Grid:
    """A file's cells under their header, as they were read."""

    frame: pd.DataFrame
    name: str
    findings: Sequence[Finding] = ()
    applicable: tuple[str, ...] = ()
    """The options that mean something for this kind of file."""
    lines: np.ndarray | None = None
    """Only for text files and workbooks, in which titles and comments can stand among the rows."""
    unit: str = "row"
    usual_decimal: str | None = "."
    labels: Mapping[str, Labels] = field(default_factory=dict)
    """By `key_of` a column's name."""


def find_header(rows: Cells, wanted: Sequence[str]) -> tuple[int, tuple[int, int]]:
    """The first row with the most `wanted` names and then the most cells, and those two counts."""
    keys = {fold(name) for name in wanted}
    scores = []
    for row in rows:
        cells = [fold(str(cell)) for cell in row if is_filled(cell)]
        scores.append((len(keys.intersection(cells)) if len(cells) > 1 else 0, len(cells)))
    best = max(scores, default=(0, 0))
    return scores.index(best) if scores else 0, best


def find_first_row(rows: Cells, names: Sequence[str], source: str) -> int:
    """Where the data start in a file without a header: below any titles in a single cell."""
    data = [i for i, row in enumerate(rows) if sum(map(is_filled, row)) > 1]
    if not data:
        raise UserError(
            f"{source} has no rows of two or more cells, set apart by commas, semicolons, tabs "
            "or bars. Check the file."
        )
    fewest = max(j + 1 for i in data for j, cell in enumerate(rows[i]) if is_filled(cell))
    most = max(len(rows[i]) for i in data)
    if not fewest <= len(names) <= most:
        raise UserError(
            f"{source} has {fewest} columns, but {len(names)} names are given (--names, "
            "`table.names`). Name every column, in the file's order."
        )
    return data[0]


def titles_note(above: Cells, name: str) -> list[Finding]:
    n = sum(any(map(is_filled, row)) for row in above)
    return [note("title_rows", f"Skipped {counted(n, 'row')} at the top of {name}.")] if n else []


def is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())
