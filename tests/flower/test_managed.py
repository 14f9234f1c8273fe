"""`runtime: flower`, over a real SuperLink and real SuperNodes on loopback."""

import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import builders
import numpy as np
import psutil
import pytest
from workflows import Workspace, alive, tiny

from fedbenefit.core.errors import UserError
from fedbenefit.flower import managed
from fedbenefit.flower.managed import Managed
from fedbenefit.methods.base import Method
from fedbenefit.methods.registry import BUILT_IN, method_class
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.training.runs import Run

FEDERATED = [name for name in BUILT_IN if issubclass(method_class(name), Method)]
OWN_METHOD = """
from fedbenefit.methods.base import Method

class Equal(Method):
    def shares(self, sizes):
        return dict.fromkeys(sizes, 1)
"""


class Watcher:
    """Notes the processes that this test starts, and the addresses that they use."""

    def __init__(self):
        self.before = set(psutil.Process().children(recursive=True))
        self.processes, self.hosts = set(), set()

    def look(self, line=""):
        self.processes |= set(psutil.Process().children(recursive=True)) - self.before
        for process in alive(self.processes):
            with suppress(psutil.Error):
                for connection in process.net_connections():
                    self.hosts |= {end.ip for end in (connection.laddr, connection.raddr) if end}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Every method in one Flower run, and the same in process."""
    clients = builders.dataset(clients=2).train
    file = tmp_path_factory.mktemp("own method") / "equal.py"
    file.write_text(OWN_METHOD)
    trainings = {name: builders.training(name, clients, rounds=2) for name in FEDERATED}
    trainings["own"] = builders.training(f"{file}:Equal", clients, rounds=2)
    trainings["cluster"] = builders.training("fedminmax", ["c1"], "region", rounds=1)
    runtime, states = InProcess(clients), {name: {} for name in clients}
    expected = runtime.run(list(trainings.values()))
    watcher = Watcher()
    flower = Managed(clients)
    with patch.object(managed, "submit", partial(managed.submit, progress=watcher.look)):
        found = flower.run(list(trainings.values()), states)
    pairs = dict(zip(trainings, zip(found, expected, strict=True), strict=True))
    kept = [
        own[trainings["ditto"].key]["own"] for own in (states["c1"], runtime.clients["c1"].states)
    ]
    return SimpleNamespace(pairs=pairs, kept=kept, watcher=watcher, folder=flower.link.log.parent)


@pytest.mark.parametrize("name", [*FEDERATED, "own", "cluster"])
def test_the_weights_are_those_of_the_in_process_runtime(both, name):
    found, expected = both.pairs[name]
    assert np.abs(expected[-1] - expected[0]).max() > 1e-3
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


def test_the_personal_models_come_back_from_the_nodes(both):
    np.testing.assert_allclose(*both.kept, rtol=0, atol=1e-5)


def test_it_stays_on_loopback_and_leaves_nothing_behind(both):
    assert both.watcher.hosts == {"127.0.0.1"}
    assert len(both.watcher.processes) >= 6
    assert not alive(both.watcher.processes)
    assert not both.folder.exists()


def test_a_node_that_dies_is_named(monkeypatch):
    monkeypatch.setattr(managed, "supernode_command", lambda *_: ["sh", "-c", "exit 9"])
    clients, watcher = builders.dataset(clients=1).train, Watcher()
    with pytest.raises(UserError, match=r"Client 'c0' lost its SuperNode, .* status 9"):
        Managed(clients).run([builders.training("fedavg", clients)])
    watcher.look()
    assert not alive(watcher.processes)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_a_stopped_job_leaves_nothing_behind(number):
    # Like a SuperLink, the stand-in starts a child in a session of its own.
    link = "import subprocess; subprocess.run(['sleep', '600'], start_new_session=True)"
    script = (
        "import sys; from fedbenefit.flower.processes import Processes\n"
        "with Processes() as processes:\n"
        f"    processes.start('link', [sys.executable, '-c', {link!r}]).process.wait()"
    )
    job = psutil.Popen(
        [sys.executable, "-c", script],
        stderr=subprocess.DEVNULL,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    # The reaper, the stand-in and its child.
    while len(started := job.children(recursive=True)) < 3:
        assert job.poll() is None
        time.sleep(0.1)
    folder = Path(min(job.children(), key=psutil.Process.create_time).cmdline()[-1])
    assert folder.is_dir()
    job.send_signal(number)
    job.wait(60)
    deadline = time.monotonic() + 30
    while alive(started) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not alive(started)
    assert not folder.exists()


def test_a_workflow_job_gives_the_same_run_and_keeps_its_tuning(tmp_path):
    study = tiny(
        acs={"groups": {"A": ["SD"], "B": ["RI"]}},
        settings={"fedminmax": {"params": {"rounds": 1}}},
    )
    on_flower = study | {"runtime": "flower"}
    workspace, target = Workspace(tmp_path), "results/tiny/runs/income/fedminmax-mixed-SEX.npz"
    workspace.run(target, study=study)
    expected = Run.load(tmp_path / target)
    done = workspace.run(target, study=on_flower)
    assert done.rules == {"train_together"}
    assert re.search(r"Provided resources: superlinks=\D*1\b", done.output)
    found = Run.load(tmp_path / target)
    for client, outcome in expected.outcomes.items():
        weights = [[model.weights for model in o.models] for o in (found.outcomes[client], outcome)]
        np.testing.assert_allclose(*weights, rtol=0, atol=1e-5)
