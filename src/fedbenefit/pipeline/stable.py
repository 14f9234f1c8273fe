"""The stage that finds a stable federation: one that no member has clear reason to leave.

After Donahue and Kleinberg (2021). Who leaves is decided on validation rows, so the test rows
still judge the federation that is left.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.splits import Holdout
from fedbenefit.data.dataset import Dataset
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.score import score
from fedbenefit.pipeline.train import train
from fedbenefit.training.batches import with_scaled_batches
from fedbenefit.training.runs import Run
from fedbenefit.training.validation import held_out

_MEASURES = ("accuracy_gain", "own_disparity_change")
_INTERVALS = [f"{name}{end}" for name in _MEASURES for end in ("", "_low", "_high")]


def stable_federations(
    clients: LocalClients,
    runs: Sequence[Run],
    objectives: Mapping[str, str],
    validation_share: float,
    verdicts: Mapping[str, Any],
) -> pd.DataFrame:
    """Drop the clients that are clearly worse off than alone, and retrain, until none is.

    Parameters
    ----------
    clients
        Those of one dataset.
    runs
        Its finished runs: the mixed ones to make stable, and their baselines.
    objectives
        By client.
    validation_share
        Of each client's training rows, the share that decides whether it leaves.
    verdicts
        The study's `verdicts`.

    Returns
    -------
    pandas.DataFrame
        The rows of stable.csv: one per federated run and client.
    """
    holdout = Holdout(validation_share, runs[0].spec.seed, "stable")
    held = LocalClients({n: _validation(data, holdout) for n, data in clients.encoded.items()})
    federated = [run for run in runs if run.spec.is_federated]
    needed = {run.spec.baseline for run in federated}
    alone = {run.spec.method: run for run in runs if run.spec.method in needed}
    held_alone = {n: train(held, [run.spec], objectives, {}, [])[0] for n, run in alone.items()}
    parts = []
    for run in federated:
        spec, smaller = run.spec, with_scaled_batches(run.params, 1 - validation_share)
        table = pd.DataFrame({"stays": True, "step": 0}, pd.Index(clients.names, name="client"))
        table[[f"validation_{name}" for name in _INTERVALS]] = float("nan")
        while len(members := list(table.index[table["stays"]])) > 1:
            trial = replace(run, params=smaller)
            found = _compare(held, members, trial, held_alone[spec.baseline], objectives, verdicts)
            table.update(found[_INTERVALS].add_prefix("validation_"))
            table.loc[members, "step"] += 1
            table.loc[members, "stays"] = ~found["is_worse"]
            if not found["is_worse"].any():
                break
        if len(members) > 1:
            found = _compare(clients, members, run, alone[spec.baseline], objectives, verdicts)
            table = table.join(found[_INTERVALS])
        else:  # One client is no federation.
            table = table.assign(stays=False, **dict.fromkeys(_INTERVALS, float("nan")))
        about = {key: getattr(spec, key) for key in ("dataset", "method", "intervention")}
        table = table.assign(objective=table.index.map(objectives), baseline=spec.baseline, **about)
        parts.append(table.reset_index().assign(synthetic=clients.synthetic))
    table = pd.concat(parts, ignore_index=True)
    first = ["dataset", "method", "intervention", "baseline", "client", "objective"]
    return table[[*first, *table.columns.drop(first)]]


def _compare(
    clients: LocalClients,
    members: Sequence[str],
    run: Run,
    baseline: Run,
    objectives: Mapping[str, str],
    verdicts: Mapping[str, Any],
) -> pd.DataFrame:
    """Train `run` among `members`. By member: its differences from `baseline`, and `is_worse`."""
    among = LocalClients({name: _only(data, members) for name, data in clients.encoded.items()})
    spec = run.spec
    (joined,) = train(among, [spec], objectives, {spec.id: run.params}, run.seeds)
    labels = {each.spec.method: each.spec.method for each in (baseline, joined)}
    benefit = score(among, [baseline, joined], objectives, [], labels, verdicts)["benefit"]
    own_gap = f"{NOTIONS[spec.fairness].column}_" + benefit["objective"]
    found, outcomes = pd.DataFrame(index=members), []
    for name, metric in zip(_MEASURES, ("accuracy", own_gap), strict=True):
        rows = benefit[benefit["metric"] == metric].set_index("client").reindex(members)
        found[[name, f"{name}_low", f"{name}_high"]] = rows[["difference", "low", "high"]]
        outcomes.append(rows["verdict"])
    both = pd.concat(outcomes, axis=1)
    return found.assign(is_worse=both.eq("worse").any(axis=1) & ~both.eq("better").any(axis=1))


def _validation(data: Dataset, holdout: Holdout) -> Dataset:
    """Its training rows alone, of which the held-out ones stand in for the test rows."""
    fit, held = held_out(data.train, holdout, data.name)
    return replace(data, train=fit, test=held)


def _only(data: Dataset, members: Sequence[str]) -> Dataset:
    train, test = ({name: side[name] for name in members} for side in (data.train, data.test))
    return replace(data, train=train, test=test)
