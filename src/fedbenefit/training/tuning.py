"""Choosing a run's hyperparameters on validation rows. No test row is looked at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fedbenefit.config.specs import NONE, RunSpec, Search
from fedbenefit.core import rates
from fedbenefit.core.journal import Journal
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import Rows
from fedbenefit.core.seeds import derive
from fedbenefit.core.space import grid, is_grid
from fedbenefit.core.splits import Holdout
from fedbenefit.data.dataset import Dataset
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Training
from fedbenefit.trainers.base import trainer_class
from fedbenefit.training.federations import training_clients
from fedbenefit.training.post_processing import selected_of

Params = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    params: Params
    accuracy: float
    disparity: float
    feasible: bool
    degenerate: bool

    @property
    def merit(self) -> float:
        """Orders trials: sound before degenerate, then on target by accuracy, then by disparity."""
        if np.isnan(self.accuracy):
            return -10.0
        within = self.accuracy if self.feasible else -self.disparity
        if np.isnan(within):  # no disparity to go by
            within = self.accuracy - 2
        return float(within - 5 * self.degenerate)


def tune(
    spec: RunSpec,
    search: Search,
    data: Dataset,
    objectives: Mapping[str, str],
    journal: Journal | None = None,
) -> dict[str, Any]:
    """Search on the training rows of the run's clients. The result is plain JSON.

    Trials in `journal` are not trained again. The seeded search is replayed with their scores,
    so it goes on exactly as an unbroken one.
    """
    keys = ("dataset", "method", "federation", "intervention", "target")
    result = {key: getattr(spec, key) for key in keys}
    result |= {"bounded": search.disparity, "synthetic": data.synthetic}
    if not spec.clients_served(list(data.train), objectives):
        return result | {"trials": [], "chosen": None}
    names = training_clients(spec, list(data.train), objectives, list(data.groups), draw=0)
    clients = {name: data.train[name] for name in names}
    validator = _Validator(spec, search, clients, journal)
    trials = list(
        _grid(spec, validator) if is_grid(spec.space) else _bayesian(spec, search, validator)
    )
    chosen = max(range(len(trials)), key=lambda i: trials[i].merit)
    return result | {
        "trials": [asdict(trial) for trial in trials],
        "chosen": chosen,
        "clients": names,
        # For a run without mitigation, these show which targets need none.
        "validation": validator.counts(trials[chosen].params) if spec.intervention == NONE else {},
    }


def chosen_params(tuned: Mapping[str, Any]) -> Params:
    """From the result of `tune`. A run without clients has none."""
    return tuned["trials"][tuned["chosen"]]["params"] if tuned["trials"] else {}


def _grid(spec: RunSpec, validator: "_Validator") -> Iterator[Trial]:
    points = grid(spec.space)
    together = 64 if spec.trainer == "linear" else 1
    for start in range(0, len(points), together):
        yield from validator(points[start : start + together])


def _bayesian(spec: RunSpec, search: Search, validator: "_Validator") -> Iterator[Trial]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = derive(spec.seed, "search", spec.dataset, spec.federation, spec.intervention)
    # The sampler only ranks trials, so the jumps in `merit` do it no harm.
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(search.trials):
        proposal = study.ask()
        (trial,) = validator(
            [{key: _suggest(proposal, key, value) for key, value in spec.space.items()}]
        )
        study.tell(proposal, trial.merit)
        yield trial


def _suggest(proposal: Any, name: str, dimension: Any) -> Any:
    if isinstance(dimension, list):
        return proposal.suggest_categorical(name, dimension)
    if not isinstance(dimension, Mapping):
        return dimension
    whole = isinstance(dimension["low"], int) and isinstance(dimension["high"], int)
    return (proposal.suggest_int if whole else proposal.suggest_float)(name, **dimension)


class _Validator:
    """Trains on part of each client's training rows, and scores on the rest."""

    def __init__(
        self,
        spec: RunSpec,
        search: Search,
        clients: Mapping[str, Rows],
        journal: Journal | None = None,
    ) -> None:
        self.spec, self.search, self.journal = spec, search, journal
        self.notion = NOTIONS[spec.fairness]
        fit, self.validation = {}, {}
        holdout = Holdout(search.validation_share, spec.seed, "validation")
        persons = {name: rows.persons for name, rows in clients.items() if rows.persons is not None}
        masks = holdout.by_person(persons, spec.dataset) if persons else {}
        for name, rows in clients.items():
            mask = masks[name] if persons else holdout.mask(len(rows), spec.dataset, name)
            fit[name], self.validation[name] = rows.take(~mask), rows.take(mask)
        self.runtime = InProcess(fit)
        kind = trainer_class(spec.trainer)
        self.scorers = [
            kind(rows, spec.attribute, spec.hidden) for rows in self.validation.values()
        ]
        self.rows = np.array([scorer.counts for scorer in self.scorers])

    def __call__(self, points: Sequence[Params]) -> list[Trial]:
        if self.journal is None:
            return self._try(points)
        found = self.journal.recall(points, lambda: list(map(asdict, self._try(points))))
        return [Trial(**trial) for trial in found]

    def _try(self, points: Sequence[Params]) -> list[Trial]:
        weights = self._train(points)
        if self._training(points[0]).post_processes:
            selected = np.array(list(map(self._post_processed, points, weights)))
        else:
            selected = np.stack([scorer.measure(weights)[1] for scorer in self.scorers], axis=1)
        return list(map(self._score, points, weights, selected))

    def _post_processed(self, params: Params, final: np.ndarray) -> list[np.ndarray]:
        """Each client sets its thresholds on the rows that it trained on."""
        training, clients = self._training(params), self.runtime.clients
        return [
            selected_of(training, final, clients[c].rows, v) for c, v in self.validation.items()
        ]

    def counts(self, params: Params) -> dict[str, dict[str, list]]:
        """By attribute and client: validation rows, and those predicted 1, by [group, label]."""
        weights, kind = self._train([params]), trainer_class(self.spec.trainer)
        result: dict[str, dict[str, list]] = {}
        for name, rows in self.validation.items():
            for attribute in rows.groups:
                scorer = kind(rows, attribute, self.spec.hidden)
                both = [scorer.counts.tolist(), scorer.measure(weights)[1][0].tolist()]
                result.setdefault(attribute, {})[name] = both
        return result

    def _train(self, points: Sequence[Params]) -> np.ndarray:
        trainings = list(map(self._training, points))
        return np.array([history[-1] for history in self.runtime.run(trainings)])

    def _training(self, params: Params) -> Training:
        seed = derive(self.spec.seed, "tuning", self.spec.dataset)
        return Training.of(self.spec, self._scaled(params), self.validation, seed)

    def _scaled(self, params: Params) -> Params:
        """Batches shrink with the rows, so a trial takes as many steps as the final training.

        A trial that meets its target by stopping early would otherwise overshoot it in the end.
        """
        if params["batch_size"] == "all":
            return params
        size = round(params["batch_size"] * (1 - self.search.validation_share))
        return params | {"batch_size": max(size, 1)}

    def _score(self, params: Params, weights: np.ndarray, selected: np.ndarray) -> Trial:
        if not np.isfinite(weights).all():
            return Trial(params, np.nan, np.nan, feasible=False, degenerate=True)
        pooled, target = self.rows.sum(0), self.spec.target
        accuracy = float(rates.accuracy(pooled, selected.sum(0)))
        disparity = rates.federation_disparity(
            self.rows, selected, self.search.disparity, self.notion
        )
        majority = pooled.sum(0).max() / max(pooled.sum(), 1)
        feasible = target is None or self.spec.attribute is None or disparity <= target
        degenerate = not accuracy >= majority + self.search.min_gain
        return Trial(params, accuracy, disparity, feasible, degenerate)
