"""Batch sizes for a share of the rows, so that training takes as many steps as on all of them."""

from collections.abc import Mapping
from typing import Any


def with_scaled_batches(space: Mapping[str, Any], share: float) -> dict[str, Any]:
    """`space` is a run's search space, or one point of it."""
    return {**space, "batch_size": scaled_batches(space["batch_size"], share)}


def scaled_batches(dimension: Any, share: float) -> Any:
    """One size, a list of choices or a range."""
    if isinstance(dimension, Mapping):
        ends = {end: scaled_batches(dimension[end], share) for end in ("low", "high")}
        return {**dimension, **ends}
    if isinstance(dimension, list):
        return [scaled_batches(choice, share) for choice in dimension]
    return dimension if dimension == "all" else max(round(dimension * share), 1)
