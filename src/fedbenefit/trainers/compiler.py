"""Compiling kernels once, into a cache that parallel jobs and unlike machines can share.

numba's own cache sits beside the source, has no lock, numbers its files in order of arrival and
misses edits to imported files. So each processor, version and source text gets its own folder,
and a lock.
"""

import atexit
import functools
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock
from llvmlite import binding

# Sums may be reordered and fused, but NaN and infinity must survive: they show divergence.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}

helper = numba.njit(forceinline=True, **_OPTIONS)
"""For functions that only kernels call. They must be inlined: a kernel that was just compiled would
otherwise call a copy that rounds differently from the one in the cache."""


def kernel(signature: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile, or load from the cache, at the first call."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.cache
        def compiled() -> Callable[..., Any]:
            folder, before = cache_folder(), numba.config.CACHE_DIR  # type: ignore[attr-defined]
            numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
            try:
                with FileLock(folder / f"{function.__name__}.lock"):
                    return numba.njit(signature, cache=True, **_OPTIONS)(function)
            finally:
                numba.config.CACHE_DIR = before  # type: ignore[attr-defined]

        return functools.wraps(function)(lambda *arguments: compiled()(*arguments))

    return decorate


@functools.cache
def cache_folder() -> Path:
    key = hashlib.sha256()
    processor = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
    key.update(f"{processor} {features} {numba.__version__} {sys.version}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        key.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fedbenefit")
    folder = Path(root, "kernels", key.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="fedbenefit-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
