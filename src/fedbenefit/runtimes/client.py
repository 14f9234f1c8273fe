"""A client's side of federated training, in any runtime."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fedbenefit.core.errors import UserError
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.core.rows import Rows
from fedbenefit.core.seeds import derive
from fedbenefit.methods.base import Client, Message, Method, PostProcessing, Received
from fedbenefit.runtimes.protocol import Introduction, Payload, Training
from fedbenefit.trainers.base import Loss, Schedule, Trainer, trainer_class
from fedbenefit.trainers.private import train_privately


class TrainingClient:
    """One client's local training. It remembers nothing that affects a later round.

    Parameters
    ----------
    name
        The client's name, from which its seeds are derived.
    rows
        Its training rows.
    """

    def __init__(self, name: str, rows: Rows) -> None:
        self.name = name
        self.rows = rows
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
        disclosures = {
            i: training.new_method().disclose(_client(self.trainer(training)))
            for i, training in enumerate(trainings)
            if self.name in training.clients
        }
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
        return Payload(request.weights, method.closing_report(_client(trainer), received))

    def _train(
        self, trainer: Trainer, round: int, work: Sequence[tuple[Training, Payload]]
    ) -> list[Payload]:
        client = _client(trainer)
        weights = np.array([request.weights for _, request in work])
        evaluation = _Evaluation(trainer, weights)
        seeds = {seed: derive(seed, self.name, round) for seed in {t.seed for t, _ in work}}
        losses, schedules, reports = [], [], []
        for i, (training, request) in enumerate(work):
            method, params = training.new_method(), training.params
            received = evaluation.received(i, round, request.message)
            losses.append(_loss(method, client, received))
            reports.append(method.report(client, received))
            batch_size = len(self.rows) if params["batch_size"] == "all" else params["batch_size"]
            schedule = Schedule(
                optimizer=params["optimizer"],
                learning_rate=params["learning_rate"],
                epochs=params["epochs"],
                batch_size=batch_size,
                seed=seeds[training.seed],
            )
            schedules.append(schedule)
        return list(map(Payload, _trained(trainer, weights, losses, schedules), reports))


class _Evaluation:
    """How the received models do on a client's rows, worked out only if a method asks."""

    def __init__(self, trainer: Trainer, weights: np.ndarray) -> None:
        self.trainer, self.weights = trainer, weights

    def received(self, model: int, round: int, message: Message) -> Received:
        return Received(
            round,
            message,
            losses=functools.partial(self.losses, model),
            selected=functools.partial(self.selected, model),
            probabilities=functools.partial(self.probabilities, model),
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


def _loss(method: Method, client: Client, received: Received) -> Loss:
    hook = method.training_loss
    loss = hook(client, received)
    try:
        if not isinstance(loss, Loss):
            raise ValueError(f"a {type(loss).__name__}, not a Loss")
        loss.check(len(client.rows), len(client.counts))
    except ValueError as error:
        raise UserError(f"{type(method).__name__}.{hook.__name__} returned {error}.") from None
    return loss


def _client(trainer: Trainer) -> Client:
    return Client(trainer.rows, trainer.attribute, trainer.counts[:-1])
