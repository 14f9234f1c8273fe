"""What a client wants from a model: a measure to be good at, and a fairness limit to keep."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import UserError
from fedbenefit.core.notions import NOTIONS, Notion
from fedbenefit.decision.families import Binomial, Family, Gaussian
from fedbenefit.decision.federation.disclosure import ClientSummary, pooled_moments
from fedbenefit.decision.measures import (
    MEASURES,
    Accuracy,
    BalancedAccuracy,
    CostWeightedAccuracy,
    Measure,
    NetBenefit,
    RootMeanSquareError,
)
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.survival import Cox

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
    return (outcome.size * outcome.mean + 0.5) / (outcome.size + 1)


def choose_family(config: DecisionConfig, summaries: Iterable[ClientSummary]) -> Family:
    """The kind of outcome. A number is scaled by the clients' means and standard deviations."""
    if config.outcome != Gaussian.name:
        return unscaled_family(config)
    if not (moments := pooled_moments(summary.outcome for summary in summaries)):
        raise UserError(
            f"No site has {config.min_cell} people whose outcomes differ, so the outcome's scale "
            "is unknown. Check the label, or lower `decision.min_cell`."
        )
    return Gaussian(centre=moments[0], scale=moments[1] / 2)


def unscaled_family(config: DecisionConfig) -> Family:
    """Enough to read a client's outcome, before the clients have said anything."""
    if config.horizon is not None:
        return Cox(config.horizon)
    return Gaussian(0, 1) if config.outcome == Gaussian.name else Binomial()


def choose_goal(
    config: DecisionConfig,
    summaries: Collection[ClientSummary],
    base_rate: float = 0.5,
    family: Family | None = None,
) -> Goal:
    """The study's goal. Without a stated measure, a rare outcome gets balanced accuracy.

    `base_rate` counts where no client discloses its own. A saved federation brings its `family`.
    """
    family = family or choose_family(config, summaries)
    measure: Measure
    if not family.has_decisions:
        return Goal(family=family, measure=RootMeanSquareError())
    if config.miss_cost:
        measure = CostWeightedAccuracy(config.miss_cost)
    elif config.threshold:
        measure = NetBenefit(config.threshold)
    elif config.measure:
        measure = MEASURES[config.measure]()
    else:
        measure = BalancedAccuracy() if _is_rare(summaries, base_rate) else Accuracy()
    return Goal(
        family=family,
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
