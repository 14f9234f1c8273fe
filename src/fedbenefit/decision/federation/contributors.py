"""Who contributes to the federation's model: each large client, and the small ones in groups.

A group sends one total, and the disclosure rules apply to that total.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fedbenefit.decision.federation.disclosure import (
    MIN_MEMBERS,
    MIN_PEOPLE,
    ClientSummary,
    expected_width,
)
from fedbenefit.decision.federation.fit import MAX_FOLDS

_ASSUMED_RARER_SHARE = 0.2


@dataclass(frozen=True)
class MemberCount:
    """A group's first total. With too few such members, any further sum would be one's own."""

    informative: np.ndarray
    """The members that have both outcomes. No other adds to a gradient."""

    def is_enough(self) -> bool:
        return bool(self.informative >= MIN_MEMBERS)


@dataclass(frozen=True)
class GroupSize:
    """A group's second total."""

    people: np.ndarray
    """Of the members that have both outcomes."""
    by_class: np.ndarray
    """Over all members, as the intercept's sums are. A difference would show the others' own."""

    def is_enough(self, min_cell: int, width: int = 0) -> bool:
        return bool(self.people >= max(MIN_PEOPLE, width) and self.by_class.min() >= min_cell)


def as_member(summary: ClientSummary) -> ClientSummary:
    """A small client's summary, with its figures rounded coarsely.

    Subtracted from its group's total, precise ones would leave those of the smallest member.
    """
    step = max(summary.min_cell, 1)
    return replace(
        summary,
        positives=summary.positives and step * round(summary.positives / step),
        columns={name: _coarse(facts) for name, facts in summary.columns.items()},
        outcome=_coarse(summary.outcome),
    )


def _coarse(facts: dict[str, Any]) -> dict[str, Any]:
    """To between a quarter and a half of the standard deviation, which still shows another unit."""
    if "sd" not in facts:
        return facts
    step = 2.0 ** (int(np.floor(np.log2(facts["sd"]))) - 1)
    return facts | {key: step * round(facts[key] / step) for key in ("mean", "sd")}


def form_groups(
    summaries: Mapping[str, ClientSummary], min_cell: int
) -> dict[str, tuple[str, ...]]:
    """Divide the clients that cannot contribute alone into groups, before any sum is sent.

    Their outcomes are not known yet, so each group is made larger than the rules ask. There are
    several where possible, since a member's model leaves out its whole group.
    """
    # A size under the minimum cell size is not disclosed.
    sizes = {name: s.n or min_cell // 2 + 1 for name, s in summaries.items() if not s.contributes}
    if len(sizes) < MIN_MEMBERS:
        return {}
    people = sum(sizes.values())
    needed = max(MIN_PEOPLE, expected_width(summaries.values()))
    strictest = max(min_cell, *(summaries[name].min_cell for name in sizes))
    ample = max(1.5 * needed, 2.5 * strictest / _rarer_share(summaries))
    count = min(int(people // ample), len(sizes) // (MIN_MEMBERS + 1), MAX_FOLDS)
    has_large = len(sizes) < len(summaries)
    if not has_large and people >= 2 * needed and len(sizes) >= 2 * MIN_MEMBERS:
        count = max(count, 2)
    # Dealt back and forth by size, so that the groups have about equal members and people.
    count, largest_first = max(count, 1), sorted(sizes, key=lambda name: (-sizes[name], name))
    groups = [
        tuple(sorted(largest_first[i :: 2 * count] + largest_first[2 * count - 1 - i :: 2 * count]))
        for i in range(count)
    ]
    # No client has a line break in its name.
    return {f"group\n{number}": members for number, members in enumerate(groups, 1)}


def _rarer_share(summaries: Mapping[str, ClientSummary]) -> float:
    counts = [(s.positives, s.n) for s in summaries.values() if s.positives and s.n]
    if not counts:
        return _ASSUMED_RARER_SHARE
    positives, n = np.sum(counts, axis=0)
    return float(min(positives, n - positives) / n)
