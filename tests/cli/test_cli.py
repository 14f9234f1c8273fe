"""`fedbenefit run`: what reaches Snakemake, and what the user sees of it."""

import importlib.util
import json
import sys
from importlib import metadata

import pytest
from workflows import FEDBENEFIT, call, tiny, with_study

from fedbenefit.cli import main
from fedbenefit.data.acs.synthetic import write_mirror
from fedbenefit.workflow.job import RUN_LOG

RECEIPT = "results/paper/data/sources/WY.json"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_mirror(tmp_path / "site", ["WY"], year=2018, horizon="1-Year", rows=200, seed=0)
    return tmp_path


def test_the_version_is_shown_without_loading_the_heavy_libraries(tmp_path):
    done = call([sys.executable, "-X", "importtime", *FEDBENEFIT[1:], "--version"], tmp_path)
    assert f"fedbenefit {metadata.version('fedbenefit')}\n" in done.output
    assert not [name for name in ("snakemake", "pandas", "numba") if name in done.output]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["dmo"], "Did you mean 'demo'?"),
        (["study.yaml"], "Did you mean 'seeds'?"),
        (["demo", "--mirror"], "--mirror needs a folder or URL"),
    ],
)
def test_bad_input_stops_before_anything_is_written(here, capsys, arguments, phrase):
    with_study(here, {"seedds": [1]})
    assert main(["run", *arguments]) == 1
    assert phrase in capsys.readouterr().err
    assert not (here / ".snakemake").exists()


def test_a_missing_extra_gives_its_install_command(here, capsys, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if "slurm" in n else find(n))
    assert main(["run", "demo", "--profile=slurm"]) == 1
    error = capsys.readouterr().err
    assert sys.executable in error
    assert "pip install" in error
    assert "'snakemake-executor-plugin-slurm<2.9,>=2.8'" in error


def test_mirror_config_configfile_and_target_work_together(here):
    (here / "more.yaml").write_text("name: renamed")
    (here / "random.py").write_text("raise SystemExit('shadowed the standard library')")
    with_study(here, {"acs": {"year": 2018}, "output": None, "cache": "overridden"})
    receipt = "results/renamed/data/sources/WY.json"
    options = ["--configfile", "more.yaml", "--config", "cache=own", "--mirror", "site", receipt]
    assert main(["run", "study.yaml", *options, "--cores", "1"]) == 0
    assert json.loads((here / receipt).read_text())["synthetic"]
    assert list((here / "own").rglob("*.zip"))
    assert not list((here / ".snakemake").glob("study-*"))


def test_a_value_that_starts_with_a_question_mark_is_not_a_template(again, monkeypatch):
    monkeypatch.chdir(with_study(again.folder, tiny(settings={"puffle": {"label": "?fair"}})))
    assert main(["run", "study.yaml", "results/tiny/config.resolved.yaml"]) == 0
    assert "?fair" in (again.results() / "config.resolved.yaml").read_text()


def test_a_target_shows_its_stage_and_its_file_and_a_failure_its_cause(here, capfd):
    command, log = ["run", "paper", RECEIPT, "--config", "cache=cache"], f"results/paper/{RUN_LOG}"
    assert main([*command, "--mirror", "nowhere"]) == 1
    stage, error, place = capfd.readouterr().err.splitlines()
    assert error.startswith("Error: ") and "nowhere" in error
    assert (stage, place) == ("Downloading", f"The run's log: {log}")
    assert "Error in rule download_state" in (here / log).read_text()

    assert main([*command, "--mirror", "site"]) == 0
    assert capfd.readouterr() == (f"Ready: {RECEIPT}\n", "Downloading\n")
    assert "Error" not in (here / log).read_text()


def test_a_file_of_the_users_is_not_taken_for_the_log(here, capfd):
    (own := here / "results" / "paper" / RUN_LOG).parent.mkdir(parents=True)
    own.write_text("mine")
    assert main(["run", "paper", RECEIPT, "--config", "cache=cache", "--mirror", "site"]) == 1
    assert "which fedbenefit did not write" in capfd.readouterr().err
    assert own.read_text() == "mine"


def test_a_whole_study_ends_with_its_answers_also_with_verbose(again, monkeypatch, capfd):
    monkeypatch.chdir(again.folder)
    assert main(["run", "study.yaml", "--verbose"]) == 0
    printed, told = capfd.readouterr()
    assert "Nothing to be done" in told
    assert "synthetic" in printed and "Should a site join?" in printed
    assert "Report: results/tiny/report.html\n" in printed
