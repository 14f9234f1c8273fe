"""The ClientApp: the one thing that a node runs."""

import errno
import hashlib
import sys
import traceback
import warnings
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from flwr.app import ConfigRecord, Context, Message
from flwr.clientapp import ClientApp

from fedbenefit.core.errors import Refusal, UserError, print_warnings_plainly
from fedbenefit.flower.messages import HELLO, Reply, Request, reply_message
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.sent import record
from fedbenefit.flower.wire import pack, unpack

app = ClientApp()


@app.query()
def _query(message: Message, context: Context) -> Message:
    node = NodeConfig.from_json(str(context.node_config["json"]))
    request = Request.from_message(message)
    if request.question == HELLO.question:
        body = Reply.to_hello(node.client, version("fedbenefit")).body()
        record(node, request.question, body)
        return reply_message(pack(body), message)
    # A repeat gets the same bytes. Fresh noise would spend a privacy budget twice, and a
    # method's state would move on by two rounds.
    digest = hashlib.sha256(request.question.encode() + request.packed).hexdigest()
    last: Any = context.state.get("last")
    if last and last["digest"] == digest:
        record(node, request.question, {"repeat": "its last reply to this question"})
    else:
        body = _reply(node, request, context).body()
        record(node, request.question, body)
        context.state["last"] = last = ConfigRecord({"digest": digest, "packed": pack(body)})
    return reply_message(last["packed"], message)


def refuse_unwritable(node: NodeConfig, message: Message, error: OSError) -> Message:
    """Reply for a node that cannot write to its disk.

    Parameters
    ----------
    node
        The node's settings.
    message
        The message to reply to.
    error
        What writing raised.

    Returns
    -------
    Message
        A refusal. It cannot be logged, so it holds nothing of the rows.
    """
    with suppress(OSError):  # Its output may go to the same disk.
        print(
            f"Error: Cannot write to {error.filename or node.folder}: {error.strerror}. The "
            "question was refused. Make room there or correct its permissions; the node goes on.",
            file=sys.stderr,
        )
    refusal = f"it cannot write to its disk: {error.strerror}. Tell its operator, and run again."
    return reply_message(pack(Reply(refusal=refusal, client=node.client).body()), message)


def _reply(node: NodeConfig, request: Request, context: Context) -> Reply:
    # Flower would pass an exception's text to the server, and that text may quote a cell.
    try:
        from fedbenefit.flower.answers import answer

        _check_unchanged(Path(node.data), context)
        kept: Any = context.state.get("states")
        states = unpack(kept["packed"]) if kept else {}
        with warnings.catch_warnings():
            print_warnings_plainly()
            reply = Reply(answer=answer(node, request.question, request.packed, states))
        if states:
            context.state["states"] = ConfigRecord({"packed": pack(states)})
        return reply
    except Refusal as refusal:
        print(f"Error: {refusal.__cause__ or refusal}", file=sys.stderr)
        return Reply(refusal=str(refusal))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        expected = isinstance(error, UserError)
        print(f"Error: {error}" if expected else traceback.format_exc(), file=sys.stderr)
        return Reply(refusal=f"it met a {type(error).__name__}. Its node's log says more.")


def _check_unchanged(file: Path, context: Context) -> None:
    """Each message reads the file anew, and other rows would mix training and test rows."""
    if not file.is_file():
        raise Refusal("its data file is missing. Its operator must restart it with the right path.")
    stamp = f"{file.stat().st_size} {file.stat().st_mtime_ns}"
    key = f"file-{context.run_id}"
    if key not in context.state:
        context.state[key] = ConfigRecord({"stamp": stamp})
    if context.state[key]["stamp"] != stamp:
        raise Refusal("its data file changed during the run. Run again.")
