"""The runtime that a study names."""

import importlib
from collections.abc import Mapping

from fedbenefit.core.rows import Rows
from fedbenefit.runtimes.protocol import Runtime

# Named, not imported, so that editing a runtime reruns only the jobs that use it.
MODULES = {
    "inprocess": [],
    "flower": [f"fedbenefit.flower.{name}" for name in ("managed", "server_app", "supernode")],
}


def runtime_of(name: str, clients: Mapping[str, Rows]) -> Runtime | None:
    """For `train`, where None means in this process."""
    if name == "inprocess":
        return None
    return importlib.import_module("fedbenefit.flower.managed").Managed(clients).run
