"""The tables about what goes into the runs."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from fedbenefit.config.specs import RUN
from fedbenefit.core.rates import label_disparity
from fedbenefit.core.rows import Rows


def label_disparities(rows: Rows) -> dict[str, float]:
    return {f"disparity_{name}": label_disparity(rows.counts(name)) for name in rows.groups}


def tuning_table(searches: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    scores = ["accuracy", "disparity", "feasible", "degenerate"]
    rows = []
    params: dict[str, Any] = {}
    for search in searches:
        for number, trial in enumerate(search["trials"]):
            params |= trial["params"]
            own = {"trial": number, "chosen": number == search["chosen"]}
            rows.append({**trial["params"], **search, **trial, **own})
    columns = [*RUN, "trial", *params, *scores, "stopped", "chosen", "target", "synthetic"]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
