"""The list of the files that we wrote in a folder keeps the user's own files safe."""

import json
import shutil

import pytest
from workflows import ROOT

from fedbenefit.core.errors import UserError
from fedbenefit.core.manifest import NAME, Manifest, writing

RELEASED = ROOT / "tests" / "released" / "format1"


def put(file, text="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def write(folder, *names):
    with writing(folder, names, within=("",)):
        for name in names:
            put(folder / name, "ours")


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


def test_a_released_folder_is_ours_but_for_the_users_files(tmp_path):
    folder = shutil.copytree(RELEASED / "results", tmp_path / "results")
    names = {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}
    put(folder / "tables/decision.csv", "site,age\n")
    assert set(Manifest(folder).entries) == names - {"study.yaml"}


def test_a_list_cannot_name_files_outside_its_folder(tmp_path):
    write(tmp_path, "a.csv")
    entry = {"sha256": Manifest(tmp_path).entries["a.csv"].sha256}
    put(tmp_path / "out" / NAME, json.dumps({"format": 1, "files": {"../a.csv": entry}}))
    write(tmp_path / "out", "b.csv")
    assert (tmp_path / "a.csv").exists()
