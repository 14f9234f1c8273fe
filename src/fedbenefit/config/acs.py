"""The part of a study that chooses Census states, and how their rows are biased."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedbenefit.config.attributes import Count, Section, Unit, distinct
from fedbenefit.config.states import FURTHER_TASKS, PAPER_TASKS, check_state, check_survey
from fedbenefit.core.errors import suggest

TASK_NAMES = (*PAPER_TASKS, *FURTHER_TASKS)


class Step(Section):
    """Removes a share of the matching rows, or caps the client at `max_rows`."""

    remove: Unit = 0
    """Share of the matching rows to remove."""
    where: dict[str, list[int]] = {}
    """By feature or `label`, the codes to match. A row must meet every condition."""
    cap: bool = False
    """`true`, in place of `remove` and `where`, keeps at most `acs.max_rows` rows."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.cap == bool(self.where):
            raise ValueError("takes either `remove` with `where`, or `cap: true`")
        return self


class Treatment(Section):
    objective: str = ""
    """The attribute that the group's clients care about."""
    steps: list[Step]
    """Removals of rows, in order. Not applied to the release, which is biased already."""


class OwnTask(Section):
    """A `folktables.BasicProblem`, as `file.py:Name` or `folktables:Name`."""

    use: str
    """A `folktables.BasicProblem`, as `FILE.py:Name`, or one of folktables' own, as
    `folktables:ACSIncome`."""
    numbers: list[str] = []
    """Further features that are amounts, and so are standardised. Age, hours, weeks worked, travel
    time, the poverty ratio and the kinds of income always are. All other features are one-hot. A
    missing value becomes 0."""

    @model_validator(mode="after")
    def _names_a_problem(self) -> Self:
        if not re.fullmatch(r"(.+\.py|folktables):\w+", self.use):
            raise ValueError(
                f"has `use: {self.use}`. Write `file.py:Name`, or one of folktables' own, as in "
                "`folktables:ACSIncome`"
            )
        return self


class Acs(Section):
    year: int
    """Survey year, from 2014."""
    horizon: Literal["1-Year", "5-Year"]
    """`1-Year` or `5-Year`."""
    adjust_income: bool
    """A 5-Year file gives each income in the dollars of its own year. This converts `PINCP` to the
    last year's with the file's `ADJINC`, which is tested on made-up files only. `false` gives
    folktables' numbers. 1-Year files are never adjusted."""
    groups: dict[str, list[str]]
    """The states of each group, by postal code; each is a client. `B: []` empties a group."""
    survey: Literal["all", "clients", "none"]
    """The states of figure 1: `all`, `clients` or `none`."""
    max_rows: Count
    """Rows that a `cap` step keeps."""
    synthetic_rows: Annotated[int, Field(ge=100)]
    """People in each state, with `source: synthetic`."""
    tasks: dict[str, OwnTask]
    """By name, [tasks of your own](data.md#a-task-of-your-own). They need the `folktables`
    extra."""
    bias: dict[str, dict[str, Treatment]]
    """By dataset, then by group. Only `income` and `employment` need an entry for each group."""

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_survey(self.year, self.horizon)
        for task in self.tasks:
            if task in TASK_NAMES:
                raise ValueError(f"has {task} in `tasks`, which is built in. Choose another name")
            # Snakemake keeps a job's files in a list, under these names.
            if not re.fullmatch("[a-z][a-z0-9_]*", task) or hasattr(list, task):
                raise ValueError(
                    f"has {task!r} in `tasks`. Choose another name, of small letters, digits and _"
                )
        for task in (task for task in self.bias if task not in self.task_names):
            raise ValueError(
                f"has the unknown dataset {task!r} in `bias`. {suggest(task, self.task_names)}"
            )
        for state in distinct(self.states):
            check_state(state)
        if len(self.states) < 2:
            raise ValueError("needs at least two states in `groups`")
        return self

    @property
    def further_tasks(self) -> tuple[str, ...]:
        """The tasks beside the paper's."""
        return (*FURTHER_TASKS, *self.tasks)

    @property
    def task_names(self) -> tuple[str, ...]:
        return (*PAPER_TASKS, *self.further_tasks)

    @property
    def applies_adjinc(self) -> bool:
        """A 1-Year file stays as the paper has it."""
        return self.adjust_income and self.horizon == "5-Year"

    @property
    def states(self) -> list[str]:
        return [state for group in self.groups.values() for state in group]

    def treatment(self, task: str, state: str) -> Treatment:
        (group,) = (name for name, states in self.groups.items() if state in states)
        return self.bias.get(task, {}).get(group, Treatment(steps=[]))
