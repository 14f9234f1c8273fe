from collections.abc import Mapping

import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Message, Method, Received
from fedbenefit.trainers.base import Loss

_RATES = [0.002, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]


class FedMinMax(Method):
    """FedMinMax (Papadaki et al. 2022): the server shifts weight to the groups at highest risk.

    The groups are the (attribute, label) cells, or with `groups: attribute` the attribute's own.
    A client sends its rows per group once, and its summed loss per group each round.
    """

    label = "FedMinMax"
    target = 0.1
    space = {
        "rounds": 30,
        "learning_rate": _RATES,
        "adversary_rate": _RATES,
        "batch_size": 512,
        "optimizer": "sgd",
        "epochs": 3,
        "groups": "cells",
        "floor": 0.001,
        "iterate": "last",
    }
    allowed = {
        **Method.allowed,
        "adversary_rate": Allowed(low=0),
        "groups": Allowed(words=("cells", "attribute")),
        "floor": Allowed(low=0, high=0.5),
        "iterate": Allowed(words=("last", "average")),
    }

    def disclose(self, client: Client) -> Message:
        return {"counts": self._by_group(client.counts)}

    def training_loss(self, client: Client, received: Received) -> Loss:
        return Loss(cell_weights=received.message["weights"])

    def report(self, client: Client, received: Received) -> Message:
        return {"losses": self._by_group(received.losses())}

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        self._counts = {name: sent["counts"] for name, sent in disclosures.items()}
        total = np.sum(list(self._counts.values()), axis=0)
        self._present = total > 0
        self._rho = total[self._present] / max(total.sum(), 1)
        self._mu = self._rho

    def broadcast(self) -> Message:
        weights = np.ones(self._present.shape)
        weights[self._present] = self._mu / self._rho
        return {"weights": weights}

    def update(self, reports: Mapping[str, Message]) -> None:
        losses = np.sum([report["losses"] for report in reports.values()], axis=0)[self._present]
        counts = np.sum([self._counts[name] for name in reports], axis=0)[self._present]
        seen = counts > 0
        if seen.any():
            # A group that nobody in this round holds gets the mean risk, so it does not move.
            risks = np.full(len(counts), np.mean(losses[seen] / counts[seen]))
            risks[seen] = losses[seen] / counts[seen]
            moved = self._mu + self.params["adversary_rate"] * risks
            self._mu = project_onto_simplex(moved, min(self.params["floor"], 1 / len(moved)))

    def round_models(self, history: np.ndarray) -> np.ndarray:
        if self.params.get("iterate") != "average":
            return history
        with np.errstate(invalid="ignore", over="ignore"):
            means = history[1:].cumsum(0, dtype=float) / np.arange(1, len(history))[:, None]
        return np.vstack([history[:1], means.astype(history.dtype)])

    def _by_group(self, table: np.ndarray) -> np.ndarray:
        return table if self.params["groups"] == "cells" else table.sum(1, keepdims=True)


def project_onto_simplex(point: np.ndarray, floor: float) -> np.ndarray:
    """The nearest vector that sums to 1 with no entry under `floor`."""
    excess = np.cumsum(np.sort(point - floor)[::-1]) - (1 - floor * len(point))
    shift = np.max(excess / np.arange(1, len(point) + 1))
    return np.maximum(point - shift, floor)
