"""The server's way to its clients, over Flower's Message API."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from flwr.app import Message
from flwr.common.constant import ErrorCode
from flwr.serverapp import Grid

from fedbenefit.core.errors import UserError
from fedbenefit.flower.delivery import HELLO, Delivery
from fedbenefit.flower.jobs import Patience
from fedbenefit.flower.wire import pack, unpack
from fedbenefit.pipeline.clients import Requests

# A node that a question kills, say for lack of memory, must not be asked for ever.
_MOST_TRIES = 3
_YEAR = 365 * 24 * 3600


class Nodes:
    """The named clients among a SuperLink's nodes. All that are asked answer, or it is an error."""

    def __init__(
        self, grid: Grid, names: Sequence[str], patience: Patience, check: Callable[[], None]
    ) -> None:
        """Waits until all have connected. `check` is called while waiting, and may raise."""
        self.grid, self.patience, self.check = grid, patience, check
        self.nodes: dict[str, int] = {}
        self._others: list[str] = []
        self.absent = self._find(names)
        """The clients that never connected, which `nodes` lacks."""
        if self.absent and not (patience.allow_absent and len(self.nodes) >= 2):
            too_few = " Fewer than two clients came." if patience.allow_absent else ""
            raise UserError(
                f"No node for {', '.join(map(repr, self.absent))} connected in "
                f"{patience.join:g} s.{too_few} Start each with that name as `--client`, or "
                f"raise `--wait`. Other nodes: {', '.join(self._others) or 'none'}."
            )

    def ask(self, question: Callable, requests: Requests) -> dict[str, Any]:
        """Send each client its request, and return the answers in the same order.

        A client is asked again if a message is lost, or if it leaves and comes back.
        """
        # Packed once, because a node knows a repeat by its bytes.
        packed = {name: pack(request) for name, request in requests.items()}
        answers: dict[str, Any] = {}
        tries: Counter[str] = Counter()
        while left := self._collect(question.__name__, packed, answers):
            tries.update(left)
            for name in left:
                if tries[name] == _MOST_TRIES:
                    raise _lost(name, f"lost its connection {_MOST_TRIES} times over one question")
                del self.nodes[name]
            if gone := self._find(left):
                wait = f"{self.patience.join:g} s (--wait)"
                raise _lost(gone[0], f"has lost its connection, and was not back in {wait}")
        return {name: answers[name] for name in requests}

    def _collect(
        self, question: str, packed: Mapping[str, bytes], answers: dict[str, Any]
    ) -> list[str]:
        """Adds to `answers`, and returns the clients that left without giving one."""
        unsent = [name for name in packed if name not in answers]
        names = {self.nodes[name]: name for name in unsent}
        delivery, deadlines = self._delivery(), {}
        while unsent or delivery.pending:
            while unsent and self._has_room(delivery):
                node = self.nodes[unsent.pop(0)]
                delivery.send(node, question, packed[names[node]])
                deadlines[node] = time.monotonic() + self.patience.reply
            self.check()
            for node, reply in delivery.replies().items():
                if not _has_left(reply):
                    answers[names[node]] = _answer(names[node], reply)
            self._online(delivery)
            for node in delivery.pending:
                if time.monotonic() > deadlines[node]:
                    wait = f"{self.patience.reply:g} s (--timeout)"
                    raise _lost(names[node], f"gave no answer in {wait}")
        return [name for name in packed if name not in answers]

    def _find(self, names: Sequence[str]) -> list[str]:
        """Waits for these clients, and returns those that did not come."""
        deadline = time.monotonic() + self.patience.join
        greeted, delivery = set(self.nodes.values()), self._delivery()
        while missing := [name for name in names if name not in self.nodes]:
            if time.monotonic() > deadline:
                break
            online = self._online(delivery)
            # A node that restarts with its key has the same id, and must be greeted again.
            greeted &= online | set(self.nodes.values())
            for node in online - greeted:
                if self._has_room(delivery):
                    delivery.send(node, HELLO, pack({}))
                    greeted.add(node)
            self.check()
            for node, reply in delivery.replies().items():
                if _has_left(reply):
                    greeted.remove(node)
                elif reply.has_error():
                    self._others.append(f"one that failed with {reply.error.reason!r}")
                elif (name := _name(reply)) in names:
                    self._admit(name, _answer(name, reply)["version"], node)
                else:
                    self._others.append(repr(name))
        return missing

    def _admit(self, name: str, theirs: str, node: int) -> None:
        if name in self.nodes:
            raise UserError(f"Two nodes call themselves {name!r}. Stop or rename one.")
        if theirs != (ours := version("fedbenefit")):
            raise UserError(
                f"Client {name!r} has fedbenefit {theirs}, and the server has {ours}. "
                "Install the same version on both."
            )
        self.nodes[name] = node

    def _has_room(self, delivery: Delivery) -> bool:
        return self.patience.at_once is None or len(delivery.pending) < self.patience.at_once

    def _delivery(self) -> Delivery:
        # A message must outlive our patience. Flower's own limit is 12 hours.
        return Delivery(self.grid, min(max(self.patience.reply, self.patience.join), _YEAR) + 3600)

    def _online(self, delivery: Delivery) -> set[int]:
        """The connected nodes. The others are awaited no longer."""
        online = set(self.grid.get_node_ids())
        for node in delivery.pending.keys() - online:
            del delivery.pending[node]
        return online


def _has_left(reply: Message) -> bool:
    return reply.has_error() and reply.error.code == ErrorCode.NODE_UNAVAILABLE


def _body(reply: Message) -> Any:
    content: Any = reply.content["fedbenefit"]["packed"]
    return unpack(content)


def _name(greeting: Message) -> str:
    """A node that cannot answer a greeting gives its name beside its refusal."""
    body = _body(greeting)
    return body.get("answer", body)["client"]


def _answer(name: str, reply: Message) -> Any:
    if reply.has_error():
        raise _lost(name, f"failed with {reply.error.reason!r}")
    body = _body(reply)
    if "refusal" in body:
        raise UserError(f"Client {name!r} stopped: {body['refusal']}")
    return body["answer"]


def _lost(name: str, what: str) -> UserError:
    return UserError(f"Client {name!r} {what}. Check its node, and run again.")
