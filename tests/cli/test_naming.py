"""The names for the pages, from flags, keywords, a study file and a statistics package's labels."""

from pathlib import Path

import pyreadstat
import pytest
import yaml
from own_data import ROLES, patients

import fedbenefit
from fedbenefit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASKED = ["--client", "site", "--label", "ill", "--sensitive", "sex", "--out", "out"]


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    coded = patients()[["site", "age", "sex", "ill"]]
    coded = coded.assign(sex=(coded["sex"] == "male") * 1.0, ill=(coded["ill"] == "yes") * 1.0)
    coded.to_csv("a.csv", index=False)
    return coded


def pages_of(file, *flags):
    assert main(["decide", file, *ASKED, "--dry-run", *flags]) == 0
    assert main(["decide", "out/study.yaml", "--dry-run"]) == 0
    return yaml.safe_load(Path("out/study.yaml").read_text(encoding="utf-8"))["pages"]


def test_flags_become_keys_of_the_study():
    flags = [
        "--title",
        "No. 1: #a",
        "--outcome-name",
        "a pass",
        "--good-outcome",
        "--unit",
        "pupils",
    ]
    flags += ["--group-names", "SEX=1:men, all ages,0:women", "--column-name", "sex=gender"]
    assert pages_of("a.csv", *flags) == {
        **{"title": "No. 1: #a", "outcome_name": "a pass", "good_outcome": True, "unit": "pupils"},
        "column_names": {"sex": "gender"},
        "group_names": {"SEX": {"1": "men, all ages", "0": "women"}},
    }


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_a_files_labels_name_what_the_user_has_not(frame, kind):
    labels = {"column_labels": {"ill": "Ill at discharge", "sex": "Sex at birth", "age": "Age"}}
    labels["variable_value_labels"] = {"sex": {1: "male"}, "ill": {0: "no", 1: "yes"}}
    getattr(pyreadstat, f"write_{kind}")(frame, f"a.{kind}", **labels)
    assert pages_of(f"a.{kind}", "--column-name", "SEX=gender") == {
        "column_names": {"SEX": "gender", "ill": "Ill at discharge"},
        "group_names": {"sex": {"1": "male"}},
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--group-names", "sex=men:1"], "'sex' has no group 'men'"),
        (["--group-names", "age=1:young"], "neither sensitive nor reported on"),
        (["--group-names", "sex=1"], "takes COLUMN=VALUE:NAME"),
        (["--group-names", "sex=1:men,1:women"], "two names"),
        (["--column-name", "agee=years"], "no such column"),
        (["--unit", "x" * 21], "`pages.unit`"),
        (["--good-outcome", "--outcome", "number"], "which a number cannot be"),
    ],
)
def test_a_name_that_no_page_would_show_is_refused(flags, message, capsys):
    assert main(["decide", "a.csv", *ASKED, "--dry-run", *flags]) == 1
    assert message in capsys.readouterr().err


def test_keywords_reach_the_pages(frame):
    names = {"title": "A trial", "outcome_name": "sepsis", "unit": "patients"}
    names |= {"column_names": {"sex": "gender"}, "group_names": {"sex": {1: "men", 0: "women"}}}
    report = fedbenefit.decide(frame, **ROLES, **names).save("out")
    page = Path("out/sites/NO/answer.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("A trial", "sepsis", "40 patients", "gender", ">women<"))
    assert 'href="sites/Z%C3%BCrich/answer.html"' in report.read_text(encoding="utf-8")
