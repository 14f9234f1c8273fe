"""A node that is asked a question twice, or whose disk fills up, without a SuperLink."""

import errno
import json
import resource
from pathlib import Path
from types import SimpleNamespace

import builders
import numpy as np
import pytest
from flower_page import write_federation
from flwr.supercore.task_identity import TaskIdentity

from fedbenefit.cli import build_parser
from fedbenefit.cli.flower.decide import task_of
from fedbenefit.config.federation import read_federation
from fedbenefit.core.rows import width_of
from fedbenefit.flower import answers, server_app
from fedbenefit.flower.jobs import PROGRESS, Job
from fedbenefit.flower.messages import Reply, Request
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.sent import LOG, record
from fedbenefit.flower.supernode import run_client_app
from fedbenefit.flower.wire import pack
from fedbenefit.runtimes.protocol import Payload


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name in ("_task_id", "_run_id", "_node_id"):
        monkeypatch.setattr(TaskIdentity, name, 1)
    write_federation(tmp_path)
    return NodeConfig(
        client="north", data=str(tmp_path / "north.csv"), folder=str(tmp_path / "out")
    )


def ask(site, home, question, request):
    """Nothing but `home` lasts between questions, as after a restart."""
    message = Request(question, pack(request)).to_message(node_id=1)
    return Reply.from_message(run_client_app(message, site, home)).body()


def test_a_repeated_round_gets_no_fresh_noise(site, tmp_path):
    study = read_federation(tmp_path / "federation.yaml")
    start = Payload(np.zeros(width_of(study.encodings["default"]) + 1, np.float32), {})
    request = {
        "study": study.model_dump(mode="json", exclude_unset=True),
        "encoding": "default",
        "trainings": [builders.training("puffle_private", ["north"], noise="system")],
        "round": 0,
        "payloads": {0: start},
    }

    def weights(home):
        return ask(site, home, "train_round", request)["answer"][0].weights

    first = weights(tmp_path / "home")
    ask(site, tmp_path / "home", "hello", {})
    np.testing.assert_array_equal(weights(tmp_path / "home"), first)
    assert (weights(tmp_path / "another") != first).any()
    lines = [json.loads(line) for line in (tmp_path / "out" / LOG).read_text().splitlines()]
    assert [list(line["sent"]) for line in lines[::2]] == [["answer"], ["repeat"]]


def test_a_decision_survives_repeated_questions_and_an_absent_site(site, tmp_path, monkeypatch):
    words = "flower decide --clients north,south,west --label approved --positive yes"
    words += " --sensitive sex --insecure --superlink 127.0.0.1:1 --out"
    names, task = task_of(build_parser().parse_args([*words.split(), str(tmp_path / "server")]))
    asked = []

    def twice(question, requests, optional):
        asked.append(question.__name__)
        found = {}
        for name, request in requests.items():
            own = NodeConfig(
                client=name, data=f"{tmp_path / name}.csv", folder=str(tmp_path / name)
            )
            home = tmp_path / f"{name}-home"
            first, second = (ask(own, home, asked[-1], request) for _ in range(2))
            assert pack(first) == pack(second)
            found[name] = second["answer"]
        return found

    connected = SimpleNamespace(absent=["west"], ask=twice)
    monkeypatch.setattr(server_app, "ConnectedNodes", lambda *_: connected)
    server_app._work(Job(clients=names, task=task, cwd=str(Path.cwd())), None, tmp_path)
    assert "The site 'west' never connected" in (tmp_path / PROGRESS).read_text()
    assert asked[-1] == "conclusion"


@pytest.mark.parametrize(
    "writer", ["flower.client_app.record", "flower.supernode.atomic", "flower.answers.answer"]
)
def test_a_full_disk_is_named_at_the_node_and_to_the_server(
    site, tmp_path, monkeypatch, capsys, writer
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(answers, "answer", lambda *_: "figures")
    with monkeypatch.context() as patch:
        patch.setattr(f"fedbenefit.{writer}", full)
        body = ask(site, tmp_path / "home", "count", {})
    assert "answer" not in body and "No space left on device" in body["refusal"]
    assert "No space left on device" in capsys.readouterr().err
    assert ask(site, tmp_path / "home", "count", {}) == {"answer": "figures"}


def test_a_failed_record_leaves_no_half_line(site, tmp_path):
    record(site, "first", 1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            record(site, "second", "x" * 2000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    record(site, "third", 3)
    lines = (tmp_path / "out" / LOG).read_text().splitlines()
    assert [json.loads(line)["sent"] for line in lines] == [1, 3]
