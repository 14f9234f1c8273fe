"""The part of a study that chooses Census states, and how their rows are biased."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedbenefit.config.attributes import Count, Section, Unit, distinct
from fedbenefit.config.states import FURTHER_TASKS, PAPER_TASKS, check_state, check_survey
from fedbenefit.core.errors import suggest

TASK_NAMES = (*PAPER_TASKS, *FURTHER_TASKS)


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
    objective: str = ""
    steps: list[Step]


class Acs(Section):
    year: int
    horizon: Literal["1-Year", "5-Year"]
    adjust_income: bool
    groups: dict[str, list[str]]
    survey: Literal["all", "clients", "none"]
    max_rows: Count
    synthetic_rows: Annotated[int, Field(ge=100)]
    bias: dict[str, dict[str, Treatment]]

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_survey(self.year, self.horizon)
        for task in (task for task in self.bias if task not in TASK_NAMES):
            raise ValueError(
                f"has the unknown dataset {task!r} in `bias`. {suggest(task, TASK_NAMES)}"
            )
        for state in distinct(self.states):
            check_state(state)
        if len(self.states) < 2:
            raise ValueError("needs at least two states in `groups`")
        return self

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
