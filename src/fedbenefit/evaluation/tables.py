"""The tables of results, from the clients' counts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.specs import RUN
from fedbenefit.core import rates
from fedbenefit.core.names import listed
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, NOTIONS
from fedbenefit.evaluation import metrics
from fedbenefit.evaluation.benefit import benefit_rows
from fedbenefit.evaluation.counts import PairedCounts
from fedbenefit.evaluation.no_worse import no_worse_table
from fedbenefit.evaluation.summary import Summary

Row = dict[str, Any]
Tables = dict[str, pd.DataFrame]
_DISPARITIES = ["disparity", "mean_client_disparity"]


def result_tables(
    runs: Sequence[Summary],
    clients: Mapping[str, PairedCounts],
    groups: Mapping[str, list[str]],
    *,
    level: float,
    margin: float,
    min_group_rows: int,
    synthetic: bool,
) -> Tables:
    """clients, pooled, benefit, no_worse, runs and convergence, for one dataset."""
    whole = clients
    clients = {name: counts.without_rare_groups(min_group_rows) for name, counts in whole.items()}
    tables = {
        "clients": pd.DataFrame(row for run in runs for row in _clients(run, clients, groups)),
        "pooled": pd.DataFrame(row for run in runs for row in _pooled(run, whole, clients)),
        "benefit": pd.DataFrame(
            row
            for client, counts in clients.items()
            for row in benefit_rows(runs, client, counts, groups, level=level, margin=margin)
        ),
        "runs": pd.DataFrame(_run(run, clients) for run in runs),
        "convergence": pd.DataFrame(
            [{**run.keys(), **point} for run in runs for point in run.convergence],
            columns=[*RUN, "seed", "round", "loss", "accuracy", *_DISPARITIES],
        ),
    }
    notion = NOTIONS[runs[0].spec.fairness]
    tables["no_worse"] = no_worse_table(runs, clients, tables["benefit"], level, notion)
    return {name: table.assign(synthetic=synthetic) for name, table in tables.items()}


def _clients(
    run: Summary, clients: Mapping[str, PairedCounts], groups: Mapping[str, list[str]]
) -> Iterator[Row]:
    for client, counts in clients.items():
        if (entry := counts.entries.get(run.spec.id)) is None:
            continue
        margins = counts.margins(entry.models)
        values = metrics.all_metrics(margins)
        notes = [entry.note, *(counts.omission_note(name, names) for name, names in groups.items())]
        for i, seed in enumerate(run.seeds):
            yield {
                **run.keys(),
                "intervention": entry.intervention,
                "seed": seed,
                "client": client,
                "objective": counts.objective,
                "n_test": np.nan if counts.withheld else int(next(iter(margins.values()))[0].sum()),
                **{name: value[i] if len(value) else np.nan for name, value in values.items()},
                "target_missed": run.target_missed,
                "note": "; ".join(filter(None, notes)),
            }


def _pooled(
    run: Summary, whole: Mapping[str, PairedCounts], judged: Mapping[str, PairedCounts]
) -> Iterator[Row]:
    """Metrics on the clients' test rows together, beside the mean of their own disparities."""
    entries = {name: counts.entries.get(run.spec.id) for name, counts in whole.items()}
    models = {name: entry.models for name, entry in entries.items() if entry and entry.models}
    if not models:
        return

    def stacked(clients: Mapping[str, PairedCounts]) -> dict[str, list[np.ndarray]]:
        each = [clients[name].margins(own) for name, own in models.items()]
        return {z: [np.array([one[z][side] for one in each]) for side in (0, 1)] for z in each[0]}

    pooled = {z: (rows.sum(0), selected.sum(0)) for z, (rows, selected) in stacked(whole).items()}
    by_client = {
        f"mean_client_{notion.column}_{z}": rates.mean_of_defined(notion.gap(rows[:, None], hit))
        for notion in (DEMOGRAPHIC_PARITY, NOTIONS[run.spec.fairness])
        for z, (rows, hit) in stacked(judged).items()
    }
    values = metrics.all_metrics(pooled) | by_client
    coverage = {
        "n_clients": len(models),
        "n_test": int(next(iter(pooled.values()))[0].sum()),
        "note": _coverage_note(
            list(whole), [name for name in whole if entries[name]], list(models)
        ),
    }
    for i, seed in enumerate(run.seeds):
        yield {
            **run.keys(),
            "seed": seed,
            **{name: value[i] for name, value in values.items()},
            "target_missed": run.target_missed,
            **coverage,
        }


def _coverage_note(clients: list[str], served: list[str], scored: list[str]) -> str:
    """Says so where a run's test rows are not those of all clients."""
    if len(scored) == len(clients):
        return ""
    causes = ["the others have another objective"] if len(served) < len(clients) else []
    if lacking := [name for name in served if name not in scored]:
        causes.append(f"no result for {listed(lacking)}")
    return (
        f"covers {len(scored)} of {len(clients)} clients, so it is not comparable with runs on "
        f"other clients: {'; '.join(causes)}"
    )


def _run(run: Summary, clients: Mapping[str, PairedCounts]) -> Row:
    entries = [c.entries[run.spec.id] for c in clients.values() if run.spec.id in c.entries]
    notes = {
        "no client has this objective": not entries,
        "target missed": run.target_missed,
        "the final models drifted above the target": run.drifted,
        "every trial was degenerate": run.degenerate,
        "FedAvg already meets the target": run.fedavg_meets_target,
        "no result for some clients": any(not entry.models for entry in entries),
        "pooled disparities leave out groups that clients hid for their minimum cell size": any(
            c.merged for c in clients.values() if run.spec.id in c.entries
        ),
    }
    return {
        **run.keys(),
        "label": run.label,
        "n_clients": len(entries),
        "target": np.nan if run.spec.target is None else run.spec.target,
        "target_missed": run.target_missed,
        "degenerate": run.degenerate,
        "fedavg_meets_target": run.fedavg_meets_target,
        "drifted": run.drifted,
        "validation_disparity": run.validation_disparity,
        "final_disparity": run.final_disparity,
        "params": json.dumps(run.params),
        "note": "; ".join(note for note, applies in notes.items() if applies),
        "fairness": run.spec.fairness,
    }
