"""A client's side of federated training, in any runtime."""

import copy
import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fedbenefit.core.errors import Refusal, UserError
from fedbenefit.core.networks import layer_shapes, logits, sigmoid
from fedbenefit.core.rows import Rows
from fedbenefit.core.seeds import derive
from fedbenefit.methods.base import Client, Message, Method, PostProcessing, Received
from fedbenefit.runtimes.protocol import Introduction, Payload, States, Training
from fedbenefit.trainers.base import Loss, Schedule, Trainer, trainer_class
from fedbenefit.trainers.private import train_privately


class TrainingClient:
    """One client's local training. All that affects a later round is in `states`.

    Parameters
    ----------
    name
        The client's name, from which its seeds are derived.
    rows
        Its training rows.
    states
        What it kept in earlier rounds. It is updated in place.
    """

    def __init__(self, name: str, rows: Rows, states: States | None = None) -> None:
        self.name = name
        self.rows = rows
        self.states = {} if states is None else states
        self._trainers: dict[tuple, Trainer] = {}

    def introduce(self, trainings: Sequence[Training]) -> Introduction:
        """Tell the server what it needs before the first round.

        Parameters
        ----------
        trainings
            All that run side by side, also those without this client.

        Returns
        -------
        Introduction
            The client's size, and what each method discloses.
        """
        disclosures = {}
        for i, training in enumerate(trainings):
            if self.name in training.clients:
                client = self._client(training, self._schedule(training, "start"), {})
                disclosures[i] = training.new_method().disclose(client)
                self.states[training.key] = client.state
        return Introduction(len(self.rows), disclosures)

    def train(
        self, trainings: Sequence[Training], round: int, requests: Mapping[int, Payload]
    ) -> dict[int, Payload]:
        """Do one round.

        Parameters
        ----------
        trainings
            All that run side by side.
        round
            The round's number, from 0.
        requests
            The server's weights and message, by the position of each training that takes part.

        Returns
        -------
        dict
            The updated weights and the method's report, by the same positions.
        """
        # A trainer gets all its models at once, so that it can share work between them.
        by_trainer: dict[Trainer, list[int]] = defaultdict(list)
        replies: dict[int, Payload] = {}
        for i, request in requests.items():
            if trainings[i].closes(round):
                replies[i] = self._closing_round(trainings[i], round, request)
            else:
                by_trainer[self.trainer(trainings[i])].append(i)
        for trainer, positions in by_trainer.items():
            work = [(trainings[i], requests[i]) for i in positions]
            replies.update(zip(positions, self._train(trainer, round, work), strict=True))
        return replies

    def personal_weights(self, training: Training, weights: np.ndarray) -> np.ndarray:
        """The weights that this client predicts with.

        Parameters
        ----------
        training
            One that has ended. The client need not have taken part.
        weights
            The federation's final weights.

        Returns
        -------
        numpy.ndarray
            What the method's `personal_weights` makes of them.
        """
        if self.name in training.clients:
            self._check_state(training)
        client = self._client(training, self._schedule(training, "end"), self._state(training))
        method = training.new_method()
        own = method.personal_weights(client, _read_only(weights))
        return _checked_weights(own, weights, f"{type(method).__name__}.personal_weights")

    def trainer(self, training: Training) -> Trainer:
        """The trainer on this client's rows, which trainings of the same shape share."""
        key = (training.trainer, training.attribute, tuple(training.hidden), str(training.predicts))
        if key not in self._trainers:
            rows, kind = self.rows, trainer_class(training.trainer)
            if training.predicts:
                attribute, group = training.predicts
                rows = replace(rows, labels=(rows.groups[attribute] == group).astype(np.uint8))
            self._trainers[key] = kind(rows, training.attribute, training.hidden)
        return self._trainers[key]

    def _closing_round(self, training: Training, round: int, request: Payload) -> Payload:
        trainer, method = self.trainer(training), training.new_method()
        assert isinstance(method, PostProcessing)
        received = _Evaluation(trainer, request.weights[None]).received(0, round, request.message)
        client = Client(trainer.rows, trainer.attribute, trainer.counts[:-1])
        return Payload(request.weights, method.closing_report(client, received))

    def _train(
        self, trainer: Trainer, round: int, work: Sequence[tuple[Training, Payload]]
    ) -> list[Payload]:
        weights = np.array([request.weights for _, request in work])
        evaluation, trained = _Evaluation(trainer, weights), np.empty(weights.shape, np.float32)
        plain, losses, schedules, reports, kept = [], [], [], [], []
        for i, (training, request) in enumerate(work):
            method, schedule = training.new_method(), self._schedule(training, round)
            client = self._client(training, schedule, self._state(training), trainer)
            received = evaluation.received(i, round, request.message)
            if type(method).local_update is Method.local_update:  # These train in one call.
                loss = method.training_loss(client, received)
                source = f"{type(method).__name__}.training_loss returned"
                losses.append(_checked_loss(loss, trainer, weights[i], source))
                schedules.append(schedule)
                plain.append(i)
            else:
                with np.errstate(invalid="ignore", over="ignore"):  # A trial may diverge.
                    own = method.local_update(client, received)
                hook = f"{type(method).__name__}.local_update"
                trained[i] = _checked_weights(own, weights[i], hook)
            reports.append(method.report(client, received))
            if client.state or self.states.get(training.key):
                kept.append((training, client.state))
        if plain:
            trained[plain] = _trained(trainer, weights[plain], losses, schedules)
        # Only now, so that equal trainings, which share a key, each start from the last round's.
        for training, state in kept:
            self._check_state(training)
            self.states[training.key] = state
        return list(map(Payload, trained, reports))

    def _schedule(self, training: Training, round: int | str) -> Schedule:
        params = training.params
        return Schedule(
            optimizer=params["optimizer"],
            learning_rate=params["learning_rate"],
            epochs=params["epochs"],
            batch_size=len(self.rows) if params["batch_size"] == "all" else params["batch_size"],
            seed=derive(training.seed, self.name, round),
        )

    def _client(
        self, training: Training, schedule: Schedule, state: Message, trainer: Trainer | None = None
    ) -> Client:
        trainer = trainer or self.trainer(training)
        steps = schedule.epochs * -(-len(self.rows) // max(schedule.batch_size, 1))
        train = functools.partial(_train_for_hook, trainer, schedule)
        return Client(trainer.rows, trainer.attribute, trainer.counts[:-1], state, train, steps)

    def _state(self, training: Training) -> Message:
        state = self.states.get(training.key)
        return copy.deepcopy(state) if state else {}

    def _check_state(self, training: Training) -> None:
        """Every training has an entry from its introduction. Without it, results would be wrong."""
        if training.key not in self.states:
            raise Refusal(f"it has lost its state for {training.method}. Run again.")


class _Evaluation:
    """How the received models do on a client's rows, worked out only if a method asks."""

    def __init__(self, trainer: Trainer, weights: np.ndarray) -> None:
        self.trainer, self.weights = trainer, _read_only(weights)

    def received(self, model: int, round: int, message: Message) -> Received:
        return Received(
            round,
            message,
            losses=functools.partial(self.losses, model),
            selected=functools.partial(self.selected, model),
            probabilities=functools.partial(self.probabilities, model),
            weights=self.weights[model],
        )

    @functools.cached_property
    def _measured(self) -> tuple[np.ndarray, np.ndarray]:
        return self.trainer.measure(self.weights)

    def losses(self, model: int) -> np.ndarray:
        losses, _ = self._measured
        return losses[model, :-1]

    def selected(self, model: int) -> np.ndarray:
        _, selected = self._measured
        return selected[model, :-1]

    def probabilities(self, model: int) -> np.ndarray:
        return sigmoid(logits(self.weights[model], self.trainer.hidden, self.trainer.rows.inputs))


def _trained(
    trainer: Trainer, weights: np.ndarray, losses: list[Loss], schedules: list[Schedule]
) -> list[np.ndarray]:
    if not any(loss.privacy for loss in losses):
        return list(trainer.train(weights, losses, schedules))
    return [
        train_privately(trainer, start, loss, schedule)
        if loss.privacy
        else trainer.train(start[None], [loss], [schedule])[0]
        for start, loss, schedule in zip(weights, losses, schedules, strict=True)
    ]


def _train_for_hook(
    trainer: Trainer,
    schedule: Schedule,
    weights: np.ndarray,
    loss: Loss | None = None,
    epochs: int | None = None,
) -> np.ndarray:
    """`Client.train`."""
    size = sum(n * (m + 1) for n, m in layer_shapes(trainer.rows.inputs.width, trainer.hidden))
    if np.shape(weights) != (size,):
        raise UserError(f"client.train got weights of shape {np.shape(weights)}, not ({size},).")
    if epochs is not None:
        if not isinstance(epochs, int | np.integer) or epochs < 1:
            raise UserError(f"client.train got epochs={epochs!r}. Give a whole number from 1.")
        schedule = replace(schedule, epochs=int(epochs))
    start = np.array(weights, np.float32)
    loss = _checked_loss(Loss() if loss is None else loss, trainer, start, "client.train got")
    return _trained(trainer, start[None], [loss], [schedule])[0]


def _checked_loss(loss: Loss, trainer: Trainer, weights: np.ndarray, source: str) -> Loss:
    try:
        if not isinstance(loss, Loss):
            raise ValueError(f"a {type(loss).__name__}, not a Loss")
        loss.check(len(trainer.rows), trainer.n_groups, len(weights))
    except ValueError as error:
        raise UserError(f"{source} {error}.") from None
    return loss


def _checked_weights(returned: np.ndarray, like: np.ndarray, hook: str) -> np.ndarray:
    if np.shape(returned) != like.shape:
        raise UserError(
            f"{hook} must return weights of shape {like.shape}, but returned the shape "
            f"{np.shape(returned)}."
        )
    return np.array(returned, np.float32)


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
