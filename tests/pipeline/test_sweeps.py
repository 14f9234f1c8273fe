"""Drawn federations, frontiers and the count of clients that are no worse off."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from builders import QUICK_DECISION, people
from scipy.stats import binomtest

import fedbenefit
from fedbenefit.config.loading import load_study
from fedbenefit.config.specs import RunSpec
from fedbenefit.core.models import Model
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.prepare import prepare
from fedbenefit.evaluation.sweeps import sweep_table
from fedbenefit.pipeline.grid import plan_runs
from fedbenefit.training.federations import placements
from fedbenefit.training.runs import Outcome, Run

OBJECTIVES = {f"c{i}": "sex" if i % 2 else "region" for i in range(6)}
TARGETS = [0.02, 0.1, 0.5]


def spec(federation):
    names = {"dataset": "data", "method": "puffle", "use": "puffle", "intervention": "a"}
    return RunSpec(**names, federation=federation, space={}, seed=0)


@pytest.mark.parametrize(("epsilon", "attributes"), [(1, "ab"), (0.5, "abc")])
def test_a_true_report_is_e_to_the_epsilon_times_as_likely_as_each_false_one(epsilon, attributes):
    truth = {str(i): "a" for i in range(10_000)}
    counts = Counter(placements(spec(f"reported_{epsilon}"), truth, attributes, 0).values())
    for other in attributes[1:]:
        assert counts["a"] / counts[other] == pytest.approx(np.exp(epsilon), rel=0.07)


def test_random_clusters_have_the_true_sizes_and_change_with_the_draw():
    truth = {str(i): "ab"[i < 10] for i in range(20)}
    draws = [placements(spec("random"), truth, "ab", draw) for draw in range(200)]
    assert all(Counter(draw.values()) == {"a": 10, "b": 10} for draw in draws)
    assert np.mean([draw[c] == truth[c] for draw in draws for c in truth]) == pytest.approx(
        0.5, abs=0.03
    )


@pytest.mark.parametrize(
    "name", ["extended", "frontier", "opposite_values", "many_groups", "intersection"]
)
def test_the_further_studies_are_valid(name):
    runs = plan_runs(load_study(name))
    assert len({(run.dataset, run.id) for run in runs}) == len(runs) > 5


@pytest.mark.parametrize(
    ("method", "key"), [("personal_fair", "bound"), ("puffle_private", "epsilon")]
)
def test_a_parameter_that_tuning_cannot_judge_takes_one_value(method, key):
    with pytest.raises(fedbenefit.UserError, match="must be one value"):
        plan_runs(load_study("extended", settings={method: {"params": {key: [0.5, 0.1]}}}))


@pytest.fixture(scope="module")
def results():
    table = people(clients=6, rows=1000).drop(columns=TEST)
    return fedbenefit.compare(
        table.rename(columns={CLIENT: "site", LABEL: "hired"}),
        client="site",
        label="hired",
        sensitive=["sex", "region"],
        objectives=OBJECTIVES,
        decision=QUICK_DECISION,
        seeds=[0, 1],
        tuning={"trials": 3},
        methods=["local", "local_fair", "personal_fair_alone", "puffle", "personal_fair"],
        federations=["mixed", "cluster", "reported_30", "reported_1", "random"],
        frontier={"methods": ["personal_fair_alone", "puffle"], "targets": TARGETS},
        settings={
            "personal_fair": {"encoding": "crossed", "params": {"rounds": 5}},
            "puffle": {"encoding": "onehot", "params": {"rounds": 3}},
        },
    )


def test_the_disclosure_of_true_clusters_is_the_mean_of_the_clients_differences(results):
    benefit = results.tables["benefit"].query("baseline == 'mixed' and metric == 'accuracy'")
    table = results.tables["disclosure"].query("metric == 'accuracy'")
    table = table.set_index(["federation", "model"])["difference"]
    for federation, rows in benefit.groupby("federation"):
        assert table[federation, "own"] == pytest.approx(rows["difference"].mean())
    assert table["reported_30", "own"] == table["reported_30", "placed"]
    assert table["random", "own"] != table["random", "placed"]
    assert "random" in set(results.tables["benefit"].query("federation == 'cluster'")["baseline"])


def test_no_client_is_scored_with_the_thresholds_of_another():
    table = people(clients=4, rows=300).drop(columns=TEST)
    found = fedbenefit.compare(
        table.rename(columns={CLIENT: "site", LABEL: "hired"}),
        client="site",
        label="hired",
        sensitive=["sex", "region"],
        objectives=dict(list(OBJECTIVES.items())[:4]),
        decision=QUICK_DECISION,
        seeds=[0],
        tuning={"trials": 1},
        methods=["local", "local_fair", "fedfact"],
        federations=["mixed", "reported_0.1"],
        settings={"local_fair": {"params": {"bound": 1}}, "fedfact": {"params": {"rounds": 2}}},
    )
    assert set(found.tables["disclosure"]["model"]) == {"own"}


def test_a_frontier_trades_accuracy_for_disparity_and_stays_out_of_the_other_tables(results):
    frontier = results.tables["frontier"]
    assert len(frontier) == 6 * (1 + 2 * len(TARGETS))
    means = (
        frontier.query("method == 'personal_fair_alone'").groupby("target").mean(numeric_only=True)
    )
    assert means["disparity"].is_monotonic_increasing
    assert means["accuracy"].is_monotonic_increasing
    for name in ("clients", "benefit", "runs", "tuning"):
        assert not results.tables[name]["method"].str.contains(" at ").any()


def test_the_curves_are_drawn_from_their_tables(results):
    panels = [axes for axes in results.figure("frontier_data").axes if axes.get_visible()]
    points = results.tables["frontier"].query("client == 'c0' and method == 'puffle'")
    assert len(panels) == 6
    assert points["accuracy"].tolist() in [list(line.get_ydata()) for line in panels[0].lines]
    ticks = results.figure("disclosure_data").axes[0].get_xticklabels()
    assert [tick.get_text().split()[0] for tick in ticks] == ["∞", "30", "1", "0"]


@pytest.mark.parametrize("baseline", ["local_fair", "personal_fair_alone"])
def test_the_count_of_clients_no_worse_off_follows_its_definition(results, baseline):
    means = results.tables["clients"].groupby(["method", "client"]).mean(numeric_only=True)
    count = 0
    for client, own in OBJECTIVES.items():
        ours, theirs = means.loc["personal_fair", client], means.loc[baseline, client]
        fair = ours[f"disparity_{own}"] <= max(theirs[f"disparity_{own}"], 0.05)
        count += fair and ours["accuracy"] >= theirs["accuracy"] - 1e-12
    row = results.tables["no_worse"].query("method == 'personal_fair' and baseline == @baseline")
    row = row.iloc[0]
    assert row["clearly_no_worse"] <= row["no_worse"] == count <= 6 - row["clearly_worse"]
    expected = 6 * np.array(binomtest(int(count), 6).proportion_ci())
    assert [row["low"], row["high"]] == pytest.approx(expected)


@pytest.mark.parametrize(("least", "expected"), [(0, 0.5), (5, 0.0)])
def test_a_sweep_leaves_out_rare_groups(least, expected):
    half = pd.DataFrame({"x": [*[-1, 1] * 10, 1], "z": [*"a" * 10, *"b" * 10, "c"]})
    table = pd.concat([half.assign(**{TEST: test}) for test in (False, True)], ignore_index=True)
    table = table.assign(**{CLIENT: "c0", LABEL: (table["x"] > 0).astype(int)})
    data = prepare("data", table, attributes=[{"name": "z"}], roles={"x": "standard"})
    names = {"method": "local", "use": "local", "federation": "none", "intervention": "none"}
    spec = RunSpec(dataset="data", space={}, seed=0, **names)
    outcome = Outcome.of("none", [Model(np.array([[1.0, 0.0]]))], data.test["c0"])
    results = [Run(spec, [0], {}, [], {"c0": outcome})], {"c0": "z"}, [], {"local": "Local"}
    frontier = sweep_table("frontier", {"default": data}, *results, 0.95, least)
    assert list(frontier["disparity"]) == [expected]
