"""Stray characters in a study file, and resolved studies that an earlier release wrote."""

import pytest
import yaml
from workflows import ROOT

from fedbenefit.config.loading import load_study
from fedbenefit.config.studyfile import read_yaml
from fedbenefit.core.errors import UserError
from fedbenefit.pipeline.plan import Plan

RESOLVED = ROOT / "tests/released/format1/results/config.resolved.yaml"


def saved(folder, text, name="study.yaml"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\ttrials: 3", "tab"),
        ("  trials:\t3", "tab"),
        ("  trials: 3\t", "tab"),
        ("\xa0\xa0trials: 3", "no-break"),
        ("  trials:\xa03", "no-break"),
        ("  trials: 3\xa0", "no-break"),
        ("  trials: 3\xa0# few", "no-break"),
        ("\xa0", "no-break"),
        ("  \u200btrials: 3", "zero-width"),
    ],
)
def test_a_stray_character_is_named_with_its_line(tmp_path, line, cause):
    with pytest.raises(UserError, match=f"line 3.*{cause}"):
        read_yaml(saved(tmp_path, f"name: a\ntuning:\n{line}\nseed: 1\n"))


def test_the_names_for_the_pages_stay_text(tmp_path):
    text = "pages: {title: 1.10, good_outcome: yes, group_names: {SEX: {1: yes, 2: no}}}"
    pages = load_study(saved(tmp_path, text)).pages
    assert (pages.title, pages.good_outcome) == ("1.10", True)
    assert pages.group_names == {"SEX": {"1": "yes", "2": "no"}}


def test_quoted_text_and_spaces_within_a_name_stay_as_they_are(tmp_path):
    text = 'table:\n  label: "a\tb\xa0"\n  path: my\xa0file.csv\n'
    assert read_yaml(saved(tmp_path, text)) == {
        "table": {"label": "a\tb\xa0", "path": "my\xa0file.csv"}
    }


@pytest.mark.parametrize(
    ("log", "low", "meant"), [("ture", 0.1, False), (1, 0.1, True), (1, 0, False)]
)
def test_an_unclear_log_is_refused_unless_a_release_wrote_it(tmp_path, log, low, meant):
    study = read_yaml(RESOLVED)
    study["settings"]["puffle"]["params"]["lambda"] = {"low": low, "high": 1, "log": log}
    text = yaml.safe_dump(study)
    with pytest.raises(UserError, match=r"puffle\.params\.lambda` has `log: .*true or false"):
        Plan(load_study(saved(tmp_path, text)))
    plan = Plan(load_study(saved(tmp_path, text, RESOLVED.name)))
    assert plan.runs["data", "puffle-mixed-sex"].space["lambda"]["log"] is meant


def test_a_misspelt_dataset_is_refused_unless_a_release_wrote_it(tmp_path):
    study = read_yaml(RESOLVED)
    study["settings"]["local_fair"]["swap_objective"] = ["dta"]
    text = yaml.safe_dump(study)
    with pytest.raises(UserError, match="Did you mean 'data'"):
        load_study(saved(tmp_path, text))
    assert (
        Plan(load_study(saved(tmp_path, text, RESOLVED.name))).runs
        == Plan(load_study(RESOLVED)).runs
    )
