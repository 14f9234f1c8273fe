"""One encoding for all clients, from a table's columns to model inputs.

An encoding is plain JSON: a list with one entry per input, which is one of

    {"column", "kind": "number", "offset", "scale", "fill"}   (value - offset) / scale
    {"column", "kind": "category", "levels"}                  one-hot; other values are all zeros
    {"column", "kind": "bins", "cuts"}                        one-hot; a cut starts a new bin
    {"column", "kind": "missing"}                             1 where the value is missing
    {"column", "kind": "above", "cut"}                        1 from the cut on; only in a pair
    {"column", "kind": "pair", "of"}                          one-hot over two entries' levels
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.core.rows import Inputs, slots_of, width_of
from fedbenefit.data.values import column_of, levels_of, numbers, positions

Encoding = list[dict[str, Any]]
MAX_WIDTH = 20_000
BINS = 16
MAX_CROSSED = 30  # levels of an input that is crossed with a number


def fit_encoding(
    train: pd.DataFrame, roles: Mapping[str, str | Sequence[Any]], bins: int = BINS
) -> Encoding:
    """Learn scales and levels from training rows.

    A column's role is `minmax`, `standard`, `code` (as it is), `bins`, `category`, or a list of
    the only levels to mark. `crossed` is `bins`, also paired with each input that has few levels.
    """
    encoding: Encoding = []
    for name, role in roles.items():
        column = column_of(train, name, "The model")
        if role == "category" or not isinstance(role, str):
            levels = levels_of(column) if role == "category" else list(role)
            encoding.append({"column": name, "kind": "category", "levels": levels})
            continue
        values = numbers(column)
        known = values[~np.isnan(values)]
        if len(known):
            encoding.append({"column": name, **_fit_number(known, role, bins)})
        if len(known) < len(values):
            encoding.append({"column": name, "kind": "missing"})
    few = [e for e in encoding if e["kind"] in ("bins", "category") and slots_of(e) <= MAX_CROSSED]
    for pair in combinations(sorted(few, key=lambda entry: entry["kind"]), 2):
        if roles[pair[0]["column"]] == "crossed":
            encoding.append({"column": pair[0]["column"], "kind": "pair", "of": list(pair)})
    return encoding


def check_width(encoding: Encoding) -> None:
    if (width := width_of(encoding)) > MAX_WIDTH:
        widest = max(encoding, key=slots_of)["column"]
        raise UserError(
            f"The columns make {width:,} model inputs, and the limit is {MAX_WIDTH:,}. "
            f"Leave out or coarsen the columns with the most categories, such as {widest!r}."
        )


def encode(table: pd.DataFrame, encoding: Encoding) -> Inputs:
    numeric = [entry for entry in encoding if entry["kind"] == "number"]
    categorical = [entry for entry in encoding if entry["kind"] != "number"]
    slots = width_of(categorical)
    check_width(encoding)
    dense = np.empty((len(table), len(numeric)), np.float32)
    for i, entry in enumerate(numeric):
        values = numbers(column_of(table, entry["column"], "The model"))
        filled = np.where(np.isnan(values), entry["fill"], values)
        dense[:, i] = (filled - entry["offset"]) / entry["scale"]
    onehot = np.empty((len(table), len(categorical)), np.uint16)
    start = 0
    for i, entry in enumerate(categorical):
        place = _place(table, entry)
        onehot[:, i] = np.where(place < 0, slots, start + place)
        start += slots_of(entry)
    return Inputs(dense, onehot, slots)


def _fit_number(known: np.ndarray, role: str, bins: int) -> dict[str, Any]:
    if role in ("bins", "crossed"):
        cuts = np.unique(np.quantile(known, np.arange(1, bins) / bins, method="higher"))
        # A value that many rows share, such as 40 hours, gets a bin to itself.
        distinct, counts = np.unique(known, return_counts=True)
        cuts = np.union1d(cuts, distinct[1:][counts[:-1] > len(known) / bins])
        return {"kind": "bins", "cuts": cuts[cuts > known.min()].tolist()}
    offset, scale = {
        "minmax": (known.min(), np.ptp(known)),
        "standard": (known.mean(), known.std() if np.ptp(known) else 0),
        "code": (0, 1),
    }[role]
    fill = float(np.median(known))
    return {"kind": "number", "offset": float(offset), "scale": float(scale) or 1.0, "fill": fill}


def _place(table: pd.DataFrame, entry: Mapping[str, Any]) -> np.ndarray:
    if entry["kind"] == "pair":
        first, second = (_place(table, part) for part in entry["of"])
        return np.where((first < 0) | (second < 0), -1, first * slots_of(entry["of"][1]) + second)
    column = column_of(table, entry["column"], "The model")
    if entry["kind"] == "category":
        return positions(column, entry["levels"])
    values = numbers(column)
    if entry["kind"] == "missing":
        return np.where(np.isnan(values), 0, -1)
    if entry["kind"] == "above":
        return np.where(values >= entry["cut"], 0, -1)
    return np.where(np.isnan(values), -1, np.searchsorted(entry["cuts"], values, side="right"))
