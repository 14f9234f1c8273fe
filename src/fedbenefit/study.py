"""The validated configuration. Defaults live in config.yaml, and unknown keys are errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from fedbenefit.data.states import check_states, check_survey
from fedbenefit.errors import suggest
from fedbenefit.specs import NONE, OWN


def _distinct(values: Sequence[Any]) -> Sequence[Any]:
    for i, value in enumerate(values):
        if value in values[:i]:
            raise ValueError(f"has {value!r} twice; keep one")
    return values


Distinct = AfterValidator(_distinct)
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Unit = Annotated[float, Field(ge=0, le=1)]
Task = Literal["income", "employment"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, content: Any) -> Any:
        for key in content if isinstance(content, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"has the unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return content


class Attribute(Section):
    name: Annotated[str, Field(min_length=1)]
    column: str | None = None
    groups: dict[str, list[str]] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name in (NONE, OWN):
            raise ValueError(f"cannot be named {self.name!r}; give another `name` and the `column`")
        _distinct([value.casefold() for group in (self.groups or {}).values() for value in group])
        return self


class Step(Section):
    """Removes a share of the matching rows, or caps the client at `max_rows`."""

    remove: Unit = 0
    where: dict[str, list[int]] = {}
    cap: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.cap == bool(self.where):
            raise ValueError("takes either `remove` with `where`, or `cap: true`")
        return self


class Treatment(Section):
    objective: str
    steps: list[Step]


class Acs(Section):
    year: int
    horizon: Literal["1-Year", "5-Year"]
    groups: dict[str, list[str]]
    survey: Literal["all", "clients", "none"]
    max_rows: Count
    synthetic_rows: Annotated[int, Field(ge=100)]
    bias: dict[Task, dict[str, Treatment]]

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_survey(self.year, self.horizon)
        check_states(_distinct(self.states))
        if len(self.states) < 2:
            raise ValueError("needs at least two states in `groups`")
        return self

    @property
    def states(self) -> list[str]:
        return [state for group in self.groups.values() for state in group]

    def treatment(self, task: Any, state: str) -> Treatment:
        (group,) = (name for name, states in self.groups.items() if state in states)
        return self.bias[task][group]


class Tuning(Section):
    trials: Count
    validation_share: Share
    disparity: Literal["pooled", "mean_client"]
    min_gain: Unit


class Settings(Section):
    """A method's entry. What it leaves out comes from the method's class and from `tuning`."""

    use: str | None = None
    label: str | None = None
    params: dict[str, Any] = {}
    target: Unit | None = None
    trials: Count | None = None
    disparity: Literal["pooled", "mean_client"] | None = None
    swap_objective: list[str] = []


class Verdicts(Section):
    level: Annotated[float, Field(ge=0.5, lt=1)]
    margin: Unit


class Study(Section):
    format: Literal[1]
    name: Name
    output: str | None
    source: Literal["census", "release", "synthetic"]
    mirror: str | None
    cache: str | None
    seed: int
    seeds: Annotated[list[int], Field(min_length=1), Distinct]
    datasets: Annotated[list[Name], Field(min_length=1), Distinct]
    test_share: Share
    attributes: Annotated[list[Attribute], Field(min_length=1)]
    sensitive_inputs: bool
    objective_from: Literal["config", "labels", "local_model"]
    acs: Acs
    methods: Annotated[list[Name], Distinct]
    federations: Annotated[list[Literal["mixed", "cluster"]], Distinct]
    trainer: Literal["linear", "torch"]
    hidden: list[Count]
    tuning: Tuning
    settings: dict[str, Settings]
    verdicts: Verdicts

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _distinct(self.attribute_names)
        if set(self.output or "") & set("{}"):
            raise ValueError("has a brace in `output`, which Snakemake reserves; rename the folder")
        if self.hidden and self.trainer != "torch":
            raise ValueError("has `hidden` layers, which need `trainer: torch`")
        if not {"local", "local_fair"} <= set(self.methods):
            raise ValueError("needs local and local_fair in `methods`: they are the baselines")
        if "mixed" not in self.federations:
            raise ValueError("needs mixed in `federations`: the others are compared with it")
        self._check_acs()
        return self

    def _check_acs(self) -> None:
        if self.source == "release":
            from fedbenefit.data.release import STATES

            for state in sorted(set(self.acs.states) - set(STATES)):
                raise ValueError(f"has {state}, but the release has only {' '.join(STATES)}")
        for entry in self.settings.values():
            for task in sorted(set(entry.swap_objective) - set(self.acs.bias)):
                raise ValueError(
                    f"has the unknown dataset {task!r} in `swap_objective`. "
                    f"{suggest(task, self.acs.bias)}"
                )
        for task in self.datasets:
            if task not in self.acs.bias:
                raise ValueError(
                    f"has the unknown dataset {task!r}. {suggest(task, self.acs.bias)}"
                )
            for group in (group for group, states in self.acs.groups.items() if states):
                key = f"acs.bias.{task}.{group}"
                treatment = self.acs.bias[task].get(group)
                if treatment is None:
                    raise ValueError(f"needs `{key}`, with an objective and a list of steps")
                names = self.attribute_names
                if self.objective_from == "config" and treatment.objective not in names:
                    raise ValueError(
                        f"has {treatment.objective!r} as `{key}.objective`, which is not in "
                        f"`attributes`. {suggest(treatment.objective, names)}"
                    )

    @property
    def attribute_names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def folder(self) -> Path:
        return Path(self.output or f"results/{self.name}").expanduser()

    @property
    def cache_folder(self) -> Path:
        return Path(self.cache or platformdirs.user_cache_dir("fedbenefit")).expanduser()
