"""Going on after SIGKILL: within a tuning job, and for a whole study."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from builders import dataset
from workflows import FEDBENEFIT, Workspace, alive, call, with_study

from fedbenefit.config.specs import RunSpec, Search
from fedbenefit.core.journal import Journal
from fedbenefit.methods.registry import method_class
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.training.tuning import tune
from fedbenefit.workflow.job import RUN_LOG

RESULTS = "results/tiny"
TABLES = [f"{RESULTS}/tables/{name}.csv" for name in ("data", "tuning", "benefit", "clients")]
RUN = [*FEDBENEFIT, "run", "study.yaml", *TABLES, "--cores", "1"]
# Each is killed as soon as it has written such a file. Logs are written when a job starts, and
# outputs just before Snakemake learns that it has finished.
MOMENTS = [
    ".lock",
    "data/income/clients/*.parquet",
    "tuning/income/puffle-*.journal",
    "logs/train_together/income/*.log",
    "tables/benefit.csv",
]


@pytest.fixture
def trained(monkeypatch):
    """Gains an entry for each model that is trained."""
    seen, run = [], InProcess.run
    monkeypatch.setattr(InProcess, "run", lambda self, each: seen.extend(each) or run(self, each))
    return seen


def search(method, journal=None):
    space = {**method_class(method).space, "rounds": 3}
    names = {"dataset": "data", "method": method, "use": method, "federation": "mixed"}
    spec = RunSpec(**names, intervention="sex", space=space, seed=3, target=0.1)
    how = Search(trials=16, validation_share=0.2, disparity="pooled", min_gain=0.01)
    return json.dumps(tune(spec, how, dataset(), {}, journal))


# The sampler draws ten trials at random, and models the scores from then on.
@pytest.mark.parametrize("finished", [3, 12])
def test_a_search_goes_on_from_its_finished_trials(tmp_path, trained, finished):
    unbroken, file = search("puffle"), tmp_path / "journal"
    assert search("puffle", Journal(file, "key")) == unbroken
    lines = file.read_text().split("\n")[1:]
    file.write_text("\n".join([*lines[:finished], lines[finished][:-9]]))
    trained.clear()
    assert search("puffle", Journal(file, "key")) == unbroken
    assert len(trained) == 16 - finished
    # The torn line has not spoiled the one after it.
    assert search("puffle", Journal(file, "key")) == unbroken
    assert len(trained) == 16 - finished


def test_a_grid_is_recalled_too(tmp_path, trained):
    first = search("fedminmax", Journal(tmp_path / "journal", "key"))
    trained.clear()
    assert search("fedminmax", Journal(tmp_path / "journal", "key")) == first
    assert not trained


def test_steps_from_another_key_and_damaged_lines_are_ignored(tmp_path):
    file = tmp_path / "journal"
    file.write_bytes(b'\0\0\xff\n7\n{"step": []}\n')
    assert Journal(file, {"data": "old"}).recall([1], lambda: "old") == "old"
    assert Journal(file, {"data": "new"}).recall([1], lambda: "new") == "new"
    assert Journal(file, {"data": "old"}).recall([1], lambda: "again") == "old"


@contextmanager
def running_until(folder, pattern):
    """Start the study, yield once it has written a file like `pattern`, and kill all of it."""

    def written():
        with suppress(FileNotFoundError):
            return {(file, file.stat().st_mtime_ns) for file in (folder / RESULTS).glob(pattern)}
        return set()

    before, log, deadline = written(), folder / "output.txt", time.monotonic() + 600
    with log.open("w") as stream:
        process = subprocess.Popen(
            RUN, cwd=folder, stdout=stream, stderr=stream, start_new_session=True
        )
    try:
        while not written() - before:
            assert process.poll() is None, f"ended before {pattern}:\n{log.read_text()[-4000:]}"
            assert time.monotonic() < deadline, f"no {pattern}"
            time.sleep(0.01)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_kills_cores_and_the_hash_seed_leave_the_tables_the_same(tmp_path, finished, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    folder = with_study(tmp_path)
    for pattern in MOMENTS:
        with running_until(folder, pattern) as process:
            pass
        assert process.returncode == -signal.SIGKILL
        if pattern.endswith("journal"):
            assert list(folder.rglob("*.journal"))
    (folder / RESULTS / "tables" / ".benefit.csv.0123abcd.part").write_text("half a tab")
    (folder / RESULTS / "tables" / ".notes.part").write_text("the user's own")
    call(RUN, folder)
    assert Workspace(folder).contents(TABLES) == finished.contents(TABLES)
    assert [file.name for file in (folder / RESULTS).rglob("*.part")] == [".notes.part"]
    assert not list(folder.rglob("*.journal"))


def survivors_of_a_kill(process):
    """Kill it alone, as the system does when memory runs out."""
    family, deadline = psutil.Process(process.pid).children(recursive=True), time.monotonic() + 30
    assert len(family) >= 2
    process.kill()
    process.wait()
    while (family := alive(family)) and time.monotonic() < deadline:
        time.sleep(0.1)
    for child in family:
        child.kill()
    return family


def test_a_killed_command_leaves_nothing_that_holds_the_lock(tmp_path):
    with running_until(with_study(tmp_path), "logs/generate_state/*.log") as process:
        assert not survivors_of_a_kill(process)


def test_a_busy_worker_and_its_pool_end_with_their_parent(tmp_path):
    (tmp_path / "job.py").write_text("""
import functools
from fedbenefit.core.parallel import in_parallel
wait = "import os, time; os.write(1, b'busy'); time.sleep(120)"
in_parallel([functools.partial(exec, wait)] * 2, cores=2)
""")
    parent = "from fedbenefit.workflow.workers import Worker; Worker().run('job.py', None)"
    with subprocess.Popen(
        [sys.executable, "-c", parent], cwd=tmp_path, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.read(8) == b"busybusy"
        assert not survivors_of_a_kill(process)


def test_ctrl_c_ends_a_pool_without_a_traceback():
    script = """
import functools, signal
from fedbenefit.core.parallel import in_parallel
signal.signal(signal.SIGINT, signal.default_int_handler)  # The tests may run in the background.
wait = "import os, time; os.write(1, b'busy'); time.sleep(120)"
try:
    in_parallel([functools.partial(exec, wait)] * 20, cores=2)
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as run:
        assert run.stdout.read(8) == b"busybusy"
        os.killpg(run.pid, signal.SIGINT)
        assert run.communicate(timeout=60) == (b"", b"")


def test_a_pool_ignores_ctrl_c_where_its_parent_does():
    script = """
import functools, signal
from fedbenefit.core.parallel import in_parallel
signal.signal(signal.SIGINT, signal.SIG_IGN)
print(in_parallel([functools.partial(signal.raise_signal, signal.SIGINT)] * 2, cores=2))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[None, None]\n"


def test_a_second_run_of_a_running_study_is_refused(tmp_path):
    folder = with_study(tmp_path)
    with running_until(folder, "logs/generate_state/*.log") as process:
        os.killpg(process.pid, signal.SIGSTOP)
        log = (folder / RESULTS / RUN_LOG).read_text()
        second = call([*FEDBENEFIT, "run", "study.yaml"], folder, check=False)
    assert second.code == 1
    assert log and (folder / RESULTS / RUN_LOG).read_text() == log
    assert "Error: Another run is writing to" in second.output
    assert "Traceback" not in second.output
