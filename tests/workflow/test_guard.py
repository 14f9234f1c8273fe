"""Before and during a run: no file of the user's is lost, and no stale one passes for a result."""

import errno
import os
import shutil
from types import SimpleNamespace

import pytest
from workflows import FEDBENEFIT, ROOT, call

from fedbenefit.cli import main
from fedbenefit.core.errors import UserError
from fedbenefit.core.lock import hold
from fedbenefit.core.manifest import Manifest, writing
from fedbenefit.pipeline.plan import SITE_LISTING
from fedbenefit.workflow.failures import describe_failure
from fedbenefit.workflow.folder import check_data_untouched, stale_outputs
from fedbenefit.workflow.job import DISK_FULL, job
from fedbenefit.workflow.layout import Layout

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


def test_the_data_are_spared_even_if_we_wrote_them(tmp_path):
    table = tmp_path / "tables" / "data.csv"
    for data in (table, table.parent):
        with pytest.raises(UserError, match="where the study's data are"):
            check_data_untouched([data], [tmp_path / "runs/../tables/data.csv"])


def test_damage_and_missing_or_other_records_make_a_file_stale(tmp_path):
    names = ["good.csv", "emptied.csv", "copied.csv", "other.csv", "sites/a/alone.npz"]
    write(tmp_path, *names)
    manifest = Manifest(tmp_path)
    manifest.seal(names, lambda _: 1.0)
    manifest.claim(["killed.npz", "killed.csv"])
    manifest.claim(["decided.csv"], record="a killed run without Snakemake")
    for name in ("killed.npz", "killed.csv", "decided.csv", "sites/a/alone.npz"):
        put(tmp_path / name)
    put(tmp_path / "emptied.csv", "")
    found = stale_outputs(
        manifest, lambda name: {"copied.csv": None, "other.csv": 2.0}.get(name, 1.0)
    )
    assert set(found) == {
        "emptied.csv",
        "copied.csv",
        "other.csv",
        "killed.npz",
        "decided.csv",
        SITE_LISTING,
    }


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
    assert describe_failure(1, {}, [], [f"OSError: {full}\n"]) == [f"Error: {DISK_FULL}"]
