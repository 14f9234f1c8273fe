"""A node's rows for a run. They are read once, and checked against those of its earlier runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.data.table.reader import Reading
from fedbenefit.flower.history import Fingerprint, admit_rows
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile
from fedbenefit.flower.wire import digest
from fedbenefit.pipeline.clients import ClientData

Flags = Mapping[str, Any]
"""The options of the server's command that say how to read a file."""


@dataclass(frozen=True)
class OwnRows:
    file: OwnFile
    reading: Reading
    client: ClientData
    name: str
    """Under which the node remembers them."""


# By client: the last rows, with all that they depend on. A restart only costs a new reading.
_last: dict[str, tuple[str, OwnRows]] = {}


def own_rows(node: NodeConfig, flags: Flags, config: DecisionConfig) -> OwnRows:
    """The rows that the server's options select, unless the node refuses them."""
    stat = Path(node.data).stat()
    key = digest([node, stat.st_size, stat.st_mtime_ns, flags, replace(config, min_cell=0)])
    if node.client not in _last or _last[node.client][0] != key:
        _last.pop(node.client, None)
        file = OwnFile(node, flags)
        reading = file.read_for(config)
        name = admit_rows(node, Fingerprint.of(node, reading))
        client = ClientData(node.client, table=lambda: reading.rows, min_cell=node.cell)
        _last[node.client] = key, OwnRows(file, reading, client, name)
    return _last[node.client][1]
