"""Is each member of a federation better off, in accuracy and fairness, than alone?

These names are the public API. They load on first use, since every job imports this package.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fedbenefit.api import Results, compare, decide
    from fedbenefit.core.errors import UserError
    from fedbenefit.core.findings import DataWarning
    from fedbenefit.core.models import Model
    from fedbenefit.core.space import Allowed
    from fedbenefit.methods.base import Client, LocalMethod, Method, Received
    from fedbenefit.predictor import Predictor, load_model
    from fedbenefit.trainers.base import Loss

__all__ = [
    "Allowed",
    "Client",
    "DataWarning",
    "LocalMethod",
    "Loss",
    "Method",
    "Model",
    "Predictor",
    "Received",
    "Results",
    "UserError",
    "compare",
    "decide",
    "load_model",
]

# Light modules first.
_CORE = ("core.errors", "core.findings", "core.space", "core.models")
_HOMES = (*_CORE, "trainers.base", "methods.base", "predictor", "api")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        module = importlib.import_module(f"{__name__}.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
