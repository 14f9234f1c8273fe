"""The rounds in which the pairs of the federation's models are chosen."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.rows import width_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.contribution import Contribution
from fedbenefit.decision.federation.factors import Factors, Pairs
from fedbenefit.decision.federation.fit import MAX_NEWTON_WIDTH
from fedbenefit.decision.federation.pair_suppression import PairCounts
from fedbenefit.decision.federation.pairs import (
    MAX_PAIRS_IN_ALL,
    ChosenPairs,
    PairScores,
    choose_pairs,
)
from fedbenefit.decision.federation.suppression import GroupCounts
from fedbenefit.pipeline.checked import checked_rows, encoded_rows
from fedbenefit.pipeline.clients import ClientData, Requests

Total = Callable[[Callable[..., Any], Requests], dict[str, Any]]
"""Gets each contributor's total. It adds the arguments of `contribution_of` to each request."""


class Interactions:
    """The server's side. One round of scores serves all the models of a run.

    Parameters
    ----------
    total
        Runs one round.
    encoding
        The federation's, without pairs.
    n_cuts
        For `Factors`.
    large, groups
        The contributors that are single clients, and the others.
    """

    def __init__(
        self,
        total: Total,
        encoding: Encoding,
        n_cuts: int,
        large: Collection[str],
        groups: Collection[str],
    ) -> None:
        self._total, self._large, self._groups = total, large, groups
        self._factors = Factors(encoding, n_cuts)
        self._most = min(MAX_PAIRS_IN_ALL, MAX_NEWTON_WIDTH - width_of(encoding))

    def choose(self, members: Sequence[frozenset[str]]) -> ChosenPairs:
        """For the models of these sets of contributors."""
        if self._most <= 0 or not self._large or not len(self._factors.candidates):
            return ChosenPairs.none(len(members))
        return choose_pairs(self._factors, self._scores, members, self._most)

    def requests(self, pairs: Pairs | None) -> Requests:
        """By contributor, what it needs to add these pairs to its inputs."""
        if not pairs:
            return {}
        asked = {name: {"pairs": pairs} for name in self._groups}
        counts = self._total(group_pair_counts, asked) if asked else {}
        of_groups = {name: {"pairs": pairs, "pair_counts": counts[name]} for name in counts}
        return {**{name: {"pairs": pairs} for name in self._large}, **of_groups}

    @cached_property
    def _scores(self) -> dict[str, PairScores]:
        request = {"n_cuts": self._factors.n_cuts}
        return self._total(pair_scores, dict.fromkeys(self._large, request))


def pair_scores(client: ClientData, n_cuts: int, **request: Any) -> PairScores:
    """Question for a large client: its evidence for each interaction."""
    return contribution_of(client, **request).pair_scores(n_cuts)


def group_pair_counts(client: ClientData, pairs: Pairs, **request: Any) -> PairCounts:
    """Question for a group's member, whose answer is only ever seen in the group's total."""
    return contribution_of(client, **request).pair_counts(pairs)


def contribution_of(
    client: ClientData,
    config: DecisionConfig,
    family: Family,
    encoding: Encoding,
    counts: GroupCounts | None,
) -> Contribution:
    """The client's inputs without small cells. A group's member gets its `counts`."""
    if client.cache.get("encoding") is not encoding:
        rows, min_cell = checked_rows(client, config)[0], max(config.min_cell, client.min_cell)
        inputs, outcome = encoded_rows(client, config, encoding), family.outcome(rows)
        own = Contribution(inputs, encoding, outcome, family, min_cell, counts)
        client.cache |= {"contribution": own, "encoding": encoding}
    return client.cache["contribution"]
