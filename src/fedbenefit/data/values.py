"""Comparing a table's values with those that a study or a stored encoding names."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold, spelling, tidy


def as_text(value: Any) -> str:
    """One spelling for 1, 1.0 and "1". A missing value is ""."""
    if type(value) is str:
        return tidy(value)
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return tidy(str(value))


def key_of(value: Any) -> str:
    """Equal for values that mean the same."""
    return fold(as_text(value))


def spelling_of(value: Any) -> str:
    """Like `as_text`, but the text "1.0" stays as it is."""
    return spelling(value) if isinstance(value, str) else as_text(value)


def levels_of(column: pd.Series) -> list[str]:
    """The distinct values: numbers ascending, then text.

    The reader has settled which spellings of a categorical column differ. In any other column,
    letter case does not count.
    """
    codes, values = _factorized(column)
    present = [values[code] for code in pd.unique(codes)[::-1].tolist()]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _in_order(map(spelling_of, present))
    return _in_order({key_of(value): as_text(value) for value in present}.values())


def merged_levels(by_client: Sequence[Sequence[str]]) -> list[str]:
    """All clients' levels. Spellings such as AA and aa stay apart if one client has both."""
    levels = [level for own in by_client for level in own]
    if any(map(differ_by_spelling, by_client)):
        return _in_order(levels)
    named = {key_of(level): level for level in levels}
    return [named[key] for key in sorted(named, key=natural)]


def differ_by_spelling(levels: Sequence[Any]) -> bool:
    """Whether some levels differ only as AA and aa, or 250 and 250.0, do."""
    return len(set(map(key_of, levels))) < len(set(map(spelling_of, levels)))


def positions(column: pd.Series, levels: Sequence[Any]) -> np.ndarray:
    """Each row's place in `levels`, or -1. Spelling counts only among levels that differ by it."""
    places: dict[str, dict[str, int]] = {}
    for i, level in enumerate(levels):
        places.setdefault(key_of(level), {})[spelling_of(level)] = i

    def place(value: Any) -> int:
        alike = places.get(key_of(value), {})
        return next(iter(alike.values())) if len(alike) == 1 else alike.get(spelling_of(value), -1)

    codes, values = _factorized(column)
    return np.array([place(value) for value in values], int)[codes]


def codes_of(column: pd.Series) -> np.ndarray:
    """Whole numbers from 0, equal where the values are. A missing value is one like any other."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.array.codes if is_categorical else column.values
    return pd.factorize(values, use_na_sentinel=False)[0]


def is_filled(column: pd.Series) -> np.ndarray:
    """Marks the rows whose value is neither missing nor the empty text."""
    if column.dtype == float:
        return ~np.isnan(column.to_numpy())
    codes, values = _factorized(column)
    return np.array([value not in (None, "") for value in values])[codes]


def with_plain_labels(table: pd.DataFrame) -> pd.DataFrame:
    """The same table, with its column names and categories as Python objects.

    pandas keeps text in Arrow arrays. Reading those costs more than a small client's rows do.
    """
    plain = table.set_axis(table.columns.astype(object), axis=1)
    for name, column in table.select_dtypes("category").items():
        plain[name] = column.cat.rename_categories(column.cat.categories.astype(object))
    return plain


def _in_order(levels: Iterable[str]) -> list[str]:
    return sorted(set(levels), key=lambda level: (natural(level), level))


def _factorized(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's place among the values. The last value is the missing one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, [*column.dtype.categories.tolist(), None]
    codes, values = pd.factorize(column)
    return codes, [*values, None]


def numbers(column: pd.Series) -> np.ndarray:
    """Floats, with NaN where a value is missing."""
    if column.dtype == float and not np.isinf(values := column.to_numpy()).any():
        return values
    parsed = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    for value in column[~np.isfinite(parsed)].unique():
        if as_text(value):
            raise UserError(
                f"Column {column.name!r} should hold numbers, but has {as_text(value)!r}. "
                "Correct that value, or leave it empty."
            )
    return parsed


def column_of(table: pd.DataFrame, name: str, needed_by: str) -> pd.Series:
    if name not in table:
        known = [str(column) for column in table if not str(column).startswith("__")]
        raise UserError(f"{needed_by} needs the column {name!r}. {suggest(name, known)}")
    return table[name]


@lru_cache(maxsize=2**14)  # A column repeats its levels at every client.
def natural(text: str) -> tuple[int, float, str]:
    try:
        number = float(text)
    except ValueError:
        number = np.nan
    return (0, number, "") if np.isfinite(number) else (1, 0, text.casefold())
