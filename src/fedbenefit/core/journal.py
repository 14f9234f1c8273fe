"""Finished steps of a long job, kept so that the job can go on after it was killed."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fedbenefit.core.files import StrPath


class Journal:
    """One JSON line per step. `key` is all that the steps depend on, besides their own arguments.

    Each line stands alone, so a torn one, or one from another key, costs only its own step.
    """

    def __init__(self, path: StrPath, key: Any) -> None:
        self.path, self._key = Path(path), _digest(key)
        self._done: dict[str, Any] = {}
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError, KeyError):
                    entry = json.loads(line)
                    self._done[entry["step"]] = entry["result"]

    def recall(self, arguments: Any, compute: Callable[[], Any]) -> Any:
        """The recorded result for `arguments`, or else that of `compute`, which is plain JSON."""
        step = _digest([self._key, arguments])
        if step not in self._done:
            self._done[step] = compute()
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as stream:
                # The line break comes first, to close a line that a kill has torn.
                stream.write("\n" + json.dumps({"step": step, "result": self._done[step]}))
        return self._done[step]

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
