"""no_worse.csv: how many clients a federation leaves no worse off than training alone.

A client is no worse off if it has at least the baseline's accuracy, and a disparity on its own
attribute no higher than the baseline's or TOLERATED, whichever is larger.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from fedbenefit.config.specs import NONE, RUN
from fedbenefit.core.notions import Notion
from fedbenefit.evaluation.counts import PairedCounts
from fedbenefit.evaluation.intervals import Interval, over_seeds, sampling_bounds
from fedbenefit.evaluation.summary import Summary

TOLERATED = 0.05
_COLUMNS = [
    *(*RUN, "baseline", "n_clients", "no_worse"),
    *("low", "high", "clearly_no_worse", "clearly_worse", "as_accurate", "as_fair"),
    *("mean_accuracy_difference", "mean_disparity_difference", "target_missed"),
]


def no_worse_table(
    runs: Sequence[Summary],
    clients: Mapping[str, PairedCounts],
    benefit: pd.DataFrame,
    level: float,
    notion: Notion,
) -> pd.DataFrame:
    """`low` and `high` are the Clopper-Pearson interval of the count, as if the clients were a
    sample. The two `clearly` columns count the clients whose own intervals leave no doubt."""
    keys = ["method", "federation", "intervention", "baseline", "client"]
    accuracy, fairness = (
        dict(zip(map(tuple, rows[keys].to_numpy()), rows.itertuples(), strict=True))
        for rows in (
            benefit[benefit["metric"] == "accuracy"],
            benefit[benefit["metric"] == f"{notion.column}_" + benefit["objective"]],
        )
    )
    baselines = [run.spec.method for run in runs if run.spec.federation == NONE]
    table = []
    for run in (run for run in runs if run.spec.is_federated):
        served = {
            name: (counts.entries[run.spec.id].intervention, own)
            for name, counts in clients.items()
            if (own := _own_disparity(counts, run, level, notion))
        }
        for baseline in baselines:
            compared = []
            for name, (intervention, own) in served.items():
                key = (run.spec.method, run.spec.federation, intervention, baseline, name)
                if not np.isnan(fairness[key].difference):
                    compared.append(_compare(accuracy[key], fairness[key], own))
            if compared:
                sums, n = pd.DataFrame(compared).sum(), len(compared)
                k, tail = int(sums["no_worse"]), (1 - level) / 2
                table.append(
                    {
                        **run.keys(),
                        **{name: v / n if "mean" in name else int(v) for name, v in sums.items()},
                        "baseline": baseline,
                        "n_clients": n,
                        "low": n * betaincinv(k, n - k + 1, tail) if k else 0,
                        "high": n * betaincinv(k + 1, n - k, 1 - tail) if k < n else n,
                        "target_missed": run.target_missed,
                    }
                )
    return pd.DataFrame(table, columns=_COLUMNS)


def _compare(accuracy: Interval, fairness: Interval, own: Interval) -> dict[str, float]:
    as_accurate = accuracy.difference >= -1e-12  # equal counts can differ by rounding
    as_fair = fairness.difference <= 1e-12 or own.difference <= TOLERATED
    return {
        "no_worse": as_accurate and as_fair,
        "clearly_no_worse": accuracy.low >= 0 and (fairness.high <= 0 or own.high <= TOLERATED),
        "clearly_worse": accuracy.high < 0 or (fairness.low > 0 and own.low > TOLERATED),
        "as_accurate": as_accurate,
        "as_fair": as_fair,
        "mean_accuracy_difference": accuracy.difference,
        "mean_disparity_difference": fairness.difference,
    }


def _own_disparity(
    counts: PairedCounts, run: Summary, level: float, notion: Notion
) -> Interval | None:
    """The disparity itself: the difference from model 0, which is constant and so has none."""
    entry = counts.entries.get(run.spec.id)
    if not (entry and entry.models and counts.objective):
        return None
    models, both = np.array(entry.models), counts.both[counts.objective]
    bounds = sampling_bounds(notion.column, both, models, 0 * models, level)
    return over_seeds(notion.gap(*counts.margins(entry.models)[counts.objective]), bounds, level)
