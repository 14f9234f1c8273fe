from collections.abc import Mapping

import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Message, Method, Received
from fedbenefit.trainers.base import Loss


class FedFB(Method):
    """FedFB (Zeng et al. 2021): within each group, the server shifts weight between the labels.

    A client sends its rows by (group, label) once, and their summed loss or errors each round.
    """

    label = "FedFB"
    space = {
        **Method.space,
        "rounds": 20,
        "alpha": {"low": 0.03, "high": 1.0, "log": True},
        "gap_from": ["loss", "errors"],
    }
    allowed = {
        **Method.allowed,
        "alpha": Allowed(low=0),
        "gap_from": Allowed(words=("loss", "errors")),
    }

    def disclose(self, client: Client) -> Message:
        return {"counts": client.counts}

    def training_loss(self, client: Client, received: Received) -> Loss:
        table = np.vstack([received.message["weights"], [1.0, 1.0]])
        weights = table[client.groups, client.labels]
        # The client's summed weight is its share in the average, so it must not count here too.
        return Loss(row_weights=weights / (weights.mean() or 1))

    def report(self, client: Client, received: Received) -> Message:
        if self.params["gap_from"] == "loss":
            return {"losses": received.losses()}
        return {"losses": np.abs(client.counts * [0, 1] - received.selected())}

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        self._counts = {name: sent["counts"] for name, sent in disclosures.items()}
        rows = np.sum(list(self._counts.values()), axis=(0, 2))
        self._parts = np.maximum(rows, 1) / max(rows.sum(), 1)
        self._lambda = self._parts.copy()  # of label 0
        self._round = 0

    def broadcast(self) -> Message:
        negative = self._lambda / self._parts
        self._sent = np.column_stack([negative, 2 - negative])
        return {"weights": self._sent}

    def update(self, reports: Mapping[str, Message]) -> None:
        counts = np.sum([self._counts[name] for name in reports], axis=0)
        losses = np.sum([report["losses"] for report in reports.values()], axis=0)
        seen = np.flatnonzero(counts.sum(1))
        # The first reports are of the untrained model.
        if self._round and len(seen):
            # With errors for losses, this is each group's selection rate.
            rates = (losses[seen, 0] - losses[seen, 1] + counts[seen, 1]) / counts[seen].sum(1)
            gaps = rates - rates[0]
            gaps[0] = -gaps.sum()
            self._lambda[seen] += self.params["alpha"] * gaps / np.sqrt(self._round)
            self._lambda = self._lambda.clip(0, 2 * self._parts)
        self._round += 1

    def shares(self, sizes: Mapping[str, int]) -> Mapping[str, float]:
        extra = self._sent - 1
        summed = {name: size + (extra * self._counts[name]).sum() for name, size in sizes.items()}
        return summed if any(summed.values()) else sizes
