"""A study whose rows stay on the clients' machines, and the file that describes it."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from fedbenefit.config.attributes import Distinct, Section
from fedbenefit.config.loading import validate_as
from fedbenefit.config.study import Study
from fedbenefit.config.studyfile import read_yaml
from fedbenefit.core.errors import UserError, suggest, warn

_TABLE_KEYS = ("label", "positive", "person", "objectives")
# The other keys of a study mean nothing when the rows stay on the nodes.
_KEYS = (
    *("clients", *_TABLE_KEYS, "encoding", "dataset", "tuned", "objective_from", "attributes"),
    *("test_share", "seed", "seeds", "methods", "federations", "trainer", "hidden", "settings"),
    *("fairness", "fairness_library", "verdicts", "figures"),
)


class _Number(Section):
    column: str
    kind: Literal["number"]
    offset: FiniteFloat
    scale: Annotated[FiniteFloat, Field(gt=0)]
    fill: FiniteFloat


class _Category(Section):
    column: str
    kind: Literal["category"]
    levels: list[str]


class _Bins(Section):
    column: str
    kind: Literal["bins"]
    cuts: list[FiniteFloat]


class _Missing(Section):
    column: str
    kind: Literal["missing"]


_Entry = Annotated[_Number | _Category | _Bins | _Missing, Field(discriminator="kind")]


class Federation(Study):
    """The clients and encodings are declared, so they reveal nothing of any rows.

    The file has these keys of a study: `methods`, `settings`, `federations`, `seed`, `seeds`,
    `test_share`, `trainer`, `hidden`, `fairness`, `fairness_library`, `verdicts`, `figures`,
    `objective_from` and `attributes`. Each attribute needs `groups`, so it takes no `cuts` or
    `cross`. `dataset` is the data's name in the tables, and `data` by default.

    `label`, `positive`, `person` and `objectives` are those of `table`, but stand at the top level.
    If the label has just two values, neither counts as missing. A node's own `--person` replaces
    `person`.
    """

    clients: Annotated[list[str], Field(min_length=2), Distinct]
    """The nodes' names. The run [waits](deployment.md#faults) for all of them."""
    encoding: dict[str, Annotated[list[_Entry], Field(min_length=1)]]
    """The model's inputs, as a list or the name of a JSON file with one. If a method sets another
    `encoding`, a mapping from `default` and that name to their lists. Each entry has a `column` and
    a `kind`. A `number` enters as (value - `offset`) / `scale`, with `fill` for a missing value. A
    `category` is one-hot over its `levels`, in any spelling of a number, and any other value is all
    zeros. In `bins`, each of the `cuts` starts a new bin. `missing` is 1 where the value is
    missing."""
    tuned: str | None = None
    """A finished study's `tuning/<dataset>` folder. A method whose space has a list or a range
    takes that study's choice, except where this file's `params` give a single value. You are warned
    if its split differs, since its tuning may then have seen test rows. Without `tuned`, no target
    is checked."""

    @model_validator(mode="after")
    def _declared(self) -> Self:
        if any(len(attribute.groups or {}) < 2 for attribute in self.attributes):
            raise ValueError(
                "needs `attributes`, each with its `groups`, at least two, so that all nodes "
                "number them alike. For example: {name: sex, groups: {female: [F], male: [M]}}"
            )
        for client in (client for client in self.table.objectives if client not in self.clients):
            raise ValueError(f"has {client!r} in `objectives`. {suggest(client, self.clients)}")
        for name in self.methods:
            if (wanted := self.settings_of(name).encoding) not in self.encoding:
                raise ValueError(
                    f"has {name}, which needs the encoding {wanted!r}. Write `encoding` as a "
                    f"mapping that has the key {wanted}"
                )
        for entry in (entry for entries in self.encoding.values() for entry in entries):
            if entry.column == self.table.label:
                raise ValueError(f"has the label {entry.column!r} in its `encoding`. Remove it")
            if entry.column == self.table.person:
                raise ValueError(f"has the `person` {entry.column!r} in its `encoding`. Remove it")
            if isinstance(entry, _Bins) and entry.cuts != sorted(entry.cuts):
                raise ValueError(f"needs the `cuts` of {entry.column!r} in rising order")
        return self

    def without(self, absent: Collection[str]) -> Self:
        clients = [name for name in self.clients if name not in absent]
        objectives = {c: z for c, z in self.table.objectives.items() if c not in absent}
        table = self.table.model_copy(update={"objectives": objectives})
        return self.model_copy(update={"clients": clients, "table": table})

    @property
    def encodings(self) -> dict[str, list[dict[str, Any]]]:
        return self.model_dump(include={"encoding"})["encoding"]


def read_federation(file: Path) -> Federation:
    content = read_yaml(file)
    for key in (key for key in content if key not in _KEYS):
        raise UserError(f"{file} has the unknown key {key!r}. {suggest(key, _KEYS)}")
    for key in (key for key in ("label", "positive", "attributes") if content.get(key) is None):
        raise UserError(f"{file} has no `{key}`. Add it.")
    table = {key: content.pop(key) for key in _TABLE_KEYS if key in content}
    if content.get("objective_from", "config") != "config" and table.pop("objectives", None):
        warn("`objectives` has no effect without `objective_from: config`.")
    if "encoding" in content:
        given = content["encoding"]
        named = given if isinstance(given, Mapping) else {"default": given}
        content["encoding"] = {name: _entries(value, file) for name, value in named.items()}
    if content.get("tuned"):
        content["tuned"] = str(file.parent.resolve() / Path(str(content["tuned"])).expanduser())
    own = {"name": "federation", "source": "table", "datasets": [content.pop("dataset", "data")]}
    return validate_as(Federation, {**content, **own, "table": table})


def _entries(value: Any, file: Path) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return json.loads((file.parent / value).read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"The `encoding` of {file} must name a JSON file: {error}.") from None
