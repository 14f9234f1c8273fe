"""Reading a study file as its author meant it, where plain YAML would guess or stay silent."""

import json
import os
import re
from pathlib import Path
from typing import Any

import yaml

from fedbenefit.config.migration import RESOLVED, migrate_resolved
from fedbenefit.core.charsets import decode
from fedbenefit.core.errors import UserError

_TAG = "tag:yaml.org,2002:"
# Under these keys are users' names and values: NO is Norway, and 01 is not 1.
_TEXT = {"name", "output", "table", "attributes", "label", "groups", "pages"}
_TEXT |= {"clients", "positive", "levels", "objectives"}  # of a Flower federation's file
_NOT_TEXT = {("table", "drop_incomplete"), ("table", "extra_headers"), ("pages", "good_outcome")}
_CURLY = "“”‘’„«»"  # noqa: RUF001
# Pasting from a web page leaves no-break and zero-width spaces, which YAML takes for letters.
_STRAY_SPACE = re.compile("(^|:| )[\xa0\u200b]|[\xa0\u200b]($|#|:)")
_RETYPE = "a no-break or zero-width space. Type the line again, or put that text in quotes"
_LARGEST = 5_000_000


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST:
            raise UserError(f"{path} is too large for a study file. Check that it is one.")
        text = decode(path.read_bytes(), str(path))[0]
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        content = json.loads(text) if path.suffix == ".json" else _parse(text, path)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(_explain(error, text, path)) from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` lines, as config.yaml does.")
    return content


def read_overlay(path: Path) -> dict[str, Any]:
    """A study file, with the paths in it taken from the file's own folder."""
    content, folder = read_yaml(path), path.parent.resolve()
    if path.name == RESOLVED:
        migrate_resolved(content)
    for name, key in (("table", "path"), ("decision", "federation")):
        if isinstance(section := content.get(name), dict) and isinstance(section.get(key), str):
            section[key] = _table_path(section[key], folder)
    settings = content.get("settings")
    tasks = acs.get("tasks") if isinstance(acs := content.get("acs"), dict) else None
    sections = [section for section in (settings, tasks) if isinstance(section, dict)]
    for entry in (entry for section in sections for entry in section.values()):
        if isinstance(entry, dict) and isinstance(entry.get("use"), str):
            entry["use"] = _method_path(entry["use"], folder)
    if isinstance(sweep := content.get("sweep"), dict) and isinstance(sweep.get("over"), dict):
        _locate_swept_paths(sweep["over"], folder)
    return content


def _locate_swept_paths(over: dict[str, Any], folder: Path) -> None:
    for key, values in over.items():
        if isinstance(values, list) and re.fullmatch(r"table\.path|.+\.use", key):
            locate = _table_path if key == "table.path" else _method_path
            over[key] = [locate(v, folder) if isinstance(v, str) else v for v in values]


def _table_path(path: str, folder: Path) -> str:
    return os.path.normpath(folder / Path(path).expanduser())


def _method_path(use: str, folder: Path) -> str:
    match = re.fullmatch(r"(.+\.py)(:\w+)?", use)
    return f"{folder / Path(match[1]).expanduser()}{match[2] or ''}" if match else use


def _parse(text: str, path: Path) -> Any:
    loader = yaml.SafeLoader(text)
    node = loader.get_single_node()
    if node is None:
        return None
    _review(node, (), path, set())
    return loader.construct_document(node)


def _review(node: yaml.Node, keys: tuple[str, ...], path: Path, seen: set[int]) -> None:
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        # A swept value is read as it would be under its own key.
        is_swept = keys[:2] == ("sweep", "over")
        inner = tuple(".".join(keys[2:]).split(".")) if is_swept else (*keys, "-")
        for item in node.value:
            _review(item, inner, path, seen)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if key.tag != f"{_TAG}merge" and isinstance(key, yaml.ScalarNode):
                _check_characters(key, path)
                key.tag = f"{_TAG}str"
                if name in lines:
                    raise UserError(
                        f"{path} has the key {name!r} twice, in lines {lines[name]} and {line}. "
                        "Keep one, or merge the two."
                    )
                lines[name] = line
            _review(value, (*keys, name), path, seen)
    elif isinstance(node, yaml.ScalarNode) and node.style is None:
        _check_characters(node, path)
        is_text = bool(_TEXT & set(keys)) and keys not in _NOT_TEXT
        if node.tag == f"{_TAG}null":
            # In a list of values, NULL is a word that the data may hold.
            is_text = is_text and keys[-1] == "-"
        # YAML reads 010 as eight and 1:30 as ninety.
        if is_text or node.tag == f"{_TAG}timestamp" or re.match(r"-?0\d|\d+:\d", node.value):
            node.tag = f"{_TAG}str"


def _check_characters(node: yaml.ScalarNode, path: Path) -> None:
    if node.style is not None:
        return
    if _STRAY_SPACE.search(node.value):
        raise UserError(f"{path} has, in line {node.end_mark.line + 1}, {_RETYPE}.")
    if node.value[:1] and node.value[0] in _CURLY:
        raise UserError(
            f"{path} has curly quotes in line {node.start_mark.line + 1}: {node.value!r}. "
            'Replace them with straight ones (").'
        )


def _explain(error: Exception, text: str, path: Path) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{path} is not valid YAML: {error}"
    line = "".join(text.splitlines()[mark.line : mark.line + 1])
    start = f"{path} is not valid YAML in line {mark.line + 1} ({line.strip()[:60]!r})"
    if "\t" in line:
        return f"{start}: it has a tab. Use spaces."
    # YAML notices these only some lines later.
    for number, earlier in enumerate(text.splitlines()[: mark.line + 1], 1):
        if _STRAY_SPACE.search(earlier):
            return f"{path} has, in line {number}, {_RETYPE}."
    if set(line) & set(_CURLY):
        return f'{start}: it has curly quotes. Replace them with straight ones (").'
    problem = " ".join(filter(None, (getattr(error, key) for key in ("context", "problem"))))
    if "escape" in problem:
        return f"{start}: write a path with backslashes in single quotes, or use slashes."
    return f"{start}: {problem}. Check the indentation, and quote text that has : # or *."
