"""The result tables as CSV files in which users' text stays text."""

import re
from pathlib import Path

import pandas as pd

from fedbenefit.core.files import StrPath, atomic
from fedbenefit.core.private import atomic_private

# A spreadsheet would run these as formulas. A leading quote is escaped too, so reading undoes it.
_FORMULA = re.compile(r"^(?=[=+\-@\t\r'])")
# Text that may look like a number, or be empty throughout.
_TEXT = (
    *("dataset", "client", "method", "federation", "intervention", "objective", "baseline"),
    *("objective_config", "objective_labels", "objective_local_model", "baseline_intervention"),
    *("attribute", "group", "label", "metric", "note", "statistic", "statement", "text", "best"),
    *("model", "verdict", "largest", "column", "lines", "small_groups", "obstacle"),
    *("evidence", "fairness", "measure", "limit_note", "reason", "next_step", "use"),
    *("term", "level", "column_2", "level_2", "partner", "side", "current_score"),
)
# Risks are recomputed from these, and a rounded cut would move the rows that lie on it.
_EXACT = ("coefficient", "fill", "lower", "upper", "lower_2", "upper_2")


def write_table(table: pd.DataFrame, path: StrPath, *, private: bool = False) -> None:
    """Only its owner may read a `private` table."""
    safe = table.copy()
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(lambda v: _FORMULA.sub("'", v) if isinstance(v, str) else v)
    for column in _EXACT if "coefficient" in safe else ():
        safe[column] = safe[column].map(lambda v: repr(float(v)), na_action="ignore")
    with (atomic_private if private else atomic)(path) as scratch:
        safe.to_csv(scratch, index=False, float_format="%.8g", lineterminator="\n")


def read_table(path: StrPath) -> pd.DataFrame:
    """Read one result table.

    Parameters
    ----------
    path
        A CSV file in a study's `tables` folder.

    Returns
    -------
    pandas.DataFrame
        Users' text is as they gave it. Empty text is "", and an empty number is NaN.
    """
    text = dict.fromkeys(_TEXT, str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    if "level" in table and "coefficient" not in table:  # a confidence level, not a category's
        table["level"] = table["level"].astype(float)
        del text["level"]
    for column in table:
        if column in text or pd.api.types.infer_dtype(table[column]) == "string":
            table[column] = table[column].fillna("").str.removeprefix("'")
    return table


def read_tables(folder: StrPath) -> dict[str, pd.DataFrame]:
    """Read all result tables of a study.

    Parameters
    ----------
    folder
        Its `tables` folder.

    Returns
    -------
    dict[str, pandas.DataFrame]
        By the file's name without .csv, as `read_table` gives them.
    """
    return {path.stem: read_table(path) for path in sorted(Path(folder).glob("*.csv"))}
