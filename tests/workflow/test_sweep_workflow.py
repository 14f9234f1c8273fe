"""A sweep through Snakemake: its files, what it reruns, and a kill in the middle."""

import subprocess
import time

import psutil
import pytest
from workflows import FEDBENEFIT, Workspace, call, tiny, with_study

from fedbenefit.config.loading import merge

SWEEP = tiny(
    methods=["local", "local_fair", "puffle"],
    seeds=[0],
    tuning={"trials": 3},
    acs={"survey": "all"},
    sweep={"over": {"sample.rows": [40, 80]}, "repeats": 2},
)
TABLES = [f"results/tiny/tables/sweep{end}.csv" for end in ("", "_summary", "_clients")]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("sweep"))
    workspace.run(study=SWEEP, cores=1)
    return workspace


def test_a_sweep_makes_its_tables_and_figures_and_nothing_else(swept):
    tables = swept.tables()
    assert set(tables) == {"sweep", "sweep_summary", "sweep_clients"}
    table = tables["sweep"]
    assert list(table)[:3] == ["sample.rows", "repeat", "method"]
    assert len(table) == 2 * 2 * 4 and table["synthetic"].all()
    assert table["n_train"].tolist() == table["sample.rows"].tolist()
    assert (swept.results() / "figures" / "sweep_income_sample_rows.pdf").stat().st_size


def test_a_new_value_or_repeat_runs_only_its_own_jobs(swept):
    def jobs(**sweep):
        found = swept.dry_run(study=merge(SWEEP, {"sweep": sweep})).jobs
        assert not any(job.startswith("gather_rows") for job in found)
        return sorted(job for job in found if job.startswith(("tune_", "run_")))

    added = jobs(over={"sample.rows": [20, 40, 80]})
    assert len(added) == 3 and all("income-20_" in job for job in added)
    assert [job.split("/")[::2] for job in jobs(repeats=3)] == [["run_repeat", "2"]] * 2


def test_the_tables_depend_on_neither_the_cores_nor_a_kill(swept, tmp_path):
    workspace = Workspace(with_study(tmp_path, SWEEP))
    command = [*FEDBENEFIT, "run", "study.yaml", "--cores", "2", TABLES[0]]
    process = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    while not list(workspace.results().glob("tuning/sweep/*.journal")):
        assert process.poll() is None
        time.sleep(0.005)
    started = [process, *process.children(recursive=True)]
    for each in reversed(started):
        each.kill()
    psutil.wait_procs(started, timeout=2)
    assert not (tmp_path / TABLES[0]).exists()
    call(command, tmp_path)
    assert workspace.contents(TABLES) == swept.contents(TABLES)
    assert not list(workspace.results().glob("tuning/sweep/*.journal"))


def test_stable_methods_add_one_job_to_a_finished_study(again):
    study = tiny(stable={"methods": ["puffle"]})
    assert again.run("results/tiny/tables/stable.csv", study=study).jobs == {"find_stable"}
    table = again.tables()["stable"]
    assert table[["intervention", "client"]].to_numpy().tolist() == [
        [attribute, client] for attribute in ("SEX", "MAR") for client in ("WY", "VT")
    ]
