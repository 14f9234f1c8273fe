"""What is found for a client. The tables' columns and Flower's messages derive from it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, Self, get_args, get_type_hints

import pandas as pd

Z = 1.96
SIDES = ("alone", "joined")
CURRENT = "current"
WITHHELD = "withheld"


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def normal(cls, value: float, standard_error: float) -> Self:
        value, half_width = float(value), Z * float(standard_error)
        return cls(value, value - half_width, value + half_width)

    @property
    def standard_error(self) -> float:
        return (self.high - self.low) / (2 * Z)

    def rounded(self, digits: int) -> Self:
        return type(self)(*(round(end, digits) for end in (self.value, self.low, self.high)))


@dataclass(frozen=True, kw_only=True)
class ModelMetrics:
    """One side's cross-validated figures. Their columns end in the side's name."""

    score: float
    """By the study's measure. Its column is the side's name."""
    auc: float | None = None
    concordance: float | None = None
    """Harrell's C, for a time to an event."""
    brier: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    mean_risk: float | None = None
    calibration_slope: float | None = None
    """1 is ideal. Under 1, the risks are too extreme."""
    caught: float | None = None
    """True positives per 1,000 rows."""
    false_alarms: float | None = None
    """False positives per 1,000 rows."""
    limit_cost: float = 0.0
    """The score without the fairness limit, minus the score with it."""
    beats_guessing: bool = False
    """Its AUC is clearly above 0.5."""
    gap: float | None = None
    gap_low: float | None = None
    """The gap's lower confidence bound."""


@dataclass(frozen=True)
class Sent:
    """Marks a field that a client on another machine sends to the server."""

    digits: int = 4
    """The decimals to which an estimate is rounded."""


# The columns of an estimate's bounds start with its own name, but for these.
_PREFIXES = {"gain": "", "brier_gain": "brier_", "expected_gain": "expected_"}


@dataclass(frozen=True, kw_only=True)
class ClientResult:
    """One row of decision.csv. A field is None or empty where it is unknown."""

    client: str
    objective: str = ""
    """The attribute whose groups are compared."""
    n: Annotated[int | None, Sent()] = None
    fairness: Annotated[str, Sent()] = ""
    limit: Annotated[float | None, Sent()] = None
    limit_enforced: Annotated[bool | None, Sent()] = None
    measure: Annotated[str, Sent()] = ""
    alone: ModelMetrics | None = None
    joined: ModelMetrics | None = None
    gain: Annotated[Estimate | None, Sent()] = None
    """The joined score minus the score alone."""
    brier_gain: Annotated[Estimate | None, Sent(digits=5)] = None
    expected_gain: Annotated[Estimate | None, Sent()] = None
    """The gain of the two saved models on new rows, from all that is known."""
    chance_better: Annotated[float | None, Sent()] = None
    """The probability that the joined model is the better one."""
    verdict: Annotated[str, Sent()] = ""
    reason: str = ""
    """Which rule gave the verdict. See `verdicts.Reason`."""
    text: str = ""
    next_step: str = ""
    use: Annotated[str, Sent()] = ""
    """The model to use for now: `alone`, `joined`, the `current` score, or `neither`."""
    people_needed: int | None = None
    """About how many more people would settle the verdict."""
    gap_change: Estimate | None = None
    """The joined model's gap minus the gap alone."""
    caught_change: Estimate | None = None
    """The change in true positives per 1,000 rows."""
    evidence: Annotated[str, Sent()] = ""
    """`own`, or `borrowed` if the verdict rests on other clients' results."""
    margin: Annotated[float, Sent()] = 0.0
    """The smallest gain that matters."""
    positives: int | None = None
    guessing: float | None = None
    """The best score without inputs."""
    borrowed_gain: Annotated[Estimate | None, Sent(digits=8)] = None
    borrowed_brier_gain: Annotated[Estimate | None, Sent(digits=8)] = None
    gain_without_largest: Annotated[Estimate | None, Sent()] = None
    """The gain if the largest contributor declines."""
    federation_auc: float | None = None
    contributed: Annotated[bool | None, Sent()] = None
    obstacle: Annotated[str, Sent()] = ""
    """Why there is no plain gain: `too_few_rows`, `no_federation` or `withheld`."""
    small_groups: str = ""
    """The groups with too few rows to be held to the limit, as a list in words."""
    limit_note: str = ""
    current_score: str = ""
    """The name of the score in use today, if the study has one."""
    current: ModelMetrics | None = None
    """That score's figures, after calibration within the folds."""
    gain_over_current: Estimate | None = None
    """The better new model's gain over it."""
    beats_current: bool | None = None
    """Whether a new model beats it. None if they could not be compared."""

    @property
    def is_compared(self) -> bool:
        """Without a federation, the joined side only repeats the client's own."""
        return self.gain is not None and not self.obstacle

    @property
    def best_gain(self) -> Estimate | None:
        """The expected gain, or else the plain one, which is all that a result of 0.1 has."""
        return self.expected_gain or (self.gain if self.is_compared else None)

    @property
    def sides(self) -> dict[str, ModelMetrics]:
        """The models that were tested, by name."""
        names = SIDES if self.is_compared else SIDES[:1]
        return {name: getattr(self, name) for name in names if getattr(self, name)}

    def as_sent(self) -> Self:
        """Only what a client on another machine discloses, with its estimates rounded."""
        values = {}
        for name, sent in sent_fields().items():
            value = getattr(self, name)
            if isinstance(value, Estimate):
                value = value.rounded(sent.digits)
            values[name] = value
        return type(self)(client=self.client, **values)

    def to_record(self) -> dict[str, Any]:
        """By column."""
        record = {}
        for column, name, part in _layout():
            value = getattr(self, name)
            record[column] = getattr(value, part) if part and value else value
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `to_record`. Empty and absent cells are unknown."""
        known = _known(record)
        values: dict[str, Any] = {}
        for column, name, part in _layout():
            if column in known and part:
                values.setdefault(name, {})[part] = known[column]
            elif column in known:
                values[name] = known[column]
        for name, kind in _nested_fields().items():
            if name in values:
                values[name] = kind(**values[name])
        return cls(**{"client": "", **values})

    @classmethod
    def columns(cls) -> list[str]:
        return [column for column, _, _ in _layout()]


@cache
def sent_fields() -> dict[str, Sent]:
    marked = (each for each in fields(ClientResult) if hasattr(each.type, "__metadata__"))
    return {each.name: get_args(each.type)[1] for each in marked}


@cache
def _nested_fields() -> dict[str, type]:
    """The fields that take several columns."""
    hints = get_type_hints(ClientResult).items()
    kinds = Estimate, ModelMetrics
    return {name: kind for name, hint in hints for kind in kinds if kind in get_args(hint)}


@cache
def _layout() -> list[tuple[str, str, str]]:
    """Each column, with its field and its part of that field. The sides' details come last."""
    layout = []
    for name in (each.name for each in fields(ClientResult)):
        if _nested_fields().get(name) is Estimate:
            prefix = _PREFIXES.get(name, f"{name}_")
            layout.append((name, name, "value"))
            layout += [(prefix + bound, name, bound) for bound in ("low", "high")]
        else:
            layout.append((name, name, "score" if name in (*SIDES, CURRENT) else ""))
    for metric in fields(ModelMetrics)[1:]:
        layout += [(f"{metric.name}_{side}", side, metric.name) for side in SIDES]
    for metric in fields(ModelMetrics)[1:]:
        layout.append((f"{metric.name}_{CURRENT}", CURRENT, metric.name))
    return layout


def _known(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if pd.notna(value) and value != ""}


@dataclass(frozen=True, kw_only=True)
class Record:
    """A row of another table, with one column per field."""

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        known = _known(record)
        return cls(**{each.name: known[each.name] for each in fields(cls) if each.name in known})

    @classmethod
    def columns(cls) -> list[str]:
        return [each.name for each in fields(cls)]


@dataclass(frozen=True, kw_only=True)
class GroupRates(Record):
    """One row of decision_groups.csv."""

    side: str
    group: str = ""
    n: int
    positives: int | None = None
    selection_rate: float | None = None
    true_positive_rate: float | None = None
    false_positive_rate: float | None = None


@dataclass(frozen=True, kw_only=True)
class CurvePoint(Record):
    """One row of decision_curves.csv: a side's gap and score under another limit."""

    side: str
    limit: float
    gap: float
    score: float


@dataclass(frozen=True, kw_only=True)
class MeanGain(Record):
    """One row of decision_summary.csv. Each client that could be compared counts once."""

    scope: str
    """`all` clients, the `others` beside the largest, or the `others_without_largest`."""
    largest: str = ""
    sites: int
    gain: float | None = None
    low: float | None = None
    high: float | None = None
