"""Snakemake's private parts and its logger plugin, on a small workflow of their own.

These fail when an upgrade of Snakemake changes what workflow/snakemake_adapter.py rests on.
"""

import json
import os
import re
import sys

import pandas as pd
import pytest
from workflows import call

from fedbenefit.workflow import events
from fedbenefit.workflow.failures import describe_failure
from fedbenefit.workflow.snakemake_adapter import BANNER, LOGGER_PLUGIN

SNAKEFILE = """
import atexit, json
from contextlib import contextmanager
from pathlib import Path
from fedbenefit.workflow.snakemake_adapter import Snakemake, run_scripts_in_workers

adapter, seen = Snakemake(workflow), {}
atexit.register(lambda: Path("seen.json").write_text(json.dumps(seen)))

@contextmanager
def execution():
    adapter.rename_targets(lambda target: target.replace("alias", "all"))
    yield
    seen["rate_limit"] = workflow.scheduler.job_rate_limiter is not None
    adapter.forget_records()
    seen["end_time"] = adapter.job_end_time("b.txt")

@contextmanager
def planning():
    adapter.force(adapter.config_overrides.get("force", []))
    yield
    seen["executor"] = adapter.executor
    if not adapter.executor:
        return
    adapter.lift_default_rate_limit()
    adapter.forget_files()
    seen.update({name: getattr(adapter, name) for name in [
        "is_main_process", "is_dry_run", "only_touches", "waits_for_jobs",
        "reruns_on_params", "has_output_options", "makes_whole_study",
    ]})
    seen["jobs"], seen["targets"] = adapter.job_counts(), sorted(adapter.target_files())
    seen["outputs"] = sorted(adapter.outputs())
    seen["outdated"] = sorted(adapter.outputs(outdated_only=True))
    seen["config_files"] = [file.name for file in adapter.config_files]

@contextmanager
def deletion(is_dry_run):
    yield
    seen["deleted"] = not (is_dry_run or Path("a.txt").exists())

adapter.around_execution(execution)
adapter.around_planning(planning)
adapter.around_deletion(deletion)
adapter.limit_by_default("downloads", 3)
run_scripts_in_workers()

rule all:
    input: "b.txt"

rule first:
    output: "a.txt"
    benchmark: "a.tsv"
    script: "script.py"

rule second:
    input: "a.txt"
    output: "b.txt"
    benchmark: "b.tsv"
    script: "script.py"

rule killed:
    output: "never.txt"
    script: "script.py"
"""
SCRIPT = """
import os, time
if snakemake.rule == "killed":
    os.kill(os.getpid(), 9)
while snakemake.rule == "first" and time.process_time() < 1:
    pass
open(snakemake.output[0], "w").write(str(os.getpid()))
"""


class Run:
    def __init__(self, folder, *words, check=True):
        self.folder, file = folder, folder / "events"
        file.write_text("")
        command = [sys.executable, "-m", "snakemake", *words, "--logger", LOGGER_PLUGIN, "-c1"]
        env = os.environ | {events.EVENTS_FILE: str(file)}
        self.output = call(command, folder, check=check, env=env).output
        self.seen = json.loads((folder / "seen.json").read_text())
        with file.open("rb") as stream:
            self.events = list(events.receive(stream))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter") / "{braces}"
    (folder / "profiles/default").mkdir(parents=True)
    (folder / "profiles/default/config.yaml").write_text("quiet: [host]\nnolock: true\n")
    (folder / "Snakefile").write_text(SNAKEFILE)
    (folder / "script.py").write_text(SCRIPT)
    (folder / "study.yaml").write_text("seed: 1")
    return Run(folder, "alias", "--configfile", "study.yaml")


def test_the_hooks_see_a_plain_run(run):
    outputs = ["a.tsv", "a.txt", "b.tsv", "b.txt"]
    assert run.seen == {
        "executor": "local",
        "is_main_process": True,
        "is_dry_run": False,
        "only_touches": False,
        "waits_for_jobs": True,
        "reruns_on_params": True,
        "has_output_options": False,
        "makes_whole_study": True,
        "rate_limit": False,
        "jobs": {"all": 1, "first": 1, "second": 1},
        "targets": [],
        "outputs": outputs,
        "outdated": outputs,
        "config_files": ["study.yaml"],
        "end_time": pytest.approx((run.folder / "b.txt").stat().st_mtime, abs=5),
    }
    assert re.search("Provided resources: downloads=.*3", run.output)


def test_the_logger_plugin_reports_each_job(run):
    kinds = (events.JobStarted, events.JobFinished)
    expected = [kind(rule) for rule in ("first", "second", "all") for kind in kinds]
    assert [event for event in run.events if isinstance(event, kinds)] == expected


def test_scripts_share_a_process_but_not_its_processor_time(run):
    assert (run.folder / "a.txt").read_text() == (run.folder / "b.txt").read_text()
    first, second = (pd.read_csv(run.folder / f"{n}.tsv", sep="\t")["cpu_time"][0] for n in "ab")
    assert second < 0.5 < first


def test_a_dry_run_plans_a_forced_file_and_sees_its_options(run):
    options = ["--dry-run", "--printshellcmds", "--rerun-triggers", "mtime"]
    seen = Run(run.folder, "b.txt", *options, "--config", "force=[b.txt]").seen
    assert seen["jobs"] == {"second": 1} and seen["outdated"] == ["b.tsv", "b.txt"]
    assert seen["targets"] == ["b.txt"] and seen["is_dry_run"] and seen["has_output_options"]
    assert not (seen["waits_for_jobs"] or seen["reruns_on_params"] or seen["makes_whole_study"])


def test_a_killed_job_is_named_with_its_signal(run):
    failed = Run(run.folder, "killed", check=False)
    failures = [event.text for event in failed.events if isinstance(event, events.Failure)]
    heading, *details = describe_failure(1, {run.folder / "logs/killed.log": ""}, failures, [])
    assert "The step killed was cut short" in heading and "SIGKILL" in "".join(details)


def test_a_deletion_has_no_executor_and_prints_only_the_banner_before_its_files(run):
    deletion = Run(run.folder, "--delete-all-output")
    assert deletion.seen["deleted"] and deletion.seen["executor"] is None
    lines = [line for line in deletion.output.splitlines() if not line.startswith(BANNER)]
    assert sorted(lines) == ["Deleting a.txt", "Deleting b.txt"]
