"""A SuperNode that can run only the installed fedbenefit.

`flower-supernode` installs and runs whatever bundle a run brings, and its check of signatures
needs a licensed SuperLink. This loop uses the same connection, but never downloads a bundle, and
opens no port. Flower does not promise these interfaces, so its version is pinned.
"""

import argparse
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import httpx
from flwr.app import Context, Error, Message, RecordDict
from flwr.common.config import parse_config_args
from flwr.common.constant import ErrorCode
from flwr.common.serde import recorddict_from_proto, recorddict_to_proto
from flwr.proto.recorddict_pb2 import RecordDict as StoredState
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import (
    ObjectPullError,
    ObjectPushError,
    pull_and_inflate_object_from_tree,
    push_objects,
)
from flwr.supercore.run import RunNotRunningException
from flwr.supercore.task_identity import TaskIdentity
from flwr.supernode import fleet_http_connection
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import atomic
from fedbenefit.flower.bundle import bundle_hash
from fedbenefit.flower.client_app import app, cannot_write
from fedbenefit.flower.joining import Membership
from fedbenefit.flower.programs import CONNECTED, Address

REFUSED = (
    "it runs only fedbenefit's own app, and this run brought another. If it is yours, install "
    "the same version of fedbenefit on the server and the node"
)
# Seconds between looks for a message: soon after the last one, and when idle.
_BUSY, _IDLE = 0.2, 2.0
_RUNS_KEPT = 8


class Fleet(NamedTuple):
    """What Flower's connection yields."""

    node_id: int
    receive: Callable
    send: Callable
    get_run: Callable
    get_fab: Callable
    pull_object: Callable
    push_object: Callable
    confirm: Callable


class _Rejected(httpx.TransportError):
    """Of this type, Flower neither retries it nor lets it kill the thread of its heartbeats."""


class _Signed(NodeAuthHttpInterceptor):
    """Sees each response before Flower does, and spares it two that it takes badly."""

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
            raise _Rejected("The SuperLink does not accept this node.")
        return response


class Node:
    def __init__(self, fleet: Fleet, config: dict[str, Any], folder: Path) -> None:
        self.fleet, self.config, self.folder = fleet, config, folder
        self.ours = bundle_hash()

    def serve(self) -> None:
        last = time.monotonic()
        while True:
            # The server asks again for a message that cannot be fetched.
            with suppress(RunNotRunningException, ObjectPullError):
                if received := self.fleet.receive():
                    self.handle(*received)
                    last = time.monotonic()
            time.sleep(min(_IDLE, max(_BUSY, (time.monotonic() - last) / 10)))

    def handle(self, header: Message, tree: Any) -> None:
        run_id, started = header.metadata.run_id, time.monotonic()
        TaskIdentity.run_id, TaskIdentity.node_id = run_id, self.fleet.node_id
        if (theirs := self.fleet.get_run(run_id).fab_hash) == self.ours:
            reply = self._answer(run_id, tree)
        else:
            print(f"Refused run {run_id}: its bundle {theirs[:12]!r} is not fedbenefit's own app.")
            reply = Message(Error(ErrorCode.INVALID_FAB, REFUSED), reply_to=header)
        reply.metadata.__dict__["_message_id"] = reply.object_id
        with no_object_id_recompute():
            took = time.monotonic() - started
            wanted, session = self.fleet.send(reply, get_object_tree(reply), took)
            if not wanted:
                # After a lost response, the SuperLink declines the reply as a duplicate, and yet
                # waits minutes for its objects. Given no session, it finds the first one itself.
                wanted, session = None, ""
            push = partial(self._push, run_id, session)
            push_objects(get_all_nested_objects(reply), push, object_ids_to_push=wanted)

    def _push(self, run_id: int, session: str, object_id: str, content: bytes) -> None:
        # After a lost response, the SuperLink declines what it has already. If it declines
        # because the upload has expired, the server asks again.
        with suppress(ObjectPushError):
            self.fleet.push_object(run_id, session, object_id, content)

    def _answer(self, run_id: int, tree: Any) -> Message:
        pull, confirm = partial(self.fleet.pull_object, run_id), partial(self.fleet.confirm, run_id)
        message = pull_and_inflate_object_from_tree(tree, pull, confirm, return_type=Message)
        message.metadata.__dict__["_message_id"] = tree.object_id
        context = Context(run_id, self.fleet.node_id, self.config, RecordDict(), {})
        # On disk, so that a node which restarts during a run still knows what it noted and sent.
        file = self.folder / f"run-{run_id}.pb"
        try:
            if file.exists():
                context.state = recorddict_from_proto(StoredState.FromString(file.read_bytes()))
            else:
                forget_old_runs(self.folder)
            reply = app(message, context)
            with atomic(file) as scratch:
                scratch.write_bytes(recorddict_to_proto(context.state).SerializeToString())
        except OSError as error:
            return cannot_write(message, context, error)
        return reply


def forget_old_runs(folder: Path) -> None:
    """A node is not told that a run has ended, and a few may be going on at once."""
    files = sorted(folder.glob("run-*.pb"), key=lambda file: file.stat().st_mtime_ns)
    for file in files[:-_RUNS_KEPT]:
        file.unlink()


def run_node(member: Membership, config: dict[str, Any]) -> None:
    """Serves until it is interrupted, or raises why it cannot."""
    address = member.address
    member.reach()
    member.end_last_visit()
    ca = str(address.ca) if address.ca else None
    failure: Exception | None = None
    connect = fleet_http_connection.http_request_response
    # If it cannot connect, Flower prints why and exits.
    with (
        patch.object(fleet_http_connection, "NodeAuthHttpInterceptor", _Signed),
        suppress(SystemExit),
        connect(address.host_and_port, not ca, ca, member.keys) as connection,
    ):
        try:
            fleet = Fleet(*connection)
            member.note(fleet.node_id)
            print(f"{CONNECTED} {fleet.node_id}")
            Node(fleet, config, member.folder).serve()
        except Exception as error:  # Flower would swallow it.
            failure = error
    if failure is None or isinstance(failure, _Rejected):
        raise member.why_refused()
    if isinstance(failure, httpx.HTTPError):
        raise UserError(
            f"The connection to {address.host_and_port} failed: {str(failure).splitlines()[0]}. "
            "Tell the server's operator, and start the node again."
        )
    raise failure


def main() -> int:
    """Takes those options of `flower-supernode` that fedbenefit uses."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--superlink", required=True)
    parser.add_argument("--insecure", action="store_true")
    parser.add_argument("--root-certificates", type=Path, dest="ca")
    parser.add_argument("--auth-supernode-private-key", type=Path, dest="key")
    parser.add_argument("--node-config", required=True)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    address, home = Address(options.superlink, options.ca), Path(os.environ["FLWR_HOME"])
    try:
        with Membership(address, options.key, home) as member:
            run_node(member, parse_config_args([options.node_config]))
    except KeyboardInterrupt:
        return 0
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
