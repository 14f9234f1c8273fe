"""benefit.csv: each client's runs against its baselines, with intervals and verdicts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fedbenefit.config.specs import NONE
from fedbenefit.evaluation import metrics
from fedbenefit.evaluation.counts import PairedCounts
from fedbenefit.evaluation.intervals import Interval, over_seeds, sampling_bounds, verdict
from fedbenefit.evaluation.summary import Summary

Comparison = tuple[Summary, str, Summary]
"""A run, the name of its baseline, and the baseline."""


def comparisons(runs: Sequence[Summary]) -> Iterator[Comparison]:
    """`runs` lists local methods first, and each of them is a baseline for all that follow it."""
    for i, run in enumerate(runs):
        ours = run.spec
        for j, other in enumerate(runs):
            theirs = other.spec
            if theirs.federation == NONE and j < i:
                yield run, theirs.method, other
            elif (ours.federation, theirs.federation) == ("cluster", "random"):
                if (theirs.method, theirs.intervention) == (ours.method, ours.intervention):
                    yield run, "random", other
            elif theirs.method == ours.method and theirs.federation == "mixed" and i != j:
                if ours.federation == "mixed":
                    yield run, "other_intervention", other
                elif theirs.intervention == ours.intervention:
                    yield run, "mixed", other


def benefit_rows(
    runs: Sequence[Summary],
    client: str,
    counts: PairedCounts,
    groups: Mapping[str, list[str]],
    *,
    level: float,
    margin: float,
) -> Iterator[dict[str, Any]]:
    entries = counts.entries
    wanted = [c for c in comparisons(runs) if c[0].spec.id in entries and c[2].spec.id in entries]
    pairs = [_pair(entries[run.spec.id].models, entries[b.spec.id].models) for run, _, b in wanted]
    ends = np.cumsum([0, *(pair.shape[1] for pair in pairs)])
    first, second = np.hstack([np.zeros((2, 1), int), *pairs])[:, 1:]
    n_models = next(iter(counts.both.values())).shape[-1]
    values = metrics.all_metrics(counts.margins(list(range(n_models))))

    # The selection rate has no better direction, so it gets no verdict.
    judged = {name: (name, next(iter(groups))) for name in ("accuracy", "balanced_accuracy")}
    judged |= {f"{kind}_{name}": (kind, name) for kind in metrics.BY_ATTRIBUTE for name in groups}
    bounds = {
        metric: sampling_bounds(kind, counts.both[attribute], first, second, level)
        for metric, (kind, attribute) in judged.items()
        if len(first)
    }
    absent = {
        attribute: counts.omission_note(attribute, names) for attribute, names in groups.items()
    }

    for (run, baseline, other), start, end in zip(wanted, ends, ends[1:], strict=False):
        ours, theirs = entries[run.spec.id], entries[other.spec.id]
        no_model = ours.note or (theirs.note and f"no {other.label} model: {theirs.note}")
        sides = {"run": run, "baseline": other}
        degenerate = [f"the {side} is degenerate" for side in sides if sides[side].degenerate]
        for metric, (kind, attribute) in judged.items():
            a, b = values[metric][first[start:end]], values[metric][second[start:end]]
            interval = Interval(np.nan, np.nan, np.nan)
            if len(a):
                interval = over_seeds(a - b, bounds[metric][start:end], level)
            is_gap = kind in metrics.BY_ATTRIBUTE
            note = no_model or (absent[attribute] if is_gap else "")
            if not note and np.isnan(interval.difference):
                note = "too few test rows"
            if not note and len(a) == 1 and run.spec.is_federated:
                note = "one seed, so the interval covers test sampling only"
            if not np.isnan(interval.difference):  # Otherwise the report quotes it as the cause.
                note = "; ".join(filter(None, [*degenerate, note]))
            yield {
                "dataset": run.spec.dataset,
                "client": client,
                "objective": counts.objective,
                "method": run.spec.method,
                "federation": run.spec.federation,
                "intervention": ours.intervention,
                "baseline": baseline,
                "baseline_intervention": theirs.intervention,
                "metric": metric,
                "value": a.mean() if len(a) else np.nan,
                "baseline_value": b.mean() if len(b) else np.nan,
                **vars(interval),
                "verdict": verdict(interval, higher_is_better=not is_gap, margin=margin),
                "target_missed": run.target_missed or other.target_missed,
                "drifted": run.drifted or other.drifted,
                "level": level,
                "margin": margin,
                "note": note,
            }


def _pair(ours: list[int], theirs: list[int]) -> np.ndarray:
    """Seed with seed, or every seed with a local method's one model."""
    if not ours or not theirs:
        return np.zeros((2, 0), int)
    return np.array(np.broadcast_arrays(ours, theirs))
