"""Values as bytes: JSON for the structure, and .npy for the arrays. Never pickle.

A dataclass travels field by field, so a new field needs no change here.
"""

import dataclasses
import hashlib
import io
import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

_INLINE = 1024
"""An array up to this size goes into the JSON, which is quicker than a file of its own."""


def pack(value: Any) -> bytes:
    arrays: dict[str, Any] = {}
    tree = json.dumps(_flatten(value, arrays)).encode()
    stream = io.BytesIO()
    np.savez(stream, tree=np.frombuffer(tree, np.uint8), **arrays)
    return stream.getvalue()


def unpack(content: bytes) -> Any:
    """The modules of the dataclasses in `content` must be imported already."""
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        arrays = dict(stored)
    return _build(json.loads(arrays.pop("tree").tobytes()), arrays)


def digest(value: Any) -> str:
    """A SHA-256 that is the same on every machine, which that of a zip file need not be."""
    arrays: dict[str, Any] = {}
    hashed = hashlib.sha256(json.dumps(_flatten(value, arrays)).encode())
    for array in arrays.values():
        hashed.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return hashed.hexdigest()


def _flatten(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size <= _INLINE:
        return {"inline": [value.dtype.str, value.shape, value.tobytes().hex()]}
    if isinstance(value, np.ndarray | np.generic):
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.init)
        fields = {name: _flatten(getattr(value, name), arrays) for name in names}
        return {"class": [type(value).__module__, type(value).__name__], "fields": fields}
    if isinstance(value, Mapping):
        # As pairs, because JSON would turn a number that is a key into text.
        return {"mapping": [_flatten(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays)}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    return value


def _build(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match tree:
        case {"inline": [dtype, shape, content]}:
            return np.frombuffer(bytearray.fromhex(content), dtype).reshape(shape)
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"class": [module, name], "fields": fields}:
            return _class(module, name)(**{key: _build(fields[key], arrays) for key in fields})
        case {"mapping": pairs}:
            return dict(_build(pairs, arrays))
        case {"tuple": items}:
            return tuple(_build(items, arrays))
        case list():
            return [_build(item, arrays) for item in tree]
    return tree


def _class(module: str, name: str) -> type:
    """Looked up, not imported: the other side must not choose what this process loads."""
    kind = getattr(sys.modules.get(module), name, None)
    ours = isinstance(kind, type) and kind.__module__.startswith("fedbenefit.")
    if not (ours and isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise ValueError(f"{module}.{name} is not one of fedbenefit's loaded dataclasses")
    return kind
