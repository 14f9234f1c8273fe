"""Requests on their way to nodes. Flower never resends a message, so a lost one is sent again.

Silence alone does not tell a lost request from a slow one. But a node takes its messages in order,
so if it answers a later ping first, the request or its reply was lost.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from flwr.app import Message

from fedbenefit.flower.adapter import NonBlockingGrid, is_message_unavailable
from fedbenefit.flower.messages import HELLO, Request, poll_interval

# The interval doubles after each ping, so that few pings queue up at a busy node.
_FIRST_PING_SECONDS = 5.0


@dataclass
class _Pending:
    request: Request
    message_id: str | None
    """None if the SuperLink did not take the message."""
    next_ping: float
    ping_interval: float = _FIRST_PING_SECONDS
    ping_ids: list[str] = field(default_factory=list)


class Delivery:
    """At-least-once delivery, of at most one open request per node.

    Parameters
    ----------
    grid
        Flower's way to the nodes.
    ttl
        Seconds for which the SuperLink keeps a message.
    """

    def __init__(self, grid: NonBlockingGrid, ttl: float) -> None:
        self.grid, self.ttl = grid, ttl
        self.pending: dict[int, _Pending] = {}
        self._last_event = time.monotonic()

    def send(self, requests: Mapping[int, Request]) -> None:
        """Send requests by node id. Each stays in `pending` until `poll` returns its reply."""
        message_ids = self._push(requests)
        next_ping = time.monotonic() + _FIRST_PING_SECONDS
        for node_id, request in requests.items():
            self.pending[node_id] = _Pending(request, message_ids.get(node_id), next_ping)

    def poll(self) -> dict[int, Message]:
        """Wait a moment, fetch replies, resend what was lost, and ping the silent nodes.

        Returns
        -------
        dict
            The replies that have come, by node id.
        """
        # There is only one server, so it can look twice as often as a node.
        time.sleep(poll_interval(time.monotonic() - self._last_event) / 2)
        arrived, replies = self._pull(), {}
        if arrived:
            self._last_event = time.monotonic()
        for node_id, pending in list(self.pending.items()):
            reply = arrived.get(pending.message_id or "")
            if reply and not is_message_unavailable(reply):
                replies[node_id] = reply
                del self.pending[node_id]
            elif reply or any(ping_id in arrived for ping_id in pending.ping_ids):
                self.send({node_id: pending.request})
            elif time.monotonic() > pending.next_ping:
                self._ping(node_id, pending)
        return replies

    def _ping(self, node_id: int, pending: _Pending) -> None:
        if ping_id := self._push({node_id: HELLO}).get(node_id):
            pending.ping_ids.append(ping_id)
        pending.ping_interval *= 2
        pending.next_ping = time.monotonic() + pending.ping_interval

    def _push(self, requests: Mapping[int, Request]) -> dict[int, str | None]:
        """In one call, in which equal requests are uploaded once."""
        messages = [request.to_message(node_id, self.ttl) for node_id, request in requests.items()]
        return dict(zip(requests, self.grid.push_messages(messages), strict=False))

    def _pull(self) -> dict[str, Message]:
        """The replies that have come, by the id of the message that each answers."""
        awaited = [each.message_id for each in self.pending.values() if each.message_id]
        awaited += [ping_id for each in self.pending.values() for ping_id in each.ping_ids]
        if not awaited:
            return {}
        return {r.metadata.reply_to_message_id: r for r in self.grid.pull_messages(awaited)}
