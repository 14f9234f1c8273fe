"""A column as its distinct values, so that cleaning costs little however many rows there are."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbenefit.core.errors import UserError
from fedbenefit.core.names import INVISIBLE, spelling
from fedbenefit.data.table.numbers import QUALIFIED, WITH_UNIT, matches, read_numbers
from fedbenefit.data.values import as_text, key_of, natural

_PADDED = r"^0\d"


@dataclass(frozen=True)
class Column:
    name: str
    codes: np.ndarray
    """Each row's place among the values. The fields below have one entry a value."""
    text: pa.Array
    number: np.ndarray
    """NaN where the value is not a number."""
    doubtful: np.ndarray
    """Whether the number depends on a decimal mark that is not known."""

    @classmethod
    def of(cls, name: str, series: pd.Series) -> "Column":
        """With only the numbers that are stored as such. `with_numbers` reads the rest."""
        try:
            codes, values = pd.factorize(series)
        except (TypeError, pa.ArrowException):
            codes, values = pd.factorize(series.map(str))  # lists and the like
        if isinstance(values, pd.CategoricalIndex):
            values = values.astype(values.categories.dtype)
        if pd.api.types.infer_dtype(values) in ("timedelta", "timedelta64"):
            values = pd.to_timedelta(values.to_numpy()) / pd.Timedelta(days=1)
        text, number = _spell(name, values)
        text = pa.concat_arrays([_tidy(text), pa.array([""], pa.large_string())])
        number = np.append(np.where(np.isfinite(number), number, np.nan), np.nan)
        codes = np.where(codes < 0, len(values), codes).astype(np.int32)
        return cls(name, codes, text, number, np.zeros(len(text), bool))

    @classmethod
    def stack(cls, parts: Sequence["Column"]) -> "Column":
        starts = np.cumsum([0, *(len(part.text) for part in parts[:-1])], dtype=np.int32)
        return cls(
            parts[0].name,
            np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=True)]),
            pa.concat_arrays([part.text for part in parts]),
            np.concatenate([part.number for part in parts]),
            np.concatenate([part.doubtful for part in parts]),
        )

    def take(self, rows: np.ndarray) -> "Column":
        return replace(self, codes=self.codes[rows])

    def rewritten(self, rows: np.ndarray, text: str) -> "Column":
        """With `text` in the chosen rows."""
        longer = Column.stack([self, constant(self.name, text, 0)])
        return replace(longer, codes=np.where(rows, len(self.text), self.codes))

    @cached_property
    def plain(self) -> np.ndarray:
        """The numbers that have no limit or unit, and NaN for the rest."""
        return np.where(self.like(QUALIFIED), np.nan, self.number)

    def units(self, chosen: np.ndarray) -> list[str]:
        """The units of the chosen values that are numbers."""
        used = chosen & self.occurs & np.isfinite(self.number) & np.isnan(self.plain)
        if not used.any():
            return []
        text = self.text.filter(used)
        found = pc.replace_substring_regex(text.filter(matches(text, WITH_UNIT)), WITH_UNIT, r"\2")
        spelt = sorted(unit.strip() for unit in pc.unique(found).to_pylist())
        return list({unit.lower(): unit for unit in spelt}.values())

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.text))

    @cached_property
    def occurs(self) -> np.ndarray:
        return self.counts > 0

    @cached_property
    def is_empty(self) -> np.ndarray:
        return self.among(())

    @cached_property
    def _lower(self) -> pa.Array:
        return pc.utf8_lower(self.text)

    def among(self, words: Collection[str]) -> np.ndarray:
        """Which values are empty or one of `words`."""
        known, codes = _words(tuple(words))
        return np.asarray(pc.is_in(self._lower, known)) | np.isin(self.plain, codes)

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array([key_of(text) for text in self.text.to_pylist()], object)

    def equal_to(self, values: Collection[str]) -> np.ndarray:
        """Which values are one of `values`. 0.0 is 0, but the code 01 is not 1."""
        amounts = _words(tuple(value for value in values if not re.match(_PADDED, value)))[1]
        amounts = amounts[abs(amounts) < 2**53]  # Longer identifiers differ only as text.
        same = np.isin(self.plain, amounts) & ~self.like(_PADDED)
        return same | np.isin(self.keys, np.array(list(map(key_of, values)), object))

    def rows_with(self, values: Collection[str]) -> np.ndarray:
        return self.equal_to(values)[self.codes]

    def like(self, pattern: str) -> np.ndarray:
        return matches(self.text, pattern)

    def n_distinct(self, chosen: np.ndarray) -> int:
        return len(pc.unique(self._lower.filter(chosen & self.occurs)))

    def first(self, chosen: np.ndarray) -> tuple[int, str]:
        """The first row with one of the chosen values, and its text."""
        row = int(np.argmax(chosen[self.codes]))
        return row, self.text[self.codes[row]].as_py()

    def categories(
        self, missing: np.ndarray, *, keep_spellings: bool = False
    ) -> tuple[pd.Categorical, list[list[str]]]:
        """The rows in the commonest spelling of each value, and the spellings that were merged."""
        key_from, name_from = (spelling, spelling) if keep_spellings else (key_of, as_text)
        used = np.flatnonzero(~missing & self.occurs)
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        keys = []
        for text, count in zip(self.text.take(used).to_pylist(), self.counts[used], strict=True):
            keys.append(key_from(text))
            spellings[keys[-1]][spelling(text)] += count
        order = sorted(sorted(spellings), key=natural)
        ranked = [sorted(spellings[key], key=lambda t: (-spellings[key][t], t)) for key in order]
        place = {key: i for i, key in enumerate(order)}
        codes = np.full(len(self.text), -1, np.int32)
        codes[used] = [place[key] for key in keys]
        names = pd.Index([name_from(texts[0]) for texts in ranked], dtype=str)
        merged = [texts for texts in ranked if len(texts) > 1]
        return pd.Categorical.from_codes(codes[self.codes], names), merged


def constant(name: str, text: str, n_rows: int) -> Column:
    """A value that the user typed, read like a cell, in each row."""
    column = with_numbers({name: Column.of(name, pd.Series([text]))}, ".", ".")[name]
    return column.take(np.zeros(n_rows, int))


def with_numbers(
    columns: Mapping[str, Column], decimal: str | None, usual_decimal: str | None
) -> dict[str, Column]:
    """One file's columns, with the numbers that are written as text.

    1,234 is read as the column's other values imply, or else by the user's `decimal`, or else as
    the other columns imply, or else by the `usual_decimal` of the kind of file.
    """
    texts = {key: pc.if_else(np.isnan(each.number), each.text, "") for key, each in columns.items()}
    readings = {key: read_numbers(text) for key, text in texts.items()}
    needs = {key: each.needed_decimals for key, each in readings.items()}
    # Beside columns with decimal points, "1,2" may as well be a list of two choices.
    tally = Counter("".join(each) for each in needs.values())
    has_stray_commas = decimal != "," and tally["."] >= tally[","]
    result = {}
    for key, column in columns.items():
        implied = needs[key] or ({decimal} if decimal else set().union(*needs.values()))
        if not implied and usual_decimal and not column.like(r"^[^a-zA-Z]*\d,\d{3}").any():
            implied = {usual_decimal}
        # Beside 2,5 alone, 1.234 may come from a site that writes points. 1.234,5 settles it.
        is_mixed = needs[key] and all(matches(texts[key], rf"[{c}]\d").any() for c in ".,")
        if is_mixed and not column.like(r"\d[.,]\d{3}[.,]\d").any():
            implied = set()
        number, doubtful = readings[key].settle(min(implied) if len(implied) == 1 else decimal)
        if has_stray_commas and needs[key] == {","} and not is_mixed:
            point, comma = readings[key].point, readings[key].comma
            doubtful = np.isfinite(comma) & (point != comma)
        number = np.where(np.isnan(column.number), number, column.number)
        result[key] = replace(column, number=number, doubtful=doubtful)
    return result


@lru_cache(maxsize=4096)
def _words(words: tuple[str, ...]) -> tuple[pa.Array, np.ndarray]:
    """The words in lower case, and those that are numbers, so that -999 covers -999.0."""
    known = pa.array(["", *(word.strip().lower() for word in words)], pa.large_string())
    codes = read_numbers(known).point
    return known, codes[np.isfinite(codes) & ~matches(known, QUALIFIED)]


def _spell(name: str, values: pd.Index) -> tuple[pa.Array, np.ndarray]:
    if values.dtype.kind in "iuf":
        number = values.to_numpy(float)
        whole = values.dtype.kind == "f" and ((abs(number) < 2**53) & (number % 1 == 0)).all()
        stored = number.astype(np.int64) if whole else values.to_numpy()
        return pa.array(stored).cast(pa.large_string()), number
    try:
        if pd.api.types.infer_dtype(values) == "string":
            text = pa.array(values, pa.large_string())
            text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
            return text, np.full(len(values), np.nan)
        text = pa.array([as_text(value) for value in values], pa.large_string())
    except UnicodeError:
        raise UserError(f"Column {name!r} has damaged text. Read its file as UTF-8.") from None
    stored = [v if isinstance(v, Real | Decimal) and type(v) is not bool else None for v in values]
    return text, np.array(stored, float)


def _tidy(text: pa.Array) -> pa.Array:
    """Without stray spaces, and without the ="007" and '007 that keep text text in Excel."""
    if not matches(text, r"[^!-~ ]|^[ =']| $|  ").any():
        return text
    text = pc.replace_substring_regex(text, INVISIBLE.pattern, "")
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\s\p{Z}]+", " "))
    return pc.replace_substring_regex(text, r"""^="(.*)"$|^'(-?[\d.,]+)$""", r"\1\2")
