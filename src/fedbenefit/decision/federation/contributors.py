"""Who contributes to the federation's model: each large client, and the small ones in groups.

A group sends one total, and the disclosure rules apply to that total.
"""

from collections.abc import Mapping

import numpy as np

from fedbenefit.decision.federation.disclosure import (
    MIN_MEMBERS,
    MIN_PEOPLE,
    ClientSummary,
    expected_width,
)
from fedbenefit.decision.federation.fit import MAX_FOLDS

_ASSUMED_RARER_SHARE = 0.2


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
    ample = max(1.5 * needed, 2.5 * min_cell / _rarer_share(summaries))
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
