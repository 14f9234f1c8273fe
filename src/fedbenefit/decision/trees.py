"""Gradient-boosted trees from LightGBM, sized to a site."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.rows import Inputs, slots_of

# Trees overfit when they may group many levels freely, so these are split in their natural order.
_MOST_LEVELS = 30


def preload(*, with_wrappers: bool) -> None:
    """Import LightGBM before processes fork. Its wrappers for scikit-learn take a second more."""
    hide = not with_wrappers and "sklearn" not in sys.modules
    if hide:
        sys.modules["sklearn"] = None  # type: ignore[assignment]  # as if it were not installed
    try:
        lightgbm()
    finally:
        if hide:
            del sys.modules["sklearn"]


def tree_matrix(inputs: Inputs, encoding: Sequence[Mapping[str, Any]]) -> tuple[np.ndarray, list]:
    """A column for each number and category, and which of the columns are unordered."""
    onehot = [entry for entry in encoding if entry["kind"] != "number"]
    starts = np.cumsum([0, *map(slots_of, onehot)])
    kept = [i for i, entry in enumerate(onehot) if entry["kind"] != "bins"]
    sizes = np.diff(starts)[kept]
    codes = np.minimum(inputs.onehot[:, kept] - starts[kept], sizes)
    unordered = np.flatnonzero((sizes > 2) & (sizes <= _MOST_LEVELS)) + inputs.dense.shape[1]
    return np.hstack([inputs.dense, codes], dtype=np.float32), unordered.tolist()


def settings(n: int) -> tuple[dict[str, Any], int]:
    """LightGBM's parameters and the number of trees, for n rows. Nothing in them is random."""
    params = {
        "objective": "binary",
        "learning_rate": 0.12,
        "num_leaves": int(np.clip(n // 400, 4, 16)),
        "min_data_in_leaf": int(np.clip(n // 25, 5, 30)),
        "min_data_per_group": int(np.clip(n // 25, 5, 50)),
        "lambda_l2": 5.0,
        "max_bin": 127,
        "feature_pre_filter": False,
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "verbose": -1,
    }
    return params, int(np.clip(1.2 * np.sqrt(n), 20, 100))


def grow(matrix: np.ndarray, unordered: list, labels: np.ndarray, train: np.ndarray) -> Iterator:
    """A booster for each column of `train`."""
    params, rounds = settings(len(labels))
    binned = lightgbm().Dataset(matrix, labels, categorical_feature=unordered, params=params)
    for rows in train.T:
        booster = lightgbm().Booster(params, binned.subset(np.flatnonzero(rows).tolist()))
        for _ in range(rounds):
            booster.update()
        yield booster


def logits_of(booster: Any, matrix: np.ndarray) -> np.ndarray:
    """`booster` may be its stored text."""
    if isinstance(booster, str):
        booster = lightgbm().Booster(model_str=booster)
    return booster.predict(matrix, raw_score=True, num_threads=1) if len(matrix) else np.zeros(0)
