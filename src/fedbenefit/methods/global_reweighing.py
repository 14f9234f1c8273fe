from collections.abc import Mapping

import numpy as np

from fedbenefit.methods.base import Client, Message, Method, Received
from fedbenefit.methods.reweighing import independence_weights
from fedbenefit.trainers.base import Loss


class GlobalReweighing(Method):
    """Global reweighing (Abay et al. 2020): one set of weights, from all clients' counts.

    A client sends its rows per (group, label) cell, once.
    """

    label = "Global reweighing"

    def disclose(self, client: Client) -> Message:
        return {"counts": client.counts}

    def training_loss(self, client: Client, received: Received) -> Loss:
        return Loss(cell_weights=received.message["weights"])

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        counts = np.sum([sent["counts"] for sent in disclosures.values()], axis=0)
        self._weights = independence_weights(counts)

    def broadcast(self) -> Message:
        return {"weights": self._weights}
