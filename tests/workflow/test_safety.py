"""Nothing of the user's is lost, and nothing stale passes for a result."""

import errno
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yte
from workflows import FEDBENEFIT, ROOT, call

from fedbenefit.cli import main
from fedbenefit.core.errors import UserError
from fedbenefit.core.lock import hold
from fedbenefit.core.manifest import NAME, Manifest, writing
from fedbenefit.workflow.console import cause
from fedbenefit.workflow.guard import check_spares, stale
from fedbenefit.workflow.job import DISK_FULL, job
from fedbenefit.workflow.layout import SITE_LISTING, Layout

RELEASED = ROOT / "tests" / "released" / "format1"
DECIDE = ["decide", "people.csv", "--client", "site", "--label", "hired", "--out", ".", "-n"]


def put(file, text="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def write(folder, *names):
    with writing(folder, names, within=("",)):
        for name in names:
            put(folder / name, "ours")


@pytest.fixture
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "{1}").mkdir()
    monkeypatch.chdir(folder)
    shutil.copy(RELEASED / "people.csv", folder)
    assert main(DECIDE) == 0
    return folder


def test_a_foreign_file_stops_the_writing(tmp_path):
    put(tmp_path / "tables/data.csv")
    with pytest.raises(UserError, match=r"data\.csv, which fedbenefit did not write"):
        write(tmp_path, "report.html", "tables/data.csv")
    assert [file.read_text() for file in tmp_path.rglob("*.*")] == ["mine"]


def test_only_our_unedited_leftovers_go(tmp_path):
    write(tmp_path, "report.html", "runs/old/a.npz", "figures/a.png", "figures/edited.png")
    put(tmp_path / "figures/edited.png")
    put(tmp_path / "figures/own.png")
    write(tmp_path, "report.html")
    left = {file.name for file in tmp_path.rglob("*")}
    assert left == {NAME, "report.html", "figures", "edited.png", "own.png"}


def test_the_data_are_spared_even_if_we_wrote_them(tmp_path):
    table = tmp_path / "tables" / "data.csv"
    for data in (table, table.parent):
        with pytest.raises(UserError, match="where the study's data are"):
            check_spares([data], [tmp_path / "runs/../tables/data.csv"])


def test_a_released_folder_is_ours_but_for_the_users_files(tmp_path):
    folder = shutil.copytree(RELEASED / "results", tmp_path / "results")
    names = {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}
    put(folder / "tables/decision.csv", "site,age\n")
    assert set(Manifest(folder).entries) == names - {"study.yaml"}


def test_damage_and_missing_or_other_records_make_a_file_stale(tmp_path):
    names = ["good.csv", "emptied.csv", "copied.csv", "other.csv", "sites/a/alone.npz"]
    write(tmp_path, *names)
    manifest = Manifest(tmp_path)
    manifest.seal(names, lambda _: 1.0)
    manifest.claim(["killed.npz", "killed.csv"])
    for name in ("killed.npz", "killed.csv", "sites/a/alone.npz"):
        put(tmp_path / name)
    put(tmp_path / "emptied.csv", "")
    found = stale(manifest, lambda name: {"copied.csv": None, "other.csv": 2.0}.get(name, 1.0))
    assert set(found) == {"emptied.csv", "copied.csv", "other.csv", "killed.npz", SITE_LISTING}


def test_a_dry_run_between_braces_names_a_file_in_the_way(here):
    put(here / "report.html")
    outcome = call([*FEDBENEFIT, "run", "study.yaml", "--dry-run"], here, check=False)
    assert outcome.code == 1 and "report.html, which fedbenefit did not write" in outcome.output


def test_a_dry_run_between_braces_plans_to_remake_what_has_no_record(here):
    write(here, "data/data/rows.parquet")
    target = "data/data/rows.parquet"
    outcome = call([*FEDBENEFIT, "run", "study.yaml", target, "--dry-run"], here)
    assert outcome.jobs == {"read_table"} and (here / target).read_text() == "ours"


@pytest.mark.parametrize("name", ["", "study.yaml"])
def test_a_refused_run_leaves_the_study_file(here, capsys, name):
    before = (here / "study.yaml").read_text()
    with hold(here, name):
        assert main([*DECIDE, "--seed", "7"]) == 1
    assert "Another run" in capsys.readouterr().err
    assert (here / "study.yaml").read_text() == before


def test_the_lock_holds_without_snakemakes_hooks(here):
    target = "data/data/rows.parquet"
    with hold(here):
        outcome = call([*FEDBENEFIT, "run", "study.yaml", target, "--no-hooks"], here, check=False)
    assert outcome.code == 1 and "Another run" in outcome.output
    assert not (here / target).exists()


@pytest.mark.parametrize(("package", "reruns"), [("numpy", True), ("matplotlib", False)])
def test_an_upgrade_reruns_what_it_can_change(package, reruns):
    old, new = Layout({}), Layout({})
    new.versions = lambda: old.versions() | {package: "99"}
    assert (old.code("encode_dataset") != new.code("encode_dataset")) == reruns
    assert old.code("draw_figure") != new.code("draw_figure")


def test_a_full_disk_takes_one_line(tmp_path, capsys):
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with pytest.raises(SystemExit), job(SimpleNamespace(log=[tmp_path / "log"], rule="rule")):
        raise full
    assert [capsys.readouterr().err] == [f"Error: {DISK_FULL}\n"]
    assert cause(["Traceback\n", f"OSError: {full}\n", "more\n"], {}, 1) == [f"Error: {DISK_FULL}"]


def test_predict_replaces_only_scores(here, capsys):
    command = ["predict", str(RELEASED / "mlp.npz"), "people.csv", "--out"]
    put(here / "notes.csv")
    assert main([*command, "notes.csv"]) == 1
    assert "holds no scores" in capsys.readouterr().err
    assert Path("notes.csv").read_text() == "mine"


def test_a_list_cannot_name_files_outside_its_folder(tmp_path):
    write(tmp_path, "a.csv")
    entry = Manifest(tmp_path).entries["a.csv"]
    put(tmp_path / "out" / NAME, json.dumps({"format": 1, "files": {"../a.csv": entry}}))
    write(tmp_path / "out", "b.csv")
    assert (tmp_path / "a.csv").exists()


@pytest.mark.parametrize(("age", "command"), [(45, "sacct"), (180, "sacct"), (300, "squeue")])
def test_squeue_is_asked_only_where_it_remembers_long_enough(monkeypatch, age, command):
    plugin = "snakemake_executor_plugin_slurm.job_status_query"
    monkeypatch.setattr(f"{plugin}.get_min_job_age", lambda: age)
    profile = yte.process_yaml((ROOT / "profiles/slurm/config.yaml").read_text())
    assert profile["slurm-status-command"] == command
