"""The study file that `fedbenefit decide` and `compare` leave for their user to edit."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import yaml

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import write_text
from fedbenefit.core.lock import hold

_HEAD = """\
# What `fedbenefit {command}` made of the data. Edit this file, and run the command on it.
# A column is a number, a category, or to ignore. `objectives` takes lines of `client: attribute`.
# Any other key of a study can be added: see docs/keys.md.
"""
_SEAL = "# Checksum as first written, so that your edits are never overwritten: "


class _Dumper(yaml.SafeDumper):
    def represent_list(self, data: Any) -> yaml.SequenceNode:
        flat = not any(isinstance(item, dict) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=flat)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        plain = re.fullmatch(r"[\w./][\w ./×-]*", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if plain else '"')


_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(str, _Dumper.represent_str)


def check_replaceable(file: Path, command: str) -> None:
    if not file.is_file():
        return
    body, _, seal = file.read_text(encoding="utf-8", errors="replace").rpartition(_SEAL)
    if seal.strip() != _checksum(body):
        raise UserError(
            f"{file} has been edited. To run it as it is: fedbenefit {command} {str(file)!r}. "
            "To start afresh, add --overwrite or choose another --out."
        )


def save_study(overlay: dict[str, Any], data: Path, file: Path, command: str) -> None:
    table = overlay["table"] | {"path": _as_seen_from(file, data)}
    if saved := overlay.get("decision", {}).get("federation"):
        decision = overlay["decision"] | {"federation": _as_seen_from(file, Path(saved))}
        overlay = overlay | {"decision": decision}
    name = re.sub(r"[^A-Za-z0-9_]+", "-", data.stem).strip("-") or overlay["name"]
    content = {"name": name, "output": ".", **overlay} | {"name": name, "table": table}
    body = _HEAD.format(command=command) + yaml.dump(
        content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1e9
    )
    try:
        with hold(file.parent), hold(file.parent, file.name):
            write_text(file, f"{body}{_SEAL}{_checksum(body)}\n")
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Choose another --out.") from None


def _as_seen_from(file: Path, path: Path) -> str:
    """Relative, where the two are close enough to be moved together."""
    folder, path = file.parent.resolve(), path.parent.resolve() / path.name
    return os.path.relpath(path, folder) if path.is_relative_to(folder.parent) else str(path)


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:12]
