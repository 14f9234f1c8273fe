"""A sweep of 12 small cells against 12 separate runs. Writes results/benchmark_sweep.csv.

Both sides tune and train the same grid once per cell, on one core, and stop at the table of scores.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import yaml

from fedbenefit.config.loading import merge
from fedbenefit.core.csvfiles import write_table

CLIENTS, ALPHAS = [2, 3, 4], [0.3, 1, 3, 10]
STUDY = {
    "source": "table",
    "datasets": ["data"],
    "seeds": [0],
    "table": {
        "path": "people.csv",
        "label": "hired",
        "columns": {"skill": "number", "hours": "number"},
        "partition": {"clients": 2, "by": "sex"},
    },
    "attributes": [{"name": "sex"}],
    "methods": ["local", "local_fair", "fedavg", "puffle"],
    "federations": ["mixed"],
    "tuning": {"trials": 20},
}


def people(n: int = 4000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    sex, skill = rng.integers(2, size=n), rng.normal(size=n)
    hours = rng.normal(35 + 6 * sex, 6)
    hired = rng.logistic(size=n) < 1.5 * skill + 0.1 * (hours - 38)
    return pd.DataFrame({"skill": skill, "hours": hours, "sex": sex, "hired": hired.astype(int)})


def timed(folder: Path, name: str, keys: dict[str, Any], table: str) -> np.ndarray:
    """CPU seconds, and seconds on the clock.

    Nobody waits for the workflow's workers, so the system would not add their time to a parent's.
    """
    (folder / "study.yaml").write_text(yaml.safe_dump(merge(STUDY, keys) | {"name": name}))
    command = [sys.executable, "-m", "fedbenefit", "run", "study.yaml", "--cores", "1"]
    command.append(f"results/{name}/tables/{table}.csv")
    start, used = time.perf_counter(), {}
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            for each in [process, *process.children(recursive=True)]:
                used[each.pid] = sum(each.cpu_times()[:2])
        time.sleep(0.1)
    if process.wait():
        sys.exit(f"Error: the study {name} failed.")
    return np.array([sum(used.values()), time.perf_counter() - start])


def main() -> None:
    cells = [{"clients": n, "alpha": alpha} for n, alpha in itertools.product(CLIENTS, ALPHAS)]
    over = {"table.partition.clients": CLIENTS, "table.partition.alpha": ALPHAS}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        people().to_csv(folder / "people.csv", index=False)
        timed(folder, "warm_up", {}, "clients")  # compiles the kernels
        sweep = timed(folder, "sweep", {"sweep": {"over": over, "repeats": 1}}, "sweep")
        separate = sum(
            timed(folder, f"cell_{i}", {"table": {"partition": cell}}, "clients")
            for i, cell in enumerate(cells)
        )
    table = pd.DataFrame(np.array([separate, sweep]), columns=["cpu_seconds", "seconds"]).round(1)
    table.insert(0, "command", ["12 separate runs", "one sweep of 12 cells"])
    table["ratio"] = (table["cpu_seconds"] / table["cpu_seconds"][0]).round(2)
    write_table(table, "results/benchmark_sweep.csv")
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
