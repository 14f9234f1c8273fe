"""The order of the rows in each epoch, the same for every trainer."""

import numpy as np

from fedbenefit.trainers.compiler import kernel

u64 = np.uint64
_KEPT_EPOCHS = 64  # each takes 4 bytes per row


@kernel("uint32[:, ::1](int64, int64, uint64)")
def shuffled(n: int, epochs: int, seed: int) -> np.ndarray:
    """One permutation per epoch: Fisher-Yates on SplitMix64, several times as fast as numpy's."""
    orders = np.zeros((epochs, n), np.uint32)
    places = np.empty(n, np.uint32)
    for epoch in range(epochs):
        # Drawing apart from swapping lets the draws vectorise.
        for i in range(n):
            z = u64(seed) + u64(epoch * n + i + 1) * u64(0x9E3779B97F4A7C15)
            z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
            places[i] = ((z >> u64(32)) * u64(i + 1)) >> u64(32)
        order = orders[epoch]
        for i in range(n):
            order[i] = order[places[i]]
            order[places[i]] = i
    return orders


class Orders:
    """One client's `shuffled`. Every trial of a tuning has the same seeds, so repeats are kept."""

    def __init__(self, n: int) -> None:
        self.n, self._room = n, _KEPT_EPOCHS
        self._kept: dict[int, np.ndarray] = {}

    def __call__(self, epochs: int, seed: int) -> np.ndarray:
        kept = self._kept.get(seed)
        if kept is not None and len(kept) >= epochs:
            return kept[:epochs]
        orders = shuffled(self.n, epochs, seed)
        if kept is None:
            self._kept[seed] = np.empty((0, self.n), np.uint32)
        elif (more := epochs - len(kept)) <= self._room:
            self._kept[seed], self._room = orders, self._room - more
        return orders
