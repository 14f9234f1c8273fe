"""A site's page says what to do, what is gained and how sure that is, in its study's words."""

import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest
from fake_tables import fake_assessments

from fedbenefit.core.findings import Finding
from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import ClientResult, Estimate
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.verdicts import Reason
from fedbenefit.report.scales import scale_of
from fedbenefit.report.site import render
from fedbenefit.report.templating import interval, today
from fedbenefit.report.wording import Words

STUDY = {"name": "trial", "table": {"label": "OCCODE", "positive": [1, 2]}}
NAMES = {"title": "Stroke trial", "outcome_name": "death or dependence", "unit": "patients"}
NAMES |= {"column_names": {"sex": "gender"}, "group_names": {"sex": {"1": "men", "0": "women"}}}
LEEDS = fake_assessments(["Leeds"], ["1", "0"])["Leeds"]
ROW = LEEDS.result.to_record()
ROW |= {"expected_gain": 0.032, "expected_low": 0.002, "expected_high": 0.063}
UNTESTED = {key: None for key in ROW if re.search("alone|joined|^gain|^low|^high|guess", key)}
UNTESTED |= {"n": 9, "positives": 3, "obstacle": "too_few_rows", "evidence": "borrowed"}
NUMBER = {key: None for key in ROW if re.search("caught|alarms|gap|auc|brier|ity_|limit", key)}
NUMBER |= {"measure": "rmse", "alone": 0.75, "joined": 0.738, "guessing": 1.0, "positives": None}
NUMBER |= {"gain": 0.016, "fairness": ""}
CURRENT = {"current_score": "FRAX", "current": 0.76, "beats_current": False, "use": "current"}
CURRENT |= {"caught_current": 250, "false_alarms_current": 90, "beats_guessing_current": True}
CURRENT |= {
    f"gain_over_current{end}": v for end, v in (("", -0.01), ("_low", -0.03), ("_high", 0.01))
}
REMARKS = {
    "The limit of 5 points could not be applied: it needs two groups of 30": {
        "limit_enforced": False
    },
    "The joined model missed it in the test, by no more than chance": {"gap_joined": 0.07},
    "if law and policy let the models see SEX": {"limit_cost_alone": 0.09},
    "No limit was set": {"limit": None, "limit_enforced": False},
    "rests mostly on the other sites": {"evidence": "borrowed"},
    "The test below points the other way": {"gain": -0.01},
    "hardly better than guessing: it had 747 right decisions per 1,000 people, and one answer for "
    "everybody has 745": {"joined": 0.747, "guessing": 0.745},
    "Keep the score in use today": CURRENT,
    "Neither model was tested": UNTESTED,
}


def sheet(changes=(), pages=(), findings=(), **parts):
    """The text for the lay reader."""
    result = ClientResult.from_record(ROW | dict(changes))
    assessment = replace(LEEDS, result=result, **parts)
    return lay_text(render(assessment, STUDY | {"pages": dict(pages)}, findings))


def lay_text(page):
    lay = re.sub(r"</?(i|b|bdi|span|sup)\b[^>]*>", "", re.search(r"<main.*</main>", page, re.S)[0])
    text = " ".join(unescape(re.sub(r"<[^>]*>", " ", lay)).split())
    assert not re.search(
        r"\b(nan|None)\b|[a-z]\.[A-Z]", re.sub("<[^>]*>", " ", page.partition("<body>")[2])
    )
    assert not re.search(r"--\w|\.(csv|npz)|AUC|Brier|\brisk|calibrat|interval|\brows\b", text)
    return text


def test_the_box_says_what_to_do_what_is_gained_and_how_sure_that_is():
    text = sheet(pages=NAMES)
    assert text.startswith(f"Stroke trial · {today()} Should Leeds join")
    assert "predict death or dependence." in text and "its 500 patients" in text
    assert "What to do Join, and use the joined model. The gain" in text
    assert "about 32 more right decisions per 1,000 patients, likely between 2 and 63." in text
    assert "is better is about 90 in 100" in text and "Guessing has 600 right decisions" in text
    assert "Fairness by gender" in text and "women 31 15 (48%)" in text
    assert not re.search("OCCODE|SEX|people", text)
    assert "whether OCCODE is 1 or 2" in sheet()


def test_a_good_outcome_has_no_alarms():
    text = sheet(pages={"good_outcome": True})
    assert "Successes found 240 263 +23 ✓ better Wrong picks 140 117 −23 ✓ better" in text
    assert not re.search("alarm|flag|caught|case", text)


def test_a_trade_and_a_wider_gap_are_in_the_box():
    changes = {"caught_joined": 195.6, "false_alarms_joined": 60.4, "caught_alone": 239.4}
    changes |= {"caught_change": -43.8, "caught_change_low": -80, "caught_change_high": -8}
    text = sheet(changes | {"gap_alone": 0.06, "gap_joined": 0.22}, NAMES)
    box = text.partition("The gain to expect")[0]
    assert "But first weigh the drawbacks." in box
    assert "misses more cases, in return for fewer false alarms" in box and "44 fewer cases" in box
    assert "✗ Joining widens the gap between women and men from 6 to 22 points" in box
    assert "Cases caught 239 196 −44 ✗ worse False alarms 140 60 −80 ✓ better" in text


def test_an_ethics_board_gets_the_gap_the_limit_its_cost_and_the_shaky_rates():
    text = sheet({"limit_cost_joined": 0.004, "fairness": "equal_opportunity"})
    assert "in how many of every 100 cases are caught" in text
    assert "at most 5 points, the fairness limit. It was met in the test." in text
    assert "costs the own model 10 right decisions per 1,000 people, and the joined model 4" in text
    assert "40% → 40% 60% → 60%† 20% → 20%†" in text and "fewer than 20 people" in text
    assert "†" not in sheet(groups=[replace(g, n=90, positives=20) for g in LEEDS.groups])


@pytest.mark.parametrize("remark", REMARKS)
def test_a_remark_appears_only_where_it_applies(remark):
    text = sheet(REMARKS[remark])
    assert [found for found in REMARKS if found in text] == [remark]


def test_every_reason_and_measure_has_its_words():
    for reason in Reason:
        assert re.search(r"What to do \w.* How sure \w.* Why \w", sheet({"reason": reason.value}))
    for measure in MEASURES:
        assert "points of" not in sheet(NUMBER if measure == "rmse" else {"measure": measure})


def test_a_number_has_errors_and_no_decisions():
    text = sheet(NUMBER, groups=[], curves=[])
    assert "about 3.2% less error in the predictions, likely between 0.2% and 6.3%" in text
    assert "Error 0.750 0.738 −1.6% ✓ better" in text and "Errors by group" in text
    assert not re.search("flag|case|decision", text)


def test_no_verdict_shows_no_gain():
    useless = {"beats_guessing_alone": False, "beats_guessing_joined": False, "use": "neither"}
    constant = {"caught_joined": 0, "false_alarms_joined": 0, "joined": 0.6}
    text = sheet(useless | constant | {"verdict": "no_verdict", "reason": "no_useful_model"})
    assert "Use neither model." in text and "It flags nobody." in text
    assert "expect about" not in text


def test_a_warning_is_announced_in_front_and_given_to_the_statistician():
    found = [Finding(check="wild", problem="Too old in a.csv.", remedy="Correct it.")]
    assert "Check the data first." in sheet(findings=found)
    assert "Too old in a.csv." in render(LEEDS, STUDY, found).partition("<aside")[2]


@pytest.mark.parametrize(
    ("gain", "expected"),
    [
        ((0.02, -0.0003, 0.04), "about 20 more .* between 0.3 fewer and 40 more"),
        ((-0.04, -0.07, -0.01), "about 40 fewer .* between 10 and 70"),
        ((0.0001, -0.01, 0.01), "about no change in .* between 10 fewer and 10 more"),
    ],
)
def test_a_range_keeps_its_signs(gain, expected):
    assert re.fullmatch(expected, scale_of("accuracy", Words()).sentence(Estimate(*gain)))
    assert interval(Estimate(0, -0.0003, 0.0004)) == "−0.03 to +0.04"


def test_results_of_the_first_release_have_pages():
    stored = Path(__file__).parents[1] / "released/format1_decision/blind/decision/data.npz"
    for assessment in Decision.load(stored).clients.values():
        text, gain = lay_text(render(assessment, STUDY)), assessment.result.gain
        assert "What to do" in text and "in 100. Why" not in text
        if gain and assessment.result.verdict != "no_verdict":
            assert f"{abs(1000 * gain.high):.0f}" in text.partition("How sure")[0]


def test_users_text_stays_text():
    text = '"><script>{{ 7 }}'
    assessment = fake_assessments([text], [text, "b"])[text]
    row = ROW | CURRENT | dict.fromkeys(["client", "objective", "current_score"], text)
    study = {"table": {"label": text, "positive": text}, "pages": {"title": text, "unit": text}}
    page = render(replace(assessment, result=ClientResult.from_record(row)), study)
    assert "<script" not in page
    assert "whether &#34;&gt;&lt;script&gt;{{ 7 }} is &#34;&gt;&lt;script&gt;" in page
