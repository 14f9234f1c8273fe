"""`fedbenefit decide` runs in its own process, and does only what is out of date."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from own_data import patients
from workflows import FEDBENEFIT, ROOT

from fedbenefit.cli import main
from fedbenefit.core.lock import hold
from fedbenefit.core.manifest import NAME
from fedbenefit.workflow import inprocess
from fedbenefit.workflow.job import DISK_FULL

DECIDE = ["decide", "people.csv", "--client", "site", "--label", "ill", "--out", "out"]
SITE_MODEL = Path("out/sites/NO/joined.npz")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The folder, and a copy of it as the first run left it."""
    folder = tmp_path_factory.mktemp("decide") / "here"
    folder.mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patients(200).to_csv("people.csv", index=False)
        assert main([*DECIDE, "--cores", "1"]) == 0
    return folder, shutil.copytree(folder, folder.with_name("copy"))


@pytest.fixture(autouse=True)
def decided(first_run, monkeypatch):
    folder, copy = first_run
    shutil.rmtree(folder)
    monkeypatch.chdir(shutil.copytree(copy, folder))


@pytest.fixture
def decide(capsys):
    """Runs the command, and returns what it said of its progress."""

    def decide(*options, code=0):
        assert main([*DECIDE, "--cores", "1", *options]) == code
        return capsys.readouterr().err

    return decide


def tables():
    return {file.name: file.read_bytes() for file in Path("out/tables").iterdir()}


def test_a_second_run_is_up_to_date_whatever_the_datas_time(decide):
    written = Path("out/report.html").stat().st_mtime_ns
    os.utime("people.csv")
    assert "Everything is up to date." in decide()
    assert Path("out/report.html").stat().st_mtime_ns == written


def test_it_leaves_no_rows_and_needs_no_snakemake():
    listed = json.loads(Path("out", NAME).read_text())["files"]
    assert not [name for name in listed if name.startswith(("data/", "runs/"))]
    assert not [*Path().rglob("*.parquet*"), *Path().rglob(".snakemake")]


def test_changed_data_are_decided_again_and_a_site_that_left_loses_its_folder(decide):
    patients(230, sites=("NO", "new")).to_csv("people.csv", index=False)
    os.utime("people.csv", (0, 0))
    decide()
    assert pd.read_csv("out/tables/decision.csv")["n"].sum() == 230
    assert {folder.name for folder in Path("out/sites").iterdir()} == {"NO", "new"}


def test_a_changed_flag_is_decided_again(decide):
    decide("--measure", "balanced_accuracy")
    assert set(pd.read_csv("out/tables/decision.csv")["measure"]) == {"balanced_accuracy"}


@pytest.mark.parametrize("file", [SITE_MODEL, Path("out/tables/decision.csv")], ids=str)
def test_a_damaged_file_is_written_again_from_the_stored_decision(decide, file):
    before = file.read_bytes()
    file.write_text("damaged")
    said = decide()
    assert f"{file} is missing or changed" in said and "Deciding" not in said
    assert file.read_bytes() == before


def test_a_failed_run_leaves_no_report_and_goes_on_from_its_decision(decide, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(inprocess, "write_decision_files", fill_the_disk)
        assert decide("--seed", "5", code=1).endswith(f"Error: {DISK_FULL}\n")
    assert not Path("out/report.html").exists()
    assert "Deciding" not in decide("--seed", "5")
    assert json.loads(Path("out/provenance.json").read_text())["study"]["seed"] == 5


def test_a_killed_run_leaves_nothing_stale_or_half_written(decide):
    before, stored = tables(), Path("out/decision/data.npz")
    written = stored.stat().st_mtime_ns
    with subprocess.Popen([*FEDBENEFIT, *DECIDE, "--seed", "5", "--cores", "1"]) as process:
        while stored.stat().st_mtime_ns == written and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    Path("out/tables/.decision.csv.0123abcd.part").write_text("half a tab")
    assert "Deciding" in decide()
    assert tables() == before


def test_it_stops_for_a_foreign_file_and_for_another_run(decide):
    with hold(Path("out")):
        assert "Another run is writing" in decide(code=1)
    Path("other").mkdir()
    Path("other/report.html").write_text("mine")
    assert "other/report.html, which fedbenefit did not write" in decide("--out", "other", code=1)
    assert Path("other/report.html").read_text() == "mine"


def test_the_last_releases_copy_of_the_rows_goes(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/format1_decision", tmp_path / "copy") / "blind"
    assert main(["decide", str(folder / "study.yaml"), "--cores", "1"]) == 0
    assert not (folder / "data").exists()
