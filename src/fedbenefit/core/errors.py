"""The one error that users are meant to see, and how warnings reach them."""

import difflib
import importlib.util
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from fedbenefit.core.findings import DataWarning
from fedbenefit.core.names import listed


class UserError(Exception):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""


class Refusal(UserError):
    """An error that the server may read, because it is worded from the server's request alone."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    names = list(known)
    by_case = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(str(word).casefold(), by_case, n=1)
    if close:
        return f"Did you mean {by_case[close[0]]!r}?"
    return f"Choose from: {listed(names, 30, str)}."


def require_extra(module: str, extra: str, needed_by: str) -> None:
    """Stop, with the install command, if an optional dependency is absent."""
    if importlib.util.find_spec(module) is None:
        raise UserError(
            f"{needed_by} needs the package {module}, which is not installed. "
            f"Run: {install_command(extra, module)}"
        )


def install_command(extra: str, module: str) -> str:
    """Names the extra's requirements, which works wherever fedbenefit itself came from."""
    from importlib import metadata

    try:
        declared = [line.partition(";") for line in metadata.requires("fedbenefit") or []]
    except metadata.PackageNotFoundError:
        declared = []
    marker = re.compile(rf"extra == ['\"]{extra}['\"]")
    needed = [name.strip() for name, _, condition in declared if marker.search(condition)]
    pip = [sys.executable, "-m", "pip", "install"]
    if importlib.util.find_spec("pip") is None:  # as in the environments that uv makes
        pip = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*pip, *(needed or [module])])


def warn(message: str, *, stacklevel: int = 1) -> None:
    """Issue a `DataWarning`. `stacklevel` counts from the caller, as that of `warnings.warn`."""
    warnings.warn(message, DataWarning, stacklevel=stacklevel + 1)


def _print_to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


def print_warnings_plainly(print_line: Callable[[str], None] = _print_to_stderr) -> None:
    """For a command or job: from now on, print each `DataWarning` as one line."""
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, DataWarning):
            print_line(f"Warning: {message}")
        else:
            show_others(message, category, *place, **more)

    warnings.showwarning = show
    warnings.simplefilter("always", DataWarning)
