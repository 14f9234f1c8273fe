"""The server's side of federated training, in any runtime."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from fedbenefit.core.errors import UserError
from fedbenefit.core.networks import initial_weights
from fedbenefit.core.seeds import generator
from fedbenefit.methods.base import PostProcessing
from fedbenefit.runtimes.protocol import Introduction, Payload, Training, Transport


def run_rounds(trainings: Sequence[Training], transport: Transport, width: int) -> list[np.ndarray]:
    """Run the trainings side by side, with one exchange per round for all of them.

    Parameters
    ----------
    trainings
        What to train, and on which clients.
    transport
        The way to the clients.
    width
        The number of the models' inputs.

    Returns
    -------
    list of ndarray
        For each training, [rounds + 1, parameters]: the first weights, then those after each
        round. A training that diverges stops early, with weights that are not finite. A
        post-processing method's final shifts follow the parameters in each row, and
        `training.post_processing` separates the two.
    """
    introductions = transport.introduce(trainings)
    servers = [_Server(i, training, introductions, width) for i, training in enumerate(trainings)]
    round = 0
    while active := [server for server in servers if server.is_active(round)]:
        requests: dict[str, dict[int, Payload]] = defaultdict(dict)
        sampled = [(server, server.participants(round)) for server in active]
        for server, clients in sampled:
            request = server.request(round)
            for client in clients:
                requests[client][server.position] = request
        replies = transport.exchange(trainings, round, requests)
        for server, clients in sampled:
            server.update(round, {client: replies[client][server.position] for client in clients})
        round += 1
    return [server.result() for server in servers]


class _Server:
    """The server's state in one training."""

    def __init__(
        self, position: int, training: Training, clients: Mapping[str, Introduction], width: int
    ) -> None:
        self.position, self.training = position, training
        # Sorted, so that no sum depends on the order in which replies arrive.
        self.sizes = {name: clients[name].size for name in sorted(training.clients)}
        self.method = training.new_method()
        disclosures = {name: clients[name].disclosures[position] for name in self.sizes}
        self.method.start(self.sizes, disclosures)
        self.history = [initial_weights(width, training.hidden, generator(training.seed, "start"))]

    def is_active(self, number: int) -> bool:
        finite = bool(np.isfinite(self.history[-1]).all())
        closing = self.method.params["closing_rounds"] if self.training.post_processes else 0
        return finite and number < self.training.params["rounds"] + closing

    def request(self, number: int) -> Payload:
        if self.training.closes(number):
            assert isinstance(self.method, PostProcessing)
            return Payload(self._models()[-1], {"shifts": self.method.shifts().astype(np.float32)})
        return Payload(self.history[-1], self.method.broadcast())

    def update(self, number: int, replies: Mapping[str, Payload]) -> None:
        if self.training.closes(number):
            assert isinstance(self.method, PostProcessing)
            self.method.closing_update({name: reply.message for name, reply in replies.items()})
        else:
            self.aggregate(replies)

    def result(self) -> np.ndarray:
        models = self._models()
        if not isinstance(self.method, PostProcessing):
            return models
        return np.hstack([models, np.tile(self.method.shifts(), (len(models), 1))], dtype="f4")

    def _models(self) -> np.ndarray:
        return self.method.round_models(np.array(self.history))

    def participants(self, number: int) -> list[str]:
        names = list(self.sizes)
        wanted = max(round(self.training.params.get("fraction", 1) * len(names)), 1)
        if wanted == len(names) or self.training.closes(number):
            return names
        order = generator(self.training.seed, "participants", number).permutation(len(names))
        return [names[i] for i in sorted(order[:wanted])]

    def aggregate(self, replies: Mapping[str, Payload]) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            self.method.update({name: reply.message for name, reply in replies.items()})
            by_name = self.method.shares({name: self.sizes[name] for name in replies})
            shares = np.array([by_name[name] for name in replies], float)
            weights = np.array([reply.weights for reply in replies.values()])
            average = (weights * (shares / shares.sum())[:, None]).sum(0)
            # A copy, so that a step in place cannot rewrite the history.
            stepped = self.method.server_step(self.history[-1].astype(float), average)
            if np.shape(stepped) != average.shape:
                raise UserError(
                    f"{type(self.method).__name__}.server_step must return the next weights, of "
                    f"shape {average.shape}, but returned the shape {np.shape(stepped)}."
                )
            self.history.append(np.array(stepped, np.float32))
