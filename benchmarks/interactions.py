"""What the pairs in the federation's model gain and cost on real data.

Each site's rows are scored by the model that has seen none of them, at the site's own best
intercept. The target is that pairs make no log loss worse by more than 0.001.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sites import DATASETS, federations, read

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.parallel import one_thread
from fedbenefit.data.columns import CLIENT
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.pipeline import interactions
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def held_out_loss(table: pd.DataFrame, models: dict[str, FederationModel]) -> float:
    """Per row, over the sites that have both outcomes."""
    family, total, n = Binomial(), 0.0, 0
    for name, rows in table.groupby(CLIENT, observed=True):
        if family.is_informative(outcome := family.outcome(rows)):
            raw = models[str(name)].raw_predictions(rows).astype(np.float32)
            total, n = total + family.profile_loss(outcome, raw[None]).loss[0], n + len(rows)
    return total / n


def compare(table: pd.DataFrame, config: DecisionConfig, *, whole: bool) -> dict[str, float]:
    """With `whole`, the time is that of the whole decision, and otherwise that of the fit."""
    found = {}
    for side, most in (("additive", 0), ("pairs", interactions.MAX_PAIRS_IN_ALL)):
        with patch.object(interactions, "MAX_PAIRS_IN_ALL", most), one_thread():
            start = time.process_time()
            models = federations(table, config)[1]
            if whole:
                start = time.process_time()
                decide(LocalTables("data", table), config, {})
            found[f"cpu_{side}"] = round(time.process_time() - start, 1)
        found[f"loss_{side}"] = round(held_out_loss(table, models), 4)
    counts = [sum(entry["kind"] == "pair" for entry in m.encoding) for m in models.values()]
    return found | {"fewest_pairs": min(counts), "most_pairs": max(counts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with consortia/ and release/")
    parser.add_argument("datasets", nargs="*", default=[*DATASETS, "burns"])
    parser.add_argument("--whole", action="store_true", help="time the whole decision")
    given = parser.parse_args()
    rows = {name: compare(*read(given.data, name), whole=given.whole) for name in given.datasets}
    print(pd.DataFrame.from_dict(rows, orient="index").sort_index(axis=1).to_string())


if __name__ == "__main__":
    main()
