"""Files with a value for each person, which only their owner may read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fedbenefit.core.files import StrPath, atomic, dump_arrays

OWNER_ONLY = 0o600


@contextmanager
def atomic_private(path: StrPath) -> Iterator[Path]:
    """As `atomic`. The scratch file is private before its first byte, since a kill leaves it."""
    with atomic(path) as scratch:
        scratch.touch(OWNER_ONLY, exist_ok=False)
        yield scratch


def write_private_arrays(
    path: StrPath, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """As `write_arrays`."""
    with atomic_private(path) as scratch:
        dump_arrays(scratch, meta, arrays)
