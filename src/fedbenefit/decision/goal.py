"""What a client wants from a model: a measure to be good at, and a fairness limit to keep."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.notions import NOTIONS, Notion
from fedbenefit.decision.families import Binomial, Family
from fedbenefit.decision.federation.disclosure import ClientSummary
from fedbenefit.decision.measures import (
    MEASURES,
    Accuracy,
    BalancedAccuracy,
    CostWeightedAccuracy,
    Measure,
)
from fedbenefit.decision.outcome import Outcome

_RARE = 0.2
"""Where the rarer class is under this share, accuracy rewards ignoring it."""


@dataclass(frozen=True, kw_only=True)
class Goal:
    family: Family = field(default_factory=Binomial)
    measure: Measure = field(default_factory=Accuracy)
    fairness: str = "demographic_parity"
    limit: float | None = None
    """The largest gap between a group and the other groups."""
    attribute_at_decision: bool = False
    """Whether the fairness rule may read a row's group."""

    @property
    def notion(self) -> Notion:
        return NOTIONS[self.fairness]

    def threshold(self, training: Outcome) -> float:
        """The risk above which a model that was trained on these rows flags a row."""
        return self.measure.threshold(smoothed_mean(training))


def smoothed_mean(outcome: Outcome) -> float:
    """A base rate that is never 0 or 1."""
    return (len(outcome) * outcome.mean + 0.5) / (len(outcome) + 1)


def choose_goal(
    config: DecisionConfig, summaries: Iterable[ClientSummary], base_rate: float = 0.5
) -> Goal:
    """The study's goal. Without a stated measure, a rare outcome gets balanced accuracy.

    `base_rate` counts where no client is large enough to disclose its own.
    """
    measure: Measure
    if config.miss_cost:
        measure = CostWeightedAccuracy(config.miss_cost)
    elif config.measure:
        measure = MEASURES[config.measure]()
    else:
        measure = BalancedAccuracy() if _is_rare(summaries, base_rate) else Accuracy()
    return Goal(
        measure=measure,
        fairness=config.fairness,
        limit=config.limit if config.attributes else None,
        attribute_at_decision=config.attribute_at_decision,
    )


def _is_rare(summaries: Iterable[ClientSummary], base_rate: float) -> bool:
    disclosed = [summary for summary in summaries if summary.positives]
    positives = sum(summary.positives or 0 for summary in disclosed)
    n = sum(summary.n or 0 for summary in disclosed)
    share = positives / n if n else base_rate
    return min(share, 1 - share) < _RARE
