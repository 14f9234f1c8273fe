"""The tables of a sweep: by client, by repeat, and by cell with intervals over the repeats."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fedbenefit.config.specs import OWN, RunSpec
from fedbenefit.core.notions import NOTIONS
from fedbenefit.evaluation.intervals import seed_spread
from fedbenefit.evaluation.no_worse import TOLERATED

_RUN = ["method", "federation", "intervention"]
_ABOUT_RUN = ["dataset", "label", "baseline", "notion", "synthetic"]
_FLAGS = ["target_missed", "degenerate"]
_ROUNDING = 1e-7  # equal counts can differ by this much in a table
SUMMARISED = (
    *("accuracy", "own_disparity", "accuracy_gain", "disparity_change"),
    *("share_gain", "share_no_worse"),
)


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
    by_client = scores.groupby([*_RUN, "client"], sort=False)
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
                disparity_change=own["own_disparity"] - baseline["own_disparity"],
                notion=spec.fairness,
                **{name: run[name] for name in ("dataset", "label", *_FLAGS, "synthetic")},
            )
        )
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def by_repeat(clients: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """sweep.csv, from sweep_clients.csv. Each client counts equally."""
    gain, change = clients["accuracy_gain"], clients["disparity_change"]
    as_fair = (change <= _ROUNDING) | (clients["own_disparity"] <= TOLERATED)
    clients = clients.assign(
        share_gain=(gain > _ROUNDING).astype(float).where(gain.notna()),
        share_no_worse=((gain >= -_ROUNDING) & as_fair).astype(float).where(change.notna()),
    )
    prefixes = tuple(f"{notion.column}_" for notion in NOTIONS.values())
    gaps = [name for name in clients if name.startswith(prefixes) and name not in SUMMARISED]
    metrics = ["accuracy", "balanced_accuracy", *gaps, *SUMMARISED[1:], "n_train"]
    groups = clients.groupby([*keys, "repeat", *_RUN, *_ABOUT_RUN], sort=False)
    table = groups[metrics].mean().join(groups[_FLAGS].any())
    table["n_clients"], table["n_compared"] = groups.size(), groups["accuracy_gain"].count()
    counts = ["n_clients", "n_compared"]
    return table.reset_index()[[*keys, "repeat", *_RUN, *metrics, *counts, *_FLAGS, *_ABOUT_RUN]]


def by_cell(repeats: pd.DataFrame, keys: Sequence[str], level: float) -> pd.DataFrame:
    """sweep_summary.csv, from sweep.csv: each metric's mean, with Student's interval."""
    named = [*keys, *_RUN, *_ABOUT_RUN]
    long = repeats.melt([*named, *_FLAGS], list(SUMMARISED), "metric", ignore_index=False)
    groups = long.sort_index(kind="stable").groupby([*named, "metric"], sort=False)
    table = groups["value"].agg(mean="mean", deviation="std", repeats="count")
    spread = seed_spread(table["deviation"], table["repeats"], level)
    table = table.assign(low=table["mean"] - spread, high=table["mean"] + spread, level=level)
    table = table.join(groups[_FLAGS].any()).reset_index()
    least = np.where(table["metric"].isin(["accuracy_gain", "disparity_change"]), -1, 0)
    table["low"], table["high"] = table["low"].clip(lower=least), table["high"].clip(upper=1)
    interval = ["metric", "mean", "low", "high", "repeats", "level"]
    return table[[*keys, *_RUN, *interval, *_FLAGS, *_ABOUT_RUN]]
