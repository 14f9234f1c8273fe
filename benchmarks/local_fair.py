"""Time `local_fair` on many clients beside `local_fair_aif360`, on two cores.

Each client has 5,000 rows, drawn from the authors' Income rows of one state. A time is that of a
whole process, as the workflow starts it. The table goes to results/benchmark_local_fair.csv.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cases import income_clients

from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import UserError
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY
from fedbenefit.data.dataset import Dataset
from fedbenefit.training.runs import Run

# What scripts/train_alone.py does.
JOB = """
import sys

from fedbenefit.config.specs import RunSpec
from fedbenefit.data.dataset import Dataset
from fedbenefit.methods.local_fair import LocalFair
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.train import train

data = Dataset.load("clients.npz")
objectives = {name: name.split("-")[0] for name in data.train}
names = {"dataset": "income", "method": "local_fair", "use": sys.argv[1], "federation": "none"}
spec = RunSpec(**names, intervention="own", space=LocalFair.space, seed=0)
(run,) = train(LocalClients({"default": data}, cores=2), [spec], objectives, {}, [])
run.save("run.npz")
"""


def resampled(data: Dataset, clients: int) -> Dataset:
    """A client's name starts with the attribute that it mitigates."""
    rng, states, train, test = np.random.default_rng(0), list(data.train), {}, {}
    for i in range(clients):
        name, state = f"{rng.choice(list(data.groups))}-{i}", states[i % len(states)]
        train[name] = data.train[state].take(rng.integers(len(data.train[state]), size=4000))
        test[name] = data.test[state].take(rng.integers(len(data.test[state]), size=1000))
    return replace(data, train=train, test=test)


def timed(method: str, folder: Path, data: Dataset) -> tuple[float, np.ndarray]:
    """The seconds, and each client's test accuracy and own disparity."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    command = [sys.executable, "-c", JOB, method]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | threads, check=True)
    seconds, scores = time.perf_counter() - start, []
    for name, outcome in Run.load(folder / "run.npz").outcomes.items():
        rows, own, (decided,) = data.test[name], outcome.intervention, outcome.predictions
        gap = DEMOGRAPHIC_PARITY.gap(rows.counts(own), rows.counts(own, decided))
        scores.append([np.where(rows.labels, decided, 1 - decided).mean(), gap])
    return seconds, np.array(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", help="a folder or URL that holds the authors' release")
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--encoding", choices=["default", "onehot"], default="default")
    options = parser.parse_args()
    if options.clients < 1:
        raise UserError("--clients must be at least 1.")
    states = income_clients(options.mirror or None)[options.encoding]
    data = resampled(states, options.clients)
    with tempfile.TemporaryDirectory() as scratch:
        data.save(Path(scratch, "clients.npz"))
        their_seconds, theirs = timed("local_fair_aif360", Path(scratch), data)
        our_seconds, ours = timed("local_fair", Path(scratch), data)
    accuracy, disparity = np.abs(ours - theirs).max(0)
    row = {"clients": options.clients, "encoding": options.encoding}
    row |= {"seconds": round(our_seconds, 1), "seconds_aif360": round(their_seconds, 1)}
    row |= {"ratio": round(their_seconds / our_seconds, 1)}
    row |= {"largest_accuracy_difference": accuracy, "largest_disparity_difference": disparity}
    write_table(pd.DataFrame([row]), "results/benchmark_local_fair.csv")
    print(pd.Series(row).to_string())


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"Error: {error}")
