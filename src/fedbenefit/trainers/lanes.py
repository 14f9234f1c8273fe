"""Compiled training and measuring of many logistic regressions in one pass over the rows.

Each model is one lane of a vector, so 16 cost little more than one. Rows are laid out as in
`kernels`; weights are [position, lane]. Only the first `numeric` columns of `x` are read.
"""

import numpy as np

from fedbenefit.trainers.compiler import helper, kernel
from fedbenefit.trainers.kernels import ROWS, Array, step
from fedbenefit.trainers.simd import at, f32, load16, sigmoid, softplus, store

LANES = 16
CHUNK = 64  # rows at a time, whose logits stay in the first-level cache


@helper
def _forward(x: Array, ids: Array, numeric: int, chunk: Array, w: Array, z: Array) -> None:
    lanes = w.shape[1]
    for lane in range(0, lanes, LANES):
        for i in range(len(chunk)):
            row = np.intp(chunk[i])
            logit = load16(w, lane) * at(x, row * x.shape[1])
            for j in range(1, numeric):
                logit = logit + load16(w, j * lanes + lane) * at(x, row * x.shape[1] + j)
            for k in range(ids.shape[1]):
                logit = logit + load16(w, at(ids, row * ids.shape[1] + k) * lanes + lane)
            store(z, i * lanes + lane, logit)


@kernel(
    f"void({ROWS}, int64, uint32[:, ::1], int64, float32[:, ::1], float32[:, ::1], boolean, "
    "float32[::1])"
)
def train_many(
    x: Array,
    ids: Array,
    cells: Array,
    numeric: int,
    orders: Array,
    batch_size: int,
    w: Array,
    cell_weights: Array,
    adam: bool,
    rate: Array,
) -> None:
    """Train every lane of `w` in place on the same batches, with its own cell weights and rates."""
    lanes = w.shape[1]
    gradient, moments = np.zeros(w.size, f32), np.zeros((2, w.size), f32)
    z = np.empty(CHUNK * lanes, f32)
    steps = 0
    for epoch in range(len(orders)):
        for start in range(0, len(cells), batch_size):
            batch = orders[epoch, start : start + batch_size]
            share = f32(1 / len(batch))
            for first in range(0, len(batch), CHUNK):
                chunk = batch[first : first + CHUNK]
                _forward(x, ids, numeric, chunk, w, z)
                for i in range(len(chunk) * lanes):
                    z[i] = sigmoid(z[i])
                for i in range(len(chunk)):
                    row = np.intp(chunk[i])
                    cell = at(cells, row)
                    for lane in range(0, lanes, LANES):
                        error = load16(z, i * lanes + lane) - f32(cell & 1)
                        delta = error * load16(cell_weights, cell * lanes + lane) * share
                        for j in range(numeric):
                            place, value = j * lanes + lane, at(x, row * x.shape[1] + j)
                            store(gradient, place, load16(gradient, place) + delta * value)
                        for k in range(ids.shape[1]):
                            place = at(ids, row * ids.shape[1] + k) * lanes + lane
                            store(gradient, place, load16(gradient, place) + delta)
            steps += 1
            step(w.reshape(w.size), gradient, moments, rate, adam, steps)
            gradient[:] = 0


@kernel(f"float64[:, :, ::1]({ROWS}, int64, float32[:, ::1], int64)")
def measure_many(x: Array, ids: Array, cells: Array, numeric: int, w: Array, n_cells: int) -> Array:
    """Summed cross-entropy, and rows predicted 1, each by [cell, lane]."""
    lanes = w.shape[1]
    totals = np.zeros((2, n_cells, lanes))
    # Short float32 sums feed the float64 ones, so that large clients lose no precision.
    losses, selected = np.zeros((n_cells, lanes), f32), np.zeros((n_cells, lanes), f32)
    z, loss = np.empty(CHUNK * lanes, f32), np.empty(CHUNK * lanes, f32)
    chunk = np.empty(CHUNK, np.uint32)
    for first in range(0, len(cells), CHUNK):
        m = min(CHUNK, len(cells) - first)
        for i in range(m):
            chunk[i] = first + i
        _forward(x, ids, numeric, chunk[:m], w, z)
        for i in range(m):
            sign = f32(1 - 2 * np.int32(at(cells, first + i) & 1))
            for lane in range(0, lanes, LANES):
                store(loss, i * lanes + lane, load16(z, i * lanes + lane) * sign)
        for i in range(m * lanes):
            loss[i] = softplus(loss[i])
            z[i] = f32(z[i] > 0)
        for i in range(m):
            for lane in range(0, lanes, LANES):
                place, source = at(cells, first + i) * lanes + lane, i * lanes + lane
                store(losses, place, load16(losses, place) + load16(loss, source))
                store(selected, place, load16(selected, place) + load16(z, source))
        if (first + m) % (8 * CHUNK) == 0 or first + m == len(cells):
            for cell in range(n_cells):
                for lane in range(lanes):
                    totals[0, cell, lane] += losses[cell, lane]
                    totals[1, cell, lane] += selected[cell, lane]
                    losses[cell, lane] = selected[cell, lane] = 0
    return totals
