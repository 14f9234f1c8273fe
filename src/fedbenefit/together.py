"""A federated run's final training, on all training rows of its clients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fedbenefit.data.dataset import Dataset
from fedbenefit.evaluation import metrics
from fedbenefit.models import Model
from fedbenefit.rows import Rows
from fedbenefit.runs import Outcome, Run
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Training
from fedbenefit.seeds import derive
from fedbenefit.specs import RunSpec

Runtime = Callable[[Sequence[Training]], list[np.ndarray]]


def train_together(
    spec: RunSpec,
    data: Dataset,
    objectives: Mapping[str, str],
    tuned: Mapping[str, Any],
    seeds: Sequence[int],
    runtime: Runtime | None = None,
) -> Run:
    """A federated method with its tuned hyperparameters, once for each seed."""
    members = spec.members(list(data.train), objectives)
    if not members:
        return Run(spec, list(seeds), {}, data.encoding, {})
    params = tuned["trials"][tuned["chosen"]]["params"]
    trainings = trainings_of(spec, params, members, seeds, data.groups)
    local = InProcess({client: data.train[client] for client in members})
    histories = (runtime or local.run)(trainings)
    finals = [Model(history[-1:], tuple(spec.hidden)) for history in histories]
    outcomes = {
        name: outcome_of(
            spec,
            name,
            trainings,
            finals,
            data.train[name],
            data.test[name],
            objectives.get(name, ""),
        )
        for name in members
    }
    convergence = [
        {"seed": seed, **point}
        for seed, training, history in zip(seeds, trainings, histories, strict=True)
        for point in _convergence(local, training, history)
    ]
    return Run(spec, list(seeds), params, data.encoding, outcomes, convergence)


def trainings_of(
    spec: RunSpec,
    params: Mapping[str, Any],
    members: Sequence[str],
    seeds: Sequence[int],
    groups: Mapping[str, Sequence[str]],
) -> list[Training]:
    """On the server: the trainings that make up a run."""
    return [
        Training.of(spec, params, members, derive(spec.seed, "final", spec.dataset, seed))
        for seed in seeds
    ]


def outcome_of(
    spec: RunSpec,
    client: str,
    trainings: Sequence[Training],
    finals: Sequence[Model],
    train: Rows,
    test: Rows,
    objective: str,
) -> Outcome:
    """On a client: its models and predictions, from the final model of each training."""
    return Outcome.of(spec.intervention, list(finals), test)


def _convergence(local: InProcess, training: Training, history: np.ndarray) -> list[dict]:
    trainers = [local.nodes[client].trainer(training) for client in training.clients]
    rows = np.array([trainer.counts for trainer in trainers])
    losses, selected = np.stack([trainer.measure(history) for trainer in trainers], axis=2)
    return [
        {
            "round": round,
            "loss": float(losses[round].sum() / rows.sum()),
            "accuracy": float(metrics.accuracy(rows.sum(0), now.sum(0))),
            "disparity": metrics.federation_disparity(rows, now, "pooled"),
            "mean_client_disparity": metrics.federation_disparity(rows, now, "mean_client"),
        }
        for round, now in enumerate(selected)
    ]
