"""Are the decision's intervals and verdicts right? A simulation on real rows.

Each draw takes 300 rows of a large site as "the site". The truth is the gain of its two saved
models on that large site's other rows.

    python benchmarks/calibration.py FOLDER [--draws 200] [--cores 2]

FOLDER holds stroke_trial.csv and oulad_students.csv.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from fedbenefit.decision.disclosure import Outline
from fedbenefit.decision.site import Attribute, Shared, Site

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.parallel import in_parallel
from fedbenefit.data.columns import CLIENT, LABEL, PERSON
from fedbenefit.data.encoding import encode
from fedbenefit.data.values import positions
from fedbenefit.decision.assessment import assess
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.verdicts import borrowed_estimates, concluded
from fedbenefit.pipeline import decide
from fedbenefit.pipeline.clients import LocalTables

ROWS = 300
DONORS = {"stroke": "ITAL", "students": "Scotland", "deaths": "UK"}
BALANCED, COST = "balanced_accuracy", "cost_weighted_accuracy"
GOALS = {
    "accuracy": Goal(),
    "balanced accuracy": Goal(measure=BALANCED),
    "a miss costs 8": Goal(measure=COST, miss_cost=8),
    "demographic parity": Goal(limit=0.05),
    "parity, attribute known": Goal(limit=0.05, attribute_at_decision=True),
    "equal opportunity": Goal(limit=0.05, fairness="equal_opportunity"),
    "equalised odds": Goal(limit=0.05, fairness="equalised_odds"),
}
# The federation is the real one, or one that cannot help this site: it learnt from shuffled labels,
# or it has the outcome the other way round. The other sites keep their real gains, so the site is
# the only one that is not helped, and borrowing from them works against it.
CASES = {
    "stroke": [
        *((goal, "real") for goal in ("accuracy", "balanced accuracy", "demographic parity")),
        *((goal, "real") for goal in ("parity, attribute known", "equal opportunity")),
        *((goal, "unrelated") for goal in ("accuracy", "demographic parity")),
        ("accuracy", "opposite"),
    ],
    "students": [("accuracy", "real"), ("equalised odds", "real"), ("accuracy", "unrelated")],
    "deaths": [
        *((goal, "real") for goal in ("balanced accuracy", "a miss costs 8")),
        ("balanced accuracy", "unrelated"),
    ],
}


@dataclass(frozen=True)
class Consortium:
    name: str
    config: DecisionConfig
    donor: pd.DataFrame
    federations: dict[str, Shared]
    peers: dict[str, dict]


def read(folder: Path, name: str) -> tuple[pd.DataFrame, DecisionConfig]:
    if name == "students":
        table = pd.read_csv(folder / "oulad_students.csv").drop_duplicates("id_student")
        label, client = table.pop("final_result").isin(["Pass", "Distinction"]), table.pop("region")
        attribute, hidden = "gender", ["id_student"]
    else:
        table = pd.read_csv(folder / "stroke_trial.csv")
        table = table if name == "deaths" else table[~table["OCCODE"].isin([0, 9])]
        label = table["ID14"] == 1 if name == "deaths" else table["OCCODE"].isin([1, 2])
        client, attribute, hidden = table.pop("COUNTRY"), "SEX", ["HOSPNUM", "OCCODE", "ID14"]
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
    return table.assign(**{LABEL: label.astype(int), CLIENT: client}), config


def consortium(folder: Path, name: str, cores: int = 1, peers: int = 30) -> Consortium:
    table, config = read(folder, name)
    large = DONORS[name]
    others = table[CLIENT].value_counts().index.drop(large)[:peers]
    donor, rest = table[table[CLIENT] == large], table[table[CLIENT].isin(others)]

    def federation(rows: pd.DataFrame) -> Shared:
        clients = LocalTables(name, rows)
        outlines = clients.ask(decide.outline, {site: {"config": config} for site in clients.names})
        sizes = {site: told.n for site, told in outlines.items() if told.contributes}
        outlines[large] = Outline(None, None, {}, contributes=False)
        return decide.shared_models(clients, config, outlines, sizes, "")[large][0]

    real = federation(rest)
    shuffled = np.random.default_rng(0).permutation(rest[LABEL])
    federations = {
        "real": real,
        "unrelated": federation(rest.assign(**{LABEL: shuffled})),
        "opposite": replace(real, weights=-real.weights),
    }
    sites = decide.decide(LocalTables(name, rest, cores=cores), config, {}).sites
    return Consortium(name, config, donor, federations, {n: site.row for n, site in sites.items()})


def draw(world: Consortium, number: int, cases=None) -> list[dict]:
    order = np.random.default_rng(number).permutation(len(world.donor))
    rows, held = world.donor.take(order[:ROWS]), world.donor.take(order[ROWS:])
    attribute = decide.objective_of(rows, world.config, Goal(), "")
    site, labels = Site("site", rows, world.config.kinds, attribute, number), held[LABEL].to_numpy()
    records, encoded, scores = [], {}, {}
    for aim, federation in cases or CASES[world.name]:
        goal = GOALS[aim]
        found = assess(site, goal, world.federations[federation])
        for side, (model, encoding) in found.models.items():
            key = federation if side == "joined" else side
            if key not in encoded:
                encoded[key] = encode(held, encoding)
            if (aim, key) not in scores:
                groups = positions(held[attribute.name], model.groups) if model.groups else None
                scores[aim, key] = goal.score(labels, model.decide(encoded[key], groups))
        borrowed = borrowed_estimates(world.peers | {"site": found.row})["site"]
        row = concluded(found.row, borrowed, world.config.margin)
        if "gain" in row:
            truth = scores[aim, federation] - scores[aim, "alone"]
            records.append(
                row | {"data": world.name, "goal": aim, "federation": federation, "truth": truth}
            )
    return records


def noise(number: int) -> dict:
    """100 people with three rows each, and a label that is a coin's toss for each person."""
    rng = np.random.default_rng(number)
    people = pd.DataFrame(rng.normal(size=(100, 6)), columns=list("abcdef"))
    people = people.assign(**{LABEL: rng.integers(2, size=100), PERSON: range(100)})
    rows, kinds = people.loc[people.index.repeat(3)], dict.fromkeys("abcdef", "number")
    site = Site("site", rows, kinds, Attribute("", np.full(len(rows), -1), []), number)
    return assess(site, Goal(measure=BALANCED), None).row


def summary(records: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(records)
    figures = {
        "true gain": table["truth"],
        "estimate": table["gain"],
        "covered": table["truth"].between(table["low"], table["high"]),
        **{verdict: table["verdict"] == verdict for verdict in ("join", "lean_join", "stay")},
    }
    cases = [table[key] for key in ("data", "goal", "federation")]
    return pd.DataFrame(figures).groupby(cases, sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--save", type=Path, help="a CSV file for every draw's figures")
    options = parser.parse_args()
    # The factors in decision/evidence.py were chosen on the draws below 200.
    numbers, records = range(1000, 1000 + options.draws), []
    for name in CASES:
        world = consortium(options.folder, name, options.cores)
        drawn = in_parallel([partial(draw, world, number) for number in numbers], options.cores)
        records += [record for each in drawn for record in each]
    if options.save:
        pd.DataFrame(records).to_csv(options.save, index=False)
    print(summary(records).round(3).to_string())
    chance = pd.DataFrame(in_parallel([partial(noise, n) for n in numbers], options.cores))
    print(
        f"\nNoise with repeated persons: balanced accuracy {chance['alone'].mean():.3f}, "
        f"better than guessing in {chance['beats_guessing_alone'].mean():.1%} of draws"
    )


if __name__ == "__main__":
    main()
