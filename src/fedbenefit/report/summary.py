"""The summary by method: accuracy and gaps, each with its interval over seeds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.specs import OWN, POOLED, RUN
from fedbenefit.evaluation.intervals import seed_spread
from fedbenefit.report.options import FLAGS, Tables, notion_of

MEASURES = {
    "accuracy": "Accuracy",
    "pooled_gap": "Pooled gap",
    "mean_client_gap": "Mean client gap",
    "worst_client_gap": "Worst client gap",
}
_COLUMNS = [
    *(*RUN, "label", "attribute", "fairness", "n_clients", "n_seeds", "level"),
    *(name + end for name in MEASURES for end in ("", "_low", "_high")),
    *("note", "synthetic"),
]
_DOUBTS = ("target_missed", "drifted", "degenerate")


def summary_table(tables: Tables, level: float = 0.95) -> pd.DataFrame:
    """A row for each run and attribute, from the tables `runs`, `pooled` and `clients`."""
    notion = notion_of(tables["runs"])
    rows = [
        row | {"fairness": notion.name, "level": level}
        for run in tables["runs"].to_dict("records")
        for row in _rows(run, tables, level, f"{notion.column}_")
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _rows(run: dict[Any, Any], tables: Tables, level: float, gap: str) -> Iterator[dict[str, Any]]:
    pooled = _of_run(tables["pooled"], run, RUN)
    if pooled.empty:
        return
    # Where each client has its own intervention, clients.csv names that one.
    clients = _of_run(tables["clients"], run, RUN[:3] if run["intervention"] == OWN else RUN)
    for column in (column for column in pooled if column.startswith(gap)):
        by_seed = _as_stored(clients[column]).groupby(clients["seed"])
        values = {
            "accuracy": _as_stored(pooled["accuracy"]),
            "pooled_gap": _as_stored(pooled[column]),
            "mean_client_gap": by_seed.mean(),
            "worst_client_gap": by_seed.max(),
        }
        notes = [FLAGS[flag] for flag in _DOUBTS if run.get(flag) is True]
        if run["federation"] == POOLED:
            notes.append("a ceiling, not an option")
        unscored = clients["accuracy"].isna()
        for what, rows in (("result", unscored), ("gap", clients[column].isna() & ~unscored)):
            if lacking := clients.loc[rows, "client"].nunique():
                notes.append(f"no {what} for {lacking} of {clients['client'].nunique()} clients")
        row = {key: run[key] for key in (*RUN, "label", "n_clients", "synthetic")}
        row |= {"attribute": column.removeprefix(gap), "n_seeds": len(pooled)}
        for name, each in values.items():
            row[name], row[f"{name}_low"], row[f"{name}_high"] = _over_seeds(each, level)
        yield row | {"note": "; ".join(notes)}


def _of_run(table: pd.DataFrame, run: dict[Any, Any], keys: list[str]) -> pd.DataFrame:
    if table.empty:
        return table
    return table[np.logical_and.reduce([table[key] == run[key] for key in keys])]


def _as_stored(values: pd.Series) -> pd.Series:
    """With the digits of a CSV file, so that tables in memory and on disk give one summary."""
    return values.astype(float).map(lambda value: float(f"{value:.8g}"))


def _over_seeds(values: pd.Series, level: float) -> tuple[float, float, float]:
    """The mean and Student's interval for it. One seed gives no interval."""
    mean, n = values.mean(), values.count()
    half = seed_spread(values.std(), n, level) if n > 1 else np.nan
    low, high = np.clip([mean - half, mean + half], 0, 1)
    return mean, low, high
