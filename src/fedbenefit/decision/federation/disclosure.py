"""What a client tells the server about its rows, and the encoding that the server makes of that.

A client names no level and gives no count under its minimum cell size.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.data.columns import LABEL
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.facts import facts_of
from fedbenefit.data.values import merged_levels, numbers, positions
from fedbenefit.decision.families import Binomial, Family

_BINARY = Binomial()
MIN_PEOPLE = 30
MIN_MEMBERS = 3
"""A group needs this many members that have both outcomes."""
_CUTS = np.array([-1.5, -1, -0.5, 0, 0.5, 1, 1.5])  # in standard deviations


@dataclass(frozen=True)
class ClientSummary:
    """A client's first message. A count that is too small to give is None."""

    n: int | None
    positives: int | None
    columns: dict[str, dict[str, Any]]
    """By name: its `kind`, and its `levels`, or the `n`, `mean` and `sd` of its numbers."""
    contributes: bool
    outcome: dict[str, Any] = field(default_factory=dict)
    """For a number, its `n`, `mean` and `sd`."""
    min_cell: int = 0
    """The minimum cell size that it keeps to, and that its group must keep to."""


def summarise(
    rows: pd.DataFrame, kinds: Mapping[str, str], min_cell: int, family: Family = _BINARY
) -> ClientSummary:
    outcome = family.outcome(rows)
    persons, people = outcome.persons, outcome.n_people
    columns = {
        name: {"kind": kind, **_facts(rows[name], kind, persons, min_cell)}
        for name, kind in kinds.items()
    }
    classes_are_large = min(family.disclosed_counts(outcome)) >= max(min_cell, 1)
    # With no more people than inputs, the sums would determine their rows.
    contributes = classes_are_large and people >= max(MIN_PEOPLE, _width(columns.values()))
    return ClientSummary(
        n=len(rows) if people >= min_cell else None,
        positives=int(outcome.values.sum()) if classes_are_large and family == _BINARY else None,
        columns=columns,
        contributes=contributes,
        outcome={} if family.has_decisions else _facts(rows[LABEL], "number", persons, min_cell),
        min_cell=min_cell,
    )


def pooled_moments(facts: Iterable[Mapping[str, Any]]) -> tuple[float, float] | None:
    """The mean and the standard deviation over the clients that give theirs."""
    if not (known := [(each["n"], each["mean"], each["sd"]) for each in facts if "mean" in each]):
        return None
    n, means, deviations = np.array(known).T
    mean = float(n @ means / n.sum())
    return mean, float(np.sqrt(n @ (deviations**2 + (means - mean) ** 2) / n.sum()))


def expected_width(summaries: Iterable[ClientSummary]) -> int:
    """About how many inputs the federation's model will have."""
    widest: dict[str, int] = {}
    for summary in summaries:
        for name, facts in summary.columns.items():
            least = len(_CUTS) + 2 if facts["kind"] == "number" else 2
            widest[name] = max(widest.get(name, least), _width([facts]))
    return sum(widest.values())


def _width(columns: Iterable[Mapping[str, Any]]) -> int:
    return sum(len(_CUTS) + 2 if "mean" in c else len(c.get("levels", ())) for c in columns)


def people_by_code(codes: np.ndarray, persons: np.ndarray, size: int) -> np.ndarray:
    """How many people have a row with each of the codes from 0 to `size` − 1."""
    if persons.max(initial=-1) + 1 < len(persons):
        codes = np.unique(persons.astype(np.int64) * size + codes) % size
    return np.bincount(codes, minlength=size)


def _facts(column: pd.Series, kind: str, persons: np.ndarray, min_cell: int) -> dict[str, Any]:
    facts = facts_of(column, kind, min_cell)
    if persons.max(initial=-1) + 1 == len(persons) or not facts:
        return facts
    if kind == "category":
        levels = facts["levels"]
        people = people_by_code(positions(column, levels) + 1, persons, len(levels) + 1)[1:]
        return {"levels": [level for level, n in zip(levels, people, strict=True) if n >= min_cell]}
    values = numbers(column)
    known = ~np.isnan(values)
    differs = values[known] != modes(values[known], np.zeros(known.sum(), int))
    if len(np.unique(persons[known][differs])) < min_cell:
        return {}
    return facts | ({"n": len(values)} if len(np.unique(persons[~known])) < min_cell else {})


def merged_encoding(summaries: Mapping[str, ClientSummary], kinds: Mapping[str, str]) -> Encoding:
    """Every named level one-hot, and each number both scaled and in bins."""
    encoding: Encoding = []
    contributors = [summaries[name] for name in sorted(summaries) if summaries[name].contributes]
    for name, kind in kinds.items():
        each = [summary.columns.get(name, {}) for summary in contributors]
        if kind == "category":
            levels = merged_levels([facts.get("levels", ()) for facts in each])
            if len(levels) > 1:
                encoding.append({"column": name, "kind": "category", "levels": levels})
        elif moments := pooled_moments(each):
            mean, scale = moments
            encoding += [
                {"column": name, "kind": "number", "offset": mean, "scale": scale, "fill": mean},
                {"column": name, "kind": "bins", "cuts": (mean + scale * _CUTS).tolist()},
            ]
    return encoding


def modes(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """For each row, the commonest value in its bin. Among equals, the least."""
    pairs, counts = np.unique(bins + 1j * values.astype(float), return_counts=True)  # by bin
    ranked = pairs[np.lexsort((-counts, pairs.real))]
    return ranked.imag[np.searchsorted(ranked.real, bins)].astype(values.dtype)
