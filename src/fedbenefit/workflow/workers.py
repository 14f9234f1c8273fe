"""Long-lived processes for the workflow's scripts, since most take less time than their imports."""

import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe

_LIBRARIES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMEXPR_NUM")
_ONE_THREAD = {f"{library}_THREADS": "1" for library in _LIBRARIES}


class Worker:
    """The other end is `workflow.worker`, which ends when this process does."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        # -P keeps the user's own Python files from shadowing modules.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        with theirs:
            self.process = subprocess.Popen(
                [*command, str(theirs.fileno()), str(os.getpid())],
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD,
            )

    def run(self, file: str, tmpdir: str | None) -> bool:
        """Run a script, and return whether the worker can take another."""
        with suppress(EOFError, ConnectionError):
            self.connection.send((file, tmpdir))
            return self.connection.recv()
        if code := self.process.wait():
            raise subprocess.CalledProcessError(code, [sys.executable, file])
        return False


class WorkerPool:
    """The idle workers. Jobs use it from several threads, so each step is one list operation."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []

    def take(self) -> Worker:
        """The last one used, which has the most imports, or else a new one."""
        while True:
            try:
                worker = self._idle.pop()
            except IndexError:
                return Worker()
            if worker.process.poll() is None:
                return worker

    def put_back(self, worker: Worker) -> None:
        self._idle.append(worker)
