"""The part of a site's page for an ethics board: the groups, the gap, the limit and its cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fedbenefit.core.names import listed
from fedbenefit.core.notions import NOTIONS
from fedbenefit.decision.fairness.groups import MIN_GROUP_ROWS
from fedbenefit.decision.results import ClientResult, GroupRates, ModelMetrics
from fedbenefit.decision.verdicts import breaks_limit
from fedbenefit.report.scales import Scale
from fedbenefit.report.templating import points
from fedbenefit.report.terms import MODELS
from fedbenefit.report.wording import Words

HANDFUL = 20
"""A rate among fewer people is marked."""
_MOST_GROUPS = 6
_COSTLY = 0.02
"""A limit that costs this much is worth a word about the cheaper rule."""


class Rate(NamedTuple):
    by_side: list[float | None]
    is_shaky: bool


class GroupRow(NamedTuple):
    name: str
    n: int
    positives: int | None
    rates: list[Rate]
    """How many are flagged: of all, of the cases, and of the others."""


@dataclass(frozen=True)
class Fairness:
    rows: list[GroupRow]
    """The largest groups."""
    more_groups: int
    limit: str
    """Sentences on the limit: whether it holds, whether it was met, and what it costs."""

    @property
    def has_shaky_rates(self) -> bool:
        return any(rate.is_shaky for row in self.rows for rate in row.rates)


def fairness_of(
    result: ClientResult, rates: Sequence[GroupRates], scale: Scale, words: Words, sees_group: bool
) -> Fairness | None:
    """None without groups. `sees_group` says whether a model may read a row's group."""
    by_group: dict[str, list[GroupRates]] = {}
    for each in sorted(rates, key=lambda each: -each.n):
        if each.side in result.sides:
            by_group.setdefault(each.group, []).append(each)
    if not by_group:
        return None
    rows = [_row(words.group(result.objective, name), own) for name, own in by_group.items()]
    limit = " ".join(_limit(result, rows, scale, words, sees_group))
    return Fairness(rows[:_MOST_GROUPS], max(len(rows) - _MOST_GROUPS, 0), limit)


def is_over_limit(result: ClientResult, side: ModelMetrics) -> bool:
    """A gap that prints as the limit itself counts as within it."""
    return result.limit is not None and (side.gap or 0) >= result.limit + 0.0005


def _row(name: str, by_side: list[GroupRates]) -> GroupRow:
    n, positives = by_side[0].n, by_side[0].positives
    among = {
        "selection_rate": n,
        "true_positive_rate": n if positives is None else positives,
        "false_positive_rate": n - (positives or 0),
    }
    rates = [
        Rate([getattr(side, rate) for side in by_side], 0 < size < HANDFUL)
        for rate, size in among.items()
    ]
    return GroupRow(name, n, positives, rates)


def _limit(
    result: ClientResult, rows: list[GroupRow], scale: Scale, words: Words, sees_group: bool
) -> Iterator[str]:
    if result.limit is None:
        yield "No limit was set on the gap."
        return
    notion, limit = NOTIONS[result.fairness], f"{points(result.limit, 'g')} points"
    counted: dict[tuple, str] = {((0, 1),): words.unit, ((1,),): words.say.cases}
    needed = (
        f"{MIN_GROUP_ROWS} {counted.get(notion.events, f'{words.say.cases} and as many others')}"
    )
    if not result.limit_enforced:
        yield f"The limit of {limit} could not be applied: it needs two groups of {needed}."
        return
    yield f"Both models aim at a gap of at most {limit}, the fairness limit."
    yield from _whether_met(result)
    counts = np.array([(row.n - (row.positives or 0), row.positives or 0) for row in rows])
    sizes = np.min(notion.by_event(counts), axis=0)
    if result.small_groups:
        small = [row.name for row, size in zip(rows, sizes, strict=True) if size < MIN_GROUP_ROWS]
        yield f"It does not protect groups without {needed}: {listed(small, 3, str)}."
    if scale.is_error:
        yield f"It changes who is {words.say.flagged}, and not the errors counted above."
        return
    costs = {name: max(side.limit_cost, 0) for name, side in result.sides.items()}
    own, *joined = (scale.amount(cost) for cost in costs.values())
    also = f", and the joined model {joined[0]}" if joined else ""
    yield f"The limit costs the own model {own} {scale.noun}{scale.per}{also}."
    if max(costs.values()) >= _COSTLY and not sees_group:
        yield (
            f"It would usually cost far less if law and policy let the models see "
            f"{words.column(result.objective)}."
        )


def _whether_met(result: ClientResult) -> Iterator[str]:
    over = {name: side for name, side in result.sides.items() if is_over_limit(result, side)}
    if not over:
        yield "It was met in the test."
        return
    who = "Both" if len(over) == 2 else f"The {MODELS[min(over)]}"
    is_clear = any(breaks_limit(result, side) for side in over.values())
    yield f"{who} missed it in the test{'' if is_clear else ', by no more than chance allows'}."
