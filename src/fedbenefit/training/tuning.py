"""Choosing a run's hyperparameters on validation rows. No test row is looked at."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from fedbenefit.config.specs import NONE, RunSpec, Search
from fedbenefit.core.journal import Journal
from fedbenefit.core.seeds import derive
from fedbenefit.core.space import grid, is_grid
from fedbenefit.data.dataset import Dataset
from fedbenefit.training.federations import training_clients
from fedbenefit.training.halving import promote, sample_share
from fedbenefit.training.validation import Params, Trial, Validator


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
    validator = Validator(spec, search, clients, objectives, journal)
    trials = _search(spec, search, validator)
    chosen = max(range(len(trials)), key=lambda i: (not trials[i].stopped, trials[i].merit))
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


def _search(spec: RunSpec, search: Search, validator: Validator) -> list[Trial]:
    in_full = is_grid(spec.space)
    n_trials = len(grid(spec.space)) if in_full else search.trials
    share = sample_share(validator.n_rows, n_trials) if search.early_stopping else 1

    def run(on: Validator) -> list[Trial]:
        return list(_grid(spec, on) if in_full else _bayesian(spec, search, on))

    if share < 1:
        together = in_full and spec.trainer == "linear"
        trials = promote(run(validator.on_sample(share)), validator, together=together)
        # Otherwise the full search decides, so that stopping early never costs a target.
        if any(trial.is_sound and not trial.stopped for trial in trials):
            return trials
    return run(validator)


def _grid(spec: RunSpec, validator: Validator) -> Iterator[Trial]:
    points = grid(spec.space)
    together = 64 if spec.trainer == "linear" else 1
    for start in range(0, len(points), together):
        yield from validator(points[start : start + together])


def _bayesian(spec: RunSpec, search: Search, validator: Validator) -> Iterator[Trial]:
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
