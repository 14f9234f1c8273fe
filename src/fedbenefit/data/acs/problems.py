"""A study's own tasks, which are folktables' BasicProblems. The one adapter to that library."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, require_extra, suggest
from fedbenefit.core.user_code import file_of, load_object
from fedbenefit.data.columns import LABEL


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A task's problem, and what its study needs of the rows.

    Attributes
    ----------
    name
        In `acs.tasks`.
    use
        `file.py:Name` or `folktables:Name`.
    numbers
        The features that are amounts. All others are codes.
    also_keeps
        The columns that attributes and biasing steps read.
    checksum
        Of the file, so that editing it extracts the rows again.
    """

    name: str
    use: str
    numbers: Sequence[str]
    also_keeps: Sequence[str]
    checksum: str

    def extract(self, people: pd.DataFrame) -> pd.DataFrame:
        """The features, the further columns and the label, with 0 for a missing value."""
        problem, subject = copy.copy(load_problem(self.use)), f"The task {self.name}"
        try:
            # No public call says which rows the filter keeps, and the further columns need that.
            kept = problem._preprocess(people.copy())
            problem._preprocess = lambda _: kept
            wanted = [*problem.features, problem.target, *self.also_keeps]
            for column in (column for column in wanted if column not in kept):
                hint = suggest(column, kept.columns)
                raise UserError(f"{subject} needs the column {column!r}, which is absent. {hint}")
            features, labels, _ = problem.df_to_numpy(kept)
            table = pd.DataFrame(features, columns=problem.features).infer_objects()
        except UserError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise UserError(f"{subject} failed in {self.use}. {cause}") from None
        if not len(table):
            raise UserError(f"{subject} keeps no rows of this state. Check its `preprocess`.")
        if not np.isin(labels, (0, 1)).all():
            raise UserError(
                f"{subject} has labels other than 0 and 1. Give it a `target_transform` that "
                "returns true or false."
            )
        table = table.assign(**{column: kept[column].to_numpy() for column in self.also_keeps})
        typed = {column: self._typed(table[column], subject) for column in table}
        return pd.DataFrame(typed).assign(**{LABEL: labels.astype(np.int8)})

    def _typed(self, column: pd.Series, subject: str) -> pd.Series:
        is_amount, key = column.name in self.numbers, f"`acs.tasks.{self.name}.numbers`"
        if not pd.api.types.is_numeric_dtype(column):
            if is_amount:
                raise UserError(f"{subject} has text in {column.name}. Take it out of {key}.")
            return column.fillna("0").astype(str)
        values = column.fillna(0).astype(float)
        if is_amount:
            return values
        if (values % 1 != 0).any():
            raise UserError(f"{subject} has fractions in {column.name}. List it in {key}.")
        return values.astype(np.int64)


def load_problem(use: str) -> Any:
    """The `folktables.BasicProblem` that `use` names."""
    require_extra("folktables", "folktables", "`acs.tasks`")
    import folktables

    file, name = file_of(use), use.rpartition(":")[2]
    if file is None:
        own = {k: v for k, v in vars(folktables).items() if isinstance(v, folktables.BasicProblem)}
        if name not in own:
            raise UserError(f"folktables has no problem {name!r}. {suggest(name, own)}")
        return own[name]
    if not file.is_file():
        raise UserError(f"There is no task file {file}. Correct the path in `use`.")
    if not isinstance(problem := load_object(file, name, "problem"), folktables.BasicProblem):
        raise UserError(f"{name} in {file} must be a folktables.BasicProblem.")
    return problem
