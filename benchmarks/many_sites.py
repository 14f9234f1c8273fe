"""What many sites cost `fedbenefit decide`, in time and in memory. Each command gets one core.

`time` runs the stroke trial by country and by hospital. The target is a ratio of at most 2.
`memory` runs a million made-up rows at 200 sites. The target is a peak under 1.5 GB.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

_STROKE = "--label OCCODE --positive 1,2 --drop OCCODE=0,9 --sensitive SEX --limit none"
_LEVELS = (2, 2, 3, 4, 5, 8)
_NUMBERS = 4


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_gb: float


def decide(data: Path, flags: str) -> Cost:
    """Run the whole command, from reading the file to the last site's page."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "fedbenefit", "decide", str(data), *flags.split()]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--out", folder, "--cores", "1"], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"The command failed:\n{log.read()[-3000:]}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak / 1e9)


def stroke_trial(folder: Path) -> pd.DataFrame:
    data = folder / "consortia/stroke_trial.csv"
    # The countries run before and after the hospitals, since a machine's speed drifts.
    clients, other = ["COUNTRY", "HOSPNUM", "COUNTRY"], {"COUNTRY": "HOSPNUM", "HOSPNUM": "COUNTRY"}
    costs = [decide(data, f"{_STROKE} --client {c} --ignore {other[c]},ID14") for c in clients]
    table = pd.DataFrame(costs, index=clients).groupby(level=0).mean()
    table.loc["ratio"] = table.loc["HOSPNUM"] / table.loc["COUNTRY"]
    return table


def write_made_up(path: Path, n_rows: int, n_sites: int) -> None:
    """Sites of equal size, with four numbers and six categories as inputs."""
    rng = np.random.default_rng(0)
    site = np.arange(n_rows) % n_sites
    columns = {"site": site, "sex": rng.choice(["F", "M"], n_rows)}
    logits = rng.normal(0, 0.3, n_sites)[site]
    for i in range(_NUMBERS):
        columns[f"number{i}"] = values = rng.normal(size=n_rows).round(2)
        logits += 0.4 * values
    for i, count in enumerate(_LEVELS):
        codes = rng.integers(count, size=n_rows)
        columns[f"category{i}"] = np.array(list("abcdefgh"))[codes]
        logits += rng.normal(0, 0.4, count)[codes]
    columns["outcome"] = (rng.random(n_rows) < expit(logits)).astype(int)
    pd.DataFrame(columns).to_csv(path, index=False)


def made_up(n_rows: int, n_sites: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "rows.csv"
        # In a process of its own, since a child's peak memory starts at its parent's.
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_made_up, (data, n_rows, n_sites))
        cost = decide(data, "--client site --label outcome --sensitive sex --limit none")
    return pd.DataFrame([vars(cost)], index=[f"{n_rows:,} rows at {n_sites} sites"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases = parser.add_subparsers(dest="case", required=True)
    cases.add_parser("time").add_argument("data", type=Path, help="the folder with consortia/")
    memory = cases.add_parser("memory")
    memory.add_argument("--rows", type=int, default=1_000_000)
    memory.add_argument("--sites", type=int, default=200)
    given = parser.parse_args()
    table = stroke_trial(given.data) if given.case == "time" else made_up(given.rows, given.sites)
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
