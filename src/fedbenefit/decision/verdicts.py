"""From a client's evidence to its verdict. `report/explanations.py` puts that into sentences."""

import math
from dataclasses import replace
from enum import StrEnum, auto

from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.results import ClientResult, Estimate, ModelMetrics


class Reason(StrEnum):
    """The rules, in the order in which they are tried."""

    TOO_FEW_ROWS = auto()
    NO_FEDERATION = auto()
    NO_USEFUL_MODEL = auto()
    ONLY_JOINED_KEEPS_LIMIT = auto()
    ONLY_ALONE_KEEPS_LIMIT = auto()
    CLEAR_LOSS = auto()
    UNDER_MARGIN = auto()
    LESS_FAIR = auto()
    CLEAR_GAIN = auto()
    BETTER_RISKS = auto()
    BETTER_RISKS_ELSEWHERE = auto()
    TOO_UNCERTAIN = auto()


# With each rule's verdict, and whose evidence that rests on.
_VERDICTS = {
    Reason.TOO_FEW_ROWS: ("no_verdict", ""),
    Reason.NO_FEDERATION: ("no_verdict", ""),
    Reason.NO_USEFUL_MODEL: ("no_verdict", ""),
    Reason.ONLY_JOINED_KEEPS_LIMIT: ("join", "own"),
    Reason.ONLY_ALONE_KEEPS_LIMIT: ("stay", "own"),
    Reason.CLEAR_LOSS: ("stay", "own"),
    Reason.UNDER_MARGIN: ("little_gain", "own"),
    Reason.LESS_FAIR: ("unclear", ""),
    Reason.CLEAR_GAIN: ("join", "own"),
    Reason.BETTER_RISKS: ("lean_join", "own"),
    Reason.BETTER_RISKS_ELSEWHERE: ("lean_join", "borrowed"),
    Reason.TOO_UNCERTAIN: ("unclear", ""),
}


def with_verdict(result: ClientResult, borrowed: Borrowed) -> ClientResult:
    """The result with its `verdict`, `reason` and `evidence`."""
    result = replace(result, borrowed_gain=borrowed.gain, borrowed_brier_gain=borrowed.brier_gain)
    reason = _reason(result)
    verdict, evidence = _VERDICTS[reason]
    return replace(result, verdict=verdict, reason=reason.value, evidence=evidence)


def breaks_limit(result: ClientResult, side: ModelMetrics) -> bool:
    """Whether that side's gap is clearly above an enforced limit."""
    return bool(result.limit_enforced) and (side.gap_low or 0) > (result.limit or 0)


def rows_needed(gain: Estimate, n: int, margin: float) -> int:
    """If the gain held, the size at which its interval would clear 0 or stay under the margin."""
    distance = max(abs(gain.value), margin - gain.value, 1e-3)
    rows = n * max((gain.high - gain.value) / distance, 1.1) ** 2
    unit = 10 ** max(int(math.log10(rows)) - 1, 1)
    return math.ceil(rows / unit) * unit


def _reason(result: ClientResult) -> Reason:
    if result.obstacle:
        return Reason(result.obstacle)
    alone, joined, gain, brier_gain = result.alone, result.joined, result.gain, result.brier_gain
    assert alone and joined and gain and brier_gain
    if not (alone.beats_guessing or joined.beats_guessing):
        return Reason.NO_USEFUL_MODEL
    if breaks_limit(result, alone) and _usefully_keeps_limit(result, joined):
        return Reason.ONLY_JOINED_KEEPS_LIMIT
    if breaks_limit(result, joined) and _usefully_keeps_limit(result, alone):
        return Reason.ONLY_ALONE_KEEPS_LIMIT
    if gain.high < 0:
        return Reason.CLEAR_LOSS
    if gain.high < result.margin:
        return Reason.UNDER_MARGIN
    if breaks_limit(result, joined) and not breaks_limit(result, alone):
        return Reason.LESS_FAIR
    if gain.low > 0:
        return Reason.CLEAR_GAIN
    if gain.value >= 0 and brier_gain.value >= 0:
        if brier_gain.low > 0:
            return Reason.BETTER_RISKS
        # The others' gains say nothing about a client that is unlike them.
        borrowed = result.borrowed_brier_gain
        if borrowed and borrowed.low > 0 and result.federation_adds:
            return Reason.BETTER_RISKS_ELSEWHERE
    return Reason.TOO_UNCERTAIN


def _usefully_keeps_limit(result: ClientResult, side: ModelMetrics) -> bool:
    """A constant decision keeps every limit, so that alone is no merit."""
    is_useful = side.beats_guessing and side.score > (result.guessing or 0) + result.margin
    return is_useful and (side.gap or 0) <= (result.limit or 0)
