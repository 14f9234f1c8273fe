"""Finds a method's class from its name."""

import functools
import importlib

from fedbenefit.errors import UserError, suggest
from fedbenefit.methods.base import BaseMethod

# Imported on demand, so that editing one method reruns only its jobs.
BUILT_IN = {
    "local": "Local",
    "local_fair": "LocalFair",
    "fedavg": "FedAvg",
    "puffle": "Puffle",
    "reweighing": "Reweighing",
    "fedminmax": "FedMinMax",
}


@functools.cache
def method_class(reference: str) -> type[BaseMethod]:
    if reference not in BUILT_IN:
        raise UserError(f"There is no method {reference!r}. {suggest(reference, BUILT_IN)}")
    return getattr(importlib.import_module(f"{__package__}.{reference}"), BUILT_IN[reference])
