"""Do the verdicts on the stroke trial depend on the seed?

    python benchmarks/stability.py FOLDER [--seeds 10] [--cores 2]

FOLDER holds stroke_trial.csv.
"""

import argparse
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from calibration import read
from fedbenefit.decision.site import Site

from fedbenefit.core.parallel import in_parallel
from fedbenefit.decision.assessment import assess
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.verdicts import borrowed_estimates, concluded
from fedbenefit.pipeline import decide
from fedbenefit.pipeline.clients import LocalTables

GOALS = {"none": Goal(), "0.05": Goal(limit=0.05)}


def verdicts(clients: LocalTables, config, shared, seed: int) -> list[dict]:
    rows = {limit: {} for limit in GOALS}
    for name, member in clients.members.items():
        table = member.table()
        site = Site(name, table, config.kinds, decide.objective_of(table, config, Goal(), ""), seed)
        for limit, goal in GOALS.items():
            rows[limit][name] = assess(site, goal, shared[name][0]).row
    return [
        concluded(own[name], borrowed, config.margin) | {"client": name, "seed": seed, "at": limit}
        for limit, own in rows.items()
        for name, borrowed in borrowed_estimates(own).items()
    ]


def summary(table: pd.DataFrame) -> pd.Series:
    by_seed = table.pivot(index="seed", columns="client", values="verdict").to_numpy()
    seeds = len(by_seed)
    return pd.Series(
        {
            "two runs agree": np.mean([a == b for a, b in combinations(by_seed, 2)]),
            "join and stay": ((by_seed == "join").any(0) & (by_seed == "stay").any(0)).sum(),
            "with a verdict": table["evidence"].ne("").sum() / seeds,
            "on own evidence": table["evidence"].eq("own").sum() / seeds,
            "alone": table["alone"].mean(),
            "gain": table["gain"].mean(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--save", type=Path, help="a CSV file for every run's figures")
    options = parser.parse_args()
    table, config = read(options.folder, "stroke")
    clients = LocalTables("stroke", table)
    outlines = clients.ask(decide.outline, {name: {"config": config} for name in clients.names})
    sizes = {name: told.n for name, told in outlines.items() if told.contributes}
    shared = decide.shared_models(clients, config, outlines, sizes, "")
    runs = [partial(verdicts, clients, config, shared, seed) for seed in range(options.seeds)]
    found = pd.DataFrame(row for run in in_parallel(runs, options.cores) for row in run)
    if options.save:
        found.to_csv(options.save, index=False)
    print(found[found["n"] >= 50].groupby("at").apply(summary).round(3).to_string())


if __name__ == "__main__":
    main()
