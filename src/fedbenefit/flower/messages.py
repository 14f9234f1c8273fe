"""What the server and a node put into Flower's messages."""

from dataclasses import dataclass
from typing import Any, Self

from flwr.app import ConfigRecord, Message, RecordDict

from fedbenefit.flower.wire import pack, unpack

RECORD = "fedbenefit"


@dataclass(frozen=True)
class Request:
    """A question for a node."""

    question: str
    """Its name, which `answers.py` must know."""
    packed: bytes
    """Its keyword arguments, from `wire.pack`. A node recognises a repeat by these bytes."""

    def to_message(self, node_id: int, ttl: float | None = None) -> Message:
        record = ConfigRecord({"question": self.question, "packed": self.packed})
        return Message(RecordDict({RECORD: record}), node_id, "query", ttl=ttl)

    @classmethod
    def from_message(cls, message: Message) -> Self:
        record: Any = message.content[RECORD]
        return cls(str(record["question"]), record["packed"])


HELLO = Request("hello", pack({}))
"""Asks for a node's name and version. Its form must stay, so that any two versions can meet."""


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A node's answer, or why it gives none."""

    answer: Any = None
    refusal: str | None = None
    client: str | None = None
    """The node's name, where it may have to refuse even `HELLO`."""

    @classmethod
    def to_hello(cls, client: str, version: str) -> Self:
        return cls(answer={"client": client, "version": version})

    def body(self) -> dict[str, Any]:
        """The fields that are set, as they are sent and logged."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_message(cls, message: Message) -> Self:
        record: Any = message.content[RECORD]
        return cls(**unpack(record["packed"]))


def poll_interval(idle: float) -> float:
    """Seconds until the next look for a message, after `idle` seconds without one.

    Flower cannot wait for a message. A look costs the SuperLink as much as any other call, so more
    of them would only slow a round down.
    """
    return min(1.0, 0.07 + idle / 10)


def reply_message(packed: bytes, reply_to: Message) -> Message:
    """The message that carries the packed body of a `Reply`."""
    return Message(RecordDict({RECORD: ConfigRecord({"packed": packed})}), reply_to=reply_to)
