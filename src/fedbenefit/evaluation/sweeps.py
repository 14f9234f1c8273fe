"""Tables that follow a setting across runs: the fairness target, and what clustering discloses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.specs import NONE
from fedbenefit.core import rates
from fedbenefit.core.models import GroupThresholds
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import UNKNOWN, Rows
from fedbenefit.data.dataset import Dataset
from fedbenefit.evaluation.counts import rare_groups
from fedbenefit.evaluation.intervals import over_seeds
from fedbenefit.evaluation.summary import Summary, summarise
from fedbenefit.training.federations import epsilon, placements
from fedbenefit.training.runs import Run


def sweep_table(
    name: str,
    encoded: Mapping[str, Dataset],
    runs: Sequence[Run],
    objectives: Mapping[str, str],
    tuned: Sequence[Mapping[str, Any]],
    labels: Mapping[str, str],
    level: float,
    min_group_rows: int,
) -> pd.DataFrame:
    """The table `frontier` or `disclosure`, from one dataset in each encoding of its runs."""
    encoded = {
        encoding: replace(data, test={c: _judged(r, min_group_rows) for c, r in data.test.items()})
        for encoding, data in encoded.items()
    }
    data = encoded["default"]
    runs = [run for run in runs if run.spec.is_in(name)]
    summarised = list(zip(runs, summarise(runs, tuned, labels), strict=True))
    if name == "frontier":
        table = _frontier(data, objectives, summarised)
    else:
        table = _disclosure(encoded, objectives, summarised, level)
    return table.assign(fairness=runs[0].spec.fairness)


def _judged(test: Rows, least: int) -> Rows:
    """With rare groups as unknown, as in the other tables."""
    groups = {}
    for name, codes in test.groups.items():
        rare = rare_groups(test.counts(name)[:-1].sum(1), least)
        groups[name] = np.where(np.isin(codes, rare), UNKNOWN, codes)
    return replace(test, groups=groups)


def _frontier(
    data: Dataset, objectives: Mapping[str, str], runs: Sequence[tuple[Run, Summary]]
) -> pd.DataFrame:
    """Each client's test accuracy and own disparity at each target, and without mitigation."""
    rows = []
    for run, summary in runs:
        spec = run.spec
        for client, outcome in run.outcomes.items():
            own = objectives[client]
            if own and outcome.models and outcome.intervention in (own, NONE):
                scores = _scores(data.test[client], own, outcome.predictions, spec.fairness)
                accuracy, disparity = scores.mean(0)
                rows.append(
                    {
                        "dataset": data.name,
                        "client": client,
                        "objective": own,
                        "method": spec.sweep or spec.method,
                        "label": summary.label,
                        "federation": spec.federation,
                        "target": spec.space.get("bound", spec.target) if spec.sweep else np.nan,
                        "accuracy": accuracy,
                        "disparity": disparity,
                        "target_missed": summary.target_missed,
                        "synthetic": data.synthetic,
                    }
                )
    return pd.DataFrame(rows)


def _disclosure(
    encoded: Mapping[str, Dataset],
    objectives: Mapping[str, str],
    runs: Sequence[tuple[Run, Summary]],
    level: float,
) -> pd.DataFrame:
    """The clients' mean gain over the mixed federation, for each way to form clusters.

    With `model` "own", a client takes the model for its true objective; with "placed", that of
    the cluster it trained in. Intervals cover the seeds, each of which draws new clusters,
    and not the sampling of test rows.
    """
    found: dict[tuple[str, str], dict[str, Run]] = {}
    for run, _ in runs:
        found.setdefault((run.spec.method, run.spec.federation), {})[run.spec.intervention] = run
    missed = {(s.spec.method, s.spec.federation) for _, s in runs if s.target_missed}
    labels = {summary.spec.method: summary.label for _, summary in runs}
    rows = []
    for (method, federation), by_attribute in found.items():
        data = encoded[next(iter(by_attribute.values())).spec.encoding]
        # A client has thresholds or a personal model only in the run for its true objective.
        outcomes = (o for run in by_attribute.values() for o in run.outcomes.values())
        is_own = any(isinstance(m, GroupThresholds) for o in outcomes for m in o.models)
        is_own |= any(
            len({id(o.models[0]) for o in run.outcomes.values() if o.models}) > 1
            for run in by_attribute.values()
        )
        taken = ("own",) if is_own else ("own", "placed")
        for model in taken if federation != "mixed" else ():
            ours = _by_client(data, objectives, by_attribute, placed=model == "placed")
            theirs = _by_client(data, objectives, found[method, "mixed"], placed=False)
            means = rates.mean_of_defined(ours - theirs, axis=1)
            for metric, gains in zip(("accuracy", "own_disparity"), means.T, strict=True):
                bounds = np.column_stack([gains, gains]) * (1 if len(gains) > 1 else np.nan)
                rows.append(
                    {
                        "dataset": data.name,
                        "method": method,
                        "label": labels[method],
                        "federation": federation,
                        "epsilon": epsilon(federation),
                        "model": model,
                        "metric": metric,
                        **vars(over_seeds(gains, bounds, level)),
                        "level": level,
                        "target_missed": bool({(method, federation), (method, "mixed")} & missed),
                        "synthetic": data.synthetic,
                    }
                )
    return pd.DataFrame(rows)


def _by_client(
    data: Dataset, objectives: Mapping[str, str], runs: Mapping[str, Run], *, placed: bool
) -> np.ndarray:
    """Accuracy and own disparity by [seed, client, metric], or NaN where there is no model."""
    first, attributes = next(iter(runs.values())), list(data.groups)
    scores = np.full((len(first.seeds), len(objectives), 2), np.nan)
    for i, seed in enumerate(first.seeds):
        taken = placements(first.spec, objectives, attributes, seed) if placed else objectives
        for j, (client, own) in enumerate(objectives.items()):
            run = runs.get(taken[client])
            models = next((o.models for o in run.outcomes.values()), []) if run else []
            if run and client in run.outcomes:  # It may have thresholds of its own.
                models = run.outcomes[client].models
            if own and models:
                test = data.test[client]
                decided = models[i].decide_rows(test)[None]
                scores[i, j] = _scores(test, own, decided, first.spec.fairness)[0]
    return scores


def _scores(test: Rows, attribute: str, predictions: np.ndarray, fairness: str) -> np.ndarray:
    counts = test.counts(attribute), np.array([test.counts(attribute, p) for p in predictions])
    return np.column_stack([rates.accuracy(*counts), NOTIONS[fairness].gap(*counts)])
