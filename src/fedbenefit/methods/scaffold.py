from collections.abc import Mapping

import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Message, Received
from fedbenefit.methods.fedavg import FedAvg
from fedbenefit.trainers.base import Loss


class Scaffold(FedAvg):
    """SCAFFOLD (Karimireddy et al. 2020): control variates correct each client's drift.

    It is the paper's option II, with a global step of 1. As there, all clients weigh the same.
    """

    label = "SCAFFOLD"
    reports_by_group = False
    space = {
        **FedAvg.space,
        "learning_rate": {"low": 0.001, "high": 1.0, "log": True},
        "optimizer": "sgd",
    }
    allowed = {**FedAvg.allowed, "optimizer": Allowed(words=("sgd",))}

    def local_update(self, client: Client, received: Received) -> np.ndarray:
        shared = received.message["control"]
        own = client.state.get("control", np.zeros_like(received.weights))
        trained = client.train(received.weights, Loss(correction=shared - own))
        mean_step = (received.weights - trained) / (client.steps * self.params["learning_rate"])
        change = mean_step - shared
        client.state.update(control=own + change, change=change)
        return trained

    def report(self, client: Client, received: Received) -> Message:
        return {"change": client.state["change"]}

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        self._n_clients, self._control = len(sizes), np.zeros(1)

    def broadcast(self) -> Message:
        return {"control": self._control}

    def update(self, reports: Mapping[str, Message]) -> None:
        changes = np.sum([report["change"] for report in reports.values()], axis=0)
        self._control = self._control + changes / self._n_clients

    def shares(self, sizes: Mapping[str, int]) -> Mapping[str, float]:
        return dict.fromkeys(sizes, 1.0)
