"""Reading a study: an overlay on config.yaml, merged the way Snakemake merges config files."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from fedbenefit.config.study import Study
from fedbenefit.config.studyfile import read_overlay, read_yaml
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.files import StrPath

Schema = TypeVar("Schema", bound=Study)


def workflow_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "bundle" if (package / "bundle").is_dir() else package.parents[1]


def study_file(study: StrPath) -> Path:
    """The file of a study that is given by path, or by the name of a built-in one."""
    if Path(study).is_file():
        return Path(study)
    built_in = {path.stem: path for path in sorted(workflow_folder().glob("studies/*.yaml"))}
    built_in["paper"] = workflow_folder() / "config.yaml"
    if str(study) not in built_in:
        raise UserError(
            f"There is no study or file {str(study)!r}. {suggest(str(study), built_in)}"
        )
    return built_in[str(study)]


def load_study(study: StrPath = "paper", **overrides: Any) -> Study:
    return validate(merge(read_overlay(study_file(study)), overrides))


def parse_overrides(entries: Iterable[str]) -> dict[str, Any]:
    """Settings typed on a command line, as an overlay.

    Parameters
    ----------
    entries
        Each is `KEY=VALUE`, as in `decision.limit=0.1` or `seeds=[1, 2]`. Dots in the key lead
        into sections, and the value is YAML.

    Returns
    -------
    dict
        Nested by section. Values other than null stay text, for the schema to convert.
    """
    overlay: dict[str, Any] = {}
    for entry in entries:
        key, has_value, text = entry.partition("=")
        names = key.strip().split(".")
        if not has_value or not all(names):
            raise UserError(
                f"--config takes KEY=VALUE, as in decision.limit=0.1, not {entry!r}. "
                "Put targets before --config."
            )
        try:
            value = yaml.load(text, _TextOrNullLoader)
        except yaml.YAMLError:
            value = text
        for name in reversed(names):
            value = {name: value}
        overlay = merge(overlay, value)
    table = overlay.get("table")
    if isinstance(table, dict) and isinstance(table.get("path"), str):
        table["path"] = str(Path(table["path"]).expanduser().absolute())
    return overlay


class _TextOrNullLoader(yaml.BaseLoader):
    """Plain YAML would read the state NO, or the label yes, as a truth value."""


_TextOrNullLoader.add_implicit_resolver("!null", re.compile("(null|~)$"), "n~")
_TextOrNullLoader.add_constructor("!null", lambda loader, node: None)


def reread(
    config: Mapping[str, Any], files: Iterable[StrPath], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Snakemake's `config`, with its files read as `load_study` reads them."""
    overlays = [*(read_overlay(Path(file)) for file in files), overrides]
    return {**config, **reduce(merge, overlays)}


def validate(overlay: Mapping[str, Any]) -> Study:
    return validate_as(Study, overlay)


def validate_as(schema: type[Schema], overlay: Mapping[str, Any]) -> Schema:
    try:
        return schema.model_validate(merge(read_yaml(study_file("paper")), overlay))
    except ValidationError as error:
        raise UserError("\n".join(map(_explain, error.errors()[:5]))) from None


def merge(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge. Anything else, lists included, replaces."""
    merged = dict(base)
    for key, value in overlay.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both else value
    return merged


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    subject = f"The study's `{key}`" if key else "The study"
    if problem["type"] == "value_error":
        return f"{subject} {str(problem['ctx']['error']).removesuffix('.')}.".replace("?.", "?")
    if problem["type"] == "missing":
        return f"{subject} is missing. Add it."
    return f"{subject} is {problem['input']!r:.200}. {problem['msg']}."
