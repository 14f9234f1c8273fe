"""A client's options, each judged against training alone on accuracy and its own disparity."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fedbenefit.config.specs import NONE, OWN, POOLED, RUN
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, NOTIONS, Notion
from fedbenefit.evaluation.intervals import seed_spread

Tables = Mapping[str, pd.DataFrame]
OUTCOMES = {
    "better": "Clearly better",
    "trade-off": "Trade-off",
    "unclear": "Unclear",
    "worse": "Clearly worse",
    "no verdict": "No verdict",
}
FLAGS = {
    "target_missed": "target missed",
    "drifted": "drifted",
    "degenerate": "degenerate",
    "fedavg_meets_target": "FedAvg meets the target",
}
_WIDEST = 0.8
_ONE_ANSWER = 0.995
_CONTROL = "random"
_MEASURES = ["difference", "low", "high", "verdict", "note"]


def attributes(data: pd.DataFrame) -> list[str]:
    return [c.removeprefix("disparity_") for c in data if c.startswith("disparity_")]


def notion_of(table: pd.DataFrame) -> Notion:
    """The study's, from the table of runs or of a sweep. A stored one may lack the column."""
    return NOTIONS[next(iter(table.get("fairness", ())), DEMOGRAPHIC_PARITY.name)]


def judged_attributes(tables: Tables) -> list[str]:
    """Clients on other machines give no label disparities, so the verdicts name the attributes."""
    metrics = tables["benefit"].get("metric", pd.Series()).unique()
    return attributes(tables["data"]) or attributes(pd.DataFrame(columns=metrics))


def named_runs(tables: Tables) -> pd.DataFrame:
    """runs.csv, with each run's number `run`, its `detail`, its full `name` and its `flags`."""
    runs = tables["runs"].reset_index(drop=True)
    runs = runs.assign(**{flag: runs[flag].eq(True) if flag in runs else False for flag in FLAGS})
    details, names = [], []
    for label, federation, aim in runs[["label", "federation", "intervention"]].to_numpy():
        detail = {NONE: "no mitigation", OWN: "on own objective"}.get(aim, f"on {aim}")
        details.append(detail)
        stem = label if aim == NONE else f"{label} {detail}"
        if federation == POOLED:
            names.append(f"{stem} (all rows pooled)")
            continue
        names.append(label if federation == NONE else f"{stem} ({federation})")
    flags = [[text for flag, text in FLAGS.items() if run[flag]] for _, run in runs.iterrows()]
    for own, federation in zip(flags, runs["federation"], strict=True):
        if federation == _CONTROL:
            own.append("only a control")
        if federation == POOLED:
            own.append("a ceiling, not an option")
    return runs.assign(run=runs.index, detail=details, name=names, flags=flags)


def baselines(runs: pd.DataFrame) -> dict[str, str]:
    """The labels of the ways to train alone. The first leads: the fair one, if the study has it."""
    alone = runs[runs["federation"] == NONE]
    labels = dict(zip(alone["method"], alone["label"], strict=True))
    return {name: labels[name] for name in ("local_fair", "local") if name in labels} | labels


def with_run(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Add `run` to per-client rows. Those of an "own" run carry an attribute, not that word."""
    numbers = dict(zip(map(tuple, runs[RUN].to_numpy()), runs["run"], strict=True))
    keys = table[RUN].drop_duplicates()
    found = [numbers.get(tuple(key), numbers.get((*key[:3], OWN))) for key in keys.to_numpy()]
    return table.merge(keys.assign(run=found).dropna().astype({"run": int}), on=RUN)


def joinable(table: pd.DataFrame) -> pd.Series:
    """The rows about a federation that a client could join: no control, and no ceiling."""
    return ~table["federation"].isin([NONE, POOLED, _CONTROL])


def behaviour(tables: Tables, runs: pd.DataFrame) -> pd.DataFrame:
    """By dataset, client and run, what the verdicts do not show of a model.

    `spread` is the half-width that the seeds alone give the interval of the own disparity.
    """
    rows = with_run(tables["clients"], runs).drop(columns="objective", errors="ignore")
    rows = rows.merge(tables["data"][["dataset", "client", "objective"]], on=["dataset", "client"])
    own = pd.Series(np.nan, rows.index)
    for name in attributes(rows):
        own = own.mask(rows["objective"] == name, rows[f"{notion_of(runs).column}_{name}"])
    keys, measures = ["dataset", "client", "run"], ["selection_rate", "balanced_accuracy", "n_test"]
    numbers = rows.reindex(columns=measures).assign(own=own).astype(float)
    rate = numbers["selection_rate"]
    by_run = rows[keys].join(numbers).assign(commoner=np.maximum(rate, 1 - rate)).groupby(keys)
    means, seeds = by_run.mean(), by_run["own"]
    level = next(iter(tables["benefit"].get("level", ())), 0.95)
    # A guess has a balanced accuracy of a half, with a standard error of about 0.5 / √n.
    luck = means["n_test"].pow(-0.5).fillna(0)
    return pd.DataFrame(
        {
            "one_answer": means["commoner"] > _ONE_ANSWER,
            "guesses": means["balanced_accuracy"] <= 0.5 + luck,
            "spread": seed_spread(seeds.std(), seeds.count(), level),
        }
    )


def judge(tables: Tables, runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each client, run and local baseline, with the `outcome` of the two verdicts.

    `worst` is the largest loss in either metric that the intervals allow, or negative if none.
    `half_judged` marks a loss in one metric where the other has no verdict, and `baseline_guesses`
    a baseline that is not clearly better than guessing.
    """
    keys = ["dataset", "client", "federation", "run", "baseline"]
    benefit = tables["benefit"]
    is_accuracy = benefit["metric"] == "accuracy"
    is_own = benefit["metric"] == f"{notion_of(runs).column}_" + benefit["objective"]
    alone = benefit["baseline"].isin(list(baselines(runs)))
    accuracy, disparity = (
        with_run(benefit[alone & rows], runs).set_index(keys)[_MEASURES].add_prefix(prefix)
        for prefix, rows in (("accuracy_", is_accuracy), ("disparity_", is_own))
    )
    models = behaviour(tables, runs)
    both = accuracy.join(disparity).reset_index().join(models, on=["dataset", "client", "run"])
    local = runs[runs["federation"] == NONE].set_index("run")["method"]
    guessing = {(d, c, local.get(run)) for d, c, run in models.index[models["guesses"]]}
    verdicts = both[["accuracy_verdict", "disparity_verdict"]]
    gains, losses = verdicts.eq("better").any(axis=1), verdicts.eq("worse").any(axis=1)
    gap = both[["accuracy_low", "disparity_low"]].isna().any(axis=1)
    cause = both["disparity_note"].fillna("the client has no objective")
    # An accuracy gain must not pass for a win just because the disparity could be anything.
    width = both["disparity_high"] - both["disparity_low"]
    blind = (width > _WIDEST) & ~gap & (both["disparity_verdict"] == "unclear")
    cause = cause.mask(blind, "its groups have too few test rows to judge disparity")
    # The two parts add in quadrature, so this asks whether the seeds give the larger one.
    by_seeds = blind & (2 * both["spread"] > width / np.sqrt(2))
    cause = cause.mask(by_seeds, "its seeds differ too much to judge disparity, so add `seeds`")
    gap |= blind
    cause = cause.where(both["accuracy_low"].notna(), both["accuracy_note"])
    # A model that gives everybody one answer has no disparity, and that is no gain.
    constant = both["one_answer"].eq(True)
    void = constant | both["run"].isin(runs.loc[runs["degenerate"], "run"])
    cause = cause.mask(void & ~gap, "the model is about as accurate as predicting one class")
    cause = cause.mask(constant & ~gap, "the model gives nearly everybody the same answer")
    gains &= ~void
    outcome = np.select(
        [gains & losses, losses, gap | void, gains],
        ["trade-off", "worse", "no verdict", "better"],
        "unclear",
    )
    against = both[["dataset", "client", "baseline"]].to_numpy()
    return both.assign(
        outcome=outcome,
        half_judged=gap & losses,
        baseline_guesses=np.array([tuple(key) in guessing for key in against], bool),
        in_both=verdicts.eq("better").all(axis=1) & ~void,
        worst=np.maximum(-both["accuracy_low"], both["disparity_high"]),
        note=cause.where(outcome == "no verdict", ""),
    )
