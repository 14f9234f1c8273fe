"""What the ServerApp is asked to do. It gets a job, and answers, through files in one folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fedbenefit.runtimes.protocol import Training

JOB, RESULT, ERROR, PROGRESS = "job.npz", "result.npz", "error.txt", "progress.txt"


@dataclass(frozen=True, kw_only=True)
class Train:
    """Train on nodes that hold encoded rows.

    The result is each training's history, and by client the states that personal models need.
    """

    trainings: Sequence[Training]
    width: int


@dataclass(frozen=True, kw_only=True)
class Compare:
    """Run a whole study on nodes that hold their own files, and write it to `out`."""

    study: Mapping[str, Any]
    out: str


@dataclass(frozen=True, kw_only=True)
class Decide:
    """Decide for nodes that hold their own files, and write the consortium's part to `out`."""

    flags: Mapping[str, Any]
    """How to read the files: the options in `node_config.READ_FLAGS`."""
    keys: Mapping[str, Any]
    """Further keys of the study."""
    objectives: Mapping[str, str]
    out: str
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column, names of levels that only the small sites may have."""


@dataclass(frozen=True, kw_only=True)
class WaitPolicy:
    """How the server waits for its clients."""

    connect_timeout: float = 300
    """Seconds for all clients to connect, and for one that has left to come back."""
    allow_absent: bool = False
    """Whether to go on without the clients that never connect, if two remain."""
    reply_timeout: float = 3600
    """Seconds for a connected client to answer one message."""
    max_concurrent: int | None = None
    """How many clients may work at the same time, for nodes that share a machine."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """A task, and the clients that it needs."""

    clients: Sequence[str]
    task: Train | Compare | Decide
    cwd: str
    """Where the paths of the user's own methods start from."""
    policy: WaitPolicy = field(default_factory=WaitPolicy)
    has_keys: bool = False
    """Whether nodes connect with admitted keys. Each then speaks only for its key's name."""
