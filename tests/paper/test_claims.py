from itertools import product

import pandas as pd
import pytest

from fedbenefit.paper.claims import FAIR_METHODS, findings

CLIENTS = {f"s{i}": "SEX" for i in range(5)} | {f"m{i}": "MAR" for i in range(5)}
OTHER = {"SEX": "MAR", "MAR": "SEX"}


def judge(gain, width=0.001, methods=FAIR_METHODS):
    """The findings when `gain(row)` is how much better the run is than its baseline."""
    rows = []
    metrics = ["accuracy", "disparity_SEX", "disparity_MAR", "equalised_odds_SEX"]
    for dataset, (client, own), metric in product(
        ("income", "employment"), CLIENTS.items(), metrics
    ):
        runs = [("local_fair", "none", own, "local", "none")]
        runs += [("fedavg", "mixed", "none", base, "none") for base in ("local", "local_fair")]
        for method in methods:
            baselines = [("local", "none"), ("local_fair", own)]
            runs += [(method, "cluster", own, *base) for base in [*baselines, ("mixed", own)]]
            for z in OTHER:
                runs += [
                    (method, "mixed", z, *b) for b in [*baselines, ("other_intervention", OTHER[z])]
                ]
        for run in runs:
            keys = ("method", "federation", "intervention", "baseline", "baseline_intervention")
            row = dict(zip(keys, run, strict=True), dataset=dataset, client=client)
            row |= {"objective": own, "metric": metric, "synthetic": False}
            row |= {"target_missed": row["method"] == "reweighing", "drifted": False}
            size = gain(row)
            difference = size if metric == "accuracy" else -size
            verdict = "unclear" if abs(size) <= width else "better" if size > 0 else "worse"
            bounds = {"low": difference - width, "high": difference + width}
            rows.append(row | bounds | {"difference": difference, "verdict": verdict})
    return findings(pd.DataFrame(rows)).set_index(["dataset", "claim", "rule"])


def holding(table, dataset):
    rows = table.query("outcome == 'holds' and rule == 'interval'").loc[dataset]
    return set(rows.index.get_level_values("claim"))


def test_each_claim_counts_its_own_pairs():
    n = judge(lambda row: 0.1)["n"].xs("sign", level="rule")
    both = {"C1": 35, "C2": 35, "C4": 60, "C5": 60, "C14": 30}
    assert n["employment"].to_dict() == both | {"C8": 60, "C9": 30, "C12": 15}
    assert n["income"].drop("C7").to_dict() == both | {
        **{"C3": 30, "C6": 60, "C8": 50, "C9": 25, "C10": 10, "C11": 30, "C12": 30, "C13": 30}
    }


def test_each_claim_has_its_direction():
    gains, losses = judge(lambda row: 0.1), judge(lambda row: -0.1)
    assert holding(gains, "income") == {"C1", "C2", "C8", "C9", "C12", "C13"}
    assert holding(gains, "employment") == {"C1", "C2", "C8", "C9", "C12", "C14"}
    assert holding(losses, "income") == {"C3", "C4", "C5", "C10", "C11", "C14"}
    assert holding(losses, "employment") == {"C4", "C5"}


@pytest.mark.parametrize(
    ("sizes", "by_sign", "by_interval"),
    [
        ([0.1, 0.1, 0.1, 0.1, -0.1], "holds", "holds"),  # exactly 80%
        ([0.1, 0.1, 0.1, 1e-4, -0.1], "holds", "unclear"),
        ([0.1, 0.1, 0.1, -1e-4, -0.1], "fails", "unclear"),
        ([0.1, 0.1, 1e-4, -0.1, -0.1], "fails", "fails"),
    ],
)
def test_the_two_rules(sizes, by_sign, by_interval):
    outcome = judge(lambda row: sizes[int(row["client"][1])])["outcome"]["income"]["C1"]
    assert outcome.to_dict() == {"sign": by_sign, "interval": by_interval}


def test_a_claim_says_how_much_of_it_rests_on_missed_targets():
    notes = judge(lambda row: 0.1)["note"]["income"].xs("sign", level="rule")
    assert notes["C4"] == "target missed or drifted in 20 of 60 comparisons"
    assert notes["C10"] == ""
    partial = judge(lambda row: 0.1, methods=["puffle"])["note"]["income"]["C4"]["sign"]
    assert partial == "the study lacks fedminmax and reweighing"


def test_exactly_half_is_not_over_half():
    table = judge(lambda row: 0.1 if row["objective"] == "SEX" else -0.1)
    assert table.loc[("income", "C5", "sign"), ["value", "outcome"]].tolist() == [0.5, "fails"]


def test_accuracy_gaining_more_often_than_fairness():
    table = judge(lambda row: 0.1 if row["metric"] == "accuracy" else -0.1)
    assert table.loc[("income", "C6", "interval"), ["value", "outcome"]].tolist() == [1, "holds"]


def test_the_same_ranking_in_every_run_is_clear_only_with_narrow_intervals():
    def rank(row):
        return 0.01 * list(CLIENTS).index(row["client"])

    assert judge(rank)["value"]["income"]["C7"].tolist() == pytest.approx([1, 1])
    wide = judge(rank, width=0.1)["outcome"]["income"]["C7"]
    assert wide.to_dict() == {"sign": "holds", "interval": "unclear"}
