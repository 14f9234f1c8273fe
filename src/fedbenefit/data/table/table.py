"""A user's table with tidy names and values, which remembers where each row came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_lowercase

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.findings import Finding, note
from fedbenefit.core.names import counted
from fedbenefit.data.columns import CLIENT, RESERVED, TEST
from fedbenefit.data.table import limits
from fedbenefit.data.table.column import Column, with_numbers
from fedbenefit.data.table.layout import Grid, Labels
from fedbenefit.data.values import as_text, key_of

MISSING = (
    *("NA", "N/A", "N.A.", "#N/A", "<NA>", "NaN", "NULL", "\\N", "?", ".", "-", "--", "–", "—"),
    # Excel's errors, the first of which SPSS writes for a missing value.
    *("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"),
    *(f".{letter}" for letter in ascii_lowercase + "_"),  # Stata and SAS
)
# Among categories these are real answers, such as a religion or a treatment.
_NO_NUMBER = ("none", "missing", "unknown")


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    """By `key_of` their names, in alphabetical order, so that a file's order changes nothing."""
    files: list[tuple[str, str]]
    """For each file: its name, and "line" or "row"."""
    file_of_row: np.ndarray
    lines: np.ndarray
    findings: Sequence[Finding] = ()
    missing_words: Sequence[str] = MISSING
    missing_codes: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By `key_of` a column's name: which of its values are missing in that column alone."""
    classes: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Likewise: which of the label's values only look like words for a missing value."""
    labels: Mapping[str, Labels] = field(default_factory=dict)

    @classmethod
    def of(cls, grid: Grid, decimal: str | None) -> "Table":
        frame, read = grid.frame, {}
        limits.check_shape(len(frame), len(frame.columns), "The table")
        for i, heading in enumerate(frame.columns):
            name = as_text(heading if pd.api.types.is_scalar(heading) else str(heading))
            column = Column.of(name or f"column {i + 1}", frame.iloc[:, i])
            if not name and not column.counts[~column.is_empty].any():
                continue
            if key_of(column.name) in read or name in RESERVED:
                raise UserError(
                    f"The column name {name!r} is taken in {grid.name}: names must differ by more "
                    "than letter case and spaces. Rename or remove one of the columns."
                )
            read[key_of(column.name)] = column
        columns = with_numbers(dict(sorted(read.items())), decimal, grid.usual_decimal)
        lines = np.arange(1, len(frame) + 1) if grid.lines is None else grid.lines
        files = [(grid.name, grid.unit)]
        file_of_row = np.zeros(len(frame), np.int16)
        return cls(columns, files, file_of_row, lines, grid.findings, labels=grid.labels)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return key_of(name) in self.columns

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.columns.values() if each.name not in (CLIENT, TEST)]

    def column(self, name: str, role: str = "the study") -> Column:
        if name not in self:
            raise UserError(f"There is no column {name!r} for {role}. {suggest(name, self.names)}")
        return self.columns[key_of(name)]

    def column_or_client(self, name: str, role: str) -> Column:
        """Where files' names are the clients, they go by the name "client"."""
        is_client = key_of(name) == "client" and name not in self and CLIENT in self
        return self.column(CLIENT if is_client else name, role)

    def with_column(self, column: Column) -> "Table":
        return replace(self, columns={**self.columns, key_of(column.name): column})

    def with_findings(self, *findings: Finding) -> "Table":
        return replace(self, findings=[*self.findings, *findings])

    def missing(self, column: Column, *, numeric: bool = False) -> np.ndarray:
        """Which of a column's values stand for no value."""
        key, words = key_of(column.name), self.missing_words
        if numeric and set(words) >= set(MISSING):  # also where --missing has added to them
            words = [*words, *_NO_NUMBER]
        is_word = column.among(words) & np.logical_not(self.classes.get(key, False))
        return is_word | self.missing_codes.get(key, False)

    def present(self, column: Column, *, numeric: bool = False) -> np.ndarray:
        """Which of a column's values are in some row, and are not missing."""
        return ~self.missing(column, numeric=numeric) & column.occurs

    def where(self, row: int | np.integer) -> str:
        name, unit = self.files[self.file_of_row[row]]
        return f"{unit} {self.lines[row]} of {name}"

    def without(self, rows: np.ndarray, check: str, noun: str, detail: str = "") -> "Table":
        """Leave out the chosen rows, and say so."""
        if not (n := int(rows.sum())):
            return self
        file = self.files[self.file_of_row[rows.argmax()]][0]
        place = f"in {file}" if len(self.files) == 1 else f"from {file} on"
        problem = f"Skipped {counted(n, noun)}{detail} {place}."
        columns = {key: column.take(~rows) for key, column in self.columns.items()}
        rest = replace(
            self, columns=columns, file_of_row=self.file_of_row[~rows], lines=self.lines[~rows]
        )
        return rest.with_findings(note(check, problem).at(self.lines[rows]))

    def only_data(self, *, commented: np.ndarray | bool) -> "Table":
        """Without empty rows, repeats of the header, comments, and notes below the table."""
        filled, heading, hashes = (np.zeros(len(self), np.int16) for _ in range(3))
        for column in self.columns.values():
            filled += (~column.is_empty)[column.codes]
            heading += (column.among([column.name]) & ~column.is_empty)[column.codes]
            hashes += column.like("^#")[column.codes]
        below = np.arange(len(self)) > np.flatnonzero(filled > 1).max(initial=-1)
        kinds = {
            ("empty_rows", "empty row", ""): filled == 0,
            ("header_rows", "repeat", " of the header"): (heading > 1) & (heading >= filled - 1),
            ("note_rows", "note", " in a single cell"): (filled == 1) & (below | (hashes > 0)),
            ("comment_rows", "row", " commented out with #"): (filled > 1) & commented,
        }
        table, left = self, np.ones(len(self), bool)
        for description, rows in kinds.items():
            table = table.without(rows[left], *description)
            left &= ~rows
        return table
