"""On a client: the model of a post-processing method, from what `run_rounds` returns."""

from collections.abc import Sequence

import numpy as np

from fedbenefit.core.models import GroupThresholds
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.core.rows import Rows
from fedbenefit.methods.base import Client, PostProcessing
from fedbenefit.runtimes.protocol import Training


def weights_of(training: Training, result: np.ndarray, rows: Rows) -> np.ndarray:
    """The parameters in a result, or in one row of it, without the shifts that may follow them."""
    if not training.post_processes:
        return result
    return result[..., : -(rows.n_groups[training.attribute] if training.attribute else 1)]


def post_processed(
    training: Training, final: np.ndarray, rows: Rows, groups: Sequence[str] = ()
) -> GroupThresholds:
    """`final` is the last row of the result, and `rows` are the client's training rows."""
    method, attribute, hidden = training.new_method(), training.attribute, tuple(training.hidden)
    assert isinstance(method, PostProcessing)
    weights, counts = weights_of(training, final, rows), rows.counts(attribute)
    thresholds = np.full(len(counts), np.nan)
    if np.isfinite(final).all():
        client = Client(rows, attribute, counts[:-1])
        scores = sigmoid(logits(weights, hidden, rows.inputs))
        thresholds = method.thresholds(client, scores, final[len(weights) :])
    return GroupThresholds(weights, hidden, thresholds, attribute, tuple(groups))


def selected_of(training: Training, final: np.ndarray, train: Rows, rows: Rows) -> np.ndarray:
    """Of `rows`, those that the client with `train` decides 1, by [group, label]."""
    return rows.counts(training.attribute, post_processed(training, final, train).decide_rows(rows))
