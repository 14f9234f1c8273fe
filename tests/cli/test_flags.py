"""Flags that are repeated or have no effect, and what a dry run refuses."""

import numpy as np
import pandas as pd
import pytest
from own_data import patients

from fedbenefit.cli import build_parser, main
from fedbenefit.config.loading import validate
from fedbenefit.config.studyfile import read_overlay
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.workflow.launch import Exit


def dry_run(command, frame, folder, *options):
    frame.to_csv(folder / "data.csv", index=False)
    roles = ["--client", "site", "--label", "ill", "--out", str(folder / "out")]
    return main([command, str(folder / "data.csv"), *roles, "--dry-run", *options])


def test_a_repeated_flag_adds_up_or_warns(tmp_path, capsys):
    with pytest.warns(UserWarning, match="--seed takes one value"):
        build_parser().parse_args(["decide", "a.csv", "--seed", "1", "--seed", "2"])
    frame = patients().assign(ill=np.resize(["mild", "no", "severe", "no"], 120))
    options = ["--sensitive", "sex,zip", "--positive", "mild", "--positive", "severe"]
    for objective in ("NO=sex", "NO=zip", "Zürich=sex"):
        options += ["--objective", objective]
    assert dry_run("compare", frame, tmp_path, *options) == 0
    assert "--objective names 'NO' more than once" in capsys.readouterr().err
    table = read_overlay(tmp_path / "out" / "study.yaml")["table"]
    assert table["positive"] == ["mild", "severe"]
    assert table["objectives"] == {"NO": "zip", "Zürich": "sex"}


def test_run_warns_of_a_second_mirror(monkeypatch, capsys):
    monkeypatch.setattr("fedbenefit.workflow.launch.run_study", lambda *_, **__: Exit(0))
    assert main(["run", "demo", "--mirror", "a", "--mirror=b"]) == 0
    assert capsys.readouterr().err.count("--mirror takes one value") == 1


@pytest.mark.parametrize("words", [["decide"], ["compare", "--sensitive", "sex,ward"]])
def test_a_saved_study_raises_none_until_it_is_edited(words, tmp_path, capsys):
    assert dry_run(words[0], patients(), tmp_path, *words[1:]) == 0
    file = tmp_path / "out" / "study.yaml"
    assert study_warnings(validate(read_overlay(file))) == []
    file.write_text(file.read_text() + "acs: {year: 2019}\n")
    assert main([words[0], str(file), "--dry-run"]) == 0
    assert capsys.readouterr().err.count("`acs.year` has no effect") == 1


@pytest.mark.parametrize("command", ["compare", "decide"])
def test_a_dry_run_refuses_too_many_inputs(command, tmp_path, capsys, monkeypatch):
    for module in ("data.encoding", "pipeline.widths"):
        monkeypatch.setattr(f"fedbenefit.{module}.MAX_WIDTH", 40)
    codes = pd.Series(np.arange(120) // 2).map("c{}".format)
    options = ["--sensitive", "sex", "--category", "code"]
    assert dry_run(command, patients().assign(code=codes), tmp_path, *options) == 1
    assert "model inputs, and the limit is 40" in capsys.readouterr().err
