"""Inputs that give the label away, as one that is recorded after the outcome does."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.lines import at_rows
from fedbenefit.data.columns import LABEL
from fedbenefit.data.values import codes_of, is_filled

_MIN_ROWS = 30
_MIN_OF_A_CLASS = 10
_GIVES_AWAY = 0.9  # the share of a blind guess's errors that one column removes
_PURE = 0.98
_SAME_NUMBER = 0.99  # a rank correlation


def leak_findings(rows: pd.DataFrame, kinds: Mapping[str, str], client: str) -> list[Finding]:
    if not rows[LABEL].isin((0, 1)).all():
        return _copies_of_a_number(rows, kinds, client)
    labels = rows[LABEL].to_numpy(int)
    if len(labels) < _MIN_ROWS or np.bincount(labels, minlength=2).min() < _MIN_OF_A_CLASS:
        return []
    findings = []
    for name in kinds:
        column = rows[name]
        if _marks_one_class(filled := is_filled(column), labels):
            problem, shown = "It is filled in for one of the two outcomes only.", filled
        elif gives_away(column, labels):
            problem, shown = "By itself, it tells nearly every outcome.", labels == 1
        else:
            continue
        findings.append(at_rows(_leak(problem, name, client), rows, shown))
    return findings


def _copies_of_a_number(rows: pd.DataFrame, kinds: Mapping[str, str], client: str) -> list[Finding]:
    if len(rows) < _MIN_ROWS:
        return []
    ranks = rows[[LABEL, *(name for name in kinds if kinds[name] == "number")]].rank()
    correlations = ranks.corr(min_periods=_MIN_ROWS)[LABEL].drop(LABEL)
    copies = correlations.index[correlations.abs() > _SAME_NUMBER]
    return [_leak("It ranks the rows as the outcome does.", name, client) for name in copies]


def _leak(sign: str, column: str, client: str) -> Finding:
    return Finding(
        check="leaked_label",
        problem=f"{sign} The models then look better than they are.",
        remedy="If it is not known before the outcome, leave the column out.",
        column=column,
        client=client,
    )


def gives_away(column: pd.Series, target: np.ndarray) -> bool:
    """Whether each level's majority predicts nearly all of `target`. No row votes for itself."""
    levels = _quantile_bins(column) if column.dtype.kind == "f" else codes_of(column)
    counts = np.zeros((levels.max() + 1, target.max() + 2), int)
    np.add.at(counts, (levels, target), 1)
    ranked = np.sort(counts, axis=1)
    right = ranked[ranked[:, -1] - 1 > ranked[:, -2], -1].sum() / len(target)
    blind = counts.sum(0).max() / len(target)
    return bool(blind < 1 and right - blind >= _GIVES_AWAY * (1 - blind))


def _quantile_bins(column: pd.Series) -> np.ndarray:
    """Each row's bin, or its value's code if the values are few. Missing values share a bin."""
    values, bins = column.to_numpy(float, na_value=np.nan), min(100, len(column) // 15)
    known = np.sort(values[~np.isnan(values)])
    if len(np.unique(known)) <= bins:
        return codes_of(column)
    ranks = np.searchsorted(known, values) + 1
    return np.where(np.isnan(values), bins + 1, ranks / len(known) * bins).astype(int)


def _marks_one_class(is_given: np.ndarray, labels: np.ndarray) -> bool:
    """Whether nearly all filled rows are of one class, and cover half of it."""
    filled = np.bincount(labels[is_given], minlength=2)
    label, share = filled.argmax(), np.mean(labels == filled.argmax())
    is_pure = filled[label] >= _PURE * filled.sum()
    covers_half = filled[label] >= 0.5 * np.sum(labels == label)
    # A common class fills most rows by chance.
    return bool(is_pure and covers_half and share < 0.8 and share ** filled[label] < 1e-6)
