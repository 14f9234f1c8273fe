"""Metrics from counts by [..., group, label], where the last group holds rows of unknown group.

`rows` counts all rows, and `selected` those predicted 1. A metric is NaN where it is undefined.
"""

from collections.abc import Mapping

import numpy as np


def accuracy(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    correct = selected[..., 1] + rows[..., 0] - selected[..., 0]
    return ratio(correct.sum(-1), rows.sum((-2, -1)))


def disparity(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """The maximum over y and z of P(y | Z = z) - P(y | Z != z), among the groups that have rows."""
    return _largest_gap(rows.sum(-1), selected.sum(-1))


def selection_rate(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    return ratio(selected.sum((-2, -1)), rows.sum((-2, -1)))


def balanced_accuracy(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    rates = ratio(selected.sum(-2), rows.sum(-2))
    return (1 - rates[..., 0] + rates[..., 1]) / 2


def equal_opportunity(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """Disparity among the rows with label 1: the gap in true positive rate."""
    return _largest_gap(rows[..., 1], selected[..., 1])


def equalised_odds(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """The larger of the gaps in true and in false positive rate."""
    false_positive = _largest_gap(rows[..., 0], selected[..., 0])
    return np.maximum(equal_opportunity(rows, selected), false_positive)


OVERALL = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "selection_rate": selection_rate,
}
BY_ATTRIBUTE = {
    "disparity": disparity,
    "equal_opportunity": equal_opportunity,
    "equalised_odds": equalised_odds,
}


def all_metrics(counts: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    """Every metric by its column name, from each attribute's (rows, selected)."""
    first = next(iter(counts.values()))
    return {name: metric(*first) for name, metric in OVERALL.items()} | {
        f"{name}_{attribute}": metric(*both)
        for name, metric in BY_ATTRIBUTE.items()
        for attribute, both in counts.items()
    }


def federation_disparity(rows: np.ndarray, selected: np.ndarray, kind: str) -> float:
    """The `pooled` or the `mean_client` disparity, from counts by [client, group, label]."""
    if kind == "pooled":
        return float(disparity(rows.sum(0), selected.sum(0)))
    return float(mean_of_defined(disparity(rows, selected)))


def label_disparity(rows: np.ndarray) -> float:
    return float(disparity(rows, rows * [0, 1]))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def mean_of_defined(values: np.ndarray, axis: int = 0) -> np.ndarray:
    return ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))


def _largest_gap(rows: np.ndarray, selected: np.ndarray) -> np.ndarray:
    rows, selected = rows[..., :-1], selected[..., :-1]
    others = ratio(selected.sum(-1, keepdims=True) - selected, rows.sum(-1, keepdims=True) - rows)
    return np.fmax.reduce(np.abs(ratio(selected, rows) - others), axis=-1)
