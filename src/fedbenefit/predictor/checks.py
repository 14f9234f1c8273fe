"""Data checks on rows that are about to be scored."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.core.names import counted
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.table.kinds import units_of
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import as_text, key_of, levels_of, positions
from fedbenefit.predictor.ranges import Range

_TOTAL = r"(?i)^(.{0,40} )?((sub-?)?totals?|sum|summe|gesamt|mean|average)( .{0,20})?:?$"
# Fewer rows than these say nothing about a column as a whole.
_FEWEST_BLANKS, _FEWEST_BLANKS_IF_KNOWN, _FEWEST_SHIFTED = 3, 100, 10


class Checks:
    def __init__(self, table: Table, cleaned: pd.DataFrame, needs: Encoding) -> None:
        """`needs` has one entry for each column of `cleaned`."""
        self.table, self.cleaned = table, cleaned
        self.kinds = {need["column"]: need["kind"] for need in needs}
        self.numbers = [name for name, kind in self.kinds.items() if kind != "category"]
        # A single level marks one value against all others.
        self.levels = {need["column"]: need["levels"] for need in needs if len(need["levels"]) > 1}
        self.blank = {
            name: (
                cleaned[name].isna().to_numpy()
                if name in self.numbers
                else positions(cleaned[name], [""]) == 0
            )
            for name in self.kinds
        }
        self.is_total = self._totals()
        self.is_empty = np.all([np.full(len(table), bool(needs)), *self.blank.values()], axis=0)

    def whole_rows(self) -> Iterator[Finding]:
        yield from self._finding(
            "totals_row",
            self.is_total,
            "Totals or averages seem to stand in {rows}, and were scored like a person's values.",
            "Ignore such a score, or remove the row.",
        )
        yield from self._finding(
            "empty_row",
            self.is_empty,
            "There is no value that the model reads in {rows}, so the score says nothing.",
            "Ignore such a score, or fill the row in.",
        )

    def out_of_range(self, ranges: Mapping[str, Range]) -> Iterator[Finding]:
        for name, known in ranges.items():
            values = np.where(self.is_total, np.nan, self.cleaned[name])
            far, unusual = known.is_far(values), known.is_unusual(values)
            yield from self._finding(
                "far_from_training",
                far,
                "The value is far outside what the model was trained on in {rows}, and was "
                "treated as missing.",
                "If it is a code for a missing value, nothing more is needed. If the column is in "
                "another unit, every row's score is wrong: convert it and score again.",
                name,
            )
            most = max(_FEWEST_SHIFTED, np.isfinite(values).sum() / 2)
            if not far.any() and unusual.sum() >= most:
                yield from self._finding(
                    "shifted_column",
                    unusual,
                    "Most values, in {rows}, are outside the range that the model was trained on.",
                    "Check the column's unit. If these people really differ so much, do not rely "
                    "on their scores.",
                    name,
                )

    def emptied_columns(self, trained: Encoding) -> Iterator[Finding]:
        """`trained` is the encoding of the rows that the model learnt from."""
        people = ~(self.is_total | self.is_empty)
        for name, blank in self.blank.items():
            own = [entry for entry in trained if entry["column"] == name]
            had_blanks = any(e["kind"] == "missing" or "" in e.get("levels", ()) for e in own)
            if not any(
                e["kind"] in ("number", "bins") or len(e.get("levels", ())) > 1 for e in own
            ):
                continue
            if had_blanks:
                fewest = max(_FEWEST_BLANKS_IF_KNOWN, people.sum())
            else:
                fewest = max(_FEWEST_BLANKS, people.sum() / 2)
            if (blank & people).sum() >= fewest:
                yield from self._finding(
                    "empty_column",
                    blank & people,
                    f"It {'had values' if had_blanks else 'was full'} in training, but is empty "
                    "in {rows}, which were scored without it.",
                    "Check the export, fill the column in, and score again.",
                    name,
                )

    def unseen_categories(self) -> Iterator[Finding]:
        for name, levels in self.levels.items():
            column = self.cleaned[name]
            unseen = (positions(column, levels) < 0) & ~self.blank[name] & ~self.is_total
            # Findings on new rows stay with whoever scores them, so they may name a category.
            values = ", ".join(repr(as_text(value)) for value in levels_of(column[unseen])[:5])
            yield from self._finding(
                "unseen_category",
                unseen,
                f"There is a value that the model never saw in {{rows}} ({values}). It counts as "
                "none of the known values.",
                "If it is another spelling of one, use the spelling of the training data.",
                name,
            )

    def new_units(self, trained: Mapping[str, str]) -> Iterator[Finding]:
        for name, unit in units_of(self.table, self.kinds).items():
            if key_of(name) not in map(key_of, trained):
                yield Finding(
                    check="new_unit",
                    column=name,
                    problem=f"It is in {unit!r}.",
                    remedy="Check that the model was trained on that.",
                )

    def _totals(self) -> np.ndarray:
        """Rows without a known category that are called a total, or are the others' sum."""
        n = len(self.table)
        is_named, has_gap, is_sum = (np.zeros(n, bool) for _ in range(3))
        for column in self.table.columns.values():
            is_named |= column.like(_TOTAL)[column.codes]
            has_gap |= column.is_empty[column.codes]
        is_named &= (has_gap | (np.arange(n) == n - 1)) & (2 * is_named.sum() <= n)
        values = self.cleaned[self.numbers].to_numpy(float)
        for row in (0, n - 1) if n > 3 else ():
            others = np.delete(values, row, axis=0)
            telling = np.isfinite(values[row]) & ((np.nan_to_num(others) != 0).sum(0) > 2)
            agree = np.isclose(values[row], np.nansum(others, axis=0), rtol=1e-3)[telling]
            is_sum[row] = agree.sum() >= (1 if has_gap[row] else 2) and agree.mean() >= 0.5
        found = is_named | is_sum
        for name, levels in self.levels.items():
            found &= (positions(self.cleaned[name], levels) < 0) | self.blank[name]
        return found

    def _finding(
        self, check: str, rows: np.ndarray, problem: str, remedy: str, column: str = ""
    ) -> Iterator[Finding]:
        if rows.any():
            problem = problem.replace("{rows}", counted(rows.sum(), "row"), 1)
            finding = Finding(check=check, column=column, problem=problem, remedy=remedy)
            yield finding.at(self.table.lines[rows])
