"""What a table's result folder holds: no rows for others to read, and nothing stale."""

import json
import os
import shutil
import stat
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import QUICK_DECISION
from own_data import patients
from workflows import FEDBENEFIT, ROOT, call

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core.manifest import NAME

RELEASED = ROOT / "tests" / "released" / "format1_decision"
ROWS = "data/data/rows.parquet"
DECIDE = [*FEDBENEFIT, "decide", "people.csv", "--client", "site", "--label", "ill"]
DECIDE += ["--sensitive", "sex", "--out", "out", "--cores", "1"]
RUN = [*FEDBENEFIT, "run", "out/study.yaml", "--cores", "1"]
PEOPLE = 311


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def is_private(file):
    return stat.S_IMODE(file.stat().st_mode) == 0o600


def save_study(folder):
    with chdir(folder):
        assert main([*DECIDE[len(FEDBENEFIT) :], "--dry-run"]) == 0


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="module")
def decided(tmp_path_factory):
    """A decision that Snakemake has made."""
    folder = tmp_path_factory.mktemp("decided")
    patients(PEOPLE).to_csv(folder / "people.csv", index=False)
    own = {name: folder / name.lower() for name in ("TMPDIR", "XDG_CACHE_HOME")}
    for place in own.values():
        place.mkdir()
    save_study(folder)
    call(RUN, folder, env=os.environ | {name: str(place) for name, place in own.items()})
    return folder


@pytest.fixture
def here(decided, tmp_path):
    return shutil.copytree(decided, tmp_path / "copy")


def test_a_decision_writes_no_rows_to_its_folder_or_a_cache(decided):
    assert not list(decided.rglob("*.parquet*"))
    # Every file that a job may write is listed before it starts, so a kill leaves none either.
    listed = json.loads((decided / "out" / NAME).read_text())["files"]
    assert not [name for name in listed if name.startswith(("data/", "runs/"))]
    for file in decided.rglob("*.npz"):
        with np.load(file) as arrays:
            assert all(PEOPLE not in array.shape for array in arrays.values()), file


@pytest.mark.parametrize("was_killed", [False, True])
def test_the_last_releases_copy_goes_even_if_the_run_fails(tmp_path, was_killed):
    folder = shutil.copytree(RELEASED, tmp_path / "copy") / "blind"
    if was_killed:
        manifest = json.loads((folder / NAME).read_text())
        manifest["files"][ROWS] = {}
        (folder / NAME).write_text(json.dumps(manifest))
        shutil.copy(folder / ROWS, folder / "data/data/.rows.parquet.0123abcd.part")
    command = [*FEDBENEFIT, "run", "study.yaml", "-c1", "--config", "table={label: absent}"]
    outcome = call(command, folder, check=False)
    assert outcome.code == 1 and "absent" in outcome.output
    assert not (folder / "data").exists()


def test_a_grid_keeps_its_rows_and_predictions_private(finished):
    folder = finished.results()
    files = [*folder.glob("data/**/*.parquet"), *folder.glob("data/*/*.npz")]
    assert {file.suffix for file in files} == {".parquet", ".npz"}
    runs = list(folder.glob("runs/*/*.npz"))
    assert runs and all(map(is_private, [*files, *runs]))


def test_an_older_grids_rows_become_private(again):
    files = [again.results() / "data/income/default.npz", *again.results().glob("runs/*/*.npz")]
    for file in files:
        file.chmod(0o644)
    assert not again.run("results/tiny/provenance.json").jobs
    assert all(map(is_private, files))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_saved_results_keep_their_predictions_private(tmp_path, monkeypatch):
    monkeypatch.setattr("fedbenefit.report.figures.draw", lambda *_: None)
    monkeypatch.setattr("fedbenefit.report.figures.save", lambda *_: None)
    monkeypatch.setattr("fedbenefit.report.html.render", lambda *_: "")
    roles = {"client": "site", "label": "ill", "sensitive": ["sex"]}
    keys = {"methods": ["local", "local_fair"], "decision": QUICK_DECISION}
    fedbenefit.compare(patients(PEOPLE), **roles, **keys).save(tmp_path)
    runs = list(tmp_path.glob("runs/*/*.npz"))
    assert runs and all(map(is_private, runs))


def with_profile(folder, text):
    (folder / "profile").mkdir()
    (folder / "profile" / "config.yaml").write_text(text)
    return os.environ | {"SNAKEMAKE_PROFILE": str(folder / "profile")}


def test_a_users_rerun_triggers_hide_no_change_of_data_or_flags(decided):
    # In place, since a study that has moved is run again anyway.
    before = shutil.copytree(decided, decided.with_name(f"{decided.name}-before"))
    try:
        env = with_profile(decided, "rerun-triggers: [mtime]")
        assert not call([*RUN, "--dry-run"], decided, env=env).jobs
        patients(PEOPLE + 50).to_csv(decided / "people.csv", index=False)
        call([*RUN, "--config", "decision.limit=0.2"], decided, env=env)
        table = pd.read_csv(decided / "out/tables/decision.csv")
        assert table["n"].sum() == PEOPLE + 50 and set(table["limit"]) == {0.2}
    finally:
        shutil.rmtree(decided)
        before.rename(decided)


def test_a_profile_that_runs_no_job_gives_no_old_verdicts(here):
    env = with_profile(here, "dry-run: true")
    compare = ["compare" if word == "decide" else word for word in DECIDE]
    outcome = call(compare, here, env=env, check=False)
    assert outcome.code == 1 and "SNAKEMAKE_PROFILE" in outcome.last_line
    assert "Should a site join?" not in outcome.output


def test_decide_writes_what_snakemake_does_and_neither_trusts_the_others_files(here, capsys):
    def results():
        names = {n for n in files_in(out) if not n.startswith((".", "logs/", "benchmarks/"))}
        return {name: (out / name).read_bytes() for name in names - {NAME}}

    out = here / "out"
    call(RUN, here)  # The data have moved, and the provenance holds their path.
    by_snakemake = results()
    assert main(["decide", str(out / "study.yaml"), "--cores", "1"]) == 0
    assert "Deciding" in capsys.readouterr().err
    assert results() == by_snakemake
    assert "decide_dataset" in call([*RUN, "--dry-run"], here).rules


def test_a_dotted_key_sets_a_nested_setting(here):
    settings = ["decision.limit=0.1", "decision.margin=0.02", "table.positive=yes"]
    call([*RUN, "provenance.json", "--config", *settings], here)
    study = json.loads((here / "out/provenance.json").read_text())["study"]
    assert (study["decision"]["limit"], study["decision"]["margin"]) == (0.1, 0.02)
    assert study["table"]["label"] == "ill"


def test_deleting_all_output_leaves_only_the_study_its_logs_and_the_users_files(here):
    out = here / "out"
    (out / "sites/NO/notes.txt").write_text("mine")
    before = files_in(out)
    listed = call([*RUN, "--delete-all-output", "--dry-run"], here).output
    assert "Would delete sites/NO/joined.npz" in listed and files_in(out) == before
    call([*RUN, "--delete-all-output"], here)
    left = {name for name in files_in(out) if not name.startswith((".", "logs/", "benchmarks/"))}
    assert left == {"study.yaml", NAME, "sites/NO/notes.txt"}
    assert [folder.name for folder in (out / "sites").iterdir()] == ["NO"]


def test_deleting_all_output_takes_the_last_releases_rows(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy") / "blind"
    call([*FEDBENEFIT, "run", "study.yaml", "--delete-all-output"], folder)
    assert not [*folder.rglob("*.parquet"), *folder.rglob("*.npz")]


def test_deleting_all_output_spares_a_file_that_we_did_not_write(tmp_path):
    patients(PEOPLE).to_csv(tmp_path / "people.csv", index=False)
    save_study(tmp_path)
    (own := Path(tmp_path, "out/report.html")).write_text("mine")
    outcome = call([*RUN, "--delete-all-output"], tmp_path, check=False)
    assert outcome.code == 1 and "did not write" in outcome.output
    assert own.read_text() == "mine"
