"""What one repeat of a sweep leaves: each client's scores, beside those it has alone."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fedbenefit.config.specs import OWN, RunSpec
from fedbenefit.core.notions import NOTIONS

RUN_KEYS = ["method", "federation", "intervention"]
FLAGS = ["target_missed", "degenerate"]


def client_results(
    tables: Mapping[str, pd.DataFrame], specs: Sequence[RunSpec], sizes: Mapping[str, int]
) -> pd.DataFrame:
    """One row per run and client: the mean over seeds, and the difference from training alone.

    Parameters
    ----------
    tables
        One repeat's result tables.
    specs
        Its runs.
    sizes
        Each client's number of training rows.
    """
    scores, notion = tables["clients"], NOTIONS[specs[0].fairness]
    gaps = [name for name in scores if name.startswith(f"{notion.column}_")]
    metrics = ["accuracy", "balanced_accuracy", *gaps]
    by_client = scores.groupby([*RUN_KEYS, "client"], sort=False)
    means = by_client[metrics].mean(skipna=False)
    means = by_client[["objective", "n_test"]].first().join(means).reset_index()
    means["own_disparity"] = [
        row.get(f"{notion.column}_{row['objective']}", np.nan) for row in means.to_dict("records")
    ]
    alone = {
        name: means[means["method"] == name].set_index("client") for name in ("local", "local_fair")
    }
    parts = []
    for spec, run in zip(specs, tables["runs"].to_dict("records"), strict=True):
        own = means[(means["method"] == spec.method) & (means["federation"] == spec.federation)]
        if spec.attribute:
            own = own[own["intervention"] == spec.attribute]
        baseline = alone[spec.baseline].reindex(own["client"]).set_axis(own.index)
        # The clusters together serve every client, each with the model for its own objective.
        is_cluster = spec.is_federated and spec.federation != "mixed"
        parts.append(
            own.assign(
                intervention=OWN if is_cluster else spec.intervention,
                n_train=own["client"].map(sizes),
                baseline=spec.baseline,
                accuracy_gain=own["accuracy"] - baseline["accuracy"],
                own_disparity_change=own["own_disparity"] - baseline["own_disparity"],
                notion=spec.fairness,
                **{name: run[name] for name in ("dataset", "label", *FLAGS, "synthetic")},
            )
        )
    return pd.concat([part for part in parts if len(part)], ignore_index=True)
