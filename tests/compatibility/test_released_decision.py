"""A decision's folder and site models from a released version. See released/README.md."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows import FEDBENEFIT, call

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.decision.stored import Decision

RELEASED = Path(__file__).parents[1] / "released" / "format1_decision"
PREDICTIONS = json.loads((RELEASED / "predictions.json").read_text())
TABLES = ("decision", "decision_groups", "decision_curves", "decision_summary")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("file", PREDICTIONS)
def test_a_site_model_gives_the_same_risks_and_decisions(file):
    then, rows = PREDICTIONS[file], pd.read_csv(RELEASED / "patients.csv")[:60]
    model = fedbenefit.load_model(RELEASED / file)
    scores = model.scores(rows)
    assert model.columns == then["columns"]
    np.testing.assert_allclose(scores["risk"], then["risk"], atol=1e-8)
    assert scores["decision"].tolist() == then["decision"]


@pytest.mark.parametrize("name", TABLES)
def test_a_stored_decision_gives_its_tables_again(name):
    then = pd.read_csv(RELEASED / "blind" / "tables" / f"{name}.csv")
    found = Decision.load(RELEASED / "blind" / "decision" / "data.npz").tables()[name]
    for column in then:
        if then[column].dtype.kind == "f" and then[column].notna().any():
            np.testing.assert_allclose(found[column].astype(float), then[column], atol=1e-5)
        else:
            now, before = (t[column].astype(object).fillna("").astype(str) for t in (found, then))
            assert now.tolist() == before.tolist(), column


@pytest.mark.parametrize("file", ["blind/study.yaml", "aware/study.yaml"])
def test_a_saved_study_is_understood(folder, capsys, file):
    assert main(["decide", file, "--dry-run"]) == 0
    assert "734 rows of 4 clients" in capsys.readouterr().out


def test_the_folder_runs_again_and_no_table_loses_a_column(folder):
    call([*FEDBENEFIT, "decide", "blind/study.yaml", "--cores", "1"], folder)
    for name in TABLES:
        then, now = (pd.read_csv(top / f"blind/tables/{name}.csv") for top in (RELEASED, folder))
        assert set(then.columns) <= set(now.columns)
