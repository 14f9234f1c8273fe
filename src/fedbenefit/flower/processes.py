"""Flower's processes and their private folder, which last no longer than a `with` block."""

import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fedbenefit.flower.programs import LOOPBACK, environment


@dataclass(frozen=True)
class LoggedProcess:
    """A process whose output goes to a file."""

    process: subprocess.Popen
    log: Path

    @property
    def stopped(self) -> bool:
        return self.process.poll() is not None

    def log_contains(self, text: str) -> bool:
        return text.encode() in self.log.read_bytes()

    def log_tail(self) -> str:
        """The last lines of its output, without colour codes."""
        text = re.sub(r"\x1b\[[\d;]*m", "", self.log.read_text(encoding="utf-8", errors="replace"))
        return "\n".join(text.strip().splitlines()[-20:])


class Processes:
    """A context manager that starts processes, and kills them and their descendants at its end.

    Attributes
    ----------
    folder : Path
        A private temporary folder, which is removed with them.
    """

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="fedbenefit-flower-"))
        self._started: list[subprocess.Popen] = []
        # In a session of its own, so that a signal to this job's group does not reach it.
        self._reaper = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.reaper", str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._reaper.communicate()
        for process in self._started:
            process.kill()
            process.wait()

    def start(self, name: str, command: Sequence[str]) -> LoggedProcess:
        """Start one of Flower's programs.

        Parameters
        ----------
        name
            Names its log and its Flower home in `folder`. Two programs that shared a home would
            race to install the app.
        command
            The program and its arguments.

        Returns
        -------
        LoggedProcess
        """
        log = self.folder / f"{name}.log"
        with log.open("wb") as stream:
            process = subprocess.Popen(
                command,
                env=environment(self.folder / name),
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        assert self._reaper.stdin
        self._reaper.stdin.write(b"%d\n" % process.pid)
        self._started.append(process)
        return LoggedProcess(process, log)


def free_ports(count: int) -> list[int]:
    """That many different loopback ports on which nothing listens just now."""
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


def is_listening(port: int) -> bool:
    """Whether a loopback port accepts connections."""
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
