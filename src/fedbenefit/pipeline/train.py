"""The stage that trains runs: alone on each client, or together on all their training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fedbenefit.config.specs import NONE, POOLED, RunSpec
from fedbenefit.core.errors import Refusal
from fedbenefit.core.models import Model
from fedbenefit.core.rows import has_small_cell, width_of
from fedbenefit.pipeline.clients import Ask, ClientData, Clients, LocalClients
from fedbenefit.runtimes.protocol import Introduction, Payload, Runtime, States, Training
from fedbenefit.runtimes.server import run_rounds
from fedbenefit.training.alone import fit_alone, fit_pooled, is_slow, load_solver
from fedbenefit.training.runs import Outcome, Run
from fedbenefit.training.together import convergence, outcome_of, trainings_of


@dataclass(frozen=True)
class Unfinished(Run):
    """A run as its server knows it. Each client works out its own outcome from this."""

    trainings: list[Training] = field(default_factory=list)
    finals: list[Model] = field(default_factory=list)
    """One per training, as `run_rounds` left it."""
    groups: list[str] = field(default_factory=list)
    """The names of the groups of the run's attribute."""


def train(
    clients: Clients,
    specs: Sequence[RunSpec],
    objectives: Mapping[str, str],
    params: Mapping[str, Mapping[str, Any]],
    seeds: Sequence[int],
    runtime: Runtime | None = None,
) -> list[Run]:
    """The runs share their rounds. `params` has the hyperparameters of each federated run, by id.

    Outcomes hold a prediction for each test row, so only local clients give them up.
    """
    runs = [_planned(clients, spec, objectives, params, seeds) for spec in specs]
    histories: dict[str, list[np.ndarray]] = {spec.id: [] for spec in specs}
    for name, encoding in clients.encodings.items():
        own = [run for run in runs if run.spec.encoding == name]
        if trainings := [training for run in own for training in run.trainings]:
            if runtime:
                assert isinstance(clients, LocalClients)
                states = {
                    c: each.training_client(name).states for c, each in clients.by_name.items()
                }
                trained = iter(runtime(trainings, states))
            else:
                transport = QuestionTransport(clients.ask, name)
                trained = iter(run_rounds(trainings, transport, width_of(encoding)))
            for run in own:
                histories[run.spec.id] = found = [next(trained) for _ in run.trainings]
                run.finals.extend(Model(weights[-1:], tuple(run.spec.hidden)) for weights in found)
    if isinstance(clients, LocalClients):
        return [_finished(clients, run, histories[run.spec.id], objectives) for run in runs]
    return list(runs)


def outcome(client: ClientData, run: Run, objective: str) -> Outcome:
    """On a client: its models and test predictions."""
    if not isinstance(run, Unfinished):
        return run.outcomes[client.name]
    rows = client.split(run.spec.encoding)
    if run.spec.federation == POOLED:
        raise Refusal(f"{run.spec.method} needs all clients' rows in one place.")
    if run.spec.federation == NONE:
        return fit_alone(run.spec, *rows, objective)
    own = client.training_client(run.spec.encoding)
    return outcome_of(run.spec, run.trainings, run.finals, own, rows[1], objective, run.groups)


def introduce(client: ClientData, encoding: str, trainings: Sequence[Training]) -> Introduction:
    _check_cells(client, encoding, [each for each in trainings if client.name in each.clients])
    return client.training_client(encoding).introduce(trainings)


def train_round(
    client: ClientData,
    encoding: str,
    trainings: Sequence[Training],
    round: int,
    payloads: Mapping[int, Payload],
) -> dict[int, Payload]:
    _check_cells(client, encoding, [trainings[i] for i in payloads])
    return client.training_client(encoding).train(trainings, round, payloads)


def kept_states(client: ClientData, encoding: str) -> States:
    """For a simulation that trains on nodes, and works out the outcomes in its own process."""
    return client.training_client(encoding).states


def _check_cells(client: ClientData, encoding: str, trainings: Sequence[Training]) -> None:
    """What a method sends beside its weights is by group and label, unless it says otherwise."""
    if not client.min_cell:
        return
    for training in trainings:
        hooks = ("disclose", "report", "closing_report")
        if not (training.new_method().reports_by_group and any(map(training.overrides, hooks))):
            continue
        # With the rows of unknown group, which the client's size would give by subtraction.
        rows = client.training_client(encoding).trainer(training).rows
        if has_small_cell(rows.people(training.attribute), client.min_cell):
            cells = f"{training.attribute} and label" if training.attribute else "label"
            raise Refusal(
                f"{training.method} sends figures by {cells}, and one such cell is under its "
                "minimum cell size. Remove that method, or declare fewer and larger `groups`."
            )


@dataclass(frozen=True)
class QuestionTransport:
    """A `Transport` made of the questions `introduce` and `train_round`."""

    ask: Ask
    encoding: str

    def introduce(self, trainings: Sequence[Training]) -> Mapping[str, Introduction]:
        request = {"encoding": self.encoding, "trainings": list(trainings)}
        names = (name for training in trainings for name in training.clients)
        return self.ask(introduce, dict.fromkeys(names, request))

    def exchange(
        self, trainings: Sequence[Training], round: int, requests: Mapping[str, dict[int, Payload]]
    ) -> Mapping[str, dict[int, Payload]]:
        shared = {"encoding": self.encoding, "trainings": list(trainings), "round": round}
        return self.ask(train_round, {c: {**shared, "payloads": requests[c]} for c in requests})


def _planned(
    clients: Clients,
    spec: RunSpec,
    objectives: Mapping[str, str],
    params: Mapping[str, Mapping[str, Any]],
    seeds: Sequence[int],
) -> Unfinished:
    encoding = clients.encodings[spec.encoding]
    if not spec.is_federated:  # It draws nothing at random, so it has the one seed 0.
        return Unfinished(spec, [0], dict(spec.space), encoding, {})
    if not spec.clients_served(clients.names, objectives):
        return Unfinished(spec, list(seeds), {}, encoding, {})
    own = dict(params[spec.id])
    trainings = trainings_of(spec, own, clients.names, seeds, clients.groups, objectives)
    groups = list(clients.groups[spec.attribute]) if spec.attribute else []
    return Unfinished(spec, list(seeds), own, encoding, {}, trainings=trainings, groups=groups)


def _finished(
    clients: LocalClients,
    run: Unfinished,
    histories: Sequence[np.ndarray],
    objectives: Mapping[str, str],
) -> Run:
    if run.spec.federation == POOLED:
        rows = {name: client.split(run.spec.encoding) for name, client in clients.by_name.items()}
        return Run(run.spec, run.seeds, run.params, run.encoding, fit_pooled(run.spec, rows))
    served = run.spec.clients_served(clients.names, objectives)
    requests = {name: {"run": run, "objective": objectives.get(name, "")} for name in served}
    on_label = [pair for pair in zip(run.trainings, histories, strict=True) if not pair[0].predicts]
    points = []
    for seed, (training, history) in zip(run.seeds, on_label, strict=False):
        trained = [
            clients.by_name[name].training_client(run.spec.encoding) for name in training.clients
        ]
        points += [{"seed": seed, **point} for point in convergence(trained, training, history)]
    if is_slow(run.spec):
        load_solver(run.spec)
        outcomes = clients.ask_in_parallel(outcome, requests)
    else:
        outcomes = clients.ask(outcome, requests)
    return Run(run.spec, run.seeds, run.params, run.encoding, outcomes, points)
