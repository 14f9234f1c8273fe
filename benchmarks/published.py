"""Our side of the tables in docs/benchmark.md: the grids of the two benchmark studies.

python benchmarks/published.py [heart] [scaled] [adult] [--mirror M] [--methods A,B]
"""

import argparse
import sys
import time

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fedbenefit.config.loading import load_study
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.table.public import download, read_downloaded
from fedbenefit.data.table.study import open_study
from fedbenefit.pipeline.encode import local_clients
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study import run_grid

PARTITIONS = range(5)
# FLamby takes 100 steps a round, which is about three epochs of the mean hospital.
AS_FLAMBY = {"rounds": 15, "optimizer": "sgd", "learning_rate": 0.001, "batch_size": 4, "epochs": 3}


def read(study) -> pd.DataFrame:
    files = download(study.table.download, mirror=study.mirror, cache=study.cache_folder)
    return open_study(read_downloaded(files, study.table), study.model_dump()).rows


def grid(study, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    # The local fair model is in neither table, and would take most of the time.
    methods = [name for name in study.methods if name != "local_fair"]
    plan = Plan(study.model_copy(update={"methods": methods}))
    return run_grid(plan, local_clients(plan, rows))[0]


def spread(values: pd.Series, digits: int = 3) -> str:
    mean, low, high = (f"{value:.{digits}f}" for value in values.agg(["mean", "min", "max"]))
    return mean if low == high else f"{mean} ({low} to {high})"


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n{table.to_markdown(disable_numparse=True)}", flush=True)


def show_accuracies(title: str, tables: dict[str, pd.DataFrame]) -> None:
    both = pd.concat([tables["clients"], tables["pooled"].assign(client="pooled")])
    cells = both.groupby(["method", "client"], sort=False)["accuracy"].agg(spread)
    show(f"{title}: test accuracy, mean (range) over seeds", cells.unstack(sort=False))
    show("Chosen on validation rows", tables["runs"].set_index("method")[["params"]])


def heart_study(keys: dict):
    """With a further FedAvg that has FLamby's hyperparameters."""
    methods = [*load_study("flamby_heart", **keys).methods, "fedavg_as_flamby"]
    settings = {"fedavg_as_flamby": {"use": "fedavg", "params": AS_FLAMBY}}
    return load_study("flamby_heart", **keys | {"methods": methods, "settings": settings})


def heart(keys: dict) -> None:
    study = heart_study(keys)
    show_accuracies("Heart", grid(study, read(study)))


def scaled(keys: dict) -> None:
    """As `heart`, but each hospital standardises every input by its own training rows."""
    study = heart_study(keys)
    rows = read(study)
    plain = pd.get_dummies(rows[list(study.input_columns)], drop_first=True, dtype=float)
    training = plain.mask(rows[TEST], axis=0).groupby(rows[CLIENT], observed=True)
    scale = training.transform("std").replace(0, 1)
    inputs = (plain - training.transform("mean")) / scale
    pooled = StandardScaler().fit_transform(plain[~rows[TEST]])
    model = LogisticRegression().fit(pooled, rows[LABEL][~rows[TEST]])
    right = (model.predict(inputs.to_numpy()) == rows[LABEL])[rows[TEST]]
    means = right.groupby(rows[CLIENT], observed=True).mean()
    table = means.map("{:.3f}".format).rename_axis("hospital").to_frame("accuracy")
    show("scikit-learn, trained on the pooled scale and tested on each hospital's", table)
    source = study.table.model_copy(update={"columns": dict.fromkeys(inputs, "number")})
    study = study.model_copy(update={"table": source, "sensitive_inputs": False})
    rows = inputs.join(rows[["sex", CLIENT, LABEL, TEST]])
    show_accuracies("Heart, scaled by hospital", grid(study, rows))


def adult(keys: dict) -> None:
    results, sizes = [], {}
    for seed in PARTITIONS:
        study = load_study("fedfact_adult", seed=seed, **keys)
        rows = read(study)
        tables = grid(study, rows)
        tested = pd.crosstab(rows[CLIENT][rows[TEST]], rows["sex"])
        sizes[seed] = tested.astype(str).agg(" / ".join, axis=1)
        clients = tables["clients"].dropna(subset="disparity_sex").set_index("client")
        clients["its smaller group"] = tested.min(axis=1)
        ranked = clients.sort_values("disparity_sex").set_index("method")
        large = ranked[ranked["its smaller group"] >= 200]
        found = tables["pooled"].set_index("method")[["accuracy", "disparity_sex"]]
        worst = ranked.groupby("method").last()
        found["worst gap"] = worst["disparity_sex"]
        found["worst, groups of 200+"] = large.groupby("method")["disparity_sex"].max()
        found["its smaller group"] = worst["its smaller group"]
        runs = tables["runs"].set_index("method")[["target_missed", "validation_disparity"]]
        print(f"Partition {seed} is done.", file=sys.stderr)
        results.append(found.rename(columns={"disparity_sex": "global gap"}).join(runs))
    by_method = pd.concat(results).groupby("method", sort=False)
    figures = ["accuracy", "global gap", "worst gap", "worst, groups of 200+"]
    table = by_method[[*figures, "validation_disparity"]].agg(lambda values: spread(values, 4))
    table["its smaller group"] = by_method["its smaller group"].agg(list)
    table["targets missed"] = by_method["target_missed"].sum()
    show("Adult: test rows, mean (range) over partitions", table)
    show("Test rows by seed: women / men", pd.DataFrame(sizes).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (heart, scaled, adult)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--mirror", help="a folder or URL to take the data from")
    parser.add_argument("--methods", help="only these, beside the local model")
    arguments = parser.parse_args()
    keys = {"mirror": arguments.mirror}
    if arguments.methods:
        keys["methods"] = ["local", "local_fair", *arguments.methods.split(",")]
    for name in arguments.parts or parts:
        parts[name](keys)
    print(f"\n{time.process_time():.0f} CPU seconds")
