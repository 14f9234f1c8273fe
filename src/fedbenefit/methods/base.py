"""The interface of a method. It works on plain arrays, and knows no trainer or runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

import numpy as np

from fedbenefit.core.models import Model
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, Notion
from fedbenefit.core.rows import Rows
from fedbenefit.core.space import Allowed
from fedbenefit.trainers.base import Loss

Message = dict[str, np.ndarray]
"""What crosses between a client and the server, beside the model and the client's row count."""
Target = tuple[str, int]
"""An attribute and one of its groups."""


def _cannot_train(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("A client cannot train in this hook.")


@dataclass(frozen=True)
class Client:
    """What a method sees on a client: its training rows, grouped by the run's attribute.

    Attributes
    ----------
    rows
        The encoded rows. `rows.inputs.matrix()` has their inputs.
    attribute
        The run's attribute, or None.
    counts
        The number of rows by [group, label].
    state
        A dict of arrays that the client keeps from round to round. It starts empty in each
        training, and never leaves the client.
    train
        `train(weights, loss=Loss(), epochs=None)` returns the flat weights after a round's local
        epochs from `weights`, or after `epochs` of them.
    steps
        The number of gradient steps in a round's local epochs.
    """

    rows: Rows
    attribute: str | None
    counts: np.ndarray
    state: Message = field(default_factory=dict)
    train: Callable[..., np.ndarray] = _cannot_train
    steps: int = 0

    @property
    def labels(self) -> np.ndarray:
        return self.rows.labels

    @property
    def groups(self) -> np.ndarray:
        """Each row's group, from 0, or -1 if it is unknown."""
        if self.attribute is None:
            return np.zeros(len(self.rows), np.int16)
        return self.rows.groups[self.attribute]


@dataclass(frozen=True)
class Received:
    """What the server sent this round, and how its model does on the client's training rows.

    Attributes
    ----------
    round
        From 0.
    message
        The result of the server's `broadcast`.
    losses
        Call it for the summed cross-entropy by [group, label].
    selected
        Call it for the number of rows predicted 1, by [group, label].
    probabilities
        Call it for each row's probability of label 1.
    weights
        The server's model, as one flat array that cannot be changed.
    """

    round: int
    message: Message
    losses: Callable[[], np.ndarray]
    selected: Callable[[], np.ndarray]
    probabilities: Callable[[], np.ndarray]
    weights: np.ndarray


class BaseMethod:
    label: ClassVar[str] = ""
    """The name in figures and the report."""
    space: ClassVar[Mapping[str, Any]] = {}
    """Each hyperparameter: a fixed value, a list of choices, or {"low", "high", "log"}."""
    allowed: ClassVar[Mapping[str, Allowed]] = {}
    """Limits that a study's values are checked against."""
    intervenes: ClassVar[str] = "each"
    """`each`: one run per attribute. `own`: on each client's objective. `none`: no mitigation."""
    notions: ClassVar[tuple[str, ...]] = (DEMOGRAPHIC_PARITY.name,)
    """The values of a study's `fairness` that it can aim at. Without mitigation, any will do."""
    untuned: ClassVar[tuple[str, ...]] = ()
    """Parameters that take one value, because tuning cannot judge them."""
    linear_only: ClassVar[bool] = False
    """Whether it refuses hidden layers."""
    extra: ClassVar[str] = ""
    """Optional packages that it imports, as `module:extra` or `module,module:extra`."""
    notion: Notion = DEMOGRAPHIC_PARITY
    """What a disparity compares. On an instance, it is the study's."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.params = params


class Method(BaseMethod):
    """A federated method. As it stands this is FedAvg; override what differs.

    The server and each client have their own instance. The server's may keep state in attributes. A
    client keeps its own in `client.state`, because a runtime makes a new instance each round.

    Parameters
    ----------
    params
        One value for each hyperparameter of `space`. Hooks find them in `self.params`.
    """

    target: float | None = 0.05
    """The disparity that tuning must stay under, or None. It counts if `intervenes` is "each", or
    "own" with a personal model. On an instance, it is the study's."""
    reads_target: ClassVar[bool] = False
    """Whether its hooks read `self.target`, which then counts even where tuning ignores it."""
    reports_by_group: ClassVar[bool] = True
    """Whether what it discloses or reports may be by group or label, as a node's guard assumes."""
    tunes_shared_model: ClassVar[bool] = False
    """Whether tuning scores the server's model in place of the clients' own, to save time."""
    space: ClassVar[Mapping[str, Any]] = {
        "rounds": 10,
        "learning_rate": {"low": 0.001, "high": 0.1, "log": True},
        "batch_size": {"low": 256, "high": 2048},
        "optimizer": ["adam", "sgd"],
        "epochs": {"low": 1, "high": 5},
        "fraction": 1.0,
    }
    allowed: ClassVar[Mapping[str, Allowed]] = {
        "rounds": Allowed(low=1, whole=True),
        "learning_rate": Allowed(above=0),
        "batch_size": Allowed(low=1, whole=True, words=("all",)),
        "optimizer": Allowed(words=("adam", "sgd")),
        "epochs": Allowed(low=1, whole=True),
        "fraction": Allowed(above=0, high=1),
    }

    @classmethod
    def is_personal(cls) -> bool:
        """Whether its hooks give each client a model of its own."""
        refits = cls.intervenes == "own" and cls.personalise is not Method.personalise
        return refits or cls.personal_weights is not Method.personal_weights

    def disclose(self, client: Client) -> Message:
        """On a client, once before training.

        Parameters
        ----------
        client
            Its training rows.

        Returns
        -------
        Message
            Arrays for the server's `start`.
        """
        return {}

    def training_loss(self, client: Client, received: Received) -> Loss:
        """On a client, each round.

        Parameters
        ----------
        client
            Its training rows.
        received
            This round's message and model.

        Returns
        -------
        Loss
            What the client minimises in this round.
        """
        return Loss()

    def local_update(self, client: Client, received: Received) -> np.ndarray:
        """On a client, each round: all of its training.

        Parameters
        ----------
        client
            Its training rows and its state.
        received
            This round's message and model.

        Returns
        -------
        numpy.ndarray
            The flat weights that it sends back.
        """
        return client.train(received.weights, self.training_loss(client, received))

    def report(self, client: Client, received: Received) -> Message:
        """On a client, each round, after `local_update`.

        Parameters
        ----------
        client
            Its training rows.
        received
            This round's message and model.

        Returns
        -------
        Message
            Arrays for the server's `update`, sent with the new weights.
        """
        return {}

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        """On the server, once before training.

        Parameters
        ----------
        sizes
            By client, its number of training rows.
        disclosures
            By client, the result of its `disclose`.
        """

    def broadcast(self) -> Message:
        """On the server, each round.

        Returns
        -------
        Message
            Arrays that go with the model. Clients find them in `received.message`.
        """
        return {}

    def update(self, reports: Mapping[str, Message]) -> None:
        """On the server, each round, before averaging.

        Parameters
        ----------
        reports
            By client that trained, the result of its `report`.
        """

    def shares(self, sizes: Mapping[str, int]) -> Mapping[str, float]:
        """On the server, each round: how the clients' weights are averaged.

        Parameters
        ----------
        sizes
            By client that trained, its number of training rows.

        Returns
        -------
        Mapping[str, float]
            By client, its weight in the average. They need not sum to 1.
        """
        return sizes

    def server_step(self, weights: np.ndarray, average: np.ndarray) -> np.ndarray:
        """On the server, each round: the step of its optimiser.

        Parameters
        ----------
        weights
            The flat weights that it sent.
        average
            The average of those that came back.

        Returns
        -------
        numpy.ndarray
            The weights for the next round.
        """
        return average

    def round_models(self, history: np.ndarray) -> np.ndarray:
        """On the server, after training: the model that stands after each round.

        Parameters
        ----------
        history
            Weights by [round, parameter], starting with those before the first round.

        Returns
        -------
        numpy.ndarray
            Of the same shape. The last row is the run's model.
        """
        return history

    def further_targets(self, n_groups: Mapping[str, int]) -> list[Target]:
        """On the server, once: what the federation trains models for, beside the label.

        Parameters
        ----------
        n_groups
            By attribute, its number of groups.

        Returns
        -------
        list[Target]
            (attribute, group) pairs. Each gets a model of that group against the rest.
        """
        return []

    def personal_weights(self, client: Client, weights: np.ndarray) -> np.ndarray:
        """On a client, after training: the weights that it predicts with.

        Parameters
        ----------
        client
            Its training rows and its state.
        weights
            The federation's final flat weights.

        Returns
        -------
        numpy.ndarray
            Of the same shape.
        """
        return weights

    def personalise(
        self, rows: Rows, attribute: str, shared: Mapping[Target | None, Model]
    ) -> Model:
        """On a client, after training, if `intervenes` is "own".

        Parameters
        ----------
        rows
            Its training rows.
        attribute
            The attribute that it cares about.
        shared
            The federation's models. `shared[None]` predicts the label, and for each further
            target `shared[attribute, group]` predicts whether a row is in that group. Each has
            passed through `personal_weights`.

        Returns
        -------
        Model
            The client's own model.
        """
        return shared[None]


class PostProcessing(Method):
    """A federated method whose decision has a threshold for each client and group.

    Training is followed by `closing_rounds`, in which every client reports and none trains.
    """

    space = {**Method.space, "closing_rounds": 30}
    allowed = {**Method.allowed, "closing_rounds": Allowed(low=0, whole=True)}

    def shifts(self) -> np.ndarray:
        """On the server, for each closing round and at the end: one number per group, for all."""
        raise NotImplementedError

    def closing_report(self, client: Client, received: Received) -> Message:
        """On a client, each closing round. The message holds the server's `shifts`."""
        return {}

    def closing_update(self, reports: Mapping[str, Message]) -> None:
        """On the server, each closing round: take in the reports."""

    def thresholds(self, client: Client, scores: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """On a client, from its rows' probabilities: one per group, and last the unknown's."""
        raise NotImplementedError


class LocalMethod(BaseMethod, ABC):
    """A method that a client runs alone. It is not tuned, and serves as a baseline.

    Parameters
    ----------
    params
        One value for each hyperparameter of `space`. `fit` finds them in `self.params`.
    """

    intervenes = "own"
    pools_rows: ClassVar[bool] = False
    """Whether it is fitted once, on all clients' rows. It is then a ceiling, and no baseline."""
    hidden: tuple[int, ...] = ()
    """On an instance, the hidden layers of the federations that it is compared with."""

    @abstractmethod
    def fit(self, rows: Rows, attribute: str | None) -> Model:
        """Train the client's model.

        Parameters
        ----------
        rows
            Training rows, with both labels and, if there is an attribute, two of its groups.
        attribute
            The attribute to mitigate, or None.

        Returns
        -------
        Model
            For logistic regression, `Model(np.append(coefficients, intercept)[None])`.
        """
