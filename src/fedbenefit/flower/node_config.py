"""What a node's operator decides: its name, its file, what may leave, and whose methods run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from fedbenefit.core.errors import Refusal, UserError

READ_FLAGS = (
    *("label", "positive", "person", "client", "sensitive", "ignore", "category", "number"),
    *("names", "missing", "same", "drop", "drop_incomplete", "decimal", "encoding", "sheet"),
    *("extra_headers", "outcome", "time", "horizon", "weight", "current_score", "report_groups"),
)
"""The options that say how a node reads its file for the decision. A server can set no others."""
_DEFAULT_MIN_CELL = 10
DEFAULT_MAX_ROUNDS = 500


@contextmanager
def refused_as(public: str) -> Iterator[None]:
    """The reader's own errors quote cells, so they stay at the site."""
    try:
        yield
    except Refusal:
        raise
    except UserError as error:
        raise Refusal(f"{public}. Its node's log says more.") from error


@dataclass(frozen=True, kw_only=True)
class NodeConfig:
    """One node's settings. No message from the server changes them."""

    client: str
    """Its name in the federation."""
    data: str
    """The path of its file."""
    encoded: bool = False
    """Whether `data` holds packed rows from the workflow, and not the user's table."""
    methods: Sequence[str] = ()
    """The references that may be run beside the built-in methods."""
    min_cell: int | None = None
    """As its operator gave it. `cell` is the one that holds."""
    private: bool = False
    """Whether it keeps its answer to itself."""
    out: str = ""
    """Where its own answer goes, if anywhere."""
    folder: str = ""
    """For the log of what it sends, and for what it keeps between messages."""
    state: str = ""
    """For what it remembers of its runs, if that is not to be in `folder`."""
    key: str = ""
    """The path of its private key, if it has one."""
    peers: Mapping[str, str] = field(default_factory=dict)
    """The public keys that its operator has pinned, by site."""
    max_rounds: int = DEFAULT_MAX_ROUNDS
    """How many different questions of a decision it answers in 24 hours."""
    allow_similar_rows: bool = False
    """Whether it answers on rows that differ from an earlier run's by a few people."""
    allow_new_group: bool = False
    """Whether it sends sums in another group than before."""
    decide_only: bool = False
    """Whether it refuses `flower run`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The operator's own, among `READ_FLAGS`."""

    @property
    def cell(self) -> int:
        """Its minimum cell size, in people."""
        return self.min_cell or _DEFAULT_MIN_CELL

    def to_json(self) -> str:
        """For the command line of the node's process."""
        return json.dumps(_ADAPTER.dump_python(self, mode="json"))

    @staticmethod
    def from_json(text: str) -> "NodeConfig":
        return _ADAPTER.validate_python(json.loads(text))


_ADAPTER = TypeAdapter(NodeConfig)
