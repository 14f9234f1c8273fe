"""What a node's operator decides: its name, its file, what may leave, and whose methods run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from fedbenefit.core.errors import Refusal as Refusal
from fedbenefit.core.errors import UserError

TOLD = (
    *("label", "positive", "person", "client", "sensitive", "ignore", "category", "number"),
    *("names", "missing", "same", "drop", "drop_incomplete", "decimal", "encoding", "sheet"),
    "extra_headers",
)
"""The options that say how a node reads its file for the decision. A server can set no others."""
_USUAL_CELL = 10
_RULES = ("min_cell", "private", "out", "folder", "options")


@contextmanager
def told_as(public: str) -> Iterator[None]:
    """The reader's own errors quote cells, so they stay at the site."""
    try:
        yield
    except Refusal:
        raise
    except UserError as error:
        raise Refusal(f"{public}. Its node's log says more.") from error


@dataclass(frozen=True, kw_only=True)
class Site:
    client: str
    data: str
    encoded: bool = False
    """Whether `data` holds packed rows from the workflow, and not the user's table."""
    methods: Sequence[str] = ()
    """The references that may be run beside the built-in methods."""
    min_cell: int | None = None
    private: bool = False
    """Whether it keeps its answer to itself."""
    out: str = ""
    """Where its own answer goes, if anywhere."""
    folder: str = ""
    """For the log of what it sends, and for what it keeps between messages."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The operator's own, among `TOLD`."""

    @property
    def cell(self) -> int:
        """Its minimum cell size, in people."""
        return self.min_cell or _USUAL_CELL

    def node_config(self) -> str:
        """For `--node-config`. Percent-encoded, since Flower's parser has no escape for quotes."""
        methods = ",".join(map(quote, self.methods))
        rules = quote(json.dumps({key: getattr(self, key) for key in _RULES}))
        return (
            f'client="{quote(self.client)}" data="{quote(self.data)}" '
            f'encoded={str(self.encoded).lower()} methods="{methods}" rules="{rules}"'
        )

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Site":
        return cls(
            client=unquote(str(config.get("client", ""))),
            data=unquote(str(config.get("data", ""))),
            encoded=config.get("encoded") is True,
            methods=[unquote(item) for item in str(config.get("methods", "")).split(",") if item],
            **json.loads(unquote(str(config.get("rules", "{}")))),
        )
