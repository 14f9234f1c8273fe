"""The consortium's part of the report says what the decision's tables hold."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from fake_tables import fake_decision, fake_study
from test_report import AWKWARD, STUDY, page_of, words

from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.core.findings import Finding, note
from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.tables import checks_table
from fedbenefit.report.gains import picture
from fedbenefit.report.html import render


def signed(share):
    return f"{100 * share:+.1f}".replace("-", "−")


def test_the_means_are_of_the_plain_gains_by_site_and_by_person():
    tables = fake_decision(5)
    rows = tables["decision"]
    rows["n"] = [9000, 100, 100, 100, 100]
    text = words(page_of(tables))
    assert f"{signed(rows['gain'].mean())} points by site" in text
    assert f"{signed(np.average(rows['gain'], weights=rows['n']))} points by person" in text
    assert (
        f"Without site 1, the other sites’ mean gain is {signed(rows['gain'][1:].mean() / 2)}"
        in text
    )
    assert "built by 5 of the 5 sites, from 9,400 people" in text
    assert f"9,000 {signed(rows['expected_gain'][0])}" in text
    assert not re.search(r"[a-z]\.[A-Z]|\b(nan|None)\b", text.partition("Every site")[0])


def test_the_grid_is_folded_under_the_decision():
    tables = fake_decision(3)
    assert "grid" not in words(page_of(tables))
    assert '<details class="fold" id="grid">' in page_of(tables | fake_study(clients=3, methods=1))


def test_it_counts_the_sites_that_met_the_limit_and_speaks_without_one():
    tables = fake_decision(4)
    rows = tables["decision"]
    rows["gap_joined"], rows["gap_low_joined"] = [0.04, 0.06, 0.2, 0.3], [0, 0, 0.1, 0]
    rows["limit_enforced"] = [True, True, True, False]
    text = words(page_of(tables))
    assert "applied at 3 of the 4 sites" in text
    assert "the own model met it at 3 of those, and the joined model at 1." in text
    assert "clearly over at 0 sites, and the joined one at 1." in text
    assert "4.0 → 20.0+16.0" in text
    rows["limit"] = np.nan
    text = words(page_of(tables))
    assert "No limit was set" in text and "averages 4.0 points with the own model and 15.0" in text


def test_each_missing_verdict_has_its_own_cause():
    tables = fake_decision(3)
    causes = ["no_useful_model", "no_useful_model", "no_federation"]
    tables["decision"] = tables["decision"].assign(verdict="no_verdict", reason=causes)
    text = words(page_of(tables))
    assert text.index("neither model is clearly better than guessing") < text.index("In the tests")
    assert "At 2, neither model beats guessing at the site." in text
    assert "At 1, the other sites are too small to build a model." in text


def test_the_checks_come_with_their_counts():
    found = [note("dropped", "Skipped some.", rows=1500), note("kinds", "Read as amounts.")]
    found.append(Finding(check="wild", problem="Too old.", remedy="Correct it.", rows=7))
    text = words(
        page_of(fake_decision(3) | {"data_checks": checks_table(found).assign(dataset="data")})
    )
    assert "1 warning, and 2 notes" in text
    assert "Warning. Too old. Correct it.7 Skipped some.1,500" in text


def test_the_models_figures_are_shown():
    tables = fake_decision(3)
    worth = {"error_without": 0.2, "worth": 0.004, "low": 0.002, "high": 0.006}
    tables["partners"] = pd.DataFrame([{"dataset": "data", "partner": "site 2", "n": 500} | worth])
    tables["importance"] = pd.DataFrame([{"dataset": "data", "column": "AGE", "share": 0.62}])
    text = words(page_of(tables, pages={"column_names": {"age": "age at entry"}}))
    assert "age at entry62%" in text and "site 2500 ✓ +2.00%+1.00% to +3.00%" in text
    assert re.search(r"Federation’s model3 0\.75.*? new site: ", text.replace("new", " new"))


def test_a_server_that_knows_little_of_two_datasets_has_a_report(tmp_path):
    parts = [fake_decision(3, dataset=name) for name in ("income", "employment")]
    rows, summary = (
        pd.concat([part[name] for part in parts]) for name in ("decision", "decision_summary")
    )
    known = rows[["dataset", "client", "n", "gain", "low", "high", "verdict"]].copy()
    known.loc[1, ["n", "gain", "low", "high", "verdict"]] = [*[np.nan] * 4, "withheld"]
    write_table(known.reindex(columns=rows.columns), tmp_path / "decision.csv")
    write_table(summary.assign(largest="007"), tmp_path / "decision_summary.csv")
    of_server = {"has_site_pages": False, "warnings": ["One never connected."]}
    page = render(read_tables(tmp_path), [], {}, {"study": STUDY}, **of_server)
    text = words(page)
    assert "answer.html" not in page and "Warning. One never connected." in text
    assert text.count("Without 007,") == text.count("Not drawn: 1 site ") == 2
    assert not re.search(r"\b(nan|None)\b", text)


def test_the_picture_is_a_file_of_its_own_with_sites_in_order_and_to_scale():
    rows = fake_decision(AWKWARD)["decision"].sort_values("expected_gain", ascending=False)
    results = list(map(ClientResult.from_record, rows[::-1].to_dict("records")))
    drawn = ElementTree.fromstring(picture(results)).findall("{*}g/{*}title/..")
    assert [group[0].text.rpartition(": ")[0] for group in drawn] == list(rows["client"])
    across = [float(re.findall(r"[\d.]+", group[-1].get("transform"))[0]) for group in drawn]
    assert np.corrcoef(across, rows["expected_gain"])[0, 1] > 0.9999
