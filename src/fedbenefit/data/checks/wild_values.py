"""Numbers far from all others in their column, such as a code or a slipped decimal mark.

One such value sets the column's scale, and so takes the column away from every model.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.lines import at_rows
from fedbenefit.data.columns import LABEL
from fedbenefit.data.values import numbers

_FEW_VALUES = 8
_GAPS = ((20, 4), (_FEW_VALUES, 15), (0, 200))
"""From so many other values on, a wild one lies so many times their range away from them.

The range of a few values says little.
"""
_MIN_ROWS = 10
_MAX_SHARE = 0.25


def without_wild_values(
    rows: pd.DataFrame, columns: Iterable[str], client: str
) -> tuple[pd.DataFrame, list[Finding]]:
    """The rows with each wild value of the numeric `columns` made missing, and the findings."""
    findings = []
    for name in columns:
        values = numbers(rows[name])
        wild = is_wild(values)
        if not wild.any():
            continue
        rows = rows.assign(**{name: np.where(wild, np.nan, values)})
        finding = Finding(
            check="wild_value",
            problem="A value lies far from all the others, and was read as missing.",
            remedy="Correct it, or declare it a code for a missing value.",
            column=name,
            client=client,
        )
        findings.append(at_rows(finding, rows, wild))
    return rows, findings


def without_wild_outcomes(rows: pd.DataFrame, client: str) -> tuple[pd.DataFrame, list[Finding]]:
    """Leave out the rows with a wild numeric label. Under squared error, one would rule the fit."""
    if rows[LABEL].dtype.kind != "f" or not (wild := is_wild(numbers(rows[LABEL]))).any():
        return rows, []
    finding = Finding(
        check="wild_outcome",
        problem="An outcome lies far from all the others, so its row was left out.",
        remedy="Correct it. If it is right, predict the outcome's logarithm or a grade instead.",
        client=client,
    )
    return rows[~wild].reset_index(drop=True), [at_rows(finding, rows, wild)]


def is_wild(values: np.ndarray) -> np.ndarray:
    """Marks the few values that a wide gap separates from the rest. NaN is never wild."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < _MIN_ROWS:
        return np.zeros(len(values), bool)
    distinct = np.unique(known)
    # The rest is measured without the other end's candidates, which may be wild too.
    candidates = max(1, len(distinct) // 20) if len(distinct) >= _FEW_VALUES else 0
    high = _highest_sane(known, distinct, distinct[candidates])
    low = -_highest_sane(-known[::-1], -distinct[::-1], -min(high, distinct[-1 - candidates]))
    return (values < low) | (values > high)


def _highest_sane(known: np.ndarray, distinct: np.ndarray, bottom: float) -> float:
    """Both arrays ascend. The range of the rest is measured from `bottom`."""
    median = distinct[(len(distinct) - 1) // 2]
    candidates = max(3, len(distinct) // 20)
    for last in range(max(len(distinct) - 1 - candidates, 1), len(distinct) - 1):
        top, beyond = distinct[last], distinct[last + 1]
        factor = next(gap for others, gap in _GAPS if last + 1 >= others)
        if top <= bottom or beyond - top <= factor * (top - bottom):
            continue
        # An amount with a heavy tail, such as a cost, has wide gaps. Its logarithm has none.
        in_heavy_tail = distinct[0] >= 0 and median > 0 and beyond / top < (top / median) ** 2
        if not in_heavy_tail and np.mean(known > top) <= _MAX_SHARE:
            return float(top)
    return float(distinct[-1])
