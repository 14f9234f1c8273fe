"""Data as it comes, and the options of `fedbenefit decide`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_data import patients, read, rows_of_study, warned

from fedbenefit.cli import main
from fedbenefit.cli.answers import print_decision
from fedbenefit.config.loading import load_study
from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.splits import Holdout
from fedbenefit.data.columns import CLIENT, LABEL, LINE, PERSON, TEST
from fedbenefit.data.dataset import Dataset
from fedbenefit.data.prepare import prepare

FRAME = patients(sites=("a", "b", "c"))
NAMES = ["--names", ",".join(FRAME)]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)


def start(*options, data="data.csv"):
    return main(["decide", data, "--client=site", "--label=ill", "--out=out", "-n", *options])


def saved(*options, **data):
    """The saved study, and the rows that its workflow reads."""
    assert start(*options, **data) == 0
    study = load_study(Path("out/study.yaml"))
    return study, rows_of_study(study).drop(columns=LINE)


def test_decide_needs_no_attribute(capsys):
    study, _ = saved("--seed", "0", "--ignore", "zip")
    assert (study.methods, study.attributes, study.seed, study.decision.limit) == ([], [], 0, None)
    printed = capsys.readouterr().out
    assert "don't see 'site' and 'zip'" in printed
    assert not any(word in printed for word in ("Objective", "test rows", "cluster"))
    assert main(["decide", "out/study.yaml", "-n"]) == 0
    by_key = printed.replace("--category COLUMN", "`category` in `table.columns`")
    assert capsys.readouterr().out == by_key != printed
    assert main(["decide", "out/study.yaml", "--seed", "0"]) == 1


def test_the_decision_flags_reach_the_study():
    flags = "--fairness equal_opportunity --limit none --miss-cost 4 --attribute-at-decision"
    decision = saved("--sensitive", "sex", *flags.split())[0].decision
    assert (decision.fairness, decision.limit, decision.miss_cost) == ("equal_opportunity", None, 4)
    assert decision.attribute_at_decision


@pytest.mark.parametrize("file", ["commas.data", "semicolons", "book.xlsx"])
def test_a_file_without_a_header_gives_the_clean_rows(file):
    if file == "book.xlsx":
        FRAME.to_excel(file, index=False, header=False)
    else:
        marks = {"sep": ";", "decimal": ","} if file == "semicolons" else {}
        Path(file).write_text("| title\n" + FRAME.to_csv(index=False, header=False, **marks))
    pd.testing.assert_frame_equal(saved(*NAMES, data=file)[1], saved()[1])


def test_a_folder_of_any_files_names_clients_by_what_differs():
    Path("raw").mkdir()
    Path("raw/README.txt").write_text("About the data")
    for site, own in FRAME.groupby("site"):
        own.iloc[:, 1:].to_csv(f"raw/processed.{site}.data", index=False, header=False)
    rows = saved("--names", ",".join(FRAME.columns[1:]), data="raw")[1]
    pd.testing.assert_frame_equal(rows, saved()[1])


def test_values_are_split_unless_they_are_a_whole_cell():
    frame = FRAME.assign(ill=np.resize(["x", "y", "x,y", "z", "?"], 120), age=FRAME.age % 3)
    frame = frame.assign(n=frame.age, ward=frame.ward.replace("A", "age=1"))
    frame.to_csv("data.csv", index=False)
    options = ["--drop=ill=?", "--drop=site=c", "--drop=ward=B, east", "--missing=age=0"]
    kept = frame.query("ill != '?' and site != 'c' and ward != 'B, east'")
    kept = kept.sort_values("site", kind="stable")
    for text, positive in (("x,y", ["x,y"]), ("y,x", ["x", "y"]), ("x,y,z", ["x,y", "z"])):
        rows = saved(*options, "--missing=age=1", "--positive", text)[1]
        assert rows[LABEL].tolist() == kept.ill.isin(positive).tolist()
    assert rows.age.isna().tolist() == (kept.age == 0).tolist() and rows.n.notna().all()
    assert rows.ward.isna().tolist() == (kept.ward == "age=1").tolist()


def test_a_further_missing_code_leaves_the_usual_words_missing():
    frame = FRAME.assign(age=["unknown", -999, *FRAME.age[2:]], ward=["unknown", *FRAME.ward[1:]])
    frame.to_csv("data.csv", index=False)
    rows = saved("--missing=-999")[1]
    assert rows.age.isna().sum() == 2 and rows.ward.notna().all()


def test_recoding_without_a_client_column_asks_for_one(capsys):
    assert main(["decide", "data.csv", "--label=ill", "--out=out", "--recode-label=a:no=0"]) == 1
    assert "Name the column that says which client" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--limit", "0.1"], "--limit needs --sensitive"),
        (["--fairness", "equalised_odds"], "--fairness needs --sensitive"),
        (["--attribute-at-decision"], "--attribute-at-decision needs --sensitive"),
        (["--names", "site,ill"], "has 7 columns, but 2 names"),
        (["--positive", "yes,maybe"], "never has the positive value 'maybe'"),
        (["--positive", "yes,no"], "Every value"),
        (["--missing", "agee=0"], "Did you mean 'age'"),
        (["--drop", "site"], "COLUMN=VALUE"),
        (["--drop", "site=d"], "has no 'd'"),
        (["--drop", "site=a,b,c"], "No row is left"),
        (["--person", "who"], "no column 'who'"),
        (["--person", "age", "--number", "age"], "is the person"),
        (["--person", "sex", "--sensitive", "sex"], "is the person"),
    ],
)
def test_a_mistake_is_named(capsys, options, message):
    assert start(*options) == 1
    assert message in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize("seed", range(3))
def test_no_person_straddles_a_split(seed):
    frame = FRAME.assign(who=np.random.default_rng(seed).integers(50, size=120))
    rows, found = read(frame, study_keys={"table": {"person": "who"}, "seed": seed})
    who = frame.sort_values("site", kind="stable").who.to_numpy()
    assert (pd.factorize(rows[PERSON])[0] == pd.factorize(who)[0]).all()
    assert "who" not in rows and warned(found, "several sites")
    assert (rows.groupby(who)[TEST].nunique() == 1).all()
    assert rows.groupby(CLIENT, observed=True)[TEST].any().all()
    prepare("data", rows, attributes=[{"name": "sex"}], roles={"age": "standard"}).save("d.npz")
    persons = {name: own.persons for name, own in Dataset.load("d.npz").train.items()}
    everyone = np.concatenate(list(persons.values()))
    assert everyone.tolist() == rows[PERSON][~rows[TEST]].tolist()
    held = np.concatenate(list(Holdout(0.2, seed, "validation").by_person(persons).values()))
    assert held.any() and not set(everyone[held]) & set(everyone[~held])


def test_the_verdicts_are_printed_as_a_table(capsys):
    figures = {"alone": 0.7, "joined": 0.75, "chance_better": 0.98}
    figures |= {"expected_gain": 0.05, "expected_low": 0.02, "expected_high": 0.08}
    sites = [
        {"client": "NA", "n": 1200, "measure": "accuracy", "verdict": "join", **figures},
        {"client": "b", "n": 3, "measure": "accuracy", "verdict": "no_verdict"},
    ]
    write_table(pd.DataFrame(sites), Path("tables/decision.csv"))
    print_decision(Path())
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "NA 1,200 0.700 0.750 +0.050 +0.020 to +0.080 98% join" in lines
    assert "b 3 no verdict" in lines
