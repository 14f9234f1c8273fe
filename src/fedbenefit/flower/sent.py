"""A site's record of what has left it: one JSON line per message."""

import dataclasses
import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fedbenefit.flower.node_config import NodeConfig

LOG = "sent.jsonl"
_VERSION = 1


def record(node: NodeConfig, question: str, body: Any) -> None:
    """Log a message before it is sent, so that what cannot be logged does not leave.

    Parameters
    ----------
    node
        The node's settings. Without a folder, as in the workflow, nothing is logged.
    question
        The name of the question that the message answers.
    body
        What is sent.
    """
    if not node.folder:
        return
    time = datetime.now(UTC).isoformat(timespec="seconds")
    line = as_json({"version": _VERSION, "time": time, "question": question, "sent": body})
    Path(node.folder).mkdir(parents=True, exist_ok=True)
    file = Path(node.folder, LOG)
    size = file.stat().st_size if file.exists() else 0
    try:
        with file.open("a", encoding="utf-8") as stream:
            print(line, file=stream)
    except OSError:
        with suppress(OSError):  # Half a line would spoil the next one too.
            os.truncate(file, size)
        raise


def as_json(value: Any) -> str:
    """One line of JSON, also for arrays and dataclasses."""
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist() if hasattr(value, "tolist") else dict(value)
