"""`fedbenefit compare`, from a user's file to the verdicts."""

import os
from pathlib import Path

import pandas as pd
import pytest
import yaml
from own_data import patients

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.config.loading import load_study
from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.core.files import read_json, sha256

DATA, OUT = "my {data}.csv", "-out {x} é"
START = ["compare", DATA, "--client", "site", "--label", "ill", f"--out={OUT}"]
STUDY = Path(OUT, "study.yaml")
QUICK = """\
seeds: [0]
methods: [local, local_fair, reweighing]
tuning: {trials: 2}
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv(DATA, index=False)


def test_a_dry_run_saves_what_it_understood(capsys):
    options = ["--sensitive", "sex,age:50", "--objective", "NO=sex", "--ignore", "ZIP", "-n"]
    assert main([*START, *options]) == 0
    first = capsys.readouterr().out
    assert "sex (stated)" in first and "positive: yes" in first
    study = load_study(STUDY)
    assert study.table.objectives == {"NO": "sex"} and study.table.columns["zip"] == "ignore"
    assert [file.name for file in Path(OUT).glob("[!.]*")] == ["study.yaml"]
    assert main(["compare", f"./{STUDY}", "-n"]) == 0
    assert capsys.readouterr().out == first


def test_an_edited_study_is_never_overwritten_unasked(capsys):
    assert main([*START, "--sensitive", "ward", "-n"]) == 0
    assert main([*START, "--sensitive", "sex", "-n"]) == 0
    edited = STUDY.read_text() + QUICK
    STUDY.write_text(edited)
    assert main([*START, "--sensitive", "sex", "-n"]) == 1
    assert "has been edited" in capsys.readouterr().err and STUDY.read_text() == edited
    assert main([*START, "--sensitive", "sex", "-n", "--overwrite"]) == 0
    assert QUICK not in STUDY.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "needs --sensitive"),
        (["--sensitive", "sx"], "Did you mean 'sex'"),
        (["--sensitive", "sex", "--ignore", "wart"], "Did you mean 'ward'"),
        (["--sensitive", "sex", "--ignore", "age", "--number", "age"], "--number and --ignore"),
        (["--sensitive", "sex", "--objective", "NO"], "CLIENT=ATTRIBUTE"),
        (["--sensitive", "sex", "--out", DATA], "is a file"),
        (["--sensitive", "sex", "--encoding", "ansii"], "no encoding 'ansii'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(capsys, options, message):
    assert main([*START, *options]) == 1
    assert message in capsys.readouterr().err
    assert not Path(OUT).exists()


def test_an_error_passes_no_control_characters(capsys):
    patients().rename(columns={"ill": "\x1b[2J"}).to_csv(DATA, index=False)
    assert main([*START, "--sensitive", "sex"]) == 1
    assert "\\x1b[2J" in capsys.readouterr().err


def test_one_objective_for_all_leaves_out_the_clusters():
    start = [*START, "--sensitive", "sex,age:50", "-n"]
    assert main(start) == 0 and load_study(STUDY).federations == ["mixed"]
    assert main([*start, "--objective", "NO=sex"]) == 0
    assert "cluster" in load_study(STUDY).federations


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_awkward_clients_and_names_go_through_the_workflow_as_through_the_api(capfd):
    frame = patients(900, sites=("=1+1", "<b>{x}</b> $a^$", "../NO"))
    odd = {
        "one row": frame[:1],
        "three rows\x1b[2J": frame[:3],
        "one class": frame[frame["ill"] == "no"][:60],
        "one group": frame[frame["sex"] == "male"][:60],
    }
    frame = pd.concat([frame, *(rows.assign(site=name) for name, rows in odd.items())])
    frame = frame.rename(columns={"sex": "s/{e}x $"})
    frame.to_csv(DATA, index=False)
    options = ["--sensitive", "s/{e}x $,ward*age:50", "--objective", "=1+1=s/{e}x $"]
    assert main([*START, *options, "-n"]) == 0
    STUDY.write_text(STUDY.read_text() + QUICK)
    assert main(["compare", f"./{STUDY}", "--cores", "2"]) == 0, capfd.readouterr().err
    printed = capfd.readouterr().out
    assert f"Report: {OUT}/report.html\n" in printed and "\x1b" not in printed

    tables = read_tables(Path(OUT, "tables"))
    data, answers = (tables[name].set_index("client") for name in ("data", "answers"))
    assert (data["n_train"] + data["n_test"]).to_dict() == frame["site"].value_counts().to_dict()
    assert data.loc["=1+1", "objective"] == "s/{e}x $"
    assert answers.loc["one class", "answer"] == "no verdict"
    assert "one class" in answers.loc["one class", "text"]
    compared = tables["benefit"].query("client == '../NO' and metric == 'accuracy'")
    assert len(compared) and compared["low"].notna().all()
    assert answers.loc["=1+1", "answer"] != "no verdict"
    assert not {"findings", "survey"} & set(tables)
    assert "<b>{x}" not in Path(OUT, "report.html").read_text()
    assert read_json(Path(OUT, "provenance.json"))["inputs"] == {DATA: sha256(DATA)}

    results = fedbenefit.compare(
        frame,
        client="site",
        label="ill",
        sensitive=["s/{e}x $", "ward*age:50"],
        objectives={"=1+1": "s/{e}x $"},
        **yaml.safe_load(QUICK),
    )
    assert set(results.tables) == set(tables)
    for name, table in results.tables.items():
        write_table(table, "api.csv")
        assert Path("api.csv").read_bytes() == Path(OUT, "tables", f"{name}.csv").read_bytes(), name

    # The data is tracked by content: a newer time reruns nothing, and an older file does.
    os.utime(DATA)
    assert main(["run", f"./{STUDY}", "--dry-run"]) == 0
    assert "Nothing to be done" in "".join(capfd.readouterr())
    Path(DATA).write_text(Path(DATA).read_text().replace("Süd", "Nord"))
    os.utime(DATA, (0, 0))
    assert main(["run", f"./{STUDY}", "--dry-run"]) == 0
    assert "read_table" in "".join(capfd.readouterr())
