"""The long-lived processes that run the workflow's scripts."""

import json
import subprocess

import psutil
import pytest

from fedbenefit.workflow.workers import Worker

REPORT = """
import json, os, sys, tempfile
seen = dict(pid=os.getpid(), path=len(sys.path), scratch=tempfile.gettempdir())
seen |= dict(earlier="left" in globals(), imported="wave" in sys.modules)
import wave
left = sys.path.append("more")
open({out!r}, "w").write(json.dumps(seen))
"""


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.connection.close()
    worker.process.wait(30)  # It ends with its line, as it does when Snakemake is killed.


@pytest.fixture
def run(worker, tmp_path):
    def run(text, scratch=None):
        (tmp_path / "script.py").write_text(text)
        return worker.run(str(tmp_path / "script.py"), scratch)

    return run


def test_scripts_share_their_imports_but_not_their_names(run, tmp_path):
    out, seen = tmp_path / "seen.json", []
    for scratch in (None, str(tmp_path)):
        assert run(REPORT.format(out=str(out)), scratch)
        seen.append(json.loads(out.read_text()))
    assert (seen[0]["imported"], seen[0]["earlier"]) == (False, False)
    assert seen[1] == seen[0] | {"imported": True, "scratch": str(tmp_path)}


@pytest.mark.parametrize(("text", "code"), [("raise SystemExit(3)", 3), ("1 / 0", 1)])
def test_a_failed_script_fails_its_job(run, text, code):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run(text)
    assert failure.value.returncode == code


def test_a_kill_is_noticed_though_the_job_has_forked(run, tmp_path):
    note = tmp_path / "child"
    text = f"""
import os, time
if child := os.fork():
    open({str(note)!r}, "w").write(str(child))
    os.kill(os.getpid(), 9)
time.sleep(120)
os._exit(0)
"""
    with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
        run(text)
    child = psutil.Process(int(note.read_text()))
    assert child.status() != psutil.STATUS_ZOMBIE
    child.kill()


def test_a_users_method_passes_no_state_to_the_next_job(run, tmp_path):
    file = tmp_path / "own.py"
    file.write_text("import fedbenefit\nclass Own(fedbenefit.Method): pass")
    load = "from fedbenefit.methods.registry import method_class; method_class({!r})"
    assert run(load.format("fedavg"))
    assert not run(load.format(f"{file}:Own"))


def test_a_large_jobs_memory_goes_back(run):
    assert run("freed = b'x' * 700_000_000")
    assert not run("import sys; sys.kept = b'x' * 700_000_000")
