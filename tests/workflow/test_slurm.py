"""The SLURM profile, against a real one-node SLURM."""

import asyncio
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import snakemake_executor_plugin_slurm as plugin
from workflows import FEDBENEFIT, Workspace, call, with_study

from fedbenefit.data.acs.synthetic import write_mirror
from fedbenefit.workflow.job import RUN_LOG
from fedbenefit.workflow.slurm_adapter import correct_slurm_plugin

PROFILE = ["--profile", "slurm", "--slurm-init-seconds-before-status-checks", "2"]
PROFILE += ["--seconds-between-status-checks", "1"]
# A submission takes many seconds, so only one run is made, from its states on.
MADE = [
    "results/tiny/tuning/income/puffle-mixed-SEX.json",
    "results/tiny/runs/income/puffle-mixed-SEX.npz",
]
RUN = [*FEDBENEFIT, "run", "study.yaml", *MADE]
# Runs its arguments, cancels the first tuning batch, preempts the first training batch, and then
# lists every job.
DRIVER = """
(
    until id=$(squeue -h -t RUNNING -o '%i %k' | grep -m1 tune_run); do sleep 0.2; done
    scancel "${id%% *}"
    until squeue -h -t RUNNING -o %k | grep -q train_together; do sleep 0.2; done
    sbatch --partition=urgent --exclusive --comment=urgent --output=/dev/null --wrap=true
) &
"$@"
code=$?
squeue -h -t all -S i -o '%k|%T|%m|%l|%P|%a' >jobs.txt
exit $code
"""


@pytest.fixture(scope="module")
def slurm():
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"):
        if not shutil.which(program, path=path):
            pytest.skip(f"needs {program}: install slurmctld slurmd slurm-client munge iproute2")
    if os.geteuid() or subprocess.run(["unshare", "-nmpf", "true"]).returncode:
        pytest.skip("needs root, with the right to create namespaces")
    return ["bash", str(Path(__file__).parents[1] / "private_slurm.sh")]


@pytest.fixture(scope="module")
def submitted(slurm, tmp_path_factory):
    folder = with_study(tmp_path_factory.mktemp("slurm") / "on a cluster")
    env = os.environ | {"SBATCH_ACCOUNT": "project-1", "SBATCH_PARTITION": "other"}
    done = call([*slurm, "bash", "-c", DRIVER, "driver", *RUN, *PROFILE], folder, env=env)
    (folder / "shown.txt").write_text(done.output)
    return folder


@pytest.fixture(scope="module")
def jobs(submitted):
    keys = ("name", "state", "memory", "time", "partition", "account")
    lines = (submitted / "jobs.txt").read_text().splitlines()
    return [dict(zip(keys, line.split("|"), strict=True)) for line in lines if "urgent" not in line]


def megabytes(job):
    return float(job["memory"][:-1]) * {"M": 1, "G": 1024}[job["memory"][-1]]


def seconds(job):
    return sum(int(part) * 60**i for i, part in enumerate(reversed(job["time"].split(":"))))


def test_the_results_are_those_of_a_local_run(submitted, finished):
    assert Workspace(submitted).contents(MADE) == finished.contents(MADE)


def test_the_stages_and_the_id_to_cancel_by_are_shown(submitted):
    shown = (submitted / "shown.txt").read_text()
    assert re.search("SLURM run ID: .*Reading the data.*Tuning.*Training together", shown, re.S)
    assert "jobid" not in shown


def test_the_batches_of_a_whole_study_can_be_planned(slurm, tmp_path):
    output = call([*slurm, *FEDBENEFIT, "run", "demo", *PROFILE, "--dry-run"], tmp_path).output
    assert set(re.findall(r"Group job ([a-z]+)", output)) == {
        *("states", "encoding", "objectives", "tuning", "training", "tables", "figures")
    }


def test_the_batches_of_a_sweep_can_be_planned(slurm, tmp_path):
    command = [*FEDBENEFIT, "run", "demo", *PROFILE, "--dry-run", "--config", "sweep.repeats=2"]
    output = call([*slurm, *command], tmp_path).output
    assert set(re.findall(r"Group job ([a-z]+)", output)) == {"cells", "repeats", "figures"}


def test_a_cancelled_job_is_retried_with_more_memory_and_time(jobs):
    first, second = (job for job in jobs if "tune_run" in job["name"])
    assert (first["state"], second["state"]) == ("CANCELLED", "COMPLETED")
    assert megabytes(second) == 2 * megabytes(first)
    assert seconds(second) == 3 * seconds(first)


def test_a_preempted_job_that_is_not_requeued_is_submitted_again(jobs):
    states = [job["state"] for job in jobs if "train_together" in job["name"]]
    assert states == ["PREEMPTED", "COMPLETED"]
    assert sum(job["state"] != "COMPLETED" for job in jobs) == 2


def test_bad_input_is_submitted_once(slurm, tmp_path):
    (tmp_path / "people.csv").write_text("site,age\nnorth,30\n")
    table = {"path": "people.csv", "client": "site", "label": "ill", "columns": {"age": "number"}}
    study = {"name": "bad", "source": "table", "datasets": ["data"], "methods": [], "table": table}
    with_study(tmp_path, study | {"attributes": []})
    driver = ["bash", "-c", '"$@"; squeue -h -t all -o %T >jobs.txt', "driver"]
    outcome = call([*slurm, *driver, *FEDBENEFIT, "run", "study.yaml", *PROFILE], tmp_path)
    assert "has no label column 'ill'" in outcome.output
    assert (tmp_path / "jobs.txt").read_text().split() == ["FAILED"]


def test_only_a_job_that_has_left_the_queue_counts_as_ended(monkeypatch):
    """The private SLURM has no sacct, whose answers differ from squeue's."""
    answers = {
        "sacct": {"1": "CANCELLED by 1000", "2": "PREEMPTED", "3": "PREEMPTED", "4": "RUNNING"},
        "squeue": {"3": "PENDING", "4": "RUNNING"},
    }

    async def query(command, logger):
        return answers[command.split()[0]], 0.1

    monkeypatch.setattr(plugin, "query_job_status", query)
    monkeypatch.setattr(plugin.Executor, "handle_job_error", plugin.Executor.handle_job_error)
    correct_slurm_plugin(started=0)
    states, _ = asyncio.run(plugin.query_job_status("sacct", None))
    assert states == {"1": "CANCELLED", "2": "CANCELLED", "3": "PENDING", "4": "RUNNING"}


def test_small_jobs_are_batched(submitted, jobs):
    assert len(list(submitted.glob("results/*/logs/*_state/**/*.log"))) == 6
    assert sum("_state" in job["name"] for job in jobs) == 1


def test_every_job_goes_to_the_account_and_partition(jobs):
    assert {(job["account"], job["partition"]) for job in jobs} == {("project-1", "other")}


def test_downloads_stay_on_the_login_node(slurm, tmp_path):
    write_mirror(tmp_path / "site", ["WY"], year=2018, horizon="1-Year", rows=200, seed=0)
    receipt = "results/paper/data/sources/WY.json"
    command = [*FEDBENEFIT, "run", "paper", receipt, *PROFILE, "--mirror", "site"]
    command += ["--config", "cache=cache"]
    call([*slurm, *command], tmp_path)
    output = (tmp_path / "results" / "paper" / RUN_LOG).read_text()
    assert (tmp_path / receipt).is_file()
    assert re.search("^localrule download_state", output, re.MULTILINE)
    assert "SLURM jobid" not in output
