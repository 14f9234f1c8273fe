"""Finding an object that a study names as `file.py:Name`."""

import functools
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import slug


def file_of(reference: str) -> Path | None:
    """The user's file that a reference names, if it names one."""
    file = reference.rpartition(":")[0]
    return Path(file) if file.endswith(".py") else None


def load_object(file: Path, name: str, kind: str) -> Any:
    """Run the file, once for each change to it, and return what it defines under `name`.

    Parameters
    ----------
    file
        It must exist.
    name
        The object's name there.
    kind
        What a message calls the object, such as "class".

    Returns
    -------
    object
    """
    module = _module(file, file.stat().st_mtime_ns)
    if not hasattr(module, name):
        own = [k for k, v in vars(module).items() if k[0] != "_" and not _is_imported(v, module)]
        raise UserError(f"{file} has no {kind} {name!r}. {suggest(name, own)}")
    return getattr(module, name)


def _is_imported(value: Any, module: types.ModuleType) -> bool:
    is_foreign = callable(value) and getattr(value, "__module__", "") != module.__name__
    return is_foreign or isinstance(value, types.ModuleType)


@functools.cache
def _module(file: Path, modified: int) -> types.ModuleType:
    # A worker ends after a job that has loaded a module with this prefix.
    module = types.ModuleType(f"fedbenefit_method_{slug(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"Loading {file} failed{''.join(lines[-1:])}. {cause}") from None
    return module
