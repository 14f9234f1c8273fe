"""Tables of rows between jobs, as Parquet files that remember whether they are synthetic."""

from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from fedbenefit.core.files import FORMAT, StrPath, checked
from fedbenefit.core.findings import Finding
from fedbenefit.core.private import atomic_private


def save_rows(
    table: pd.DataFrame, path: StrPath, *, synthetic: bool, findings: Iterable[Finding] = ()
) -> None:
    table = table.reset_index(drop=True)
    table.attrs = {
        "format": FORMAT,
        "synthetic": synthetic,
        "findings": list(map(asdict, findings)),
    }
    with atomic_private(path) as scratch:
        table.to_parquet(scratch)


def load_rows(paths: Iterable[StrPath]) -> tuple[pd.DataFrame, bool]:
    """The files' rows in one table, and whether any of them are synthetic."""
    tables = [(path, pd.read_parquet(path, use_threads=False)) for path in paths]
    is_synthetic = [checked(table.attrs, path)["synthetic"] for path, table in tables]
    rows = pd.concat([table for _, table in tables], ignore_index=True)
    rows.attrs = {}  # pandas would copy them with each column that it hands out
    return rows, any(is_synthetic)


def load_findings(paths: Iterable[StrPath]) -> list[Finding]:
    """What the reader found in the rows of these files."""
    stored = (pd.read_parquet(path, columns=[], use_threads=False).attrs for path in paths)
    entries = (entry for attrs in stored for entry in attrs.get("findings", ()))
    return [Finding(**entry | {"lines": tuple(entry["lines"])}) for entry in entries]
