"""Questions on their way to nodes. Flower never resends a message, so a lost one is sent again.

Silence alone does not tell a lost question from a hard one. But a node takes its messages in order,
so if it answers a later greeting first, the question or its answer was lost.
"""

import time
from dataclasses import dataclass, field

from flwr.app import ConfigRecord, Message, RecordDict
from flwr.common.constant import ErrorCode
from flwr.serverapp import Grid

from fedbenefit.flower.wire import pack

HELLO = "hello"
# Flower's own `send_and_receive` looks for replies every three seconds.
_POLL = 0.2
# Seconds of silence before the first greeting. They double, so that few wait for a busy node.
_FIRST_PAUSE = 5.0


@dataclass
class _Pending:
    question: str
    packed: bytes
    pause: float
    greet_at: float
    message: str | None = None
    """The id of its latest message, unless the SuperLink did not take that."""
    greetings: list[str] = field(default_factory=list)
    """The ids of those sent since."""


class Delivery:
    """At most one open question per node."""

    def __init__(self, grid: Grid, ttl: float) -> None:
        self.grid, self.ttl = grid, ttl
        self.pending: dict[int, _Pending] = {}

    def send(self, node: int, question: str, packed: bytes) -> None:
        greet_at = time.monotonic() + _FIRST_PAUSE
        message = self._push(node, question, packed)
        self.pending[node] = _Pending(question, packed, _FIRST_PAUSE, greet_at, message)

    def replies(self) -> dict[int, Message]:
        """Waits a moment, and gives the replies that have come, by node."""
        time.sleep(_POLL)
        ids = [i for each in self.pending.values() for i in (each.message, *each.greetings) if i]
        pulled = self.grid.pull_messages(ids) if ids else ()
        came = {reply.metadata.reply_to_message_id: reply for reply in pulled}
        replies = {}
        for node, each in list(self.pending.items()):
            reply = came.get(each.message or "")
            if reply and not _is_lost(reply):
                replies[node] = reply
                del self.pending[node]
            elif reply or any(greeting in came for greeting in each.greetings):
                self.send(node, each.question, each.packed)
            elif time.monotonic() > each.greet_at:
                each.greetings += filter(None, [self._push(node, HELLO, pack({}))])
                each.pause *= 2
                each.greet_at = time.monotonic() + each.pause
        return replies

    def _push(self, node: int, question: str, packed: bytes) -> str | None:
        content = ConfigRecord({"question": question, "packed": packed})
        message = Message(RecordDict({"fedbenefit": content}), node, "query", ttl=self.ttl)
        return next(iter(self.grid.push_messages([message])), None)


def _is_lost(reply: Message) -> bool:
    lost = (ErrorCode.MESSAGE_UNAVAILABLE, ErrorCode.REPLY_MESSAGE_UNAVAILABLE)
    return reply.has_error() and reply.error.code in lost
