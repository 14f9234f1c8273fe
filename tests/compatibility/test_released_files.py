"""What users stored with a released version opens whole. See released/README.md."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loopback import closed_port
from workflows import FEDBENEFIT, call

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core import files
from fedbenefit.data import stored

RELEASED = Path(__file__).parents[1] / "released" / "format1"
PREDICTIONS = json.loads((RELEASED / "predictions.json").read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("kind", PREDICTIONS)
def test_a_model_predicts_as_it_did(kind):
    then, rows = PREDICTIONS[kind], pd.read_csv(RELEASED / "people.csv")[:40]
    model = fedbenefit.load_model(RELEASED / then["file"], client=then["client"], seed=then["seed"])
    assert model.columns == then["columns"]
    np.testing.assert_allclose(model.decision_probability(rows), then["probability"], atol=1e-8)
    # Only a mixture leaves rows to a draw, and that version drew by a row's position.
    certain = np.isin(then["probability"], (0, 1))
    assert (model.predict(rows, seed=3) == then["predicted"])[certain].all()


@pytest.mark.parametrize(
    "file", ["saved/study.yaml", "results/study.yaml", "results/config.resolved.yaml"]
)
def test_a_study_of_compare_is_understood_as_it_was(folder, capsys, file):
    assert main(["compare", file, "--dry-run"]) == 0
    printed = capsys.readouterr().out
    for phrase in ("360 rows of 3 clients", "positive: yes", "under 50", "age (stated)"):
        assert phrase in printed


def test_a_saved_study_still_counts_as_unedited(folder):
    roles = ["--client", "site", "--label", "hired", "--sensitive", "sex", "--dry-run"]
    assert main(["compare", "people.csv", *roles, "--out", "saved"]) == 0
    assert main(["compare", "people.csv", *roles, "--out", "results"]) == 1


def test_a_resolved_study_plans_the_same_runs(folder):
    jobs = call([*FEDBENEFIT, "run", "demo/config.resolved.yaml", "--dry-run"], folder).jobs
    assert len([job for job in jobs if job.startswith("train_")]) == 30


def test_stored_data_searches_and_runs_give_their_tables_again(folder):
    made = ["data", "tuning", "clients", "pooled", "benefit", "no_worse", "runs", "convergence"]
    shutil.rmtree(folder / "results" / "tables")
    targets = [f"tables/{name}.csv" for name in made]
    rules = ["--allowed-rules", "tabulate_data", "tabulate_tuning", "evaluate_runs"]
    call([*FEDBENEFIT, "run", "results/study.yaml", *targets, *rules], folder)
    for target in targets:
        then, found = (pd.read_csv(top / "results" / target) for top in (RELEASED, folder))
        pd.testing.assert_frame_equal(found[then.columns], then, atol=1e-6, obj=target)


def test_a_federations_file_is_accepted_and_only_the_server_is_missing(folder, capsys):
    with closed_port() as url:
        address = url.split("/")[2]
        options = ["--out", "answer", "--insecure", "--superlink", address]
        assert main(["flower", "run", "federation.yaml", *options]) == 1
    assert address in capsys.readouterr().err


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT", files.FORMAT + 1)
        files.write_arrays(tmp_path / "run.npz", {}, {})
        later.setattr(stored, "FORMAT", files.FORMAT)
        stored.save_rows(pd.DataFrame({"a": [1]}), tmp_path / "rows.parquet", synthetic=False)
    with pytest.raises(fedbenefit.UserError, match="Upgrade fedbenefit"):
        stored.load_rows([tmp_path / "rows.parquet"])
    with pytest.raises(fedbenefit.UserError, match="Upgrade fedbenefit"):
        fedbenefit.load_model(tmp_path / "run.npz")
