"""Gradient-boosted trees from LightGBM, sized to a client."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.rows import Inputs, slots_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.families import Family
from fedbenefit.decision.outcome import Outcome

# Trees overfit when they may group many levels freely, so these are split in their natural order.
_MAX_UNORDERED_LEVELS = 30


@dataclass(frozen=True)
class TreeInputs:
    matrix: np.ndarray
    """A column for each number, then one for each category."""
    categorical: list[int]
    """The columns whose levels have no order."""


def tree_inputs(inputs: Inputs, encoding: Encoding) -> TreeInputs:
    onehot = [entry for entry in encoding if entry["kind"] != "number"]
    starts = np.cumsum([0, *map(slots_of, onehot)])
    kept = [i for i, entry in enumerate(onehot) if entry["kind"] != "bins"]
    levels = np.diff(starts)[kept]
    codes = np.minimum(inputs.onehot[:, kept] - starts[kept], levels)
    unordered = np.flatnonzero((levels > 2) & (levels <= _MAX_UNORDERED_LEVELS))
    matrix = np.hstack([inputs.dense, codes], dtype=np.float32)
    return TreeInputs(matrix, (unordered + inputs.dense.shape[1]).tolist())


def hyperparameters(family: Family, n: int) -> tuple[dict[str, Any], int]:
    """LightGBM's parameters and the number of trees, for n rows. Nothing in them is random."""
    params = {
        "objective": family.lightgbm_objective,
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


def fit_boosters(
    family: Family, inputs: TreeInputs, outcome: Outcome, train: np.ndarray
) -> Iterator[Any]:
    """A booster for each column of `train`, which marks the training rows by [row, fit]."""
    params, n_trees = hyperparameters(family, len(outcome))
    binned = lightgbm().Dataset(
        inputs.matrix,
        family.lightgbm_labels(outcome.values),
        weight=outcome.weights,
        categorical_feature=inputs.categorical,
        params=params,
    )
    for rows in train.T:
        booster = lightgbm().Booster(params, binned.subset(np.flatnonzero(rows).tolist()))
        for _ in range(n_trees):
            booster.update()
        yield booster


def raw_predictions(booster: Any, matrix: np.ndarray) -> np.ndarray:
    """`booster` may be its stored text."""
    if isinstance(booster, str):
        booster = lightgbm().Booster(model_str=booster)
    return booster.predict(matrix, raw_score=True, num_threads=1) if len(matrix) else np.zeros(0)
