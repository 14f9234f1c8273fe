"""Numbers, times, scores and weights with the flaws that real files have."""

import numpy as np
import pandas as pd
import pytest

import fedbenefit
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.validation.estimates import auc

pytestmark = pytest.mark.filterwarnings("ignore::fedbenefit.DataWarning")
NUMBER = {"client": "site", "label": "y", "outcome": "number"}
SURVIVAL = {"client": "site", "label": "y", "time": "days", "horizon": 6}


def patients():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(210, 2)), columns=["a", "b"])
    return data.assign(site=np.repeat(list("ABC"), 70), y=data["a"] + rng.normal(size=210))


def followed():
    rng, data = np.random.default_rng(1), patients()
    event, end = rng.exponential(10 / np.exp(data["a"])), rng.exponential(25, len(data))
    return data.assign(days=np.minimum(event, end), y=(event <= end).astype(int))


def findings(results, check):
    checks = results.tables["data_checks"]
    return checks[checks["check"] == check]


def test_a_wild_outcome_gives_the_result_without_its_row():
    data = patients()
    clean = fedbenefit.decide(data.drop(index=5), **NUMBER).tables["decision"]
    data.loc[5, "y"] = 4321
    results = fedbenefit.decide(data, **NUMBER)
    assert list(findings(results, "wild_outcome")["client"]) == ["A"]
    assert results.tables["decision"]["joined"].to_numpy() == pytest.approx(clean["joined"], 0.02)


def test_a_wild_outcome_that_its_site_is_too_small_to_tell_is_refused():
    data = patients()
    data.loc[:4, "site"], data.loc[2, "y"] = "tiny", 4321
    with pytest.raises(fedbenefit.UserError, match="The label is 4321 at row 3"):
        fedbenefit.decide(data, **NUMBER)


def test_a_weight_that_drowns_the_others_is_found():
    data = patients().assign(w=np.linspace(1, 5, 210))
    data.loc[5, "w"] = 1e4
    (problem,) = findings(fedbenefit.decide(data, weight="w", **NUMBER), "uneven_weights").problem
    assert problem.endswith("site 'A'.")


def test_a_wild_current_score_is_read_as_missing():
    data = patients().assign(score=lambda rows: rows["a"] + rows["b"] / 4)
    tables = []
    for value in (np.nan, 4321):
        data.loc[5, "score"] = value
        tables.append(fedbenefit.decide(data, current_score="score", **NUMBER).tables["decision"])
    assert tables[1]["current"].to_numpy() == pytest.approx(tables[0]["current"])


@pytest.mark.parametrize(
    ("rows", "column", "keywords"), [(patients, "y", NUMBER), (followed, "days", SURVIVAL)]
)
def test_an_outcome_in_another_unit_at_one_site_is_found(rows, column, keywords):
    data = rows()
    data.loc[data["site"] == "B", column] *= 30
    found = findings(fedbenefit.decide(data, **keywords), "different_units")
    assert found[["column", "client"]].to_numpy().tolist() == [[column, "B"]]


def test_a_horizon_needs_one_event_before_it():
    data = followed()
    first = data.loc[data["y"] == 1, "days"].min()
    with pytest.raises(fedbenefit.UserError, match="Nobody has the event by the horizon"):
        fedbenefit.decide(data, **SURVIVAL | {"horizon": first / 2})
    table = fedbenefit.decide(data, **SURVIVAL | {"horizon": first}).tables["decision"]
    assert table["gain"].isna().all() and "join" not in set(table["verdict"])


def test_times_need_no_censoring():
    data = followed()
    results = fedbenefit.decide(data.assign(y=1), **SURVIVAL)
    assert findings(results, "one_class").empty
    assert results.tables["decision"]["gain"].notna().all()
    with pytest.raises(fedbenefit.UserError, match="has one class"):
        fedbenefit.decide(data.assign(y="alive"), **SURVIVAL)


def test_a_site_that_followed_nobody_to_the_horizon_has_no_model_of_its_own():
    data = followed()
    data.loc[(data["site"] == "C") & (data["days"] > 3), ["days", "y"]] = 3, 0
    results = fedbenefit.decide(data, **SURVIVAL)
    assert pd.isna(results.tables["decision"].set_index("client").loc["C", "people_needed"])
    assert np.ptp(results.site_model("C").risk(data)) > 0.5
    with pytest.raises(fedbenefit.UserError, match="no alone model"):
        results.site_model("C", "alone")


def test_an_auc_of_1_by_rounding_has_an_interval():
    for exponent in range(6, 20):
        weights = np.array([1, 10.0**-exponent, 10.0**-exponent, 1])
        outcome = Outcome(np.array([0, 1, 0, 1]), np.arange(4), weights)
        area = auc(np.array([[0.1, 0.2, 0.3, 0.4]]), outcome, np.zeros((1, 4), int), 1)
        assert 0 <= area.low <= area.value <= area.high <= 1
