"""Small sites, cut from the real files' large ones, and assessed against a known truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.networks import sigmoid
from fedbenefit.core.rows import Inputs
from fedbenefit.data.columns import CLIENT, LABEL, TIME
from fedbenefit.data.encoding import encode
from fedbenefit.data.values import positions
from fedbenefit.decision.assessment import Assessment, assess
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness.groups import choose_attribute
from fedbenefit.decision.families import Binomial, Family
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal, choose_family
from fedbenefit.decision.measures import (
    BalancedAccuracy,
    Brier,
    CostWeightedAccuracy,
    NetBenefit,
    Predictions,
    RootMeanSquareError,
)
from fedbenefit.decision.metrics import auc
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.federate import federate, summary

DATASETS = ("stroke", "students", "head injury", "income", "employment")
TIMES = ("stroke, time", "students, time")
"""The label is the status at day 100. Event times and censoring are drawn at random."""
NUMBERS = {"stroke, age": "AGE", "income, hours": "WKHP"}
GOALS = {
    "accuracy": Goal(),
    "balanced accuracy": Goal(measure=BalancedAccuracy()),
    "a miss costs 3": Goal(measure=CostWeightedAccuracy(3)),
    "Brier score": Goal(measure=Brier()),
    "net benefit at 0.3": Goal(measure=NetBenefit(0.3)),
    "limit of 0.05": Goal(limit=0.05),
}
WRONG = ("scrambled", "reversed", "signs flipped")
"""What is done to the federation's coefficients, for one site only."""
UNLIKE = ("other base rate", "other effects", "noisier labels")
"""What is done to the site's rows, and to those held out."""
_RELEASE = "release/Improving-Fairness-via-Federated-Learning-main/FedFB"
_MAX_HELD_OUT, _MIN_DONOR, _MAX_DONORS = 4000, 1500, 5


@dataclass(frozen=True)
class Consortium:
    name: str
    config: DecisionConfig
    family: Family
    donors: dict[str, pd.DataFrame]
    """The large sites' rows."""
    federations: dict[str, FederationModel]
    """By donor, a model that has seen none of its rows."""


@dataclass(frozen=True)
class Trial:
    """One cut site under one goal and federation, without its models."""

    dataset: str
    donor: str
    goal: str
    case: str
    assessment: Assessment
    true_gain: float
    true_brier: tuple[float, float]
    """Alone and joined. So is the AUC."""
    true_auc: tuple[float, float]


def read(folder: Path, name: str) -> tuple[pd.DataFrame, DecisionConfig]:
    """`folder` has `consortia/` and `release/`."""
    if name in NUMBERS:
        table, config = read(folder, name.partition(",")[0])
        kinds = {column: kind for column, kind in config.kinds.items() if column != NUMBERS[name]}
        table[LABEL] = table[NUMBERS[name]]
        return table, replace(config, kinds=kinds, outcome="number")
    if name in TIMES:
        table, config = read(folder, name.partition(",")[0])
        rng, n = np.random.default_rng(0), len(table)
        event = np.where(table[LABEL], rng.uniform(1, 100, n), 101 + rng.exponential(300, n))
        censoring = rng.uniform(0, 250, n)
        times = {TIME: np.minimum(event, censoring), LABEL: (event <= censoring) * 1}
        return table.assign(status=table[LABEL], **times), replace(
            config, outcome="survival", horizon=100
        )
    hidden: list[str] = []
    if name == "students":
        table = pd.read_csv(folder / "consortia/oulad_students.csv").drop_duplicates("id_student")
        label, client = table.pop("final_result").isin(["Pass", "Distinction"]), table.pop("region")
        attribute, hidden = "gender", ["id_student"]
    elif name == "stroke":
        table = pd.read_csv(folder / "consortia/stroke_trial.csv").query("OCCODE not in (0, 9)")
        label, client = table.pop("OCCODE").isin([1, 2]), table.pop("COUNTRY")
        attribute, hidden = "SEX", ["HOSPNUM", "ID14"]
    elif name == "burns":
        table = pd.read_csv(folder / "consortia/burns.csv").drop(columns="id")
        label, client = table.pop("death") == "Dead", table.pop("facility").astype(str)
        attribute = "gender"
    elif name == "head injury":
        table = pd.read_csv(folder / "consortia/head_injury.csv").drop(columns="type")
        label, client, attribute = table.pop("mort") == 1, table.pop("name"), "older"
        table["older"] = np.where(table["age"] > 30, "yes", "no")
    else:
        part = "sampled_data" if name == "income" else "employment_data_unfair"
        files = sorted((folder / _RELEASE / part).glob("*.csv"), key=lambda f: f.stat().st_size)
        states = [pd.read_csv(file).assign(state=file.stem) for file in files[-8:]]
        table = pd.concat(states, ignore_index=True).filter(regex="^(?!Unnamed)")
        label, client = table.pop(">50K" if name == "income" else "ESR") == 1, table.pop("state")
        codes = table.columns.difference(["AGEP", "WKHP", "SCHL"])
        table, attribute = (
            table.astype(dict.fromkeys(codes, int)).astype(dict.fromkeys(codes, str)),
            "SEX",
        )
        if name == "income":  # hundreds of levels would only make the benchmark slow
            table = table.drop(columns="POBP").assign(OCCP=table["OCCP"].str.zfill(4).str[:2])
    words = table.select_dtypes(exclude="number").columns
    seen = table.columns.difference([attribute, *hidden])
    config = DecisionConfig(
        kinds={column: "category" if column in words else "number" for column in seen},
        attributes=[{"name": attribute}],
        seed=0,
        fairness="demographic_parity",
        limit=None,
        measure=None,
        miss_cost=None,
        attribute_at_decision=False,
        margin=0.01,
        min_cell=10,
    )
    table = table.astype(dict.fromkeys(table, float) | dict.fromkeys(words, "category"))
    return table.assign(**{LABEL: label.astype(int), CLIENT: client}).reset_index(drop=True), config


def federations(
    table: pd.DataFrame, config: DecisionConfig
) -> tuple[Family, dict[str, FederationModel]]:
    clients = LocalTables("data", table)
    summaries = clients.ask(summary, {name: {"config": config} for name in clients.names})
    family = choose_family(config, summaries.values())
    return family, federate(clients, config, family, summaries).models


def consortium(folder: Path, name: str) -> Consortium:
    table, config = read(folder, name)
    sizes = table[CLIENT].value_counts()
    large = sizes.index[: int(np.clip((sizes >= _MIN_DONOR).sum(), 3, _MAX_DONORS))]
    donors = {donor: table[table[CLIENT] == donor] for donor in large}
    family, models = federations(table, config)
    return Consortium(name, config, family, donors, models)


def trials(
    world: Consortium, number: int, size: int, change: str, cases: list[tuple[str, str]]
) -> list[Trial]:
    """Cut one site, change it as `change` says, and assess it in each (goal, case)."""
    rng = np.random.default_rng([number, size])
    donor = list(world.donors)[number % len(world.donors)]
    real, rows = world.federations[donor], world.donors[donor]
    rows = _changed(
        rows.take(rng.permutation(len(rows))[: size + _MAX_HELD_OUT]), change, real, rng
    )
    own, held = rows[:size], rows[size:]
    outcome, truth = world.family.outcome(own), world.family.outcome(held)
    if "status" in held:
        truth = Binomial().outcome(held.assign(**{LABEL: held["status"]}))
    groups = choose_attribute(own, world.config.attributes, "", outcome, Goal().notion)
    client = CrossValidation(str(number), own, world.config.kinds, world.family, groups, number)
    models = {
        case: _federation(world, real, case, size, rng)
        for case in dict.fromkeys(c for _, c in cases)
    }
    inputs: dict[str, Inputs] = {}
    results = []
    for name, case in cases:
        goal = replace(GOALS[name], family=world.family)
        if not goal.family.has_decisions:
            goal = replace(goal, measure=RootMeanSquareError())
        if not (federation := models[case]):
            continue
        assessed = assess(client, goal, federation, with_curve=case == "real" and size >= 100)
        if "alone" not in assessed.models:  # Nobody was followed to the horizon.
            continue
        scores, briers, aucs = [], [], []
        for side, saved in assessed.models.items():
            key = case if side == "joined" and case == "small federation" else side
            if key not in inputs:
                inputs[key] = encode(held, saved.encoding)
            codes = (
                positions(held[groups.attribute], saved.model.groups)
                if saved.model.groups
                else None
            )
            risk = saved.model.risk(inputs[key])
            decided = (
                saved.model.decide(inputs[key], codes) > 0
                if saved.model.rule
                else risk > saved.model.threshold
            )
            scores.append(float(goal.measure.score(truth, Predictions(risk, decided))))
            briers.append(float(np.mean((risk - truth.values) ** 2)))
            aucs.append(auc(risk, truth) if goal.family.has_decisions else np.nan)
        result = replace(assessed.result, margin=world.config.margin)
        kept = Assessment(result, evidence=assessed.evidence, shared=assessed.shared)
        label = change if case == "real" else case
        gain = (scores[1] - scores[0]) * goal.measure.gain_factor(*scores)
        results.append(Trial(world.name, donor, name, label, kept, gain, (*briers,), (*aucs,)))
    return results


def plan(
    name: str, n_sites: int, start: int = 0
) -> Iterator[tuple[int, int, str, list[tuple[str, str]]]]:
    """The arguments of `trials`. Sizes are log-uniform from 3 to 800 rows."""
    further_goals = list(GOALS)[1:]
    for i, size in enumerate(np.geomspace(3, 800, n_sites).round().astype(int).tolist()):
        cases = [("accuracy", "real")]
        if i % 4 == 0:
            cases.append(("accuracy", WRONG[i // 4 % len(WRONG)]))
        if name not in DATASETS:
            yield start + i, size, "real", cases
            continue
        cases.append((further_goals[i % 4], "real"))
        if i % 4 == 1 and size >= 100:
            cases.append(("accuracy", "small federation"))
        if i % 2 == 0 and size >= 80:
            cases.append((further_goals[4], "real"))
        yield start + i, size, "real", cases
        if i % 3 == 0:
            yield start + n_sites + i, size, UNLIKE[i // 3 % len(UNLIKE)], cases[:1]


def _federation(
    world: Consortium, real: FederationModel, case: str, size: int, rng: np.random.Generator
) -> FederationModel | None:
    if case == "real":
        return real
    if case == "small federation":  # it predicts well, but knows no more than the site
        other = next(
            rows for name, rows in world.donors.items() if world.federations[name] is not real
        )
        sample = other.sample(size + 1, random_state=rng).assign(
            **{CLIENT: ["site"] + ["a"] * size}
        )
        return federations(sample, world.config)[1].get("site")
    weights, offset = real.coefficients[:-1].copy(), real.coefficients[-1]
    if case == "scrambled":
        weights = rng.permutation(weights)
    else:
        weights[rng.random(len(weights)) < (1 if case == "reversed" else 0.25)] *= -1
    # The mean logit stays, so that a wrong level does not give the model away.
    sample = next(iter(world.donors.values()))[:500]
    wrong = replace(real, coefficients=np.append(weights, offset))
    offset += np.mean(real.raw_predictions(sample) - wrong.raw_predictions(sample))
    return replace(real, coefficients=np.append(weights, offset))


def _changed(
    rows: pd.DataFrame, change: str, federation: FederationModel, rng: np.random.Generator
) -> pd.DataFrame:
    labels = rows[LABEL].to_numpy()
    if change == "other base rate":  # the odds are a third, or three times, of the donor's
        return rows[(labels == rng.integers(2)) | (rng.random(len(rows)) < 1 / 3)]
    if change == "noisier labels":
        return rows.assign(**{LABEL: labels ^ (rng.random(len(rows)) < 0.15)})
    if change == "other effects":  # each coefficient is scaled by a factor from 0 to 2
        factors = np.append(rng.uniform(0, 2, len(federation.coefficients) - 1), 1)
        changed = replace(federation, coefficients=federation.coefficients * factors)
        logits = changed.raw_predictions(rows)
        logits += federation.raw_predictions(rows).mean() - logits.mean()
        return rows.assign(**{LABEL: (rng.random(len(rows)) < sigmoid(logits)).astype(int)})
    return rows
