"""Writing files whole or not at all, and the versioned formats of stored results."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fedbenefit.core.errors import UserError

FORMAT = 1
StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def sha256(path: StrPath) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_json(path: StrPath, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=1) + "\n")


def read_json(path: StrPath) -> dict[str, Any]:
    return checked(json.loads(Path(path).read_text(encoding="utf-8")), path)


def write_arrays(path: StrPath, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    with atomic(path) as scratch:
        dump_arrays(scratch, meta, arrays)


def dump_arrays(file: Path, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Store arrays and a JSON header as .npz, without pickle."""
    header = json.dumps({"format": FORMAT, **meta}).encode()
    content: dict[str, Any] = {"meta": np.frombuffer(header, np.uint8), **arrays}
    with file.open("wb") as stream:
        np.savez(stream, **content)


def read_arrays(path: StrPath) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        meta = json.loads(arrays.pop("meta").tobytes())
        is_ours = isinstance(meta["format"], int)
    except FileNotFoundError:
        raise UserError(f"There is no file {path}. Check the path.") from None
    except PermissionError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Ask its owner for access."
        ) from None
    except MemoryError:
        raise UserError(f"{path} is damaged, or too large for this machine's memory.") from None
    except Exception as error:  # zipfile, zlib and numpy's parser each have errors of their own
        raise not_ours(path) from error
    if not is_ours:
        raise not_ours(path)
    return checked(meta, path), arrays


def not_ours(path: StrPath) -> UserError:
    return UserError(
        f"{path} is damaged, or is not an .npz file of fedbenefit. Check the path, or copy the "
        "file again. If a study wrote it there, delete it and run the study again."
    )


def checked(content: dict[str, Any], path: StrPath) -> dict[str, Any]:
    version = content.pop("format", None)
    if version != FORMAT:
        raise UserError(
            f"{path} has format {version}, and this fedbenefit reads format {FORMAT}. "
            "Upgrade fedbenefit."
        )
    return content
