"""A process that outlives its parent just long enough to clean up, even after SIGKILL.

It reads process ids from its input. When the input closes, it kills those processes with all
their descendants, and removes the folder that is its argument.
"""

import os
import select
import shutil
import signal
import sys
import time
from contextlib import suppress

import psutil


def main(folder: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    # Unlike a bare id, a psutil.Process is never mistaken for a later process with that id.
    tracked: set[psutil.Process] = set()
    while True:
        if select.select([0], [], [], 1)[0]:
            if not (ids := os.read(0, 65536)):
                break
            for pid in ids.split():
                with suppress(psutil.NoSuchProcess):
                    tracked.add(psutil.Process(int(pid)))
        # Noted as they appear: once its parent has died, nothing else marks a process as ours.
        tracked = _with_descendants(tracked)
    _kill(tracked)
    shutil.rmtree(folder, ignore_errors=True)


def _kill(tracked: set[psutil.Process]) -> None:
    # Frozen first, so that none starts another between the count and the kill.
    frozen: set[psutil.Process] = set()
    while running := _with_descendants(tracked | frozen) - frozen:
        _signal(running, signal.SIGSTOP)
        frozen |= running
    _signal(frozen, signal.SIGKILL)
    deadline = time.monotonic() + 10
    while any(map(_alive, frozen)) and time.monotonic() < deadline:
        time.sleep(0.05)


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in filter(_alive, sorted(processes, key=lambda process: process.pid)):
        if process not in found:
            with suppress(psutil.NoSuchProcess):
                found |= {process, *process.children(recursive=True)}
    return found


def _signal(processes: set[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    main(sys.argv[1])
