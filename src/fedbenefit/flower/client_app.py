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

from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp

from fedbenefit.core.errors import UserError, print_warnings_plainly
from fedbenefit.flower.sent import record
from fedbenefit.flower.site import Refusal, Site
from fedbenefit.flower.wire import pack

app = ClientApp()


@app.query()
def _reply(message: Message, context: Context) -> Message:
    site = Site.of(context.node_config)
    content: Any = message.content["fedbenefit"]
    question, request = str(content["question"]), content["packed"]
    if question == "hello":
        body = {"answer": {"client": site.client, "version": version("fedbenefit")}}
        record(site, question, body)
        return _message(pack(body), message)
    # A repeat gets the same bytes. Fresh noise would spend a privacy budget twice.
    asked = hashlib.sha256(question.encode() + request).hexdigest()
    last: Any = context.state.get("last")
    if last and last["asked"] == asked:
        record(site, question, {"repeat": "its last reply to this question"})
    else:
        body = _body(site, question, request, context)
        record(site, question, body)
        context.state["last"] = last = ConfigRecord({"asked": asked, "packed": pack(body)})
    return _message(last["packed"], message)


def cannot_write(message: Message, context: Context, error: OSError) -> Message:
    """The reply of a node that can record nothing, so it holds nothing of the rows."""
    site = Site.of(context.node_config)
    with suppress(OSError):  # Its output may go to the same disk.
        print(
            f"Error: Cannot write to {error.filename or site.folder}: {error.strerror}. The "
            "question was refused. Make room there or correct its permissions; the node goes on.",
            file=sys.stderr,
        )
    refusal = f"it cannot write to its disk: {error.strerror}. Tell its operator, and run again."
    return _message(pack({"client": site.client, "refusal": refusal}), message)


def _message(packed: bytes, asked: Message) -> Message:
    return Message(RecordDict({"fedbenefit": ConfigRecord({"packed": packed})}), reply_to=asked)


def _body(site: Site, question: str, request: bytes, context: Context) -> dict[str, Any]:
    # Flower would pass an exception's text to the server, and that text may quote a cell.
    try:
        from fedbenefit.flower.answers import answer

        _check_unchanged(Path(site.data), context)
        with warnings.catch_warnings():
            print_warnings_plainly()
            return {"answer": answer(site, question, request)}
    except Refusal as refusal:
        print(f"Error: {refusal.__cause__ or refusal}", file=sys.stderr)
        return {"refusal": str(refusal)}
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        expected = isinstance(error, UserError)
        print(f"Error: {error}" if expected else traceback.format_exc(), file=sys.stderr)
        return {"refusal": f"it met a {type(error).__name__}. Its node's log says more."}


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
