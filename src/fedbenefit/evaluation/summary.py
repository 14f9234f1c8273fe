"""What the tables say about a run as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fedbenefit.evaluation.metrics import federation_disparity
from fedbenefit.runs import Run
from fedbenefit.specs import RunSpec


@dataclass(frozen=True)
class Summary:
    spec: RunSpec
    label: str
    seeds: list[int]
    params: dict[str, Any]
    target_missed: bool = False
    degenerate: bool = False
    fedavg_meets_target: bool = False
    convergence: list[dict[str, float]] = field(default_factory=list)

    def keys(self) -> dict[str, str]:
        names = ("dataset", "method", "federation", "intervention")
        return {name: getattr(self.spec, name) for name in names}


def summarise(
    runs: Sequence[Run], tuned: Mapping[str, Mapping[str, Any]], labels: Mapping[str, str]
) -> list[Summary]:
    """`tuned` holds the tuning results of one dataset's federated runs, by run id."""
    control = next((tuned[r.spec.id]["validation"] for r in runs if r.spec.use == "fedavg"), {})
    summaries = []
    for run in runs:
        spec, search = run.spec, tuned.get(run.spec.id, {})
        flags = {}
        if search.get("trials"):
            chosen = search["trials"][search["chosen"]]
            flags = {"target_missed": not chosen["feasible"], "degenerate": chosen["degenerate"]}
            if spec.attribute in control and spec.target is not None:
                counts = np.array([control[spec.attribute][client] for client in run.outcomes])
                unmitigated = federation_disparity(counts[:, 0], counts[:, 1], search["bounded"])
                flags["fedavg_meets_target"] = unmitigated <= spec.target
        label = labels[spec.method]
        summaries.append(
            Summary(spec, label, run.seeds, run.params, convergence=run.convergence, **flags)
        )
    return summaries
