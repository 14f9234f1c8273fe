"""Training a trial on part of the training rows, and scoring it on the rest."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from fedbenefit.config.specs import OWN, RunSpec, Search
from fedbenefit.core import rates
from fedbenefit.core.journal import Journal
from fedbenefit.core.models import Model
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import Rows
from fedbenefit.core.seeds import derive, generator
from fedbenefit.core.splits import Holdout
from fedbenefit.methods.base import Method, PostProcessing
from fedbenefit.methods.registry import method_class
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Training
from fedbenefit.trainers.base import trainer_class
from fedbenefit.training.alone import mitigated
from fedbenefit.training.runs import Outcome
from fedbenefit.training.together import outcome_of, with_further_targets

Params = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One choice of hyperparameters, and how it did on the validation rows."""

    params: Params
    accuracy: float
    disparity: float
    feasible: bool
    degenerate: bool
    stopped: bool = False
    """Whether it trained only on a sample of the rows."""

    @property
    def is_sound(self) -> bool:
        """Whether it meets the target with a model worth having."""
        return self.feasible and not self.degenerate

    @property
    def merit(self) -> float:
        """Orders trials: degenerate ones last, then on target by accuracy, then by disparity."""
        if np.isnan(self.accuracy):
            return -10.0
        within = self.accuracy if self.feasible else -self.disparity
        if np.isnan(within):  # no disparity to go by
            within = self.accuracy - 2
        return float(within - 5 * self.degenerate)


def held_out(
    clients: Mapping[str, Rows], holdout: Holdout, dataset: str
) -> tuple[dict[str, Rows], dict[str, Rows]]:
    """By client, the rows to fit on and the others. One person's rows stay on one side."""
    persons = {name: rows.persons for name, rows in clients.items() if rows.persons is not None}
    if persons:
        masks = holdout.by_person(persons, dataset)
    else:
        masks = {name: holdout.mask(len(rows), dataset, name) for name, rows in clients.items()}
    fit = {name: rows.take(~masks[name]) for name, rows in clients.items()}
    return fit, {name: rows.take(masks[name]) for name, rows in clients.items()}


class Validator:
    """Call it with some points of a run's space, for a `Trial` of each.

    Parameters
    ----------
    spec, search
        The run, and how it is tuned.
    clients
        The training rows of those that train, by name.
    objectives
        By client, for a run in which each mitigates its own.
    journal
        Recalls the trials of a job that was killed.
    """

    def __init__(
        self,
        spec: RunSpec,
        search: Search,
        clients: Mapping[str, Rows],
        objectives: Mapping[str, str] | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.spec, self.search, self.journal = spec, search, journal
        self.objectives, self.notion = objectives or {}, NOTIONS[spec.fairness]
        kind = method_class(spec.use)
        assert issubclass(kind, Method)
        personal = kind.is_personal() and not kind.tunes_shared_model
        self._scores_own_models = personal or issubclass(kind, PostProcessing)
        has_disparity = spec.attribute or (spec.intervention == OWN and personal)
        self._target = spec.target if has_disparity else None
        self.share = 1.0
        """Of the rows that are not held out, the share that trials train on."""
        holdout = Holdout(search.validation_share, spec.seed, "validation")
        fit, self.validation = held_out(clients, holdout, spec.dataset)
        self.runtime = InProcess(fit)
        trainer = trainer_class(spec.trainer)
        self.scorers = [
            trainer(rows, spec.attribute, spec.hidden) for rows in self.validation.values()
        ]
        self.rows = np.array([scorer.counts for scorer in self.scorers])

    def __call__(self, points: Sequence[Params]) -> list[Trial]:
        if self.journal is None:
            return self._try(points)
        step = [self.share, points]
        found = self.journal.recall(step, lambda: list(map(asdict, self._try(points))))
        return [Trial(**trial) for trial in found]

    @property
    def n_rows(self) -> int:
        """The rows that a trial trains on, over all clients."""
        return sum(len(client.rows) for client in self.runtime.clients.values())

    def on_sample(self, share: float) -> Self:
        """A validator whose trials train on `share` of each client's rows, in as many steps."""
        sampled = {}
        for name, client in self.runtime.clients.items():
            rows = client.rows
            order = generator(self.spec.seed, "sample", self.spec.dataset, name).permutation(
                len(rows)
            )
            # Evenly spaced in the order of the cells, so that each keeps its share.
            order = order[np.argsort(rows.cells(self.spec.attribute)[0][order], kind="stable")]
            n = int(np.ceil(share * len(rows)))
            sampled[name] = rows.take(order[(2 * np.arange(n) + 1) * len(rows) // max(2 * n, 1)])
        smaller = copy.copy(self)
        smaller.share, smaller.runtime = share, InProcess(sampled)
        return smaller

    def meets(self, disparity: float) -> bool:
        """Whether this disparity is within the run's target, if one applies."""
        return self._target is None or disparity <= self._target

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

    def _try(self, points: Sequence[Params]) -> list[Trial]:
        if self._scores_own_models:
            return self._try_own_models(points)
        weights = self._train(points)
        selected = np.stack([scorer.measure(weights)[1] for scorer in self.scorers], axis=1)
        return [
            self._score(params, each) if np.isfinite(final).all() else self._failed(params)
            for params, final, each in zip(points, weights, selected, strict=True)
        ]

    def _try_own_models(self, points: Sequence[Params]) -> list[Trial]:
        """Each client makes its model from the rows that it trained on, as after a final run."""
        n_groups = next(iter(self.validation.values())).n_groups
        by_point = [with_further_targets(self._training(params), n_groups) for params in points]
        histories = iter(self.runtime.run([each for trainings in by_point for each in trainings]))
        trials = []
        for params, trainings in zip(points, by_point, strict=True):
            finals = [Model(next(histories)[-1:], tuple(self.spec.hidden)) for _ in trainings]
            outcomes = {
                name: outcome_of(
                    self.spec, trainings, finals, client, self.validation[name], self._own(name)
                )
                for name, client in self.runtime.clients.items()
                if self._can_fit(name)
            }
            trials.append(self._score_outcomes(params, outcomes))
        return trials

    def _own(self, name: str) -> str:
        return self.objectives.get(name, "")

    def _can_fit(self, name: str) -> bool:
        """A client whose rows allow it no model of its own counts in no trial."""
        rows = self.runtime.clients[name].rows
        return self.spec.intervention != OWN or not mitigated(self.spec, rows, self._own(name))[1]

    def _score_outcomes(self, params: Params, outcomes: Mapping[str, Outcome]) -> Trial:
        if not outcomes or not all(outcome.models for outcome in outcomes.values()):
            return self._failed(params)
        each_own = self.spec.intervention == OWN
        rows, selected = [], []
        for name, outcome in outcomes.items():
            attribute = outcome.intervention if each_own else self.spec.attribute
            rows.append(self.validation[name].counts(attribute))
            selected.append(self.validation[name].counts(attribute, outcome.predictions[0]))
        if not each_own:
            return self._score(params, np.array(selected))
        # The clients' attributes differ, so their groups cannot be pooled.
        gaps = np.array(list(map(self.notion.gap, rows, selected)))
        disparity = float(rates.mean_of_defined(gaps))
        return self._trial(params, np.vstack(rows), np.vstack(selected), disparity)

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
        size = round(params["batch_size"] * (1 - self.search.validation_share) * self.share)
        return params | {"batch_size": max(size, 1)}

    def _score(self, params: Params, selected: np.ndarray) -> Trial:
        """From the validation rows predicted 1, by [client, group, label]."""
        kind = self.search.disparity
        disparity = rates.federation_disparity(self.rows, selected, kind, self.notion)
        return self._trial(params, self.rows.sum(0), selected.sum(0), disparity)

    def _trial(
        self, params: Params, rows: np.ndarray, selected: np.ndarray, disparity: float
    ) -> Trial:
        accuracy = float(rates.accuracy(rows, selected))
        majority = rows.sum(0).max() / max(rows.sum(), 1)
        degenerate = not accuracy >= majority + self.search.min_gain
        return Trial(params, accuracy, disparity, self.meets(disparity), degenerate, self.share < 1)

    def _failed(self, params: Params) -> Trial:
        return Trial(params, np.nan, np.nan, False, degenerate=True, stopped=self.share < 1)
