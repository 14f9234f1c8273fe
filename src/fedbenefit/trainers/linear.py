"""The default trainer: logistic regression on compiled kernels."""

from collections.abc import Sequence

import numpy as np

from fedbenefit.core.rows import Rows
from fedbenefit.trainers.base import Loss, Schedule, Trainer
from fedbenefit.trainers.batches import Orders
from fedbenefit.trainers.kernels import train_one
from fedbenefit.trainers.lanes import LANES, measure_many, train_many

_NO_WEIGHTS = np.empty(0, np.float32)


class LinearTrainer(Trainer):
    def __init__(self, rows: Rows, attribute: str | None, hidden: Sequence[int]) -> None:
        super().__init__(rows, attribute, hidden)
        inputs = rows.inputs
        n, numeric = inputs.dense.shape
        padded = _round_up(numeric + 1, 8)
        x = _aligned_zeros(n, padded)
        x[:, :numeric], x[:, numeric] = inputs.dense, 1
        # The kernel reads one-hot columns in pairs; an odd one out gets "no level" as its partner.
        categorical = inputs.onehot.shape[1]
        ids = np.full((n, _round_up(categorical, 2)), padded + inputs.slots, np.uint16)
        ids[:, :categorical] = inputs.onehot + padded
        self._rows = (x, ids, self.cells)
        self._orders = Orders(n)
        self._numeric = numeric + 1
        self._size = padded + inputs.slots + 1
        self._places = np.r_[:numeric, padded : padded + inputs.slots, numeric]

    def train(
        self, weights: np.ndarray, losses: Sequence[Loss], schedules: Sequence[Schedule]
    ) -> np.ndarray:
        if len(weights) > 1 and _fit_in_lanes(losses, schedules):
            return self._train_many(weights, losses, schedules)
        each = zip(weights, losses, schedules, strict=True)
        return np.array([self._train_one(*arguments) for arguments in each])

    def clipped_gradient(
        self, weights: np.ndarray, batch: np.ndarray, deltas: np.ndarray, clip: float
    ) -> np.ndarray:
        x, ids = (part[batch] for part in self._rows[:2])
        squares = np.einsum("rd,rd->r", x, x, dtype=float) + (ids < self._size - 1).sum(1)
        cut = deltas / np.maximum(np.abs(deltas) * np.sqrt(squares) / clip, 1)
        total = np.bincount(ids.ravel(), np.repeat(cut, ids.shape[1]), self._size).astype(float)
        total[: x.shape[1]] = np.einsum("r,rd->d", cut, x)
        return total[self._places]

    def measure(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        w = self._as_lanes(weights)
        totals = measure_many(*self._rows, self._numeric, w, self.counts.size)
        entropy, selected = totals.transpose(0, 2, 1)[:, : len(weights)]
        shape = (len(weights), *self.counts.shape)
        return entropy.reshape(shape), selected.reshape(shape)

    def _train_one(self, weights: np.ndarray, loss: Loss, schedule: Schedule) -> np.ndarray:
        w, offset = self._padded(weights), loss.gradient_offset(weights)
        by_row, steering = loss.row_weights, loss.steering
        train_one(
            *self._rows,
            *self._batches(schedule),
            w,
            loss.weight_table(self.n_groups),
            _NO_WEIGHTS if by_row is None else np.array(by_row, np.float32),
            _NO_WEIGHTS if offset is None else self._padded(offset),
            loss.penalty_cells(self.n_groups),
            schedule.optimizer == "adam",
            schedule.learning_rate,
            loss.penalty,
            loss.proximal,
            (steering.target, steering.rate, steering.momentum) if steering else (0.0, 0.0, 0.0),
        )
        return w[self._places]

    def _train_many(
        self, weights: np.ndarray, losses: Sequence[Loss], schedules: Sequence[Schedule]
    ) -> np.ndarray:
        w, used = self._as_lanes(weights), len(weights)
        cell_weights = _aligned_zeros(self.counts.size, w.shape[1])
        cell_weights[:, :used] = np.transpose([loss.weight_table(self.n_groups) for loss in losses])
        rates = np.zeros_like(w)
        rates[:-1, :used] = [schedule.learning_rate for schedule in schedules]
        batches, adam = self._batches(schedules[0]), schedules[0].optimizer == "adam"
        train_many(*self._rows, self._numeric, *batches, w, cell_weights, adam, rates.ravel())
        return w[self._places, :used].T

    def _batches(self, schedule: Schedule) -> tuple[np.ndarray, int]:
        return self._orders(schedule.epochs, schedule.seed), min(
            schedule.batch_size, len(self.cells)
        )

    def _padded(self, weights: np.ndarray) -> np.ndarray:
        w = np.zeros(self._size, np.float32)
        w[self._places] = weights
        return w

    def _as_lanes(self, weights: np.ndarray) -> np.ndarray:
        w = _aligned_zeros(self._size, _round_up(len(weights), LANES))
        w[self._places, : len(weights)] = weights.T
        return w


def _fit_in_lanes(losses: Sequence[Loss], schedules: Sequence[Schedule]) -> bool:
    shared = {(s.seed, s.epochs, s.batch_size, s.optimizer) for s in schedules}
    plain = all(
        loss.row_weights is None
        and loss.correction is None
        and not (loss.penalty or loss.steering or loss.proximal)
        for loss in losses
    )
    return plain and len(shared) == 1


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Starts on a cache line, so that no vector straddles two."""
    buffer = np.zeros(rows * columns + 16, np.float32)
    start = -buffer.__array_interface__["data"][0] % 64 // 4
    return buffer[start : start + rows * columns].reshape(rows, columns)
