from collections.abc import Mapping

import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Message, PostProcessing, Received

_LOCAL_STEPS = 100


class FedFact(PostProcessing):
    """FedFACT's post-processing (Zhang et al. 2025): a threshold for each client and group.

    After FedAvg, dual ascent holds the federation's gap within `global_bound` and each client's
    within `local_bound`. A client sends its rows per group once, and those decided 1 in
    each closing round. Its own multipliers and thresholds stay with it.
    """

    label = "FedFACT"
    space = {
        **PostProcessing.space,
        "learning_rate": {"low": 0.01, "high": 0.1, "log": True},
        "batch_size": 256,
        "optimizer": "adam",
        "epochs": 3,
        "global_bound": {"low": 0.0, "high": 0.06},
        "local_bound": 0.05,
    }
    allowed = {
        **PostProcessing.allowed,
        "global_bound": Allowed(low=0, high=1),
        "local_bound": Allowed(low=0, high=1),
    }

    def disclose(self, client: Client) -> Message:
        return {"rows": client.counts.sum(1)}

    def closing_report(self, client: Client, received: Received) -> Message:
        scores = received.probabilities()
        thresholds = self.thresholds(client, scores, received.message["shifts"])
        decided = scores > thresholds[client.groups]
        return {"selected": client.rows.counts(client.attribute, decided)[:-1].sum(1)}

    def thresholds(self, client: Client, scores: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        rows = client.counts.sum(1)
        ordered = [np.sort(scores[client.groups == group]) for group in range(len(rows))]
        dual = _Dual(rows, self.params["local_bound"])
        for _ in range(_LOCAL_STEPS):
            thresholds = (1 + shifts + dual.shifts()) / 2
            if not dual.ascend(np.array(list(map(_above, ordered, thresholds)))):
                break
        return np.append(thresholds, 0.5)

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        rows = np.sum([sent["rows"] for sent in disclosures.values()], axis=0)
        self._dual = _Dual(rows, self.params["global_bound"])

    def shifts(self) -> np.ndarray:
        return self._dual.shifts()

    def closing_update(self, reports: Mapping[str, Message]) -> None:
        self._dual.ascend(np.sum([report["selected"] for report in reports.values()], axis=0))


def _above(ordered: np.ndarray, threshold: float) -> float:
    """The scores over a threshold. The count is interpolated, or the ascent could not settle."""
    if not (n := len(ordered)):
        return 0.0
    place = int(ordered.searchsorted(threshold))
    low, high = ordered[place - 1] if place else 0.0, ordered[place] if place < n else 1.0
    between = min(max((threshold - low) / max(high - low, 1e-12), 0.0), 1.0)
    return n - n * (place + between) / (n + 1)


class _Dual:
    """Dual ascent on one Lagrange multiplier per group, for |its gap to the others| <= `bound`.

    A multiplier's sign says which side is bounded. Steps follow the gradient's sign, as in Rprop.
    """

    def __init__(self, rows: np.ndarray, bound: float) -> None:
        self.total, self.bound = rows.sum(), bound
        own = np.eye(len(rows), dtype=bool)[(rows > 0) & (rows < self.total)]
        sizes = (own @ rows)[:, None]
        # Turns the rows decided 1 of each group into the gaps.
        self.matrix = np.where(own, 1 / sizes, -1 / (self.total - sizes)) * (rows > 0)
        self.values, self.last = np.zeros(len(own)), np.zeros(len(own))
        self.steps = 0.05 * sizes[:, 0] * (self.total - sizes[:, 0]) / self.total**2

    def shifts(self) -> np.ndarray:
        return self.total * self.values @ self.matrix

    def ascend(self, selected: np.ndarray) -> bool:
        """One step, if any is needed. A step grows while its direction holds, and else halves."""
        gaps = self.matrix @ selected
        side = np.sign(self.values)
        gradient = gaps - np.where(side, side * self.bound, gaps.clip(-self.bound, self.bound))
        direction = np.sign(gradient) * (np.abs(gradient) > 2e-4)
        self.steps *= np.where(direction * self.last < 0, 0.5, 1 + 0.2 * direction * self.last)
        moved = self.values + self.steps * direction
        self.values, self.last = np.where(moved * side < 0, 0.0, moved), direction
        return bool(direction.any())
