"""The tables that `table.download` names, from the UCI Machine Learning Repository (CC BY 4.0).

Heart Disease is by Janosi, Steinbrunn, Pfisterer and Detrano, and Adult by Becker and Kohavi.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.core.errors import UserError, warn
from fedbenefit.data.columns import CLIENT, TEST
from fedbenefit.data.download import fetch, mirror_key
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.sources import load
from fedbenefit.data.table.table import Table

ORIGIN = "https://archive.ics.uci.edu/ml/machine-learning-databases"


@dataclass(frozen=True)
class _Files:
    folder: str
    n_columns: int
    n_rows: dict[str, int]
    """By file."""


_HOSPITALS = {"cleveland": 303, "hungarian": 294, "switzerland": 123, "va": 200}
_TABLES = {
    "flamby_heart": _Files(
        "heart-disease", 14, {f"processed.{name}.data": n for name, n in _HOSPITALS.items()}
    ),
    "adult": _Files("adult", 15, {"adult.data": 32_561, "adult.test": 16_281}),
}
_MOSTLY_MISSING = ("slope", "ca", "thal")


def download(name: str, *, mirror: str | None, cache: Path) -> list[Path]:
    """The table's files, alone in one folder. A mirror's never pass for those of the site."""
    table, files = _TABLES[name], []
    folder = Path(cache) / "uci" / (mirror_key(mirror) if mirror else "site")
    validate = partial(_count_rows, n_columns=table.n_columns)
    for file, expected in table.n_rows.items():
        relative = f"{table.folder}/{file}"
        files.append(fetch(relative, origin=ORIGIN, mirror=mirror, cache=folder, validate=validate))
        if (found := _count_rows(files[-1], table.n_columns)) != expected:
            warn(f"{file} has {found:,} rows, but the published file has {expected:,}.")
    return files


def read_downloaded(files: list[Path], source: TableSource) -> Table:
    table = load(files[0].parent, ReadOptions.of(source))
    return _as_in_flamby(table) if source.download == "flamby_heart" else table


def _count_rows(file: Path, n_columns: int) -> int:
    # In UCI's files, a bar starts a comment.
    rows = [row for row in file.read_bytes().splitlines() if row.strip() and row[:1] != b"|"]
    if not rows or any(row.count(b",") != n_columns - 1 for row in rows):
        raise UserError(f"It is cut short or another file: each row needs {n_columns} values.")
    return len(rows)


def _as_in_flamby(table: Table) -> Table:
    """The rows of Fed-Heart-Disease (Ogier du Terrail et al. 2022), with its test rows in TEST."""
    from sklearn.model_selection import train_test_split

    used = [column for key, column in table.columns.items() if key not in _MOSTLY_MISSING]
    incomplete = np.any([column.among(["?"])[column.codes] for column in used], axis=0)
    table = table.without(incomplete, "incomplete_rows", "incomplete row")
    label, hospitals = table.column("num", "FLamby's split"), table.column(CLIENT).codes
    is_ill, is_test = label.number[label.codes] > 0, np.zeros(len(table), bool)
    for hospital in np.unique(hospitals):
        own = np.flatnonzero(hospitals == hospital)
        strata = is_ill[own] if np.bincount(is_ill[own], minlength=2).min() > 2 else None
        is_test[train_test_split(own, train_size=0.66, random_state=43, stratify=strata)[1]] = True
    return table.with_column(Column.of(TEST, pd.Series(is_test.astype(int))))
