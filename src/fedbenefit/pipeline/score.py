"""The stage that scores runs on the clients' test rows. Only counts leave a client."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fedbenefit.evaluation.counts import PairedCounts, count_pairs
from fedbenefit.evaluation.summary import summarise
from fedbenefit.evaluation.tables import result_tables
from fedbenefit.pipeline.clients import ClientData, Clients
from fedbenefit.pipeline.train import outcome
from fedbenefit.training.runs import Run


def score(
    clients: Clients,
    runs: Sequence[Run],
    objectives: Mapping[str, str],
    tuned: Sequence[Mapping[str, Any]],
    labels: Mapping[str, str],
    verdicts: Mapping[str, Any],
) -> dict[str, pd.DataFrame]:
    """The result tables of one dataset, by name."""
    runs = [run for run in runs if run.spec.is_in("clients")]
    requests: dict[str, Any] = {c: {"objective": objectives[c], "runs": []} for c in clients.names}
    for run in runs:
        for name in run.spec.clients_served(clients.names, objectives):
            requests[name]["runs"].append(run)
    counts, summaries = clients.ask(count, requests), summarise(runs, tuned, labels)
    return result_tables(summaries, counts, clients.groups, synthetic=clients.synthetic, **verdicts)


def count(client: ClientData, objective: str, runs: Sequence[Run]) -> PairedCounts:
    outcomes = {run.spec.id: outcome(client, run, objective) for run in runs}
    test = client.split("default")[1]
    counts = count_pairs(test, objective, outcomes)
    return counts.without_small_cells(test, client.min_cell) if client.min_cell else counts
