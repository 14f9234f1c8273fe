"""What a running workflow reports to the `fedbenefit` command.

The command names a file in the environment. Snakemake's logger plugin, the Snakefile and the jobs
append one line of JSON to it per event. Under plain `snakemake` there is no file.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import IO, get_args

EVENTS_FILE = "FEDBENEFIT_EVENTS_FILE"
COMMAND_PID = "FEDBENEFIT_COMMAND_PID"


@dataclass(frozen=True)
class RunStarted:
    """Jobs are about to run. The folder is locked, and the run's log may be replaced."""

    folder: str
    start_time: float
    """By the clock of the folder's file system, which also dates the jobs' logs."""
    job_counts: dict[str, int]
    """The jobs to run, by rule."""
    is_whole: bool
    """Whether the run makes the whole study, and not only some targets."""
    has_grid: bool
    targets: list[str]
    shows_output: bool
    """An option asks for more or less of Snakemake's output, so that output is shown."""
    has_sweep: bool = False


@dataclass(frozen=True)
class JobStarted:
    rule: str


@dataclass(frozen=True)
class JobProgress:
    rule: str
    job: str
    done: float
    """From 0 to 1."""


@dataclass(frozen=True)
class JobFinished:
    rule: str


@dataclass(frozen=True)
class Info:
    text: str


@dataclass(frozen=True)
class Failure:
    text: str


Event = RunStarted | JobStarted | JobProgress | JobFinished | Info | Failure
_KINDS = {kind.__name__: kind for kind in get_args(Event)}


def has_listener() -> bool:
    return EVENTS_FILE in os.environ


def send(event: Event) -> None:
    if not has_listener():
        return
    line = json.dumps([type(event).__name__, asdict(event)]) + "\n"
    # The command may have ended and taken its file along. That must not fail a job.
    with suppress(OSError):
        descriptor = os.open(os.environ[EVENTS_FILE], os.O_WRONLY | os.O_APPEND)
        with os.fdopen(descriptor, "ab", buffering=0) as file:
            file.write(line.encode())


def receive(file: IO[bytes]) -> Iterator[Event]:
    """The events that have been appended since the last call."""
    while (line := file.readline()).endswith(b"\n"):
        with suppress(ValueError):  # A full disk tears lines.
            kind, fields = json.loads(line)
            yield _KINDS[kind](**fields)
    file.seek(-len(line), os.SEEK_CUR)
