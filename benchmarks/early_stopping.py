"""Tunes each run of `corrected` with and without early stopping, in turn, on one core.

python benchmarks/early_stopping.py [--datasets income,employment] [--mirror M] [--cache C]
"""

import argparse
import sys
import time
from dataclasses import replace

import pandas as pd

from fedbenefit.config.loading import load_study
from fedbenefit.data.acs import release
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.dataset import Dataset
from fedbenefit.data.inputs import input_roles, stated_objectives
from fedbenefit.data.prepare import prepare
from fedbenefit.pipeline.plan import Plan
from fedbenefit.training.tuning import tune


def load(plan: Plan, dataset: str) -> Dataset:
    study, tables = plan.study, []
    for state in study.acs.states:
        release.download(state, mirror=study.mirror, cache=study.cache_folder)
        rows = release.load_client(dataset, state, cache=study.cache_folder)
        tables.append(rows.assign(**{CLIENT: state}))
    rows, roles = pd.concat(tables, ignore_index=True), input_roles(study, dataset)
    return prepare(dataset, rows, attributes=plan.attributes, roles=roles)


def measure(plan: Plan, dataset: str) -> list[dict]:
    data, objectives = load(plan, dataset), stated_objectives(plan.study, dataset)
    runs = [run for run in plan.runs.values() if run.dataset == dataset and run.is_federated]
    # Imports and compiled kernels are loaded before any timing.
    tune(runs[0], replace(plan.search(runs[0]), trials=1), data, objectives)
    found = []
    for run in runs:
        row = {"run": f"{dataset}/{run.id}", "has target": run.target is not None}
        for name, early in (("full", False), ("early", True)):
            started = time.process_time()
            tuned = tune(run, replace(plan.search(run), early_stopping=early), data, objectives)
            row[f"{name} seconds"] = time.process_time() - started
            chosen = tuned["trials"][tuned["chosen"]]
            row |= {f"{name} {key}": chosen[key] for key in ("accuracy", "disparity", "feasible")}
        print(f"{row['run']} is done.", file=sys.stderr)
        found.append(row)
    return found


def show(table: pd.DataFrame) -> None:
    print(table.drop(columns="has target").to_markdown(index=False, floatfmt=".4f"))
    full, early = table["full seconds"].sum(), table["early seconds"].sum()
    loss, aimed = table["full accuracy"] - table["early accuracy"], table[table["has target"]]
    print(f"\nCPU seconds: {full:.1f} in full, {early:.1f} with early stopping")
    print(f"Times as fast: {full / early:.2f}")
    print(f"Loss of validation accuracy: mean {loss.mean():.4f}, largest {loss.max():.4f}")
    print(
        f"Targets met, of {len(aimed)}: {aimed['full feasible'].sum()} in full, "
        f"{aimed['early feasible'].sum()} with early stopping"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", default="income,employment")
    parser.add_argument("--mirror", help="a folder or URL to take the data from")
    parser.add_argument("--cache", help="the folder for downloads")
    arguments = parser.parse_args()
    datasets = arguments.datasets.split(",")
    keys = {"datasets": datasets, "mirror": arguments.mirror, "cache": arguments.cache}
    plan = Plan(load_study("corrected", **keys))
    show(pd.DataFrame([row for dataset in datasets for row in measure(plan, dataset)]))
