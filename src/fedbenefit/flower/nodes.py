"""The server's way to its clients, over Flower's Message API."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from flwr.app import Message

from fedbenefit.core.errors import UserError, warn
from fedbenefit.flower.absent import Lost
from fedbenefit.flower.adapter import NonBlockingGrid, is_node_unavailable
from fedbenefit.flower.delivery import Delivery
from fedbenefit.flower.jobs import WaitPolicy
from fedbenefit.flower.messages import HELLO, Reply, Request
from fedbenefit.flower.wire import pack
from fedbenefit.pipeline.clients import Requests

# A node that a question kills, say for lack of memory, must not be asked for ever.
_MAX_TRIES = 3
# Well under the time for which a node that restarts stays offline.
_ROLL_CALL_SECONDS = 0.5
_HOUR = 3600
_YEAR = 365 * 24 * _HOUR


class ConnectedNodes:
    """The nodes of the named clients. Making one waits until they have connected.

    Parameters
    ----------
    grid
        Flower's way to all of a SuperLink's nodes.
    names
        The clients to wait for.
    policy
        How long to wait, and whether a client may be absent.
    check
        Called while waiting. It may raise to end the wait.
    has_keys
        Whether a node must state the name under which its key was admitted.

    Attributes
    ----------
    node_ids : dict
        Flower's id of each connected client's node, by the client's name.
    absent : list of str
        The clients that never connected.
    """

    def __init__(
        self,
        grid: NonBlockingGrid,
        names: Sequence[str],
        policy: WaitPolicy,
        check: Callable[[], None],
        has_keys: bool = False,
    ) -> None:
        self.grid, self.policy, self.check, self.has_keys = grid, policy, check, has_keys
        self.node_ids: dict[str, int] = {}
        self._others: list[str] = []
        self.absent = self._wait_for(names)
        if self.absent and not (policy.allow_absent and len(self.node_ids) >= 2):
            too_few = " Fewer than two clients came." if policy.allow_absent else ""
            raise UserError(
                f"No node for {', '.join(map(repr, self.absent))} connected in "
                f"{policy.connect_timeout:g} s.{too_few} Start each with that name as `--client`, "
                f"or raise `--wait`. Other nodes: {', '.join(self._others) or 'none'}."
            )

    def ask(
        self, question: Callable, requests: Requests, optional: Collection[str] = ()
    ) -> dict[str, Any]:
        """Put a question to clients. One is asked again if a message is lost, or if it reconnects.

        Parameters
        ----------
        question
            The function that each node is to run. Only its name is sent.
        requests
            Its keyword arguments, by client.
        optional
            The clients whose answer is `Lost` if they stay away or give none in time.

        Returns
        -------
        dict
            The answers by client, in the order of `requests`.

        Raises
        ------
        UserError
            If a client refuses, or is lost and not optional.
        """
        unanswered = {name: Request(question.__name__, pack(requests[name])) for name in requests}
        answers: dict[str, Any] = {}
        tries: Counter[str] = Counter()
        while True:
            answers |= self._exchange(unanswered, optional)
            unanswered = {name: unanswered[name] for name in unanswered if name not in answers}
            if not unanswered:
                return {name: answers[name] for name in requests}
            for name in unanswered:
                tries[name] += 1
                if tries[name] == _MAX_TRIES:
                    problem = f"lost its connection {_MAX_TRIES} times over one question"
                    answers[name] = _lost(name, problem, optional)
                del self.node_ids[name]
            for name in self._wait_for([name for name in unanswered if name not in answers]):
                wait = f"{self.policy.connect_timeout:g} s (--wait)"
                problem = f"has lost its connection, and was not back in {wait}"
                answers[name] = _lost(name, problem, optional)
            unanswered = {name: unanswered[name] for name in unanswered if name not in answers}

    def _exchange(
        self, requests: Mapping[str, Request], optional: Collection[str]
    ) -> dict[str, Any]:
        """The answers of the clients that stayed connected."""
        unsent = list(requests)
        names = {self.node_ids[name]: name for name in requests}
        delivery, answers = self._new_delivery(), {}
        deadlines: dict[str, float] = {}
        next_roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        while unsent or delivery.pending:
            if batch := unsent[: self._room(delivery)]:
                del unsent[: len(batch)]
                delivery.send({self.node_ids[name]: requests[name] for name in batch})
                deadlines |= dict.fromkeys(batch, time.monotonic() + self.policy.reply_timeout)
            self.check()
            for node_id, message in delivery.poll().items():
                if not is_node_unavailable(message):
                    answers[names[node_id]] = _answer(names[node_id], message)
            if time.monotonic() > next_roll_call:
                self._drop_offline(delivery)
                next_roll_call = time.monotonic() + _ROLL_CALL_SECONDS
            for node_id in list(delivery.pending):
                if time.monotonic() > deadlines[name := names[node_id]]:
                    wait = f"{self.policy.reply_timeout:g} s (--timeout)"
                    answers[name] = _lost(name, f"gave no answer in {wait}", optional)
                    del delivery.pending[node_id]
        return answers

    def _wait_for(self, names: Sequence[str]) -> list[str]:
        """Ask each new node for its name, and return the clients that did not come in time."""
        deadline = time.monotonic() + self.policy.connect_timeout
        asked, delivery = set(self.node_ids.values()), self._new_delivery()
        while missing := [name for name in names if name not in self.node_ids]:
            if time.monotonic() > deadline:
                break
            online = self._drop_offline(delivery)
            # A node that restarts with its key has the same id, and must be asked again.
            asked &= online | set(self.node_ids.values())
            if batch := sorted(online - asked)[: self._room(delivery)]:
                delivery.send(dict.fromkeys(batch, HELLO))
                asked.update(batch)
            self.check()
            for node_id, message in delivery.poll().items():
                if is_node_unavailable(message):
                    asked.remove(node_id)
                else:
                    self._identify(node_id, message, names)
        return missing

    def _identify(self, node_id: int, message: Message, wanted: Sequence[str]) -> None:
        """Take in a node's reply to `HELLO`."""
        if message.has_error():
            self._others.append(f"one that failed with {message.error.reason!r}")
            return
        reply = Reply.from_message(message)
        name = reply.client or reply.answer["client"]
        if self.has_keys and (admitted := self._admitted_name(node_id)) != name:
            how = f"as {admitted!r}" if admitted else "without a name"
            self._others.append(
                f"one that calls itself {name!r}, but whose key was admitted {how} "
                "(see `fedbenefit flower admit --client`)"
            )
            warn(f"Passed over a node: {self._others[-1]}.")
            return
        if name not in wanted:
            self._others.append(repr(name))
            return
        theirs, ours = _answer(name, message)["version"], version("fedbenefit")
        if name in self.node_ids:
            raise UserError(f"Two nodes call themselves {name!r}. Stop or rename one.")
        if theirs != ours:
            raise UserError(
                f"Client {name!r} has fedbenefit {theirs}, and the server has {ours}. "
                "Install the same version on both."
            )
        self.node_ids[name] = node_id

    def _admitted_name(self, node_id: int) -> str:
        return next((node.name for node in self.grid.get_nodes() if node.node_id == node_id), "")

    def _room(self, delivery: Delivery) -> int | None:
        """How many more nodes may be asked now, or None for any number."""
        limit = self.policy.max_concurrent
        return None if limit is None else limit - len(delivery.pending)

    def _new_delivery(self) -> Delivery:
        # A message must outlive the time-outs. Flower's default is 12 hours.
        longest = max(self.policy.reply_timeout, self.policy.connect_timeout)
        return Delivery(self.grid, ttl=min(longest, _YEAR) + _HOUR)

    def _drop_offline(self, delivery: Delivery) -> set[int]:
        """Stop waiting for the nodes that have left, and return the ids of the connected ones."""
        online = set(self.grid.get_node_ids())
        for node_id in delivery.pending.keys() - online:
            del delivery.pending[node_id]
        return online


def _answer(name: str, message: Message) -> Any:
    if message.has_error():
        raise _failure(name, f"failed with {message.error.reason!r}")
    reply = Reply.from_message(message)
    if reply.refusal is not None:
        raise UserError(f"Client {name!r} stopped: {reply.refusal}")
    return reply.answer


def _lost(name: str, problem: str, optional: Collection[str]) -> Lost:
    if name not in optional:
        raise _failure(name, problem)
    return Lost(problem)


def _failure(name: str, problem: str) -> UserError:
    return UserError(f"Client {name!r} {problem}. Check its node, and run again.")
