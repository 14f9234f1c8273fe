"""What passes between a server and its clients. Every runtime carries exactly this."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from fedbenefit.config.specs import RunSpec
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, NOTIONS
from fedbenefit.methods.base import Message, Method, PostProcessing
from fedbenefit.methods.registry import method_class

States = dict[str, Message]
"""What one client keeps between rounds, by `Training.key`."""


@dataclass(frozen=True, kw_only=True)
class Training:
    """One federated training. Several advance together, a round at a time. JSON can carry it."""

    method: str
    params: Mapping[str, Any]
    attribute: str | None
    clients: Sequence[str]
    seed: int
    trainer: str = "linear"
    hidden: Sequence[int] = ()
    target: float | None = None
    notion: str = DEMOGRAPHIC_PARITY.name
    predicts: Sequence[Any] | None = None
    """An attribute and one of its groups, for a model of that in place of the label."""

    @classmethod
    def of(
        cls, spec: RunSpec, params: Mapping[str, Any], clients: Iterable[str], seed: int
    ) -> "Training":
        """The training of one run.

        Parameters
        ----------
        spec
            The run's method, attribute and model.
        params
            One value for each hyperparameter.
        clients
            The names of those that take part.
        seed
            For the first weights, the batches and the choice of participants.

        Returns
        -------
        Training
        """
        return cls(
            method=spec.use,
            params=params,
            attribute=spec.attribute,
            clients=list(clients),
            seed=seed,
            trainer=spec.trainer,
            hidden=spec.hidden,
            target=spec.target,
            notion=spec.fairness,
        )

    @functools.cached_property
    def key(self) -> str:
        """Tells this training's state from that of others, in any process."""
        text = json.dumps(asdict(self), sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def overrides(self, hook: str) -> bool:
        """Whether its method has a hook of that name in place of FedAvg's."""
        return getattr(method_class(self.method), hook, None) is not getattr(Method, hook, None)

    @property
    def post_processes(self) -> bool:
        return issubclass(method_class(self.method), PostProcessing)

    def closes(self, round: int) -> bool:
        """Whether this is a closing round, which comes after training."""
        return round >= self.params["rounds"] and self.post_processes

    def new_method(self) -> Method:
        """An instance of the method, without any state."""
        kind = method_class(self.method)
        assert issubclass(kind, Method)
        method = kind(self.params)
        method.target, method.notion = self.target, NOTIONS[self.notion]
        return method


Runtime = Callable[[Sequence[Training], Mapping[str, States]], list[np.ndarray]]
"""Gives the weights after each round, for each training, and updates each client's states."""


@dataclass(frozen=True)
class Payload:
    """Weights and a method's message: the server's request, or a client's reply."""

    weights: np.ndarray
    message: Message


@dataclass(frozen=True)
class Introduction:
    """What a client says before the first round."""

    size: int
    """Its number of training rows."""
    disclosures: dict[int, Message]
    """For each training that it is in, by the training's position."""


class Transport(Protocol):
    """A runtime's way to the clients. It answers for every client asked, or raises an error."""

    def introduce(self, trainings: Sequence[Training]) -> Mapping[str, Introduction]:
        """Each client's `TrainingClient.introduce`, by its name."""

    def exchange(
        self, trainings: Sequence[Training], round: int, requests: Mapping[str, dict[int, Payload]]
    ) -> Mapping[str, dict[int, Payload]]:
        """The `TrainingClient.train` of each client in `requests`, by its name."""
