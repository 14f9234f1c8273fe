"""A SuperNode that can run only the installed fedbenefit.

`flower-supernode` installs and runs whatever bundle a run brings, and its check of signatures
needs a licensed SuperLink. This one uses the same connection, but never downloads a bundle, and
opens no port. `programs.supernode_command` starts it.
"""

import argparse
import importlib
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
from flwr.app import Context, Message, RecordDict

from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.errors import UserError
from fedbenefit.core.files import atomic
from fedbenefit.flower import adapter, client_app
from fedbenefit.flower.memory import forget_old_runs
from fedbenefit.flower.messages import poll_interval
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.programs import CONNECTED, PYPROJECT, Address
from fedbenefit.flower.session import NodeSession

_FOREIGN_BUNDLE = (
    "it runs only fedbenefit's own app, and this run brought another. If it is yours, install "
    "the same version of fedbenefit on the server and the node"
)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--superlink", required=True)
    parser.add_argument("--ca", type=Path)
    parser.add_argument("--key", type=Path)
    parser.add_argument("--config", type=NodeConfig.from_json, required=True)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    address, home = Address(options.superlink, options.ca), Path(os.environ["FLWR_HOME"])
    try:
        with NodeSession(address, options.key, home) as session:
            _run(session, replace(options.config, state=str(home / "memory")))
    except KeyboardInterrupt:
        return 0
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
    return 1


def _run(session: NodeSession, node: NodeConfig) -> None:
    """Serve until interrupted, or raise why the node cannot."""
    if not node.encoded:
        # They take seconds to import, for which no run should wait.
        for module in ("flower.deciding", "pipeline.publish", "report.site"):
            importlib.import_module(f"fedbenefit.{module}")
        with suppress(UserError):  # Only a decision needs it, and that will say so.
            lightgbm()
    session.wait_for_superlink()
    session.end_previous()
    try:
        with adapter.connect(session.address, session.key) as connection:
            session.save_node_id(connection.node_id)
            print(f"{CONNECTED} {connection.node_id}")
            _serve(connection, node, session.folder)
    except adapter.NodeRejected:
        raise session.explain_rejection() from None
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"The connection to {session.address.host_and_port} failed: {cause}. "
            "Tell the server's operator, and start the node again."
        ) from None


def _serve(connection: adapter.Connection, node: NodeConfig, folder: Path) -> None:
    ours = adapter.hash_of_bundle({"pyproject.toml": PYPROJECT.encode()})
    last_message = time.monotonic()
    while True:
        # The server asks again for a message that cannot be fetched.
        with suppress(*adapter.MESSAGE_ERRORS):
            if envelope := connection.receive():
                started = time.monotonic()
                if (theirs := connection.bundle_hash(envelope.run_id)) == ours:
                    reply = run_client_app(connection.download(envelope), node, folder)
                else:
                    print(
                        f"Refused run {envelope.run_id}: its bundle {theirs[:12]!r} is not "
                        "fedbenefit's own app."
                    )
                    reply = adapter.bundle_refusal(envelope, _FOREIGN_BUNDLE)
                connection.send(reply, time.monotonic() - started)
                last_message = time.monotonic()
        time.sleep(poll_interval(time.monotonic() - last_message))


def run_client_app(message: Message, node: NodeConfig, folder: Path) -> Message:
    """Run the ClientApp on one message.

    Parameters
    ----------
    message
        From the server.
    node
        The node's settings.
    folder
        Keeps each run's state, so that a node which restarts still knows what it has sent.

    Returns
    -------
    Message
        The reply.
    """
    run_id, node_id = message.metadata.run_id, message.metadata.dst_node_id
    context = Context(run_id, node_id, {"json": node.to_json()}, RecordDict(), {})
    file = folder / f"run-{run_id}.pb"
    try:
        if file.exists():
            context.state = adapter.deserialize_state(file.read_bytes())
        else:
            forget_old_runs(folder.glob("run-*.pb"))
        reply = client_app.app(message, context)
        with atomic(file) as scratch:
            scratch.write_bytes(adapter.serialize_state(context.state))
    except OSError as error:
        return client_app.refuse_unwritable(node, message, error)
    return reply


if __name__ == "__main__":
    sys.exit(main())
