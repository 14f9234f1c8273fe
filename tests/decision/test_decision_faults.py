"""Inputs on which a decision once went wrong, with their right results."""

import warnings

import builders
import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.data.columns import CLIENT, LABEL, TEST


def decide(rows, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fedbenefit.decide(rows, **{"client": "site", "label": "y", **options})


def patients(sites=3, rows=300, seed=0):
    table = builders.people(sites, rows, seed).drop(columns=[TEST, "region"])
    return table.rename(columns={CLIENT: "site", LABEL: "y"}).round(3)


def checks(results):
    table = results.tables["data_checks"].query("check != 'one_partner' and severity == 'warning'")
    return table[["check", "client", "column"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def clean():
    return decide(patients())


def test_clean_rows_raise_no_finding(clean):
    assert checks(clean) == []


def test_a_rare_and_strong_input_leaves_the_federations_fit_at_its_optimum():
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    rng, n = np.random.default_rng(0), 9000
    x, shock = rng.normal(size=(n, 2)), rng.random(n) < 0.012
    y = rng.logistic(size=n) < x @ [0.9, 0.6] + 5.5 * shock - 4.5
    site = np.repeat(["a", "b"], n // 2)
    rows = pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "shock": np.where(shock, "yes", "no")})
    found = decide(rows.assign(y=y * 1, site=site)).tables["decision"]["federation_auc"][0]
    x, own = np.column_stack([x, shock]), site == "a"
    oracle = LogisticRegression().fit(x[~own], y[~own]).decision_function(x[own])
    assert found == pytest.approx(roc_auc_score(y[own], oracle), abs=0.03)


@pytest.mark.parametrize("fairness", ["demographic_parity", "equalised_odds"])
def test_a_limit_on_groups_that_are_a_coin_flip_costs_next_to_nothing(fairness):
    rng, n, size = np.random.default_rng(0), 5000, 100 if fairness[0] == "d" else 160
    x = rng.normal(size=(n, 4))
    rows = pd.DataFrame(x, columns=list("abcd")).assign(
        y=(rng.logistic(size=n) < x @ [1.5, 1, 0.7, 0]) * 1,
        sex=rng.choice(["f", "m"], n),
        site=np.arange(n) // size,
    )
    results, new = decide(rows[: 6 * size], sensitive="sex", fairness=fairness), rows[2000:]
    assert results.tables["decision"]["limit_enforced"].sum() >= 4
    for site in range(6):
        assert np.mean(results.site_model(site).predict(new) == new["y"]) > 0.72


def few_scores(levels, n, seed):
    """One input with few levels, which predicts the outcome and the group."""
    rng = np.random.default_rng(seed)
    level = rng.integers(levels, size=n)
    place = level / (levels - 1) - 0.5
    return pd.DataFrame(
        {
            "grade": np.array(list("abcdefgh"))[level],
            "sex": np.where(rng.random(n) < 0.5 + 0.3 * place, "f", "m"),
            "y": (rng.logistic(size=n) < 3.5 * place - 0.3) * 1,
        }
    )


GAPS = {
    "demographic_parity": metrics.demographic_parity_difference,
    "equal_opportunity": metrics.true_positive_rate_difference,
    "equalised_odds": metrics.equalized_odds_difference,
}


@pytest.mark.parametrize(
    ("levels", "size", "options"),
    [
        (2, 2000, {}),
        (2, 2000, {"attribute_at_decision": True}),
        (3, 2000, {"fairness": "equal_opportunity", "measure": "balanced_accuracy"}),
        (4, 2000, {"fairness": "equalised_odds", "miss_cost": 2}),
        (6, 2000, {"attribute_at_decision": True, "measure": "balanced_accuracy"}),
        (4, 150, {}),
        (2, 200, {"fairness": "equal_opportunity", "miss_cost": 2}),
    ],
)
def test_the_table_describes_the_saved_models_where_scores_are_tied(levels, size, options):
    rows = few_scores(levels, 2 * size, 0).assign(site=np.arange(2 * size) // size)
    results, new = decide(rows, sensitive="sex", **options), few_scores(levels, 10_000, 1)
    y = new["y"].to_numpy()
    weights = np.where(y, options.get("miss_cost", 1), 1)
    if "measure" in options:
        weights = 1 / np.bincount(y)[y]
    error = 1 / np.sqrt(size)
    for row in results.tables["decision"].to_dict("records"):
        scores = {}
        for side in ("alone", "joined"):
            decided = results.site_model(row["client"], side).predict(new)
            score = scores[side] = np.average(decided == y, weights=weights)
            gap = GAPS[row["fairness"]](y, decided, sensitive_features=new["sex"])
            flagged = (row[f"caught_{side}"] + row[f"false_alarms_{side}"]) / 1000
            assert row[side] == pytest.approx(score, abs=1.3 * error)
            assert row[f"gap_{side}"] == pytest.approx(gap, abs=3 * error)
            assert flagged == pytest.approx(decided.mean(), abs=1.5 * error)
        assert row["verdict"] != "join" or scores["joined"] > scores["alone"]


@pytest.mark.parametrize("wild", [5e6, -999])
def test_a_wild_cell_is_reported_and_changes_no_model(clean, wild):
    rows = patients()
    rows.loc[304, "skill"] = wild
    with pytest.warns(UserWarning) as caught:
        results = fedbenefit.decide(rows, client="site", label="y")
    assert any("Column 'skill', site 'c1', line 305" in str(each.message) for each in caught)
    assert checks(results) == [["wild_value", "c1", "skill"]]
    assert str(int(wild)) not in results.tables["data_checks"].to_csv()
    for column in ("federation_auc", "auc_alone"):
        now, then = (each.tables["decision"][column] for each in (results, clean))
        np.testing.assert_allclose(now, then, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_and_rare_counts_are_not_wild(seed):
    from fedbenefit.data.checks.wild_values import is_wild

    rng = np.random.default_rng(seed)
    for n in (15, 100, 3000):
        gains = np.where(rng.random(n) < 0.08, rng.lognormal(8, 1, n).round(), 0)
        for values in (rng.lognormal(0, 1.5, n), rng.poisson(0.2, n), gains, rng.normal(size=n)):
            assert not is_wild(values * 1.0).any()


def test_copied_rows_raise_neither_the_score_nor_the_certainty(clean):
    rows = patients()
    results = decide(pd.concat([rows, rows[300:600], rows[300:600]], ignore_index=True))
    now, then = (each.tables["decision"].iloc[1] for each in (results, clean))
    assert checks(results) == [["copied_rows", "c1", ""]]
    assert now["alone"] < then["alone"] + 0.02
    assert now["high"] - now["low"] > 0.7 * (then["high"] - then["low"])


def test_rows_that_agree_by_chance_are_no_copies():
    assert checks(decide(few_scores(6, 600, 0).assign(site=np.arange(600) // 300))) == []


def test_a_reversed_label_is_named_and_kept_from_the_other_sites(clean):
    rows = patients()
    rows.loc[rows["site"] == "c1", "y"] = 1 - rows["y"]
    results = decide(rows)
    now, then = (each.tables["decision"] for each in (results, clean))
    assert checks(results) == [["reversed_label", "c1", ""]]
    assert now["contributed"].tolist() == [True, False, True]
    np.testing.assert_allclose(now["federation_auc"][::2], then["federation_auc"][::2], atol=0.03)


def test_a_leak_reaches_the_terminal_the_table_and_the_pages(tmp_path, capsys):
    rows, rng = patients(rows=120), np.random.default_rng(0)
    rows["exit"] = np.where(rows["site"] == "c1", rows["y"], rng.integers(2, size=360))
    is_filled = (rows["site"] == "c2") & (rows["y"] == 1) & (rng.random(360) < 0.8)
    rows["days"] = pd.Series(rng.integers(1, 30, 360)).where(is_filled)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    options = ["--client", "site", "--label", "y", "--cores", "1", "--out", str(tmp_path / "out")]
    assert main(["decide", str(tmp_path / "rows.csv"), *options]) == 0
    table = pd.read_csv(tmp_path / "out" / "tables" / "data_checks.csv")
    table = table[table["check"] == "leaked_label"].reset_index()
    assert table[["client", "column"]].to_numpy().tolist() == [["c1", "exit"], ["c2", "days"]]
    assert table["lines"][1].split()[0] == str(is_filled.argmax() + 2)
    assert "Column 'exit', site 'c1'" in capsys.readouterr().out
    pages = [tmp_path / "out" / name for name in ("report.html", "sites/c1/answer.html")]
    assert all("leave the column out" in page.read_text() for page in pages)
    assert "Check the data" not in (tmp_path / "out/sites/c0/answer.html").read_text()


def test_a_solver_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr("fedbenefit.decision.federation.fit.MAX_NEWTON_ROUNDS", 1)
    monkeypatch.setattr("fedbenefit.decision.ridge._MAX_STEPS", 1)
    found = checks(decide(patients(sites=2, rows=100)))
    assert found == [["not_converged", client, ""] for client in ("", "c0", "c1")]


def test_two_sites_are_told_that_each_holds_the_others_model():
    with pytest.warns(UserWarning, match="holds a model of the other site"):
        fedbenefit.decide(patients(sites=2, rows=100), client="site", label="y")
