"""The tables of a sweep: by repeat, and by cell with intervals over the repeats."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fedbenefit.core.notions import NOTIONS
from fedbenefit.evaluation.intervals import seed_spread
from fedbenefit.evaluation.no_worse import TOLERATED
from fedbenefit.evaluation.sweep_clients import FLAGS, RUN_KEYS

_ABOUT_RUN = ["dataset", "label", "baseline", "notion", "synthetic"]
_ROUNDING = 1e-7  # equal counts can differ by this much in a table
SUMMARISED = (
    *("accuracy", "own_disparity", "accuracy_gain", "own_disparity_change"),
    *("share_gain", "share_no_worse"),
)


def by_repeat(clients: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """sweep.csv, from sweep_clients.csv. Each client counts equally."""
    gain, change = clients["accuracy_gain"], clients["own_disparity_change"]
    as_fair = (change <= _ROUNDING) | (clients["own_disparity"] <= TOLERATED)
    clients = clients.assign(
        share_gain=(gain > _ROUNDING).astype(float).where(gain.notna()),
        share_no_worse=((gain >= -_ROUNDING) & as_fair).astype(float).where(change.notna()),
    )
    prefixes = tuple(f"{notion.column}_" for notion in NOTIONS.values())
    gaps = [name for name in clients if name.startswith(prefixes)]
    metrics = ["accuracy", "balanced_accuracy", *gaps, *SUMMARISED[1:], "n_train"]
    groups = clients.groupby([*keys, "repeat", *RUN_KEYS, *_ABOUT_RUN], sort=False)
    table = groups[metrics].mean().join(groups[FLAGS].any())
    table["n_clients"], table["n_compared"] = groups.size(), groups["accuracy_gain"].count()
    counts = ["n_clients", "n_compared"]
    return table.reset_index()[[*keys, "repeat", *RUN_KEYS, *metrics, *counts, *FLAGS, *_ABOUT_RUN]]


def by_cell(repeats: pd.DataFrame, keys: Sequence[str], level: float) -> pd.DataFrame:
    """sweep_summary.csv, from sweep.csv: each metric's mean, with Student's interval."""
    named = [*keys, *RUN_KEYS, *_ABOUT_RUN]
    long = repeats.melt([*named, *FLAGS], list(SUMMARISED), "metric", ignore_index=False)
    groups = long.sort_index(kind="stable").groupby([*named, "metric"], sort=False)
    table = groups["value"].agg(mean="mean", deviation="std", repeats="count")
    spread = seed_spread(table["deviation"], table["repeats"], level)
    table = table.assign(low=table["mean"] - spread, high=table["mean"] + spread, level=level)
    table = table.join(groups[FLAGS].any()).reset_index()
    least = np.where(table["metric"].isin(["accuracy_gain", "own_disparity_change"]), -1, 0)
    table["low"], table["high"] = table["low"].clip(lower=least), table["high"].clip(upper=1)
    interval = ["metric", "mean", "low", "high", "repeats", "level"]
    return table[[*keys, *RUN_KEYS, *interval, *FLAGS, *_ABOUT_RUN]]
