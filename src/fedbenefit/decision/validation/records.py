"""One client's validation figures, and their summary across clients."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from fedbenefit.decision.results import Estimate, Record

FEDERATION = "federation"
"""The side of the other clients' model as it comes, before it is adapted to the client."""
FLAG_ALL = "flag_all"
"""The side that flags everybody, on a decision curve."""
METRICS = ("auc", "calibration_slope", "observed_to_expected", "mean_error", "r_squared")
MIN_POOLED = 10
"""With a smaller `limiting_count`, an estimate and its error depend on each other too much."""


@dataclass(frozen=True, kw_only=True)
class Performance:
    """One row of performance.csv: a side's figures on all of a client's rows, or on one group.

    An estimate is None where it does not apply to the outcome, or the rows are too few.
    """

    side: str
    """`alone`, `joined`, `federation`, or the name of the current score."""
    attribute: str = ""
    group: str = ""
    """Empty for all rows, as is the attribute."""
    n: int
    limiting_count: int
    """The people in the rarer class. For a number, all people."""
    observed: float | None = None
    """The mean outcome."""
    predicted: float | None = None
    """The mean prediction."""
    auc: Estimate | None = None
    calibration_slope: Estimate | None = None
    """1 is ideal. Under 1, the predictions are too extreme."""
    observed_to_expected: Estimate | None = None
    """1 is ideal. Over 1, the risks are too low."""
    mean_error: Estimate | None = None
    """The mean prediction minus the mean outcome."""
    r_squared: Estimate | None = None

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {name: value for name in METRICS if (value := getattr(self, name))}

    def as_sent(self) -> Self:
        """Without the means, and with the estimates rounded."""
        rounded: dict[str, Any] = {name: each.rounded(4) for name, each in self.estimates.items()}
        return replace(self, observed=None, predicted=None, **rounded)


@dataclass(frozen=True, kw_only=True)
class CalibrationPoint(Record):
    """One row of calibration.csv: the rows in one quantile bin of a side's predictions."""

    side: str
    n: int
    predicted: float
    observed: float
    low: float
    high: float
    """The bounds of the 95% interval of `observed`."""


@dataclass(frozen=True, kw_only=True)
class DecisionCurve:
    """A side's net benefit if rows are flagged above each risk. Flagging nobody gives 0."""

    side: str
    thresholds: list[float]
    net_benefits: list[float]


@dataclass(frozen=True)
class Validation:
    performance: list[Performance] = field(default_factory=list)
    calibration: list[CalibrationPoint] = field(default_factory=list)
    decision_curves: list[DecisionCurve] = field(default_factory=list)

    def overall(self, side: str) -> Performance | None:
        """That side's figures on all rows."""
        return next((p for p in self.performance if p.side == side and not p.attribute), None)

    def as_sent(self, min_cell: int) -> Self:
        """What a client on another machine discloses: how the federation's model does there."""
        found = self.overall(FEDERATION)
        if found and found.limiting_count >= max(min_cell, MIN_POOLED):
            return type(self)([found.as_sent()])
        return type(self)()


@dataclass(frozen=True, kw_only=True)
class PooledPerformance(Record):
    """One row of pooled_performance.csv: a random-effects mean over the clients."""

    side: str
    attribute: str = ""
    group: str = ""
    metric: str
    """One of `METRICS`."""
    sites: int
    estimate: float
    low: float
    high: float
    """The bounds of the mean's 95% interval."""
    prediction_low: float | None = None
    prediction_high: float | None = None
    """The bounds of the 95% prediction interval for a new client. It needs three clients."""
    tau: float
    """The standard deviation between clients, on the scale on which they are pooled."""
