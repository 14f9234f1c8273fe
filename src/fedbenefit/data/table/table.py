"""A user's table with tidy names and values, which remembers where each row came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_lowercase

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.data.columns import CLIENT, LABEL, LINE, PERSON, TEST
from fedbenefit.data.table import limits
from fedbenefit.data.table.column import Column
from fedbenefit.data.values import as_text, key_of

MISSING = (
    *("NA", "N/A", "N.A.", "#N/A", "<NA>", "NaN", "NULL", "\\N", "?", ".", "-", "--", "–", "—"),
    # Excel's errors, the first of which SPSS writes for a missing value.
    *("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"),
    *(f".{mark}" for mark in ascii_lowercase + "_"),  # Stata and SAS
)
# Among categories these are real answers, such as a religion or a treatment.
_NO_NUMBER = ("none", "missing", "unknown")


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    """By `key_of` their names, in alphabetical order, so that a file's order changes nothing."""
    places: list[str]
    """For each file, a pattern such as "line {} of a.csv"."""
    files: np.ndarray
    lines: np.ndarray
    missing_words: Sequence[str] | None = None
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed in reading."""
    missing_codes: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By `key_of` a column's name: which of its values are missing in that column alone."""
    classes: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Likewise: which of the label's values only look like words for a missing value."""
    recoded: bool = False
    """Whether `table.recode_label` has been applied, which must not happen twice."""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        *,
        place: str = "row {} of the table (counted from 1)",
        lines: np.ndarray | None = None,
        decimal: str | None = None,
        usual_decimal: str | None = ".",
    ) -> "Table":
        """`decimal` is the user's word, and `usual_decimal` what the kind of file suggests."""
        if not isinstance(frame, pd.DataFrame):
            raise UserError(f"The data must be a pandas DataFrame, not {type(frame).__name__}.")
        limits.check_shape(len(frame), len(frame.columns), "The table")
        read = {}
        for i, heading in enumerate(frame.columns):
            name = as_text(heading if pd.api.types.is_scalar(heading) else str(heading))
            column, readings = Column.of(name or f"column {i + 1}", frame.iloc[:, i])
            if not name and not column.counts[~column.among(())].any():
                continue
            if key_of(column.name) in read or name in (CLIENT, LABEL, LINE, PERSON, TEST):
                file = "" if lines is None else f" in {place.partition(' of ')[2]}"
                raise UserError(
                    f"The column name {name!r} is taken{file}: names must differ by more than "
                    "letter case and spaces. Rename or remove one of the columns."
                )
            read[key_of(column.name)] = column, readings
        anywhere = {mark for _, readings in read.values() for mark in readings.marks}
        needed = [readings.marks for _, readings in read.values()]
        # Beside columns with decimal points, "1,2" may as well be a list of two choices.
        stray_commas = decimal != "," and needed.count({"."}) >= needed.count({","})
        columns = {}
        for key, (column, readings) in sorted(read.items()):
            marks = readings.marks or ({decimal} if decimal else anywhere)
            if not marks and usual_decimal and not column.like(r"^[^a-zA-Z]*\d,\d{3}").any():
                marks = {usual_decimal}
            number, doubtful = readings.settle(next(iter(marks)) if len(marks) == 1 else decimal)
            if stray_commas and readings.marks == {","}:
                doubtful = np.isfinite(readings.comma) & (readings.point != readings.comma)
            number = np.where(np.isnan(column.number), number, column.number)
            columns[key] = replace(column, number=number, doubtful=doubtful)
        lines = np.arange(1, len(frame) + 1) if lines is None else lines
        return cls(columns, [place], np.zeros(len(frame), np.int16), lines)

    @classmethod
    def repeated(cls, text: str, n: int) -> Column:
        """A value that the user typed, read like a cell, for `n` rows."""
        (column,) = cls.of(pd.DataFrame({"x": [text]}), decimal=".").columns.values()
        return column.take(np.zeros(n, int))

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return key_of(name) in self.columns

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.columns.values() if each.name not in (CLIENT, TEST)]

    def column(self, name: str, role: str) -> Column:
        if name not in self:
            raise UserError(f"There is no column {name!r} for {role}. {suggest(name, self.names)}")
        return self.columns[key_of(name)]

    def of_one_client(self, client: str, column: str = CLIENT) -> "Table":
        names = Column.of(column, pd.Series([client]))[0].take(np.zeros(len(self), int))
        return replace(self, columns={**self.columns, key_of(column): names})

    def missing(self, column: Column, *, numeric: bool = False) -> np.ndarray:
        """Which of a column's values stand for no value."""
        usual = [*MISSING, *(_NO_NUMBER if numeric else ())]
        words = column.among(usual if self.missing_words is None else self.missing_words)
        words = words & np.logical_not(self.classes.get(key_of(column.name), False))
        return words | self.missing_codes.get(key_of(column.name), False)

    def where(self, row: int) -> str:
        return self.places[self.files[row]].replace("{}", str(self.lines[row]), 1)

    def without(self, rows: np.ndarray, what: str) -> "Table":
        """Leave out the marked rows, and say so."""
        if not rows.any():
            return self
        n, first = int(rows.sum()), self.where(int(np.argmax(rows)))
        note = f"Skipped {n:,} {what.format(s='s' * (n > 1))}{', first' * (n > 1)} at {first}."
        return replace(
            self,
            columns={key: column.take(~rows) for key, column in self.columns.items()},
            files=self.files[~rows],
            lines=self.lines[~rows],
            notes=[*self.notes, note],
        )

    def only_data(self, commented: np.ndarray | bool = False) -> "Table":
        """Without empty rows, repeats of the header, comments, and notes below the table."""
        filled, heading, comment = (np.zeros(len(self), np.int16) for _ in range(3))
        for column in self.columns.values():
            empty = column.among(())
            filled += (~empty)[column.codes]
            heading += (column.among([column.name]) & ~empty)[column.codes]
            comment += column.like("^#")[column.codes]
        below = np.arange(len(self)) > np.flatnonzero(filled > 1).max(initial=-1)
        kinds = {
            "empty row{s}": filled == 0,
            "repeat{s} of the header": (heading > 1) & (heading >= filled - 1),
            "note{s} in a single cell": (filled == 1) & (below | (comment > 0)),
            "row{s} commented out with #": (filled > 1) & commented,
        }
        table, left = self, np.ones(len(self), bool)
        for what, rows in kinds.items():
            table = table.without(rows[left], what)
            left &= ~rows
        return table
