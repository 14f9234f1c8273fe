"""Importing LightGBM, whose wheels leave OpenMP to the system."""

import importlib
import re
import sys
from types import ModuleType

from fedbenefit.core.errors import UserError

_ON_MACOS = "Install it with `brew install libomp`"
_ON_LINUX = (
    "Install it with `apt install libgomp1` (Debian, Ubuntu) or `dnf install libgomp` "
    "(Fedora, Red Hat)"
)


def lightgbm() -> ModuleType:
    """The module `lightgbm`, or a UserError that says what to install."""
    try:
        return importlib.import_module("lightgbm")
    except (OSError, ImportError) as error:
        if re.search(r"lib[gi]?omp", str(error)):
            raise UserError(
                "LightGBM needs the system's OpenMP library, which is missing. "
                f"{_ON_MACOS if sys.platform == 'darwin' else _ON_LINUX}. Without administrator "
                "rights, use conda: `conda install -c conda-forge lightgbm` brings its own."
            ) from None
        raise UserError(
            f"LightGBM cannot be loaded ({error}). Install the package lightgbm again."
        ) from None
