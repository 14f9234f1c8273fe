"""Importing AIF360, which logs a warning for each of its own extras that is not installed."""

import importlib
import logging
from types import ModuleType


def import_aif360(part: str) -> ModuleType:
    """A module of `aif360.sklearn`, such as `preprocessing`."""
    logging.disable(logging.WARNING)
    try:
        return importlib.import_module(f"aif360.sklearn.{part}")
    finally:
        logging.disable(logging.NOTSET)
