"""The numbers behind the client picker. As HTML, those of 200 clients would swamp the page."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.specs import NONE
from fedbenefit.evaluation.metrics import BY_ATTRIBUTE, OVERALL
from fedbenefit.report.caveats import title
from fedbenefit.report.options import (
    OUTCOMES,
    Tables,
    baselines,
    judged_attributes,
    notion_of,
    with_run,
)


def picker_data(
    tables: Tables, runs: pd.DataFrame, judged: pd.DataFrame, answers: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    """Numbers are in thousandths. Runs, metrics and baselines are referred to by their place."""
    data, alone = tables["data"], baselines(runs)
    attributes = judged_attributes(tables)
    labels = {name: name.replace("_", " ").capitalize() for name in OVERALL}
    for kind, notion in BY_ATTRIBUTE.items():
        labels |= {f"{kind}_{name}": f"{name} {notion.gap_name}" for name in attributes}
    judged_gap = f"{notion_of(runs).column}_"
    metrics = [name for name in labels if name in tables["clients"]]
    options = _options(tables, runs, judged, metrics, list(alone))
    texts = [answers[name][["answer", "text", "best"]].to_numpy().tolist() for name in alone]
    return {
        "outcomes": OUTCOMES,
        "baselines": list(alone),
        "metrics": [
            {"label": labels[m], "main": m == "accuracy" or m.startswith(judged_gap)}
            for m in metrics
        ],
        "runs": [
            {
                "name": run["name"],
                "flags": [flag for flag in run["flags"] if not flag.startswith("FedAvg")],
                "baseline": list(alone).index(run["method"]) if run["federation"] == NONE else None,
            }
            for run in runs.to_dict("records")
        ],
        "clients": [
            {
                "name": row["client"],
                "dataset": row["dataset"],
                "title": title(row["dataset"]),
                "objective": row["objective"],
                "own": {m: i for i, m in enumerate(metrics)}.get(f"{judged_gap}{row['objective']}"),
                "rows": [int(row["n_train"]), int(row["n_test"])],
                "answers": [against[place] for against in texts],
                "options": list(options[row["dataset"], row["client"]].values()),
            }
            for place, row in enumerate(data.to_dict("records"))
        ],
    }


def _options(
    tables: Tables, runs: pd.DataFrame, judged: pd.DataFrame, metrics: list[str], alone: list[str]
) -> dict[tuple[str, str], dict[int, dict[str, Any]]]:
    keys = ["dataset", "client", "run"]
    options: dict[tuple[str, str], dict[int, dict[str, Any]]] = defaultdict(dict)
    by_run = with_run(tables["clients"], runs).groupby(keys)
    means, notes = by_run[metrics].mean(), by_run["note"].first().to_dict()
    for (dataset, client, run), values in zip(means.index, _thousandths(means), strict=True):
        note = notes[dataset, client, run]
        options[dataset, client][run] = {
            "run": int(run),
            "values": values,
            "notes": [note] if note else [],
            "outcomes": [None for _ in alone],
            "changes": [[0] * len(metrics) for _ in alone],
        }
    for dataset, client, run, baseline, outcome in judged[[*keys, "baseline", "outcome"]].values:
        options[dataset, client][run]["outcomes"][alone.index(baseline)] = outcome

    benefit = tables["benefit"]
    benefit = with_run(benefit[benefit["baseline"].isin(alone)], runs)
    places = {metric: place for place, metric in enumerate(metrics)}
    rows = benefit[[*keys, "baseline", "metric", "verdict", "note"]].to_numpy().tolist()
    changes = _thousandths(benefit[["difference", "low", "high"]])
    for row, numbers in zip(rows, changes, strict=True):
        dataset, client, run, baseline, metric, verdict, note = row
        option = options[dataset, client][run]
        if None in numbers:
            if note and not any(note in known for known in option["notes"]):
                option["notes"].append(note)
        elif metric in places:
            sign = {"better": 1, "worse": -1}.get(verdict, 0)
            option["changes"][alone.index(baseline)][places[metric]] = [*numbers, sign]
    return options


def _thousandths(table: pd.DataFrame) -> list[list[float | None]]:
    """Whole numbers, except that a value which would round to zero keeps its sign, as ±0.1."""
    exact = 1000 * table.astype(float)
    whole = exact.round().astype("Int64").to_numpy(object, na_value=None)
    is_tiny = ((exact.abs() > 1e-9) & (exact.abs() <= 0.5)).to_numpy()
    whole[is_tiny] = np.copysign(0.1, exact.to_numpy()[is_tiny])
    return whole.tolist()
