"""Differentially private local training, on top of any trainer.

The disparity penalty couples a batch's rows through the groups' sizes and rates, so clipping its
gradient would not bound one row's influence. Here it uses noisy statistics of earlier steps. Each
step is then one Gaussian mechanism, on a sum to which a row adds a vector of length at most 1.
Clipping and noise follow DP-SGD (Abadi et al. 2016).
"""

import numpy as np

from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.trainers.base import Loss, Schedule, Trainer

_STATISTICS_SHARE = 0.3  # of a row's squared length; its gradient has the rest
_GRADIENT_SCALE, _STATISTICS_SCALE = (1 - _STATISTICS_SHARE) ** 0.5, (_STATISTICS_SHARE / 2) ** 0.5
_MEMORY = 0.8  # of the running average of the statistics


def train_privately(
    trainer: Trainer, weights: np.ndarray, loss: Loss, schedule: Schedule
) -> np.ndarray:
    privacy = loss.privacy
    assert privacy is not None
    # The server knows `schedule.seed`. The noise and the choice of rows must be secret from it.
    rng = np.random.default_rng(schedule.seed if privacy.seeded else None)
    n, size = len(trainer.cells), len(weights)
    w, first, second = weights.astype(float), np.zeros(size), np.zeros(size)
    statistics = np.zeros((trainer.n_groups, 3))
    for t in range(1, privacy.steps + 1):
        batch = np.flatnonzero(rng.random(n) < privacy.sampling_rate)
        released = release(trainer, w, batch, statistics, loss)
        released += privacy.noise * rng.standard_normal(len(released))
        # From here on, only noisy values are used. The divisor is the expected size of a batch.
        released /= privacy.sampling_rate * n
        gradient = released[:size] * privacy.clip / _GRADIENT_SCALE
        gradient += loss.proximal * (w - weights)  # It reads no rows, so it costs no privacy.
        fresh = released[size:].reshape(-1, 3) / _STATISTICS_SCALE
        statistics += (fresh - statistics) * (1 - _MEMORY) / (1 - _MEMORY**t)
        if schedule.optimizer == "adam":
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            gradient = first / (1 - 0.9**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)
        w -= schedule.learning_rate * gradient
    return w.astype(np.float32)


def release(
    trainer: Trainer,
    weights: np.ndarray,
    batch: np.ndarray,
    statistics: np.ndarray,
    loss: Loss,
) -> np.ndarray:
    """All that a step learns from its rows, before noise: clipped gradients, then statistics.

    The statistics are by group: the probability of class 0 summed over the rows predicted 0, the
    same for class 1, and the rows.
    """
    assert loss.privacy is not None
    cells = loss.penalty_cells(trainer.n_groups)[trainer.cells[batch]]
    scores = logits(weights, trainer.hidden, trainer.rows.inputs.take(batch))
    p, predicted, groups = sigmoid(scores), (scores > 0).astype(int), cells // 2
    deltas = (1 - loss.penalty) * (p - cells % 2)
    deltas += loss.penalty * _penalty_gradients(statistics)[groups, predicted] * p * (1 - p)
    gradient = trainer.clipped_gradient(weights, batch, deltas, loss.privacy.clip)

    size = trainer.n_groups + 1
    mass = np.bincount(2 * groups + predicted, np.maximum(p, 1 - p), 2 * size).reshape(-1, 2)
    tally = np.column_stack([mass, np.bincount(groups, minlength=size)])[:-1]
    gradient = gradient * _GRADIENT_SCALE / loss.privacy.clip
    return np.concatenate([gradient, tally.ravel() * _STATISTICS_SCALE])


def _penalty_gradients(statistics: np.ndarray) -> np.ndarray:
    """The soft disparity's derivative in a row's probability, by [group, predicted class].

    The statistics are shares of all rows. A group that noise could hide gets no penalty.
    """
    gradients = np.zeros((len(statistics) + 1, 2))
    mass, inside = statistics[:, :2], statistics[:, 2:]
    outside = inside.sum() - inside
    usable = (inside > 0.02) & (outside > 0.02)
    if usable.any():
        gaps = usable * (mass / inside.clip(0.02) - (mass.sum(0) - mass) / outside.clip(0.02))
        # Two groups have the same gap, up to rounding, and the same gradients.
        group, y = np.unravel_index(np.abs(gaps).argmax(), gaps.shape)
        sign = np.sign(gaps[group, y]) * (1 if y else -1)
        gradients[:-1, y] = -sign / max(outside[group, 0], 0.02)
        gradients[group, y] = sign / max(inside[group, 0], 0.02)
    return gradients
