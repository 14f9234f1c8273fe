"""Writes the reference pages from the code: commands.md, keys.md and api.md.

They are kept in Git, so that they can be read without the site. `make reference` runs this, and
tests/docs/test_reference.py fails when a page is behind the code.
"""

import argparse
import inspect
import re
import textwrap
import typing
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import griffe
import yaml
from pydantic import BaseModel

import fedbenefit
from fedbenefit.cli import build_parser
from fedbenefit.config.federation import Federation
from fedbenefit.config.loading import read_yaml
from fedbenefit.config.study import Study
from fedbenefit.methods.registry import BUILT_IN, method_class

ROOT = Path(__file__).parents[2]
NOTICE = "<!-- Written by `make reference`, from {}. Edit those, not this page. -->"


def pages() -> dict[str, str]:
    """The text of each page, by its file's name."""
    blocks = {"commands.md": commands_page(), "keys.md": keys_page(), "api.md": api_page()}
    return {name: "\n\n".join(filter(None, page)) + "\n" for name, page in blocks.items()}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(" ".join(cell.split()) for cell in row) for row in rows]
    top = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    return "\n".join([*top, *(f"| {line} |" for line in lines)]) if lines else ""


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


# The commands


def commands_page() -> Iterator[str]:
    yield "# Commands and options"
    yield NOTICE.format("the help texts in src/fedbenefit/cli")
    yield (
        "`fedbenefit COMMAND --help` prints the same. An option with … can be repeated.\n"
        "[The decision](decision.md), [Your own data](own-data.md) and "
        "[Across machines](flower.md) show the options in use."
    )
    described: dict[tuple[str, str], str] = {}
    for command in commands(build_parser()):
        yield f"## {command.prog}"
        yield capitalised(command.description or "").rstrip(".") + "."
        own, shared = [], {}
        for action in command._actions:
            if action.dest == "help":
                continue
            row = option_name(action), option_help(action, command)
            first = described.setdefault(row, command.prog)
            if first == command.prog or not action.option_strings:
                own.append(row)
            else:
                shared.setdefault(first, []).append(f"`{action.option_strings[-1]}`")
        yield table(["Argument", "Meaning"], own)
        for first, flags in shared.items():
            link = f"[`{first}`](#{first.replace(' ', '-')})"
            yield textwrap.fill(
                f"As for {link}: {', '.join(flags)}.", width=100, break_on_hyphens=False
            )
        yield textwrap.fill(command.epilog or "", width=100, break_on_hyphens=False)


def commands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    # argparse has no public way to list a parser's arguments.
    groups = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    if not groups:
        yield parser
    for command in (command for group in groups for command in group.choices.values()):
        yield from commands(command)


def option_name(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
    name = f"{', '.join(action.option_strings)} {value}".strip()
    return f"`{name}` …" if isinstance(action, argparse._AppendAction) else f"`{name}`"


def option_help(action: argparse.Action, command: argparse.ArgumentParser) -> str:
    if not action.help:
        raise ValueError(f"{option_name(action)} of `{command.prog}` needs a help text.")
    text = capitalised(action.help % vars(action)).replace("*", r"\*")
    if action.choices and not action.metavar:
        text += f". One of {', '.join(f'`{choice}`' for choice in action.choices)}"
    return text


# The keys of a study


def keys_page() -> Iterator[str]:
    yield "# Keys of a study"
    yield NOTICE.format("config.yaml, studies/ and the docstrings in src/fedbenefit/config")
    yield (
        "[Configuration](configuration.md) shows how to write a study. A dot marks a key within a\n"
        "section, and `*` stands for a name of your choice or an entry of a list."
    )
    defaults = read_yaml(ROOT / "config.yaml")
    rows = [(f"`{key}`", default_of(key, defaults), text) for key, text in keys(Study, "", {})]
    sections = [row[0].strip("`").partition(".")[0] for row in rows]
    by_heading: dict[str, list[Sequence[str]]] = {}
    for section, row in zip(sections, rows, strict=True):
        heading = f"`{section}`" if sections.count(section) > 1 else "At the top level"
        by_heading.setdefault(heading, []).append(row)
    for heading, listed in by_heading.items():
        yield f"## {heading}"
        yield table(["Key", "Default", "Meaning"], listed)
    yield "## The file of `flower run`"
    yield inspect.cleandoc(Federation.__doc__).partition("\n\n")[2]
    own = inspect.get_annotations(Federation)
    yield table(["Further key", "Meaning"], [(f"`{k}`", meaning(Federation, k)) for k in own])
    yield "## Built-in studies"
    yield "`fedbenefit run NAME` runs one of these files in `studies/`. `paper` is `config.yaml`."
    yield table(["Name", "What it is"], map(study_summary, sorted(ROOT.glob("studies/*.yaml"))))
    yield "## Defaults of the methods"
    yield (
        "`settings.NAME.params` and `settings.NAME.target` change these. A list or a range is\n"
        "tuned. [Configuration](configuration.md#hyperparameters) says what each one means."
    )
    yield table(["Method", "Target", "Hyperparameters"], map(method_defaults, BUILT_IN))


def is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def keys(kind: Any, prefix: str, seen: dict[type, str]) -> Iterator[tuple[str, str]]:
    """Each dotted key within a type, and its meaning. A kind of section is spelt out once."""
    if not is_section(kind):
        star = "*." if typing.get_origin(kind) in (list, dict) else ""
        for inner in typing.get_args(kind):
            yield from keys(inner, prefix + star, seen)
    elif seen.setdefault(kind, prefix) != prefix:
        yield prefix.rstrip("."), f"The same keys as `{seen[kind].rstrip('.')}`."
    else:
        for name, field in kind.model_fields.items():
            if not is_section(field.annotation):
                yield prefix + name, meaning(kind, name)
            yield from keys(field.annotation, f"{prefix}{name}.", seen)


def meaning(section: type, name: str) -> str:
    for owner in (owner for owner in section.__mro__ if name in inspect.get_annotations(owner)):
        if docstring := source_of(owner)[name].docstring:
            return docstring.value
    raise ValueError(f"The key `{name}` of {section.__name__} needs a docstring below it.")


def default_of(key: str, defaults: Any) -> str:
    for part in key.split("."):
        if not isinstance(defaults, dict) or part not in defaults:
            return ""
        defaults = defaults[part]
    return f"`{as_yaml(defaults)}`" if len(as_yaml(defaults)) < 70 else "See `config.yaml`"


def as_yaml(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1000)[1:-2]


def study_summary(file: Path) -> tuple[str, str]:
    """From the comment that the file starts with."""
    lines = takewhile(lambda line: line.startswith("#"), file.read_text("utf-8").splitlines())
    comment = " ".join(line.lstrip("# ") for line in lines)
    return f"`{file.stem}`", re.sub(r"docs/(\S+\.md)", r"[\1](\1)", comment)


def method_defaults(name: str) -> tuple[str, str, str]:
    kind = method_class(name)
    target = getattr(kind, "target", None) if kind.intervenes == "each" else None
    usual = fedbenefit.Method.space
    is_variant = name != "fedavg" and usual.keys() <= kind.space.keys()
    own = {k: v for k, v in kind.space.items() if not (is_variant and usual.get(k) == v)}
    space = ["As `fedavg`"] if is_variant else []
    space += [f"`{key}: {as_yaml(value)}`" for key, value in own.items()]
    return f"`{name}`", str(target or ""), ", ".join(space)


# The Python API


def api_page() -> Iterator[str]:
    yield "# Python reference"
    yield NOTICE.format("the docstrings in src/fedbenefit")
    yield (
        "Import these names from `fedbenefit`. [Python](python.md) and "
        "[Add a method](own-methods.md)\nshow them in use."
    )
    public = [getattr(fedbenefit, name) for name in fedbenefit.__all__]
    for thing in sorted(public, key=inspect.isclass):
        yield f"## {thing.__name__}"
        yield from description(source_of(thing))
        found = members(thing)
        values = (m for m in found if isinstance(m, griffe.Attribute))
        yield table(["Attribute", "Meaning"], [(f"`{m.name}`", m.docstring.value) for m in values])
        # A method without these sections serves only the package itself.
        for member in found:
            if re.search(r"^(Parameters|Returns)\n-", member.docstring.value, re.MULTILINE):
                yield f"### {thing.__name__}.{member.name}"
                yield from description(member)


@cache
def source_of(thing: Any) -> griffe.Object:
    file = Path(inspect.getfile(thing))
    return griffe.visit(thing.__module__, file, file.read_text(encoding="utf-8"))[thing.__name__]


def members(thing: Any) -> list[griffe.Object]:
    """A class's public methods and attributes that have a docstring, its own first."""
    found: dict[str, griffe.Object] = {}
    for owner in getattr(thing, "__mro__", ()):
        if owner.__module__.startswith("fedbenefit."):
            for name, member in source_of(owner).members.items():
                if not (name.startswith("_") or member.is_alias) and member.docstring:
                    found.setdefault(name, member)
    return list(found.values())


def description(source: griffe.Object) -> Iterator[str]:
    if isinstance(source, griffe.Function):
        lines = textwrap.wrap(signature(source), width=96, subsequent_indent="    ")
        yield "\n".join(["```text", *lines, "```"])
    for section in source.docstring.parse("numpy", warnings=False) if source.docstring else ():
        if isinstance(section.value, str):
            yield section.value
        elif section.kind.value in ("parameters", "attributes"):
            rows = [(f"`{entry.name}`", entry.description) for entry in section.value]
            yield table([section.kind.value[:-1].title(), "Meaning"], rows)
        else:
            for entry in section.value:
                kind = getattr(entry, "name", "") or entry.annotation
                yield f"**{section.kind.value.title()}** `{kind}`. {entry.description}".rstrip()


def signature(function: griffe.Function) -> str:
    words: list[str] = []
    for parameter in (p for p in function.parameters if p.name not in ("self", "cls")):
        if parameter.kind is griffe.ParameterKind.keyword_only and "*" not in words:
            words.append("*")
        if parameter.kind is griffe.ParameterKind.var_keyword:
            words.append(f"**{parameter.name}")
        else:
            default = "" if parameter.default is None else f"={parameter.default}"
            words.append(parameter.name + default)
    return f"{function.name}({', '.join(words)})"


if __name__ == "__main__":
    for name, text in pages().items():
        (ROOT / "docs" / name).write_text(text, encoding="utf-8")
