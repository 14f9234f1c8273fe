"""A site's page says what its rows of the tables hold, and only the caveats that apply."""

import re
from html import unescape

import numpy as np
import pytest
from fake_tables import fake_assessments

from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.results import ClientResult
from fedbenefit.report.site import render

STUDY = {"table": {"label": "outcome", "positive": ["dead", "dependent"]}}
LEEDS = fake_assessments(["Leeds"])["Leeds"]
ROW = LEEDS.result.to_record()
CAVEATS = {
    "No group is protected": {"limit_enforced": False, "limit_note": "Too small."},
    "Some groups are not protected": {"limit_note": "One is left out."},
    "The gap was 7.0 points joined, against a limit of 5.": {"gap_joined": 0.07},
    "borrows evidence": {"verdict": "lean_join", "evidence": "borrowed"},
    "--attribute-at-decision": {"limit_cost_alone": 0.09},
    "richer federation": {"verdict": "little_gain"},
    "Synthetic data": {"synthetic": True},
    "There is no joined model": {"verdict": "no_verdict", "obstacle": "no_federation"},
    "The alone model is not clearly better than guessing": {"beats_guessing_alone": False},
}


def words(row, study=STUDY, groups=LEEDS.groups, curves=LEEDS.curves):
    assessment = Assessment(ClientResult.from_record(row), groups, curves)
    origin = {"dataset": row.get("dataset", ""), "synthetic": row.get("synthetic", False)}
    body = render(assessment, study, **origin).partition("</h1>")[2]
    text = " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())
    assert not re.search(r"\b(nan|None)\b", text)
    return text


def test_the_page_gives_the_outcome_the_gain_and_the_counts():
    text = words(ROW | {"gain": 0.046, "low": -0.002, "high": 0.094})
    assert "whether outcome is dead or dependent for this site’s 500 people" in text
    assert "Gain in accuracy: +4.6 points" in text
    assert "between −0.2 and +9.4" in text
    assert "Per 1,000 people, with 400 cases" in text
    assert "Cases caught 240 263 +23 False alarms 140 117 −23" in text
    assert "Before you act" not in text
    assert "1,000 records" in words(ROW, {"table": STUDY["table"] | {"person": "id"}})
    assert "over $50,000" in words(ROW | {"dataset": "income"}, {"table": None})


@pytest.mark.parametrize("caveat", CAVEATS)
def test_a_caveat_appears_only_where_it_applies(caveat):
    text = words(ROW | CAVEATS[caveat])
    assert [found for found in CAVEATS if found in text] == [caveat]


def test_an_option_in_use_is_not_suggested():
    study = STUDY | {"decision": {"attribute_at_decision": True}}
    assert "--attribute" not in words(ROW | {"limit_cost_alone": 0.09}, study)


def test_guessing_is_said_first():
    useless = {"beats_guessing_alone": False, "beats_guessing_joined": False}
    constant = {"caught_joined": 0, "false_alarms_joined": 0, "verdict": "no_verdict"}
    text = words(ROW | useless | constant)
    assert text.startswith("Neither model is clearly better than guessing.")
    assert "The joined model flags nobody." in text
    assert "Gain in" not in text


def test_too_few_rows_leave_only_the_reason():
    known = {"client": "Leeds", "n": 4, "positives": 0, "limit": 0.05, "obstacle": "too_few_rows"}
    text = words(dict.fromkeys(ROW, np.nan) | known | {"verdict": "no_verdict"}, STUDY, [], [])
    assert "neither model was tested" in text
    assert "Per 1,000" not in text


def test_without_an_attribute_the_page_has_no_gaps():
    empty = dict.fromkeys(["limit", "gap_alone", "gap_joined"], np.nan)
    row = ROW | empty | {"objective": "", "fairness": "", "limit_enforced": False}
    text = words(row, STUDY, [], [])
    assert "No fairness limit was set." in text
    assert "groups" not in text


def test_users_text_stays_text():
    text = "<script>{{ 7 }}"
    groups = fake_assessments([text], [text, "b"])[text].groups
    row = ROW | dict.fromkeys(["client", "objective", "text", "limit_note"], text)
    study = {"table": {"label": text, "positive": text}}
    page = render(Assessment(ClientResult.from_record(row), groups), study)
    assert "<script" not in page
    assert "whether &lt;script&gt;{{ 7 }} is &lt;script&gt;" in page
