"""The parts of a study that describe data: sensitive attributes, and a user's own table."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    model_validator,
)

from fedbenefit.config.specs import NONE, OWN
from fedbenefit.core.errors import suggest
from fedbenefit.core.names import fold


def distinct(values: Sequence[Any]) -> Sequence[Any]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"has {value!r} twice; keep one")
        seen.add(value)
    return values


Distinct = AfterValidator(distinct)
Count = Annotated[int, Field(ge=1)]
Unit = Annotated[float, Field(ge=0, le=1)]
Values = Annotated[
    list[str],
    BeforeValidator(lambda given: [given] if isinstance(given, str | int | float) else given),
    Field(min_length=1),
]
"""Values of a column. A single one needs no brackets."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, content: Any) -> Any:
        for key in content if isinstance(content, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"has the unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return content


class Grouping(Section):
    """How one column divides rows into groups."""

    column: str | None = None
    """Its column, if that differs from the name."""
    groups: dict[str, list[str]] | None = None
    """Each group's values. Without it, each value is a group."""
    cuts: Annotated[list[FiniteFloat], Field(min_length=1, max_length=99)] | None = None
    """Ascending numbers, in place of `groups`. Each starts a new group."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.groups and self.cuts:
            raise ValueError("takes either `groups` or `cuts`")
        if self.cuts and self.cuts != sorted(set(self.cuts)):
            raise ValueError("needs its `cuts` in ascending order, each once")
        distinct([fold(value) for group in (self.groups or {}).values() for value in group])
        return self


class Attribute(Grouping):
    name: Annotated[str, Field(min_length=1)]
    """Its name in tables and figures."""
    cross: Annotated[list[Grouping | str], Field(min_length=2)] | None = None
    """Makes it an intersection, such as `{name: SEX_MAR, cross: [SEX, MAR]}`. Each entry names
    another attribute, or else a column, or is a mapping."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name in (NONE, OWN):
            raise ValueError(f"cannot be named {self.name!r}; give another `name` and the `column`")
        if self.cross and (self.column or self.groups or self.cuts):
            raise ValueError("takes `column`, `groups` and `cuts` inside `cross`, not beside it")
        if any(isinstance(part, Grouping) and not part.column for part in self.cross or ()):
            raise ValueError("needs a `column` in each mapping of `cross`")
        return self


class Partition(Section):
    """How one table is divided into clients: evenly, or by a Dirichlet draw on `by`."""

    clients: Annotated[int, Field(ge=2, le=1000)]
    """How many clients, from 2 to 1,000. The draw follows `seed`, and is repeated until each has
    ten people. A folder's files are pooled first."""
    by: Annotated[str, Field(min_length=1)] | None = None
    """The label's column or an attribute. Each of its groups is shared out by its own Dirichlet
    draw. A person's rows stay at one client, in the group of the first row. `null` divides the rows
    evenly."""
    alpha: Annotated[float, Field(gt=0, le=1e6)] = 0.5
    """The concentration of that draw: 0.5 by default. A smaller one makes the clients less alike,
    in size too."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.by is None and self.alpha != Partition.model_fields["alpha"].default:
            raise ValueError("has `alpha`, which needs `by`: the label or an attribute")
        return self


class TableOptions(Section):
    """How a table is read, and what its columns are for."""

    client: str | None = None
    """The client column. For a folder, `null` takes the files' names."""
    partition: Partition | None = None
    """In place of a client column, a [partition](own-data.md#a-table-without-clients), as in
    `{clients: 5, by: sex, alpha: 0.5}`."""
    site: str | None = None
    """With `decision.federation`, in place of a client column: the name of the one new site."""
    label: str | None = None
    """The column to predict."""
    positive: str | Values | None = None
    """Its positive value, or a list of them. `null` takes yes, true or 1, or else the rarer
    value."""
    person: str | None = None
    """The column that tells whose row it is. One person's rows stay on one side of every split."""
    outcome: Literal["binary", "number"] = "binary"
    """What the label holds: `binary`, or `number`, which may be an ordered grade."""
    time: str | None = None
    """The column with the time to the event in the label, or to the end of follow-up without
    one."""
    horizon: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """With `table.time`: the time at which risks are judged, in that column's unit."""
    weight: str | None = None
    """The column with sampling weights, each above 0."""
    current_score: str | None = None
    """The column with the score in use today. It is no input, and the models are set against it."""
    report_groups: Annotated[list[Attribute], Field(max_length=12)] = []
    """Entries like those of `attributes`, for groups that are only reported on. Their columns stay
    inputs."""
    names: Annotated[list[str], Field(min_length=2)] | None = None
    """The columns' names in order, for files without a header."""
    columns: dict[str, Literal["number", "category", "ignore"]] = {}
    """Every other column: `number`, `category` or `ignore`."""
    missing: list[str] | None = None
    """The words for a missing value, in place of the usual ones. An empty cell is always
    missing."""
    missing_by_column: dict[str, Values] = {}
    """By column, further words or codes for a missing value, as in `{chol: [0]}`."""
    same: dict[str, dict[str, Values]] = {}
    """By column, each spelling to keep with those that mean the same, as in `{sex: {male: [M],
    female: [F]}}`. Other keys name the kept spelling."""
    units: dict[str, str] = {}
    """By column, the one unit that its numbers may carry, as in `{weight: kg}`. `decide` and
    `compare` fill it in, and saved models refuse another unit."""
    drop: dict[str, Values] = {}
    """By column, the values whose rows are left out, as in `{hospital: [North]}`."""
    drop_incomplete: bool = False
    """Skip rows without a client or label, where the default is to stop."""
    decimal: Literal[".", ","] | None = None
    """`"."` or `","`, for numbers such as 1,234 that a column leaves open."""
    encoding: str | None = None
    """Such as `cp1251`, for text that is neither Unicode nor Windows-1252."""
    sheet: str | None = None
    """The sheet of a workbook, if several have the label column."""
    extra_headers: Annotated[int, Field(ge=0)] = 0
    """How many rows below the header to skip in each text file or workbook."""
    keep_spellings: list[str] = []
    """The category columns in which `AA` and `aa`, or `250` and `250.0`, are [different
    values](own-data.md#types)."""
    recode_label: dict[str, dict[str, Annotated[str, Field(min_length=1)]]] = {}
    """By client, the label's old and new values, as in `{South: {1: 0, 2: 1}}`."""

    @property
    def positive_values(self) -> list[str]:
        return [self.positive] if isinstance(self.positive, str) else self.positive or []

    @property
    def roles(self) -> dict[str, str]:
        """By role, the columns that are no inputs."""
        keys = ("client", "label", "person", "time", "weight", "current_score")
        return {key.replace("_", " "): name for key in keys if (name := getattr(self, key))}

    @property
    def outcome_type(self) -> str:
        """`binary`, `number`, or `survival` for a time to an event."""
        return "survival" if self.time else self.outcome

    @property
    def reported_entries(self) -> list[dict[str, Any]]:
        """`report_groups` as plain mappings."""
        return [attribute.model_dump() for attribute in self.report_groups]

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.time and not self.horizon:
            raise ValueError("has `time`, which needs `horizon`: the time at which risks count")
        if self.horizon and not self.time:
            raise ValueError("has `horizon`, which needs `time`: the column of follow-up times")
        if self.outcome == "number" and self.time:
            raise ValueError("takes either `outcome: number` or `time`, whose label is an event")
        if self.outcome == "number" and self.positive:
            raise ValueError("has `positive`, but a numeric outcome has no positive value")
        by = self.partition.by if self.partition else None
        if self.outcome == "number" and by and fold(by) == fold(self.label):
            raise ValueError("has a partition by a numeric label. Partition by an attribute")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.client and self.partition:
            raise ValueError("takes either `client` or `partition`, which makes the clients")
        mappings: list[Mapping[str, Any]] = [self.columns, self.missing_by_column, self.drop]
        mappings += [self.same, self.recode_label, *self.recode_label.values()]
        for keys in mappings:
            distinct([fold(key) for key in keys])
        if self.recode_label and self.partition:
            raise ValueError("has `recode_label`, which needs real clients, not `partition`")
        for name, spellings in self.same.items():
            merged = {fold(v): v for k, vs in spellings.items() for v in vs if fold(v) != fold(k)}
            distinct([v for kept, vs in spellings.items() for v in {fold(kept), *map(fold, vs)}])
            for column, values in (*self.drop.items(), *self.missing_by_column.items()):
                if fold(column) == fold(name) and (gone := merged.keys() & map(fold, values)):
                    raise ValueError(
                        f"merges {merged[min(gone)]!r} of {name!r} into another spelling; use "
                        "that one to drop it or to call it missing"
                    )
        taken: dict[str, str] = {}
        for role, name in self.roles.items():
            if (other := taken.setdefault(fold(name), role)) != role:
                raise ValueError(f"has {name!r} as the {role}, but it is the {other}")
        if self.client and fold(self.client) in map(fold, self.missing_by_column):
            raise ValueError("has a missing code for the client; leave such rows out with `drop`")
        for name, kind in self.columns.items():
            if kind != "ignore" and (role := taken.get(fold(name), "")):
                raise ValueError(f"has {name!r} in `columns`, but it is the {role}, and no input")
        distinct([fold(attribute.name) for attribute in self.report_groups])
        return self


class TableSource(TableOptions):
    """A study's `table`."""

    path: str | None
    """A file, or a folder with one file per client. It is relative to the study file."""
    download: Literal["flamby_heart", "adult"] | None = None
    """In place of a path, a [public table](data.md#public-tables): `flamby_heart` or `adult`."""
    objectives: dict[str, str]
    """By client, the attribute that it cares about. The others get the one with their largest label
    disparity."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path and self.download:
            raise ValueError("takes either `path` or `download`")
        distinct([fold(name) for name in self.objectives])
        return self
