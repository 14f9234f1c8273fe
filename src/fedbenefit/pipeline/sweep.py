"""The stages of one cell of a sweep: one tuning, and then the grid on each repeat's draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fedbenefit.config.specs import RunSpec, run_id
from fedbenefit.core.journal import Journal
from fedbenefit.data.columns import TEST
from fedbenefit.data.draws import Draw, draw_for_tuning, draw_repeat
from fedbenefit.evaluation.sweep_clients import client_results
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.describe import describe, objectives_of
from fedbenefit.pipeline.encode import local_clients
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.score import score
from fedbenefit.pipeline.train import train
from fedbenefit.training.batches import scaled_batches, with_scaled_batches
from fedbenefit.training.runs import Run
from fedbenefit.training.tuning import chosen_params, tune

Tuned = dict[str, Any]
"""A result of `tune`."""


def tune_cell(
    plan: Plan,
    source: pd.DataFrame,
    *,
    synthetic: bool = False,
    journal_of: Callable[[RunSpec], Journal | None] = lambda spec: None,
) -> list[Tuned]:
    """Tune each federated run of a cell, on rows that no repeat tests on.

    Parameters
    ----------
    plan
        Of the cell's `settings`.
    source
        All rows of its dataset.
    synthetic
        Whether they are synthetic.
    journal_of
        Gives a run's journal, for a job that may be killed.

    Returns
    -------
    list of dict
        One search per run. Its batch sizes are those for a repeat's training rows.
    """
    draw = draw_for_tuning(source, plan.study)
    clients = local_clients(plan, draw.rows, synthetic=synthetic)
    plain = _plain_run(plan, clients) if plan.study.objective_from == "local_model" else None
    objectives = _objectives(plan, clients, draw, plain)
    # The reserved rows may be fewer than a repeat trains on. A trial must take as many steps.
    share = len(draw.rows) / int((~draw_repeat(source, plan.study, 0).rows[TEST]).sum())
    searches = []
    for spec in (spec for spec in plan.runs.values() if spec.is_federated):
        smaller = replace(spec, space=with_scaled_batches(spec.space, share))
        data = clients.encoded[spec.encoding]
        searches.append(tune(smaller, plan.search(spec), data, objectives, journal_of(spec)))
        for trial in searches[-1]["trials"]:
            size = _full_size(trial["params"]["batch_size"], spec.space["batch_size"], share)
            trial["params"] = trial["params"] | {"batch_size": size}
    return searches


def run_repeat(
    plan: Plan,
    source: pd.DataFrame,
    searches: Sequence[Tuned],
    repeat: int,
    *,
    synthetic: bool = False,
) -> pd.DataFrame:
    """Train and score the grid on one repeat's draw.

    Parameters
    ----------
    plan, source, synthetic
        As for `tune_cell`.
    searches
        Its result.
    repeat
        From 0.

    Returns
    -------
    pandas.DataFrame
        The repeat's rows of sweep_clients.csv, without the swept keys.
    """
    draw = draw_repeat(source, plan.study, repeat)
    plan = Plan(plan.study.model_copy(update={"seed": draw.seed}))
    clients = local_clients(plan, draw.rows, synthetic=synthetic)
    plain = _plain_run(plan, clients)
    objectives = _objectives(plan, clients, draw, plain)
    tuned = _by_run(searches)
    params = {run: chosen_params(search) for run, search in tuned.items()}
    seeds, verdicts = plan.study.seeds, plan.study.verdicts.model_dump()
    runs = [
        plain if spec is plain.spec else train(clients, [spec], objectives, params, seeds)[0]
        for spec in plan.runs.values()
    ]
    tables = score(clients, runs, objectives, list(tuned.values()), plan.labels, verdicts)
    sizes = {name: len(rows) for name, rows in clients.encoded["default"].train.items()}
    return client_results(tables, [run.spec for run in runs], sizes)


def _plain_run(plan: Plan, clients: LocalClients) -> Run:
    specs = [spec for spec in plan.runs.values() if spec.method == "local"]
    return train(clients, specs, {}, {}, [])[0]


def _objectives(plan: Plan, clients: LocalClients, draw: Draw, plain: Run | None) -> dict[str, str]:
    return objectives_of(describe(clients, plan.study.objective_from, draw.objectives, plain))


def _by_run(searches: Sequence[Tuned]) -> dict[str, Tuned]:
    """A cluster that was empty in tuning may not be in a repeat. It takes the mixed search."""
    found = {run_id(search): search for search in searches}
    for run, search in found.items():
        if not search["trials"]:
            mixed = found[run_id(search | {"federation": "mixed"})]
            found[run] = mixed | {"federation": search["federation"]}
    return found


def _full_size(size: Any, dimension: Any, share: float) -> Any:
    """The batch size in `dimension` that a trial's scaled one stands for."""
    if isinstance(dimension, Mapping):
        return min(max(round(size / share), dimension["low"]), dimension["high"])
    choices = dimension if isinstance(dimension, list) else [dimension]
    return next(choice for choice in choices if scaled_batches(choice, share) == size)
