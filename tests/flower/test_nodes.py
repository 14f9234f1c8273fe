"""Absent, restarting and slow nodes, and wrong clocks, with stand-ins for the SuperLink."""

import itertools
import os
import re
import time
from email.utils import formatdate
from importlib.metadata import version
from types import SimpleNamespace

import httpx
import pytest
from flwr.app import ConfigRecord, Error, Message, RecordDict
from flwr.common.constant import ErrorCode
from flwr.supercore.task_identity import TaskIdentity

from fedbenefit.cli import build_parser
from fedbenefit.core.errors import UserError
from fedbenefit.flower import delivery, nodes
from fedbenefit.flower.absent import Lost
from fedbenefit.flower.jobs import WaitPolicy
from fedbenefit.flower.memory import forget_old_runs
from fedbenefit.flower.programs import Address
from fedbenefit.flower.session import NodeSession
from fedbenefit.flower.wire import pack


class Grid:
    """Nodes that answer with their names. `leave` is called on each question, with the node."""

    def __init__(self, *names, leave=lambda grid, node: False):
        self.names, self.leave = dict(enumerate(names, 10)), leave
        self.admitted = dict(self.names)
        self.sent, self.replies, self.away = [], {}, {}

    def get_node_ids(self):
        online = [node for node in self.names if not self.away.get(node)]
        self.away = {node: max(0, looks - 1) for node, looks in self.away.items()}
        return online

    def get_nodes(self):
        return [SimpleNamespace(node_id=node, name=self.admitted[node]) for node in self.names]

    def push_messages(self, messages):
        return list(map(self.push, messages))

    def push(self, message):
        self.sent.append(message)
        sent = message.metadata.__dict__["_message_id"] = str(len(self.sent))
        node = message.metadata.dst_node_id
        answer = {"client": self.names[node], "version": version("fedbenefit")}
        if message.content["fedbenefit"]["question"] == "hello" or not self.leave(self, node):
            content = ConfigRecord({"packed": pack({"answer": answer})})
            self.replies[sent] = Message(RecordDict({"fedbenefit": content}), reply_to=message)
        return sent

    def pull_messages(self, sent):
        return [self.replies.pop(each) for each in sent if each in self.replies]


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Each look at the clock takes a second, and sleeping takes none."""
    clock = SimpleNamespace(monotonic=itertools.count().__next__, sleep=lambda seconds: None)
    for module in (nodes, delivery):
        monkeypatch.setattr(module, "time", clock)
    for name in ("_task_id", "_run_id", "_node_id"):
        monkeypatch.setattr(TaskIdentity, name, 1)


def question():
    pass


def ask(grid, names="ab", **policy):
    connected = nodes.ConnectedNodes(grid, list(names), WaitPolicy(**policy), lambda: None)
    answers = connected.ask(question, {name: {} for name in connected.node_ids})
    return connected, sorted(answer["client"] for answer in answers.values())


def leaving(times, looks=3, new_id=False):
    left = iter(range(times))

    def leave(grid, node):
        if grid.names[node] != "b" or next(left, None) is None:
            return False
        if new_id:
            grid.names[node + 100] = grid.names.pop(node)
        grid.away[node] = looks
        return True

    return leave


def test_a_site_that_never_comes_is_named():
    with pytest.raises(UserError, match=r"No node for 'c' connected .* Other nodes: 'x'"):
        ask(Grid("a", "b", "x"), "abc")


def test_the_server_can_go_on_without_it_if_two_remain():
    connected, answered = ask(Grid("a", "b"), "abc", allow_absent=True)
    assert (connected.absent, answered) == (["c"], ["a", "b"])
    with pytest.raises(UserError, match=r"'b', 'c' connected .* Fewer than two"):
        ask(Grid("a"), "abc", allow_absent=True)


@pytest.mark.parametrize("new_id", [False, True], ids=["with its key", "without a key"])
def test_only_the_node_that_restarts_is_asked_again(new_id):
    grid = Grid("a", "b", leave=leaving(2, new_id=new_id))
    assert ask(grid)[1] == ["a", "b"]
    assert sum(message.metadata.dst_node_id == 10 for message in grid.sent) == 2


@pytest.mark.parametrize(
    ("leave", "message"),
    [
        (leaving(1, looks=10**6), "has lost its connection, and was not back in 300 s"),
        (leaving(3), "lost its connection 3 times"),
        (leaving(10**6, looks=0), "gave no answer in 3600 s"),
    ],
)
def test_a_node_that_does_not_answer_is_named(leave, message):
    with pytest.raises(UserError, match=f"Client 'b' {message}"):
        ask(Grid("a", "b", leave=leave), allow_absent=True)


@pytest.mark.parametrize("leave", [leaving(1, looks=10**6), leaving(3), leaving(10**6, looks=0)])
def test_the_run_goes_on_without_a_node_that_is_optional(leave):
    connected = nodes.ConnectedNodes(Grid("a", "b", leave=leave), "ab", WaitPolicy(), lambda: None)
    answers = connected.ask(question, {"a": {}, "b": {}}, optional={"b"})
    assert answers["a"]["client"] == "a" and isinstance(answers["b"], Lost)


@pytest.mark.parametrize(("admitted", "words"), [("c", "admitted as 'c'"), ("", "without a name")])
def test_a_key_speaks_only_for_the_site_that_it_was_admitted_as(admitted, words):
    grid = Grid("a", "b", "b")
    grid.admitted[11] = admitted
    with pytest.warns(UserWarning, match=f"calls itself 'b', but .* {words}"):
        connected = nodes.ConnectedNodes(grid, "ab", WaitPolicy(), lambda: None, has_keys=True)
    assert connected.node_ids == {"a": 10, "b": 12}


def questions(grid):
    return [message.content["fedbenefit"]["question"] for message in grid.sent]


@pytest.mark.parametrize("lost", [{1}, {3}, {3, 4}, {3, 5}, {3, 5, 6}], ids=str)
def test_lost_messages_are_sent_again(lost):
    grid = Grid("a", "b")
    pull = grid.pull_messages
    grid.pull_messages = lambda sent: pull([each for each in sent if int(each) not in lost])
    assert ask(grid)[1] == ["a", "b"]


def test_a_reply_whose_upload_expired_is_asked_for_again():
    grid = Grid("a")

    def pull(sent):
        if "2" in sent:
            grid.replies["2"] = Message(Error(ErrorCode.MESSAGE_UNAVAILABLE), reply_to=grid.sent[1])
        return Grid.pull_messages(grid, sent)

    grid.pull_messages = pull
    assert ask(grid, "a")[1] == ["a"]


def test_a_busy_node_is_asked_once_and_seldom_pinged():
    grid, looks = Grid("a"), itertools.count()
    pull = grid.pull_messages
    grid.pull_messages = lambda sent: [] if 0 < next(looks) < 400 else pull(sent)
    assert ask(grid, "a")[1] == ["a"]
    assert questions(grid).count("question") == 1 and questions(grid).count("hello") <= 10


def test_a_message_outlives_a_long_timeout():
    grid = Grid("a", "b")
    ask(grid, reply_timeout=48 * 3600)
    assert min(message.metadata.ttl for message in grid.sent) > 48 * 3600


@pytest.mark.parametrize(
    ("ahead", "message"),
    [
        (60, r"clock is about 6\d s ahead of"),
        (-905, r"clock is about 90\d s behind"),
        (0, "does not accept this node"),
        (-60, "does not accept this node"),
    ],
)
def test_a_refused_node_is_told_of_a_wrong_clock(tmp_path, monkeypatch, ahead, message):
    def get(url, verify):
        return httpx.Response(404, headers={"date": formatdate(time.time() - ahead, usegmt=True)})

    monkeypatch.setattr(httpx, "get", get)
    session = NodeSession(Address("127.0.0.1:1"), None, tmp_path)
    assert re.search(message, str(session.explain_rejection()))


def test_a_node_cannot_be_started_twice(tmp_path):
    first, second = (NodeSession(Address("127.0.0.1:1"), None, tmp_path) for _ in range(2))
    with first, pytest.raises(UserError, match="running already"), second:
        pass


def test_a_node_keeps_the_state_of_its_last_runs_only(tmp_path):
    for run in range(20):
        (file := tmp_path / f"run-{100 - run}.pb").touch()
        os.utime(file, (run, run))
    (tmp_path / "id").touch()
    forget_old_runs(tmp_path.glob("run-*.pb"))
    assert {f.name for f in tmp_path.iterdir()} == {"id", *(f"run-{n}.pb" for n in range(81, 89))}


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "soon"])
def test_a_wait_must_be_some_seconds(seconds, capsys):
    words = ["flower", "run", "a.yaml", "--out", "a", "--insecure", "--superlink", "127.0.0.1:1"]
    with pytest.raises(SystemExit):
        build_parser().parse_args([*words, "--timeout", seconds])
    assert "seconds above 0" in capsys.readouterr().err
