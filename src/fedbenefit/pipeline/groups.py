"""The rounds in which small clients become groups, and all contributors agree on an encoding.

Only a group's total is ever seen. Each total says more than the one before, and is asked for only
if that one has passed its rule.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.rows import width_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.values import merged_levels
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.contributors import GroupSize, MemberCount, form_groups
from fedbenefit.decision.federation.disclosure import ClientSummary, merged_encoding
from fedbenefit.decision.federation.group_columns import (
    ColumnCounts,
    Levels,
    Moments,
    count_columns,
    group_facts,
    sum_moments,
)
from fedbenefit.decision.federation.suppression import GroupCounts, member_counts
from fedbenefit.pipeline.checked import checked_rows, encoded_rows
from fedbenefit.pipeline.clients import ClientData, Clients, Requests


@dataclass(frozen=True)
class Group:
    """Small clients whose total has passed the disclosure rules."""

    members: tuple[str, ...]
    config: DecisionConfig
    """With the largest of its members' minimum cell sizes."""
    people: int
    counts: GroupCounts


def groups_and_encoding(
    clients: Clients, config: DecisionConfig, family: Family, summaries: Mapping[str, ClientSummary]
) -> tuple[dict[str, Group], Encoding]:
    """Form the groups that may contribute, and the encoding of all contributors' columns.

    Parameters
    ----------
    clients
        Those of one dataset.
    config
        The inputs, and the least minimum cell size.
    family
        The kind of outcome.
    summaries
        Each client's.

    Returns
    -------
    The groups by name, and the encoding.
    """
    members = form_groups(summaries, config.min_cell)
    cells = {
        name: max(config.min_cell, *(summaries[client].min_cell for client in own))
        for name, own in members.items()
    }
    configs = {name: replace(config, min_cell=cell) for name, cell in cells.items()}

    def totals(question: Callable[..., Any], requests: Requests) -> dict[str, Any]:
        whole = {n: {**requests[n], "config": configs[n], "family": family} for n in requests}
        return clients.sum(question, whole, members)

    counted = totals(member_count, {name: {} for name in members})
    sizes = totals(group_size, {name: {} for name in counted if counted[name].is_enough()})
    levels = {
        name: _new_levels(clients.level_names(members[name], configs[name]), summaries)
        for name, size in sizes.items()
        if size.is_enough(cells[name])
    }
    columns = totals(column_counts, {name: {"levels": levels[name]} for name in levels})
    moments = totals(
        column_moments, {n: {"size": sizes[n], "columns": columns[n]} for n in columns}
    )

    described = {}
    for name, own in moments.items():
        people = sizes[name].people
        facts = group_facts(config.kinds, levels[name], columns[name], own, people, cells[name])
        summary = ClientSummary(int(people), None, facts, contributes=True)
        # A group that cannot contribute must not widen the others' model.
        if people >= width_of(merged_encoding({**summaries, name: summary}, config.kinds)):
            described[name] = summary
    encoding = merged_encoding({**summaries, **described}, config.kinds)
    passed = [name for name in described if 0 < width_of(encoding) <= sizes[name].people]
    counts = totals(group_counts, {name: {"encoding": encoding} for name in passed})
    return {
        name: Group(members[name], configs[name], int(sizes[name].people), counts[name])
        for name in counts
    }, encoding


def _new_levels(names: Levels, summaries: Mapping[str, ClientSummary]) -> Levels:
    """All levels of each column of which a group may have one that no large client has named."""
    large = [summaries[name] for name in sorted(summaries) if summaries[name].contributes]
    levels = {}
    for column, own in names.items():
        named = [summary.columns[column]["levels"] for summary in large]
        if len(merged := merged_levels([own, *named])) > len(merged_levels(named)):
            levels[column] = merged
    return levels


def member_count(client: ClientData, config: DecisionConfig, family: Family) -> MemberCount:
    """Question: whether this member adds to a gradient."""
    outcome = family.outcome(checked_rows(client, config)[0])
    return MemberCount(np.array(int(family.is_informative(outcome))))


def group_size(client: ClientData, config: DecisionConfig, family: Family) -> GroupSize:
    """Question: this member's people."""
    outcome = family.outcome(checked_rows(client, config)[0])
    people = outcome.n_people if family.is_informative(outcome) else 0
    return GroupSize(np.array(people), np.array(family.disclosed_counts(outcome)))


def column_counts(
    client: ClientData, config: DecisionConfig, family: Family, levels: Levels
) -> ColumnCounts:
    """Question: this member's people with each of these levels, and by each number's magnitude."""
    return count_columns(checked_rows(client, config)[0], config.kinds, levels)


def column_moments(
    client: ClientData,
    config: DecisionConfig,
    family: Family,
    size: GroupSize,
    columns: ColumnCounts,
) -> Moments:
    """Question: this member's sums for each number's mean and standard deviation."""
    bounds = columns.bounds(config.min_cell)
    return sum_moments(checked_rows(client, config)[0], config.kinds, bounds, float(size.people))


def group_counts(
    client: ClientData, config: DecisionConfig, family: Family, encoding: Encoding
) -> GroupCounts:
    """Question: this member's people in each input of the model."""
    rows = checked_rows(client, config)[0]
    return member_counts(
        encoded_rows(client, config, encoding), encoding, family, family.outcome(rows)
    )
