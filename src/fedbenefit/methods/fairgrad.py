from collections.abc import Mapping

import numpy as np

from fedbenefit.core.notions import NOTIONS, Notion
from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Message, Method, Received
from fedbenefit.trainers.base import Loss


class FairGrad(Method):
    """FairGrad (Maheshwari and Perrot 2023): favoured (group, label) cells weigh less.

    A client sends its rows by cell once, and those predicted 1 each round.
    """

    label = "FairGrad"
    notions = tuple(NOTIONS)
    space = {
        **Method.space,
        "rounds": 30,
        "epochs": {"low": 1, "high": 2},
        "eta": {"low": 0.01, "high": 0.5, "log": True},
        "slack": {"low": 0.0, "high": 0.03},
    }
    allowed = {**Method.allowed, "eta": Allowed(low=0), "slack": Allowed(low=0, high=1)}

    def disclose(self, client: Client) -> Message:
        return {"counts": client.counts}

    def training_loss(self, client: Client, received: Received) -> Loss:
        return Loss(cell_weights=received.message["weights"])

    def report(self, client: Client, received: Received) -> Message:
        return {"selected": received.selected()}

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        self._counts = {name: sent["counts"] for name, sent in disclosures.items()}
        self._pooled, self._size = np.sum(list(self._counts.values()), axis=0), sum(sizes.values())
        self._upper, self._lower = np.zeros((2, self._pooled.size))
        self._trained = False

    def broadcast(self) -> Message:
        # The paper's C is by error rates. A row's error is its selection, or for label 1 the lack.
        adjustment = (self._upper - self._lower) @ _levels(self._pooled, self.notion)
        return {"weights": 1 + self._size * adjustment.reshape(-1, 2) * [1, -1]}

    def update(self, reports: Mapping[str, Message]) -> None:
        if self._trained:  # The first reports are of the untrained model.
            counts = np.sum([self._counts[name] for name in reports], axis=0)
            selected = np.sum([report["selected"] for report in reports.values()], axis=0)
            levels = _levels(counts, self.notion) @ selected.ravel()
            eta, slack = self.params["eta"], self.params["slack"]
            self._upper = np.maximum(self._upper + eta * (levels - slack), 0)
            self._lower = np.maximum(self._lower - eta * (levels + slack), 0)
        self._trained = True


def _levels(counts: np.ndarray, notion: Notion) -> np.ndarray:
    """The matrix that turns the cells' rows predicted 1 into their fairness levels.

    A cell's level is how much more often its group gets its label than all groups do, among the
    rows that the notion compares.
    """
    matrix = np.zeros((*counts.shape, *counts.shape))
    for event in map(list, notion.events):
        rows = counts[:, event].sum(1)
        for group in np.flatnonzero(rows):
            excess = (np.arange(len(rows)) == group) / rows[group] - 1 / rows.sum()
            for label in event:
                matrix[group, label][:, event] = (2 * label - 1) * excess[:, None]
    return matrix.reshape(counts.size, counts.size)
