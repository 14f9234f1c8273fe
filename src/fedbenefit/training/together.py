"""A federated run's final training, on all training rows of its clients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fedbenefit.config.specs import NONE, OWN, RunSpec
from fedbenefit.core import rates
from fedbenefit.core.models import Model
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import Rows
from fedbenefit.core.seeds import derive
from fedbenefit.runtimes.client import TrainingClient
from fedbenefit.runtimes.protocol import Training
from fedbenefit.training.alone import mitigated
from fedbenefit.training.federations import training_clients
from fedbenefit.training.post_processing import post_processed, selected_of, weights_of
from fedbenefit.training.runs import Outcome


def trainings_of(
    spec: RunSpec,
    params: Mapping[str, Any],
    clients: Sequence[str],
    seeds: Sequence[int],
    groups: Mapping[str, Sequence[str]],
    objectives: Mapping[str, str],
) -> list[Training]:
    """On the server: the trainings that make up a run, given all clients of the study."""
    n_groups = {attribute: len(names) for attribute, names in groups.items()}
    trainings = []
    for seed in seeds:
        names = training_clients(spec, clients, objectives, list(groups), draw=seed)
        main = Training.of(spec, params, names, derive(spec.seed, "final", spec.dataset, seed))
        trainings += with_further_targets(main, n_groups)
    return trainings


def with_further_targets(main: Training, n_groups: Mapping[str, int]) -> list[Training]:
    """The label's training, and one for each further target of its method."""
    further = main.new_method().further_targets(n_groups)
    return [main, *(replace(main, predicts=list(target)) for target in further)]


def outcome_of(
    spec: RunSpec,
    trainings: Sequence[Training],
    finals: Sequence[Model],
    client: TrainingClient,
    test: Rows,
    objective: str,
    groups: Sequence[str] = (),
) -> Outcome:
    """On a client: its models and predictions, from the final model of each training.

    `groups` names those of the run's attribute.
    """
    train = client.rows
    if trainings and trainings[0].post_processes:
        pairs = zip(trainings, finals, strict=True)
        models = [post_processed(each, final.weights[0], train, groups) for each, final in pairs]
        return Outcome.of(spec.intervention, models, test)
    shared: dict[int, dict[Any, Model]] = {}
    for training, model in zip(trainings, finals, strict=True):
        if training.overrides("personal_weights") and not model.diverged:
            model = replace(
                model, weights=client.personal_weights(training, model.weights[0])[None]
            )
        target = tuple(training.predicts) if training.predicts else None
        shared.setdefault(training.seed, {})[target] = model
    if spec.intervention != OWN:
        return Outcome.of(spec.intervention, [each[None] for each in shared.values()], test)
    attribute, obstacle = mitigated(spec, train, objective)
    if not all(np.isfinite(model.weights).all() for model in finals):
        obstacle = "training diverged"
    if obstacle or attribute is None:
        return Outcome(attribute or NONE, note=obstacle)
    method = trainings[0].new_method()
    own = [method.personalise(train, attribute, each) for each in shared.values()]
    return Outcome.of(attribute, own, test)


def convergence(
    clients: Sequence[TrainingClient], training: Training, history: np.ndarray
) -> list[dict]:
    """How the model of each round does on the training rows."""
    notion = NOTIONS[training.notion]
    trainers = [client.trainer(training) for client in clients]
    rows = np.array([trainer.counts for trainer in trainers])
    weights = weights_of(training, history, clients[0].rows)
    losses, selected = np.stack([trainer.measure(weights) for trainer in trainers], axis=2)
    # The last round stands for the models that the clients use.
    if training.post_processes:
        selected[-1] = [selected_of(training, history[-1], c.rows, c.rows) for c in clients]
    elif training.overrides("personal_weights") and np.isfinite(history[-1]).all():
        for i, (client, trainer) in enumerate(zip(clients, trainers, strict=True)):
            own = client.personal_weights(training, history[-1])
            losses[-1:, i], selected[-1:, i] = trainer.measure(own[None])
    return [
        {
            "round": round,
            "loss": float(losses[round].sum() / rows.sum()),
            "accuracy": float(rates.accuracy(rows.sum(0), now.sum(0))),
            "disparity": rates.federation_disparity(rows, now, "pooled", notion),
            "mean_client_disparity": rates.federation_disparity(rows, now, "mean_client", notion),
        }
        for round, now in enumerate(selected)
    ]
