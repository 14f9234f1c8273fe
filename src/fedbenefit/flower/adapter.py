"""Every use of Flower that goes beyond its public `app`, `clientapp` and `serverapp` packages.

Flower has no public way to be a SuperNode without running a run's own code. It does not promise
the interfaces below, so its version is pinned, and `tests/flower/test_adapter.py` fails when they
change.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import httpx
from cryptography.hazmat.primitives.asymmetric import ec
from flwr.app import ConfigRecord, Error, Message, RecordDict
from flwr.app.message import make_message
from flwr.common.constant import SYSTEM_TIME_TOLERANCE, TIMESTAMP_TOLERANCE, ErrorCode
from flwr.common.serde import message_from_proto, recorddict_from_proto, recorddict_to_proto
from flwr.proto.fleet_pb2 import DeactivateNodeRequest
from flwr.proto.message_pb2 import ConfirmMessageReceivedRequest, ObjectTree
from flwr.proto.recorddict_pb2 import RecordDict as RecordDictProto
from flwr.proto.runtime_pb2 import PullAppMessagesRequest
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_protobuf_utils import make_pull_object_fn_protobuf
from flwr.supercore.inflatable.inflatable_utils import (
    ObjectPullError,
    ObjectPushError,
    ObjectUnavailableError,
    pull_objects,
    push_objects,
)
from flwr.supercore.run import RunNotRunningException
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import http_grid
from flwr.supernode import fleet_http_connection
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from fedbenefit.flower.messages import RECORD
from fedbenefit.flower.programs import Address

MESSAGE_ERRORS = (RunNotRunningException, ObjectPullError)
"""They concern one message, whose run has ended or whose content is gone. The connection holds."""
# A message is announced just before its content is uploaded. Flower would wait a second for that.
_FIRST_RETRY_SECONDS = 0.02


class NodeRejected(httpx.TransportError):
    """The SuperLink does not accept this node.

    As a `TransportError`, it is neither retried by Flower nor fatal to its heartbeat thread.
    """


@dataclass(frozen=True)
class Envelope:
    """A message whose content is still at the SuperLink."""

    header: Message
    object_tree: ObjectTree

    @property
    def run_id(self) -> int:
        return self.header.metadata.run_id


class Connection:
    """A node's open connection to a SuperLink, which `connect` makes."""

    def __init__(self, fleet_api: tuple[Any, ...]) -> None:
        self.node_id: int = fleet_api[0]
        self._receive, self._send, self._get_run = fleet_api[1:4]
        # The call between these downloads a run's bundle, which this node never does.
        self._pull_object, self._push_object, self._confirm = fleet_api[5:]
        self._bundle_hashes: dict[int, str] = {}

    def receive(self) -> Envelope | None:
        """The next message for this node, if there is one."""
        if not (received := self._receive()):
            return None
        envelope = Envelope(*received)
        # Flower fills in a reply's metadata from these.
        TaskIdentity.run_id, TaskIdentity.node_id = envelope.run_id, self.node_id
        return envelope

    def bundle_hash(self, run_id: int) -> str:
        """The SHA-256 of the app bundle that a run brought."""
        if run_id not in self._bundle_hashes:
            self._bundle_hashes[run_id] = self._get_run(run_id).fab_hash
        return self._bundle_hashes[run_id]

    def download(self, envelope: Envelope) -> Message:
        """The whole message."""
        record_id = _record_id(envelope.object_tree)
        pull = partial(self._pull_object, envelope.run_id)
        contents = pull_objects([record_id], pull, initial_backoff=_FIRST_RETRY_SECONDS)
        self._confirm(envelope.run_id, envelope.object_tree.object_id)
        envelope.header.metadata.__dict__["_message_id"] = envelope.object_tree.object_id
        return _with_record(envelope.header, contents[record_id])

    def send(self, reply: Message, seconds: float) -> None:
        """Upload a reply, which took that many seconds to work out."""
        reply.metadata.__dict__["_message_id"] = reply.object_id
        with no_object_id_recompute():
            wanted, session = self._send(reply, get_object_tree(reply), seconds)
            if not wanted:
                # After a lost response, the SuperLink declines the reply as a duplicate, and yet
                # waits minutes for its objects. Given no session, it finds the first one itself.
                wanted, session = None, ""
            push = partial(self._push, reply.metadata.run_id, session)
            push_objects(get_all_nested_objects(reply), push, object_ids_to_push=wanted)

    def _push(self, run_id: int, session: str, object_id: str, content: bytes) -> None:
        # After a lost response, the SuperLink declines what it has already. If it declines
        # because the upload has expired, the server asks again.
        with suppress(ObjectPushError):
            self._push_object(run_id, session, object_id, content)


class NonBlockingGrid:
    """A ServerApp's `Grid` whose `pull_messages` never waits.

    Flower's own waits for the content of each reply that is announced: a second at least, and 180
    if its node is killed in between. Here such a reply has simply not come yet.
    """

    def __init__(self, grid: Any) -> None:
        self._grid = grid
        self.get_nodes, self.get_node_ids = grid.get_nodes, grid.get_node_ids
        self._announced: dict[str, Envelope] = {}
        """By the id of the message that each answers."""

    def push_messages(self, messages: list[Message]) -> Iterable[str]:
        """Send messages, and return their ids."""
        with patch.object(http_grid, "push_objects", _push_what_is_wanted):
            return self._grid.push_messages(messages)

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        """The replies to these messages that are complete."""
        awaited = set(message_ids)
        self._announced = {key: each for key, each in self._announced.items() if key in awaited}
        if unannounced := awaited - self._announced.keys():
            request = PullAppMessagesRequest(message_ids=unannounced)
            found = self._grid._runtime_client.PullMessages(request)
            for proto, tree in zip(found.messages_list, found.message_object_trees, strict=True):
                header = message_from_proto(proto)
                self._announced[header.metadata.reply_to_message_id] = Envelope(header, tree)
        replies = []
        for message_id, envelope in list(self._announced.items()):
            # If the upload has expired, a ping will show that the reply was lost.
            with suppress(ObjectUnavailableError, ObjectPullError):
                replies.append(self._download(envelope))
                del self._announced[message_id]
        return replies

    def _download(self, envelope: Envelope) -> Message:
        client, node, run_id = self._grid._runtime_client, self._grid.node, self._grid.run.run_id
        reply, tree = envelope.header, envelope.object_tree
        if not reply.has_error():
            pull = make_pull_object_fn_protobuf(client.PullObject, node, run_id)
            reply = _with_record(reply, pull(_record_id(tree)))
        client.ConfirmMessageReceived(
            ConfirmMessageReceivedRequest(
                node=node, run_id=run_id, message_object_id=tree.object_id
            )
        )
        return reply


def _push_what_is_wanted(objects: Any, push_object_fn: Any, **options: Any) -> None:
    """Once a quick node has taken its record, the SuperLink declines the objects around it.

    Flower would then give up all the other messages. If an upload has expired, a ping shows that.
    """

    def push(object_id: str, content: bytes) -> None:
        with suppress(ObjectPushError):
            push_object_fn(object_id, content)

    push_objects(objects, push, **options)


def _record_id(tree: ObjectTree) -> str:
    """A message is three nested objects, with a call for each. Only the innermost holds data."""
    return _record_id(tree.children[0]) if tree.children else tree.object_id


def _with_record(header: Message, content: bytes) -> Message:
    return make_message(header.metadata, RecordDict({RECORD: ConfigRecord.inflate(content)}))


class _Interceptor(NodeAuthHttpInterceptor):
    """Signs each request as Flower's does, and rewrites two outcomes that Flower handles badly."""

    def intercept(self, context: Any, call_next: Any) -> httpx.Response:
        try:
            response = super().intercept(context, call_next)
        except (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise
            # Flower gives up if the text holds "ssl", as it can for any broken TLS connection.
            raise type(error)("The connection failed.") from error
        if response.status_code == httpx.codes.UNAUTHORIZED:
            # Flower would send itself SIGINT, which looks like the operator's Ctrl-C.
            raise NodeRejected("The SuperLink does not accept this node.")
        return response


@contextmanager
def connect(address: Address, key: ec.EllipticCurvePrivateKey | None) -> Iterator[Connection]:
    """Connect as a node. Unlike in Flower's own block, an exception inside is not swallowed.

    Parameters
    ----------
    address
        The SuperLink.
    key
        The node's admitted key. Without one, the node registers itself.

    Yields
    ------
    Connection

    Raises
    ------
    NodeRejected
        If the SuperLink does not accept the node, at the start or later.
    """
    ca = str(address.ca) if address.ca else None
    keys = (key, key.public_key()) if key else None
    failure: Exception = NodeRejected("The SuperLink did not let this node connect.")
    with (
        patch.object(fleet_http_connection, "NodeAuthHttpInterceptor", _Interceptor),
        suppress(SystemExit),  # If it cannot connect, Flower prints why and exits.
        fleet_http_connection.http_request_response(address.host_and_port, not ca, ca, keys) as api,
    ):
        try:
            yield Connection(api)
        except Exception as error:
            failure = error
        else:
            return
    raise failure


def deactivate_node(address: Address, key: ec.EllipticCurvePrivateKey, node_id: int) -> None:
    """Tell a SuperLink with TLS that the node with this key and id is no longer connected."""
    signing = [NodeAuthHttpInterceptor(key, key.public_key())]
    host, ca = address.host_and_port, str(address.ca)
    with FleetHttpClient.from_server_address(host, False, ca, signing) as client:
        client.DeactivateNode(DeactivateNodeRequest(node_id=node_id))


def tolerates_clock(seconds_ahead: float) -> bool:
    """Whether a SuperLink accepts a node whose clock is that far ahead of its own."""
    return -TIMESTAMP_TOLERANCE < seconds_ahead < SYSTEM_TIME_TOLERANCE


def hash_of_bundle(files: Mapping[str, bytes]) -> str:
    """The SHA-256 of the bundle that `flwr run` builds from these files, given by name."""
    # Imported here, because it loads Flower's whole command line, and only a node needs it.
    from flwr.cli.build import build_fab_from_files

    content, _ = build_fab_from_files(dict(files))
    return hashlib.sha256(content).hexdigest()


def serialize_state(state: RecordDict) -> bytes:
    return recorddict_to_proto(state).SerializeToString()


def deserialize_state(content: bytes) -> RecordDict:
    return recorddict_from_proto(RecordDictProto.FromString(content))


def bundle_refusal(envelope: Envelope, reason: str) -> Message:
    """The reply to a message of a run whose bundle this node does not accept."""
    return Message(Error(ErrorCode.INVALID_FAB, reason), reply_to=envelope.header)


def is_node_unavailable(reply: Message) -> bool:
    """Whether the SuperLink made this reply, for a node that has lost its connection."""
    return reply.has_error() and reply.error.code == ErrorCode.NODE_UNAVAILABLE


def is_message_unavailable(reply: Message) -> bool:
    """Whether Flower made this reply, for a message or a reply that was lost."""
    codes = (ErrorCode.MESSAGE_UNAVAILABLE, ErrorCode.REPLY_MESSAGE_UNAVAILABLE)
    return reply.has_error() and reply.error.code in codes
