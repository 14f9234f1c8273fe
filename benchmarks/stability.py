"""Do the verdicts on the stroke trial's countries depend on the seed?

    python benchmarks/stability.py FOLDER [--seeds 5] [--cores 2]

FOLDER has `consortia/stroke_trial.csv`.
"""

import argparse
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from sites import read

from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    table, config = read(options.folder, "stroke")
    clients = LocalTables("stroke", table, cores=options.cores)
    for limit in (None, 0.05):
        runs = (replace(config, seed=seed, limit=limit) for seed in range(options.seeds))
        verdicts = [decide(clients, run, {}).tables()["decision"]["verdict"] for run in runs]
        agreement = np.mean([a == b for a, b in combinations(verdicts, 2)])
        print(f"Limit {limit}: two seeds agree on {agreement:.1%} of {len(verdicts[0])} verdicts")


if __name__ == "__main__":
    main()
