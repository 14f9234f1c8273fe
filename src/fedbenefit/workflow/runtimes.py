"""The runtime that a study names."""

import importlib
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fedbenefit.core.rows import Rows
from fedbenefit.runtimes.protocol import States, Training

# Named, not imported, so that editing a runtime reruns only the jobs that use it.
MODULES = {
    "inprocess": [],
    "flower": [f"fedbenefit.flower.{name}" for name in ("managed", "server_app", "supernode")],
}


def runtime_of(
    name: str, clients: Mapping[str, Rows]
) -> Callable[[Sequence[Training], Mapping[str, States]], list[np.ndarray]] | None:
    """For `train`, where None means in this process."""
    return importlib.import_module(MODULES[name][0]).Managed(clients).run if MODULES[name] else None
