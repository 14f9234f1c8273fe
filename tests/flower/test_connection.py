"""A real SuperLink and node, with a proxy between them that loses or refuses responses."""

import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import builders
import loopback
import numpy as np
import pytest

from fedbenefit.core.errors import UserError
from fedbenefit.flower.jobs import Job, Train, WaitPolicy
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.processes import Processes, free_ports, is_listening
from fedbenefit.flower.programs import CONNECTED, LOOPBACK, Address, supernode_command
from fedbenefit.flower.submit import submit
from fedbenefit.flower.wire import pack
from fedbenefit.runtimes.inprocess import InProcess

CLIENTS = builders.dataset(clients=1).train
TRAININGS = [builders.training("fedavg", CLIENTS, rounds=2)]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def link():
    (port,) = free_ports(1)
    with Processes() as processes:
        command = ["flower-superlink", "--insecure", "--host", LOOPBACK, "--port", str(port)]
        processes.start("link", command)
        until(lambda: is_listening(port))
        yield port


@pytest.fixture
def site(link, tmp_path):
    (tmp_path / "rows.npz").write_bytes(pack(CLIENTS["c0"]))
    own = NodeConfig(
        client="c0", data=str(tmp_path / "rows.npz"), encoded=True, folder=str(tmp_path)
    )
    with loopback.proxy(link) as proxy, Processes() as processes:
        address = Address(f"{LOOPBACK}:{proxy.server_port}")
        command = supernode_command(address, own.to_json())
        node = processes.start("node", command)
        until(lambda: node.log_contains(CONNECTED))
        yield SimpleNamespace(node=node, proxy=proxy)
        node.process.terminate()
        node.process.wait(30)


def train(link):
    task = Train(trainings=TRAININGS, width=CLIENTS["c0"].inputs.width)
    policy = WaitPolicy(connect_timeout=40, reply_timeout=60)
    job = Job(clients=["c0"], task=task, cwd=str(Path.cwd()), policy=policy)
    with Processes() as processes:
        return submit(job, Address(f"{LOOPBACK}:{link}"), processes)[0]


def test_a_run_survives_a_lost_response_to_each_call(link, site):
    calls = ("get-run", "pull-object", "confirm-message-received", "push-messages", "push-object")
    # The second message is the run's first question.
    lose, seen = dict.fromkeys(calls, 1) | {"pull-messages": 2}, Counter()

    def fault(path, body):
        call = path.rpartition("/")[2]
        seen[call] += bool(body) or call != "pull-messages"
        if seen[call] == lose.get(call):
            del lose[call]
            return "drop"

    site.proxy.fault = fault
    np.testing.assert_allclose(train(link), InProcess(CLIENTS).run(TRAININGS), rtol=0, atol=1e-5)
    assert not lose and not site.node.stopped


def test_a_reply_that_is_announced_but_never_uploaded_is_asked_for_again(link, site):
    # As if the node were killed in between: the uploads of its second reply go nowhere.
    announced = []

    def swallow(path):
        announced.extend(["reply"] if path.endswith("push-messages") else [])
        return path.endswith("push-object") and len(announced) == 2

    site.proxy.swallow = swallow
    # Flower itself would wait 180 s for them, which is longer than this run's time-out.
    np.testing.assert_allclose(train(link), InProcess(CLIENTS).run(TRAININGS), rtol=0, atol=1e-5)
    assert len(announced) > 4


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_ends_the_run_and_the_node_goes_on(link, site, tmp_path):
    (tmp_path / "sent.jsonl").symlink_to("/dev/full")
    with pytest.raises(UserError, match=r"Client 'c0' stopped: .* No space left on device"):
        train(link)
    assert site.node.log_contains("No space left on device") and not site.node.log_contains("key")
    assert not site.node.stopped


@pytest.mark.parametrize(("status", "words"), [(401, "does not accept this node"), (500, "'500 ")])
def test_a_node_that_is_refused_later_says_so_and_fails(site, status, words):
    site.proxy.fault = lambda path, body: status if path.endswith("pull-messages") else None
    assert site.node.process.wait(60) == 1
    assert words in site.node.log_tail().splitlines()[-1]
