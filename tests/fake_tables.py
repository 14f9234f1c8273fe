"""Seeded result tables with made-up numbers, for any clients, attributes and methods."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.results import ClientResult, CurvePoint, Estimate, GroupRates, ModelMetrics
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.validation.records import (
    CalibrationPoint,
    DecisionCurve,
    Performance,
    Validation,
)

STATES = "UT WI NH IN SD LA WV ND WY KS TX FL CA IL PA VT RI CT NM CO".split()  # noqa: SIM905
METHODS = ("PUFFLE", "Reweighing", "FedMinMax")


def fake_tables(
    *,
    clients: int | Sequence[str] = STATES,
    attributes: int | Sequence[str] = ("SEX", "MAR"),
    methods: int | Sequence[str] = METHODS,
    own_methods: Sequence[str] = (),
    datasets: Sequence[str] = ("income",),
    synthetic: bool = False,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """`survey`, `data`, `runs` and `benefit`. A number stands for that many made-up names.

    Methods are given by label. Those in `own_methods` mitigate each client's own objective.
    """
    rng = np.random.default_rng(seed)
    clients, attributes = _names(clients, "site"), _names(attributes, "trait")
    objectives = {c: attributes[i * len(attributes) // len(clients)] for i, c in enumerate(clients)}
    rows = {"survey": [], "data": [], "runs": [], "benefit": []}
    for dataset in datasets:
        for i in range(51):
            values = {f"disparity_{a}": rng.uniform(0.05, 0.3) for a in attributes}
            name = chr(65 + i // 2) + "AW"[i % 2]
            rows["survey"].append({"dataset": dataset, "client": name, "n": 5000, **values})
        for client, objective in objectives.items():
            values = {
                f"disparity_{a}": rng.uniform(0, 0.1) + 0.2 * (a == objective) for a in attributes
            }
            known = {"dataset": dataset, "client": client, "objective": objective}
            rows["data"].append({**known, "n_train": 4000, "n_test": 1000, **values})
        runs = _runs(dataset, objectives, attributes, _names(methods, "Method"), own_methods)
        rows["runs"] += runs
        for run in runs[1:]:
            rows["benefit"] += _benefit(run, objectives, attributes, rng)
    return {name: pd.DataFrame(table).assign(synthetic=synthetic) for name, table in rows.items()}


def _names(given, stem):
    return [f"{stem} {i + 1}" for i in range(given)] if isinstance(given, int) else list(given)


def _members(objectives, federation, intervention):
    return [c for c, o in objectives.items() if federation != "cluster" or o == intervention]


def _runs(dataset, objectives, attributes, methods, own_methods):
    grid = [
        ("local", "Local", "none", "none"),
        ("local_fair", "Local fair", "none", "own"),
        ("fedavg", "FedAvg", "mixed", "none"),
        *(
            (label.lower(), label, federation, attribute)
            for label in methods
            for federation in ("mixed", "cluster")
            for attribute in attributes
        ),
        *((label.lower(), label, "mixed", "own") for label in own_methods),
    ]
    return [
        {
            "dataset": dataset,
            "method": method,
            "label": label,
            "federation": federation,
            "intervention": intervention,
            "n_clients": len(_members(objectives, federation, intervention)),
            "target": np.nan if intervention == "none" else 0.05,
            "target_missed": False,
            "degenerate": False,
            "fedavg_meets_target": False,
            "note": "",
        }
        for method, label, federation, intervention in grid
    ]


def _benefit(run, objectives, attributes, rng):
    federation, intervention = run["federation"], run["intervention"]
    baselines = [("local", "none")]
    if federation != "none":
        baselines.append(("local_fair", "own"))
    if federation == "cluster":
        baselines.append(("mixed", intervention))
    if federation == "mixed" and intervention in attributes:
        baselines += [("other_intervention", a) for a in attributes if a != intervention]
    for baseline, baseline_intervention in baselines:
        for metric in ("accuracy", *(f"disparity_{a}" for a in attributes)):
            spread, level = (0.015, 0.77) if metric == "accuracy" else (0.05, 0.25)
            centre = rng.normal(-spread / 2, spread)
            for client in _members(objectives, federation, intervention):
                difference, half = rng.normal(centre, spread), spread * rng.uniform(0.3, 1.2)
                gain = difference if metric == "accuracy" else -difference
                yield {
                    "dataset": run["dataset"],
                    "client": client,
                    "objective": objectives[client],
                    "method": run["method"],
                    "federation": federation,
                    "intervention": objectives[client] if intervention == "own" else intervention,
                    "baseline": baseline,
                    "baseline_intervention": baseline_intervention,
                    "metric": metric,
                    "value": level + difference,
                    "baseline_value": level,
                    "difference": difference,
                    "low": difference - half,
                    "high": difference + half,
                    "verdict": "better" if gain > half else "worse" if gain < -half else "unclear",
                    "target_missed": False,
                    "note": "",
                }


def fake_study(**options) -> dict[str, pd.DataFrame]:
    """`fake_tables`, with `clients`, `pooled`, `tuning` and `convergence` to match."""
    tables = fake_tables(**options)
    runs, benefit = tables["runs"], tables["benefit"]
    run = ["dataset", "method", "federation", "intervention"]
    rows = benefit[benefit["baseline"] == "local"]
    alone = rows[rows["method"] == "local_fair"]
    alone = alone.assign(method="local", intervention="none", value=alone["baseline_value"])
    values = pd.concat([alone, rows]).set_index([*run, "client", "metric"])["value"].unstack()
    metrics = list(values.columns)
    federated = runs.loc[(runs["federation"] != "none") & (runs["n_clients"] > 0), run]
    steps = np.arange(4)
    curve = {"accuracy": 0.6 + 0.05 * steps, "disparity": 0.02 * steps}
    trials = {"feasible": steps < 3, "degenerate": steps == 0, "chosen": steps == 2}
    pooled = dict.fromkeys(metrics, 0.01) | {f"mean_client_{name}": 0.11 for name in metrics}
    return tables | {
        "clients": values.reset_index().assign(seed=0, selection_rate=0.3, note=""),
        "pooled": federated.assign(seed=0, **pooled),
        "tuning": federated.merge(pd.DataFrame({"trial": steps, **curve, **trials}), "cross"),
        "convergence": federated.merge(
            pd.DataFrame({"seed": 0, "round": steps, "loss": 1 / (1 + steps), **curve}), "cross"
        ),
    }


def fake_assessments(clients=4, groups=2, seed=0) -> dict[str, Assessment]:
    """The clients take the verdicts in turn."""
    rng = np.random.default_rng(seed)
    verdicts = {"join": 0.05, "lean_join": 0.02, "little_gain": 0, "stay": -0.05, "unclear": -0.01}
    reasons = {"join": "checked_gain", "lean_join": "probable_gain", "stay": "likely_loss"}
    reasons |= {"little_gain": "under_margin", "unclear": "too_uncertain"}
    rates = {"selection_rate": 0.4, "true_positive_rate": 0.6, "false_positive_rate": 0.2}
    assessments = {}
    for name, verdict in zip(_names(clients, "site"), cycle(verdicts)):
        gain, error = verdicts[verdict] + rng.normal(0, 0.004), rng.uniform(0.005, 0.02)
        sides = {"alone": fake_metrics(0.7, 240), "joined": fake_metrics(0.7 + gain, 263)}
        result = ClientResult(
            **{"client": name, "objective": "SEX", "n": 500, "positives": 200, "guessing": 0.6},
            **{"fairness": "demographic_parity", "limit": 0.05, "limit_enforced": True},
            **{"measure": "accuracy", "verdict": verdict, "evidence": "own", **sides},
            gain=Estimate.normal(gain, error),
            gain_without_largest=Estimate.normal(gain / 2, error),
            expected_gain=Estimate.normal(0.8 * gain, error),
            chance_better=0.9 if gain > 0 else 0.2,
            reason=reasons[verdict],
            use="joined" if "join" in verdict else "alone",
            contributed=True,
            margin=0.01,
        )
        by_group = [
            GroupRates(side=side, group=group, n=size, positives=size // 2, **rates)
            for side in sides
            for size, group in enumerate(_names(groups, "group"), 30)
        ]
        curves = [
            CurvePoint(side=side, limit=limit, gap=0.8 * limit, score=metrics.score + limit - 0.05)
            for side, metrics in sides.items()
            for limit in (0.01, 0.05, 0.1)
        ]
        assessments[name] = Assessment(
            result, by_group, curves, validation=fake_validation(groups=groups)
        )
    return assessments


def fake_validation(sides=("alone", "joined", "federation"), groups=2) -> Validation:
    near_one = Estimate.normal(1, 0.1)
    figures = {"auc": Estimate.normal(0.75, 0.02), "mean_error": Estimate.normal(0, 0.02)}
    figures |= {"calibration_slope": near_one, "observed_to_expected": near_one}
    figures |= {"n": 500, "limiting_count": 200, "observed": 0.4, "predicted": 0.4}
    parts = [("", ""), *(("SEX", group) for group in _names(groups, "group"))]
    risks = [0.2, 0.4, 0.6]
    return Validation(
        [Performance(side=s, attribute=a, group=g, **figures) for a, g in parts for s in sides],
        [
            CalibrationPoint(side=side, n=99, predicted=p, observed=p, low=p - 0.1, high=p + 0.1)
            for side in sides
            for p in risks
        ],
        [
            DecisionCurve(side=side, thresholds=risks, net_benefits=[0.3, 0.2, 0.1])
            for side in (*sides, "flag_all")
        ],
    )


def fake_metrics(score, caught) -> ModelMetrics:
    return ModelMetrics(
        **{"score": score, "auc": 0.75, "brier": 0.2, "mean_risk": 0.4, "calibration_slope": 1},
        **{"sensitivity": caught / 400, "specificity": 0.8, "gap": 0.04, "limit_cost": 0.01},
        **{"caught": caught, "false_alarms": 380 - caught, "beats_guessing": True},
    )


def fake_decision(clients=4, groups=2, dataset="data", seed=0) -> dict[str, pd.DataFrame]:
    """The decision's tables."""
    assessments = fake_assessments(clients, groups, seed)
    return Decision(dataset, assessments, next(iter(assessments))).tables()
