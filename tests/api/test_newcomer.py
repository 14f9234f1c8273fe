"""A site that was not in the run is answered from its own file and federation.npz."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core.csvfiles import read_table
from fedbenefit.core.files import read_arrays, write_arrays

pytestmark = pytest.mark.filterwarnings("ignore::fedbenefit.DataWarning")


def visits(sizes, seed=0):
    rng, n = np.random.default_rng(seed), sum(sizes.values())
    data = pd.DataFrame(rng.normal(size=(n, 6)).round(2), columns=list("abcdeF"))
    risk = data.sum(axis=1) - 3.5
    data["ward"], data["sex"] = rng.choice(["x", "y"], n), rng.choice(["f", "m"], n)
    data["ill"] = np.where(rng.logistic(size=n) < risk, "dead", "alive")
    data["note"] = rng.choice(["secret", "other"], n)
    return data.assign(site=np.repeat(list(sizes), list(sizes.values())))


@pytest.fixture(scope="module")
def consortium(tmp_path_factory):
    data = visits({"Aberdeen": 600, "Bristol": 500, "Cork": 500, "Derry": 20})
    results = fedbenefit.decide(
        data,
        client="site",
        label="ill",
        positive="dead",
        sensitive="sex",
        limit=None,
        objectives={"Cork": "sex"},
        columns={"note": "ignore"},
        table={"drop": {"site": ["Derry"]}},
    )
    return results.save(tmp_path_factory.mktemp("consortium")).parent


@pytest.fixture
def saved(consortium):
    return consortium / "federation.npz"


def test_the_saved_federation_names_no_site(saved):
    text = json.dumps(read_arrays(saved)[0])
    assert not any(name in text for name in ("Aberdeen", "Bristol", "Cork", "Derry"))


def test_a_newcomer_is_asked_the_consortiums_question_with_its_model(saved):
    from sklearn.metrics import roc_auc_score

    own = visits({"Elgin": 90}, seed=1)
    with pytest.warns(fedbenefit.DataWarning, match="would flatter joining"):
        results = fedbenefit.decide(own.rename(columns={"F": "f"}), federation=saved)
    (row,) = results.tables["decision"].to_dict("records")
    assert (row["client"], row["objective"]) == ("Elgin", "sex")
    assert row["measure"] == "balanced_accuracy" and row["use"] == "joined"
    assert np.isnan([row["limit"], row["gain_without_largest"]]).all()
    risks = fedbenefit.load_model(saved).risk(own)
    assert row["federation_auc"] == pytest.approx(roc_auc_score(own["ill"] == "dead", risks))
    joined, later = results.site_model("Elgin"), visits({"Elgin": 2000}, seed=2)
    assert "note" not in joined.columns
    assert roc_auc_score(later["ill"] == "dead", joined.risk(later)) > 0.88


def test_a_tiny_newcomer_without_a_case_borrows_its_answer(saved):
    own = visits({"Elgin": 30}, seed=1).query("ill == 'alive'").drop(columns="site")[:6]
    (row,) = fedbenefit.decide(own, federation=saved).tables["decision"].to_dict("records")
    assert (row["client"], row["evidence"]) == ("new site", "borrowed")
    assert row["expected_gain"] > 0.05
    other = fedbenefit.decide(own, federation=saved, miss_cost=3).tables["decision"]
    assert other["expected_gain"].isna().all()


def test_a_newcomer_with_one_group_is_answered_as_a_member_would_be(saved):
    own = visits({"Elgin": 90}, seed=1).assign(sex="f")
    results = fedbenefit.decide(own, federation=saved, limit=0.05)
    (row,) = results.tables["decision"].to_dict("records")
    assert row["evidence"] == "own" and "The limit is not enforced" in row["text"]


def test_columns_that_are_recorded_another_way_are_found(saved):
    own = visits({"Elgin": 10}, seed=1)
    own = own.assign(a=own["a"] + 40, ward=own["ward"] + " ward", b=np.nan)
    checks = fedbenefit.decide(own.drop(columns="sex"), federation=saved).tables["data_checks"]
    assert "no_attribute" in set(checks["check"])
    assert set(checks.query("check == 'unlike_federation'")["column"]) == {"a", "b", "ward"}


@pytest.mark.parametrize(
    ("change", "keywords", "message"),
    [
        (lambda own: own.drop(columns="a"), {}, "needs 'a', which the data lack"),
        (lambda own: own.assign(site=["p", "q"] * 5), {}, "one new site at a time"),
        (None, {"columns": {"a": "ignore"}}, "reads 'a' as a number"),
        (None, {"sensitive": "ward"}, "reads 'ward' as a category"),
        (None, {"partners": True}, "remove `decision.partners`"),
    ],
)
def test_what_does_not_fit_the_federation_is_refused(saved, change, keywords, message):
    own = visits({"Elgin": 10})
    with pytest.raises(fedbenefit.UserError, match=message):
        fedbenefit.decide(change(own) if change else own, federation=saved, **keywords)


def test_other_files_are_refused(consortium, saved, tmp_path):
    own, (header, arrays) = visits({"Elgin": 10}), read_arrays(saved)
    write_arrays(tmp_path / "later.npz", header | {"newcomers": {"version": 2}}, arrays)
    for file, message in {
        consortium / "sites/Cork/joined.npz": "cannot answer a new site",
        tmp_path / "later.npz": "later release",
        tmp_path / "absent.npz": "There is no file",
    }.items():
        with pytest.raises(fedbenefit.UserError, match=message):
            fedbenefit.decide(own, federation=file)


def test_the_command_needs_only_the_two_files(consortium, saved, tmp_path, capsys):
    data, out = tmp_path / "Elgin.csv", tmp_path / "out"
    visits({"Elgin": 40}, seed=1).drop(columns="site").to_csv(data, index=False)
    command = ["decide", str(data), "--federation", str(saved), "--cores", "1", "--out"]
    assert main([*command, str(out), "--limit", "0.2"]) == 0
    assert "would flatter joining" in capsys.readouterr().out
    (row,) = read_table(out / "tables/decision.csv").to_dict("records")
    assert (row["client"], row["limit"]) == ("Elgin", 0.2)
    assert "would flatter joining" in (out / "sites/Elgin/answer.html").read_text(encoding="utf-8")
    assert yaml.safe_load((out / "study.yaml").read_text())["table"]["site"] == "Elgin"
    assert main(["decide", str(out / "study.yaml")]) == 0
    assert "up to date" in capsys.readouterr().err

    assert main([*command, str(consortium)]) != 0
    assert "another folder" in capsys.readouterr().err
    assert len(read_table(consortium / "tables/decision.csv")) == 3
