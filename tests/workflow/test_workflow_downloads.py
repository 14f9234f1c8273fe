"""Studies that download, from loopback servers in good health or not."""

import itertools
import json
import os
import re
import zipfile

import pandas as pd
import pytest
from loopback import cached_files, closed_port, serve
from workflows import ROOT, Workspace, tiny

from fedbenefit.core.files import sha256
from fedbenefit.data.acs.pums import SYNTHETIC_MARK
from fedbenefit.data.acs.synthetic import write_mirror
from fedbenefit.data.columns import LABEL

CENSUS = tiny(source="census")
RECEIPT = "results/tiny/data/sources/WY.json"
WYOMING = "results/tiny/data/income/states/WY.parquet"


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "work")


@pytest.fixture
def site(tmp_path):
    write_mirror(tmp_path / "site", ["WY"], year=2018, horizon="1-Year", rows=500, seed=0)
    return tmp_path / "site"


def rewrite(site, change):
    """Pass the members of the site's zip, by name, through `change`."""
    (file,) = site.rglob("*.zip")
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in change(members).items():
            archive.writestr(name, content)


def assert_stopped(workspace, outcome, *phrases):
    assert outcome.code != 0
    assert "Traceback" not in outcome.output
    assert outcome.last_line.startswith("Error: "), outcome.output[-2000:]
    for phrase in phrases:
        assert phrase in outcome.last_line
    assert not cached_files(workspace.cache)


def test_offline_the_paper_stops_and_points_to_the_ways_out(workspace):
    with closed_port() as url:
        outcome = workspace.run(study=None, mirror=url, cores=1, check=False)
    assert_stopped(workspace, outcome, "unreachable", "mirror=", "make demo")


def test_a_silent_site_is_waited_for_once_and_not_for_each_state(workspace, site, tmp_path):
    shorten = "from fedbenefit.data import web\nweb.TIMEOUT = 1\n"
    (tmp_path / "sitecustomize.py").write_text(shorten)
    seen, env = [], {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT / 'src'}"}
    with serve(site, faults=itertools.repeat("hang"), seen=seen) as url:
        outcome = workspace.run(study=None, mirror=url, cores=2, check=False, env=env)
    assert_stopped(workspace, outcome, "unreachable", "mirror=", "make demo")
    assert 1 <= len(set(seen)) <= 2


def test_downloads_are_capped(workspace):
    # Only a real run prints the cap. With no mirror, its one job fails at once.
    outcome = workspace.run(RECEIPT, study=CENSUS, check=False)
    assert re.search(r"Provided resources:.*downloads\D+3\b", outcome.output)
    assert re.search(r" resources:.*downloads=1", outcome.output)


def test_a_faulty_download_is_named(workspace, site):
    with serve(site, faults=itertools.repeat("html")) as url:
        outcome = workspace.run(WYOMING, study=CENSUS, mirror=url, check=False)
    assert_stopped(workspace, outcome, "HTML page", "csv_pwy.zip")


def test_a_missing_column_is_named(workspace, site):
    rewrite(site, lambda files: {name: v.replace(b"PINCP", b"OTHER") for name, v in files.items()})
    with serve(site) as url:
        outcome = workspace.run(WYOMING, study=CENSUS, mirror=url, check=False)
    assert_stopped(workspace, outcome, "missing the column PINCP")


def test_a_mistake_in_the_study_stops_it_before_any_job(workspace):
    outcome = workspace.run(study=tiny(source="census", tuning={"trails": 5}), check=False)
    assert_stopped(workspace, outcome, "unknown key 'trails'. Did you mean 'trials'?")
    assert not outcome.jobs


def test_synthetic_downloads_bring_a_warning_whose_advice_works(workspace, site):
    with serve(site) as url:
        workspace.run(WYOMING, study=CENSUS, mirror=url)
    outcome = workspace.run(WYOMING, study=CENSUS)
    assert not outcome.jobs
    assert "Warning: results/tiny rests on synthetic files" in outcome.output
    assert "--forcerun download_state" in outcome.output

    rewrite(site, lambda files: {name: v for name, v in files.items() if name != SYNTHETIC_MARK})
    outcome = workspace.run(WYOMING, "--forcerun", "download_state", study=CENSUS, mirror=site)
    assert outcome.rules == {"download_state", "extract_state"}
    assert "synthetic files" not in workspace.dry_run(WYOMING, study=CENSUS).output


def test_both_tasks_run_on_the_real_files(workspace, real_data):
    study = tiny(
        source="census",
        datasets=["income", "employment"],
        methods=["local", "local_fair", "fedavg"],
        tuning={"trials": 1},
    )
    targets = ["tables/data.csv", "tables/benefit.csv", "provenance.json"]
    seen = []
    with serve(real_data / "census", seen=seen) as url:
        workspace.run(*(f"results/tiny/{name}" for name in targets), study=study, mirror=url)
    assert len(seen) == 2
    results, tables = workspace.results(), workspace.tables()
    for name, table in tables.items():
        assert set(table["dataset"]) == {"income", "employment"}, name
        assert not table["synthetic"].any(), name

    income = tables["data"].query("dataset == 'income'").set_index("client")
    for state, in_release in {"WY": 2474, "VT": 3389}.items():
        assert abs(income.n_train[state] + income.n_test[state] - in_release) <= 2
    # The ranges of the release's states.
    assert income.objective.to_dict() == {"WY": "SEX", "VT": "MAR"}
    sex, mar = (income[income.objective == name] for name in ("SEX", "MAR"))
    assert sex.disparity_SEX.between(0.18, 0.35).all() and (sex.disparity_MAR < 0.13).all()
    assert mar.disparity_MAR.between(0.11, 0.29).all() and (mar.disparity_SEX < 0.08).all()

    inputs = json.loads((results / "provenance.json").read_text())["inputs"]
    assert len(inputs) == 2
    assert inputs == {name: sha256(real_data / "census" / name.split("/", 2)[2]) for name in inputs}

    # Another study of that mirror finds the files in the cache, now that the server is gone.
    other = workspace.run(
        RECEIPT.replace("tiny", "other"), study=study | {"name": "other"}, mirror=url
    )
    assert other.jobs == {"download_state/WY"}


def test_five_year_incomes_are_adjusted_unless_the_study_says_otherwise(workspace, tmp_path):
    site = tmp_path / "five"
    write_mirror(site, ["WY"], year=2018, horizon="5-Year", rows=500, seed=0)

    def with_factor(files):
        head, *lines = files["psam_p56.csv"].splitlines()
        return {"a.csv": b"\n".join([head + b",ADJINC", *(line + b",1200000" for line in lines)])}

    rewrite(site, with_factor)
    rich = []
    for keys in ({}, {"adjust_income": False}):
        study = CENSUS | {"acs": CENSUS["acs"] | {"horizon": "5-Year", **keys}}
        workspace.run(WYOMING, study=study, mirror=site, cores=1)
        rich.append(pd.read_parquet(workspace.folder / WYOMING)[LABEL].sum())
    assert rich[0] > rich[1] > 0
