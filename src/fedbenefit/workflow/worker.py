"""A process that runs the scripts it is sent, one after another. A script that fails ends it."""

import os
import runpy
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from fedbenefit.core.lifetime import end_with

_MOST_BYTES = 600e6


def serve(connection: Connection) -> None:
    # A job's own processes must not keep the pipe open, or this one's death would go unseen.
    os.set_inheritable(connection.fileno(), False)
    os.register_at_fork(after_in_child=connection.close)
    path = list(sys.path)
    while request := _next(connection):
        file, tmpdir = request
        if tmpdir:
            os.environ["TMPDIR"] = tempfile.tempdir = tmpdir
        runpy.run_path(file, run_name="__main__")
        sys.path[:] = path
        sys.stdout.flush()
        if _must_end():
            return
        with suppress(ConnectionError):
            connection.send(True)


def _next(connection: Connection) -> tuple[str, str | None] | None:
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        return connection.recv()
    return None


def _must_end() -> bool:
    """A large job's memory must go back, and a user's method may have left state of any kind."""
    has_own_method = any(name.startswith("fedbenefit_method_") for name in list(sys.modules))
    return has_own_method or psutil.Process().memory_info().rss > _MOST_BYTES


if __name__ == "__main__":
    end_with(int(sys.argv[2]))
    serve(Connection(int(sys.argv[1])))
