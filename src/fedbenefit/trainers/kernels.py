"""Compiled minibatch training of one logistic regression.

`x` holds each row's numeric inputs and a 1 for the intercept, padded to a multiple of 8. `ids`
holds the positions of its one-hot weights. The last weight stands for "no level" and stays 0.
The objective is that of `Loss`. As in backpropagation, a row's `delta` is the derivative of the
batch's loss with respect to its logit.
"""

from typing import Any

import numpy as np

from fedbenefit.trainers.compiler import helper, kernel
from fedbenefit.trainers.simd import at, f32, load8, prefetch, sigmoid, store, total, warm

Array = Any  # inside a kernel, numba's types replace numpy's
ROWS = "float32[:, ::1], uint16[:, ::1], uint16[::1]"
AHEAD = 24  # rows to fetch in advance, for clients too large for the cache
COPIES = 4  # of the gradient, so that neighbouring rows never wait for each other's sums


@helper
def step(w: Array, gradient: Array, moments: Array, rate: Array, adam: bool, t: int) -> None:
    """Step number t of SGD or Adam, with torch's defaults. Each weight has its own rate."""
    if not adam:
        for j in range(len(w)):
            w[j] -= rate[j] * gradient[j]
        return
    first, second = moments[0], moments[1]
    scale1, scale2 = f32(1 / (1 - 0.9**t)), f32(1 / np.sqrt(1 - 0.999**t))
    for j in range(len(w)):
        first[j] = f32(0.9) * first[j] + f32(0.1) * gradient[j]
        second[j] = f32(0.999) * second[j] + f32(0.001) * gradient[j] * gradient[j]
        w[j] -= rate[j] * scale1 * first[j] / (np.sqrt(second[j]) * scale2 + f32(1e-8))


@helper
def _row(batch: Array, i: int) -> Any:
    """Up to AHEAD places past its end, a batch holds other rows, whose delta is 0."""
    return np.intp(at(batch, i))


@helper
def _pair(ids: Array, place: int, start: int) -> tuple[Any, Any]:
    return np.uintp(start + at(ids, place)), np.uintp(start + at(ids, place + 1))


@helper
def _forward(x: Array, ids: Array, batch: Array, w: Array, z: Array) -> None:
    """Two rows at a time, which share the cost of the loops."""
    numeric, categorical = x.shape[1], ids.shape[1]
    for i in range(0, len(batch), 2):
        for ahead in range(i + AHEAD - 1, i + AHEAD + 1):
            prefetch(x, _row(batch, ahead) * numeric)
            prefetch(ids, _row(batch, ahead) * categorical)
        ra, rb, part = _row(batch, i), _row(batch, i + 1), load8(w, 0)
        xa, xb = load8(x, ra * numeric) * part, load8(x, rb * numeric) * part
        for j in range(8, numeric, 8):
            xa = xa + load8(x, ra * numeric + j) * load8(w, j)
            xb = xb + load8(x, rb * numeric + j) * load8(w, j)
        a, b = total(xa), total(xb)
        for k in range(0, categorical, 2):
            a += w[at(ids, ra * categorical + k)] + w[at(ids, ra * categorical + k + 1)]
            b += w[at(ids, rb * categorical + k)] + w[at(ids, rb * categorical + k + 1)]
        z[np.uintp(i)], z[np.uintp(i + 1)] = a, b


@helper
def _backward(x: Array, ids: Array, batch: Array, delta: Array, sums: Array, size: int) -> None:
    """Four rows at a time, each into its own copy. The sums of the numbers stay in registers."""
    numeric, categorical, m = x.shape[1], ids.shape[1], len(batch)
    for j in range(0, numeric, 8):
        a = b = c = d = load8(sums, j)  # still zero
        for i in range(0, m, COPIES):
            a = a + load8(x, _row(batch, i) * numeric + j) * at(delta, i)
            b = b + load8(x, _row(batch, i + 1) * numeric + j) * at(delta, i + 1)
            c = c + load8(x, _row(batch, i + 2) * numeric + j) * at(delta, i + 2)
            d = d + load8(x, _row(batch, i + 3) * numeric + j) * at(delta, i + 3)
        store(sums, j, a)
        store(sums, size + j, b)
        store(sums, 2 * size + j, c)
        store(sums, 3 * size + j, d)
    for i in range(0, m, COPIES):
        ra, rb = _row(batch, i) * categorical, _row(batch, i + 1) * categorical
        rc, rd = _row(batch, i + 2) * categorical, _row(batch, i + 3) * categorical
        ga, gb, gc, gd = at(delta, i), at(delta, i + 1), at(delta, i + 2), at(delta, i + 3)
        for k in range(0, categorical, 2):
            (pa, qa), (pb, qb) = _pair(ids, ra + k, 0), _pair(ids, rb + k, size)
            (pc, qc), (pd, qd) = _pair(ids, rc + k, 2 * size), _pair(ids, rd + k, 3 * size)
            # All are read before any is written, so that they overlap. Two columns share only
            # "no level", whose sum is not used.
            first = sums[pa] + ga, sums[pb] + gb, sums[pc] + gc, sums[pd] + gd
            second = sums[qa] + ga, sums[qb] + gb, sums[qc] + gc, sums[qd] + gd
            sums[pa], sums[pb], sums[pc], sums[pd] = first
            sums[qa], sums[qb], sums[qc], sums[qd] = second


@helper
def _penalise(z: Array, p: Array, cell: Array, tally: Array, weight: float, delta: Array) -> float:
    """Return the batch's soft disparity, and add `weight` times its gradient to `delta`."""
    n_groups = len(tally)
    rows, mass0, mass1 = 0.0, 0.0, 0.0
    for group in range(n_groups):
        size, sum0, sum1 = f32(0), f32(0), f32(0)
        for i in range(len(z)):
            in_group = f32(np.int32(cell[i] >> 1) == np.int32(group))
            positive = f32(z[i] > 0)
            size += in_group
            sum0 += in_group * (f32(1) - positive) * (f32(1) - p[i])
            sum1 += in_group * positive * p[i]
        tally[group, 0], tally[group, 1], tally[group, 2] = sum0, sum1, size
        rows, mass0, mass1 = rows + size, mass0 + sum0, mass1 + sum1

    worst, worst_group, worst_class = 0.0, -1, 0
    for group in range(n_groups):
        inside = tally[group, 2]
        if 0 < inside < rows:
            for y in range(2):
                others = (mass1 if y else mass0) - tally[group, y]
                gap = tally[group, y] / inside - others / (rows - inside)
                if abs(gap) > abs(worst):
                    worst, worst_group, worst_class = gap, group, y
    if worst_group < 0:
        return 0.0

    signed = weight if (worst > 0) == (worst_class == 1) else -weight
    own, other = f32(signed / tally[worst_group, 2]), f32(-signed / (rows - tally[worst_group, 2]))
    for i in range(len(z)):
        code = np.int32(cell[i] >> 1)
        factor = own if code == np.int32(worst_group) else other
        counted = ((z[i] > 0) == (worst_class == 1)) & (code < np.int32(n_groups))
        delta[i] += f32(counted) * factor * p[i] * (f32(1) - p[i])
    return abs(worst)


@kernel(
    f"void({ROWS}, uint32[:, ::1], int64, float32[::1], float32[::1], float32[::1], "
    "float32[::1], uint16[::1], boolean, float64, float64, float64, UniTuple(float64, 3))"
)
def train_one(
    x: Array,
    ids: Array,
    cells: Array,
    orders: Array,
    batch_size: int,
    w: Array,
    cell_weights: Array,
    row_weights: Array,
    offset: Array,
    penalty_cells: Array,
    adam: bool,
    learning_rate: float,
    penalty: float,
    proximal: float,
    steering: tuple[float, float, float],
) -> None:
    """Train `w` in place. `steering` is (target, rate, momentum).

    `offset` is added to every gradient. It and `row_weights` may be empty.
    """
    size = len(w)
    target, steering_rate, momentum = steering
    sums, moments = np.zeros(COPIES * size, f32), np.zeros((2, size), f32)
    gradient, rate = np.empty(size, f32), np.full(size, learning_rate, f32)
    rate[-1] = 0
    received = w.copy()
    padded = np.zeros(batch_size + AHEAD, np.uint32)
    z, p = np.empty(batch_size + 1, f32), np.empty(batch_size, f32)
    delta, cell = np.empty(batch_size + COPIES, f32), np.empty(batch_size, np.uint16)
    tally = np.empty((len(cell_weights) // 2 - 1, 3))
    velocity, steps = 0.0, 0
    warm(x)
    warm(ids)
    warm(cells)
    for epoch in range(len(orders)):
        for start in range(0, len(cells), batch_size):
            m = min(batch_size, len(cells) - start)
            for i in range(m):
                padded[np.uintp(i)] = at(orders, epoch * len(cells) + start + i)
            batch = padded[:m]
            _forward(x, ids, batch, w, z)
            for i in range(m):
                own = cells[batch[i]]
                cell[i], delta[i] = penalty_cells[own], cell_weights[own]
            if len(row_weights):
                for i in range(m):
                    delta[i] *= row_weights[batch[i]]
            share = f32((1 - penalty) / m)
            for i in range(m):
                p[i] = sigmoid(z[i])
                delta[i] *= share * (p[i] - f32(cell[i] & 1))
            if penalty > 0 or steering_rate > 0:
                disparity = _penalise(z[:m], p, cell, tally, penalty, delta)
                velocity = momentum * velocity + target - disparity
                penalty = min(max(penalty - steering_rate * velocity, 0.0), 1.0)
            for i in range(m, m + COPIES):
                delta[i] = 0
            _backward(x, ids, batch, delta, sums, size)
            for j in range(size):
                summed = f32(0)
                for copy in range(COPIES):
                    summed += at(sums, copy * size + j)
                gradient[j] = summed
            if proximal > 0:
                for j in range(size):
                    gradient[j] += f32(proximal) * (w[j] - received[j])
            for j in range(len(offset)):
                gradient[j] += offset[j]
            sums[:] = 0
            steps += 1
            step(w, gradient, moments, rate, adam, steps)
