"""The default runtime: every client in this process."""

from collections.abc import Mapping, Sequence

import numpy as np

from fedbenefit.core.rows import Rows
from fedbenefit.runtimes.client import TrainingClient
from fedbenefit.runtimes.protocol import Introduction, Payload, Training
from fedbenefit.runtimes.server import run_rounds


class InProcess:
    """The `Transport` that calls each client directly.

    Parameters
    ----------
    clients
        Each client's training rows, by its name.
    """

    def __init__(self, clients: Mapping[str, Rows]) -> None:
        self.clients = {name: TrainingClient(name, rows) for name, rows in clients.items()}

    def run(self, trainings: Sequence[Training]) -> list[np.ndarray]:
        """Train on these clients.

        Parameters
        ----------
        trainings
            They advance side by side.

        Returns
        -------
        list of ndarray
            For each training, the weights after each round. See `run_rounds`.
        """
        for client in self.clients.values():
            client.states.clear()
        return run_rounds(trainings, self, next(iter(self.clients.values())).rows.inputs.width)

    def introduce(self, trainings: Sequence[Training]) -> Mapping[str, Introduction]:
        return {name: client.introduce(trainings) for name, client in self.clients.items()}

    def exchange(
        self, trainings: Sequence[Training], round: int, requests: Mapping[str, dict[int, Payload]]
    ) -> Mapping[str, dict[int, Payload]]:
        return {
            name: self.clients[name].train(trainings, round, payloads)
            for name, payloads in requests.items()
        }
