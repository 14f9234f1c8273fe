"""From a client's evidence to its verdict. `report/explanations.py` puts that into sentences."""

import math
from dataclasses import replace
from enum import StrEnum, auto

from fedbenefit.decision.assessment import MIN_TESTED, MIN_TESTED_PER_CLASS
from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.evidence import Evidence
from fedbenefit.decision.expected_gain import (
    FITTED,
    Constants,
    GainDistribution,
    gain_distribution,
    scenario_probabilities,
)
from fedbenefit.decision.inference import ONE_SIDED_Z
from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import CURRENT, ClientResult, ModelMetrics, Z

_JOIN, _LEAN, _LITTLE, _STAY = 0.8, 0.7, 0.6, 0.2
"""The probabilities that the verdicts ask for."""
_LARGE_CHANGE = 0.1
_USEFUL_AUC = 0.6
_ENOUGH_NUMBERS = 400
"""With so many numeric outcomes, a correlation of 0.2 would show."""
_POWER_Z = 0.84  # for 80%


class Reason(StrEnum):
    """The rules, in the order in which they are tried."""

    NO_FEDERATION = auto()
    NO_USEFUL_MODEL = auto()
    NO_USEFUL_MODEL_ANYWHERE = auto()
    NOTHING_TO_BORROW = auto()
    ONLY_JOINED_KEEPS_LIMIT = auto()
    ONLY_ALONE_KEEPS_LIMIT = auto()
    LIKELY_LOSS = auto()
    LESS_FAIR = auto()
    CHECKED_GAIN = auto()
    PROBABLE_GAIN = auto()
    UNCHECKED_GAIN = auto()
    UNDER_MARGIN = auto()
    TOO_UNCERTAIN = auto()


_VERDICTS = {
    Reason.NO_FEDERATION: "no_verdict",
    Reason.NO_USEFUL_MODEL: "no_verdict",
    Reason.NO_USEFUL_MODEL_ANYWHERE: "no_verdict",
    Reason.NOTHING_TO_BORROW: "unclear",
    Reason.ONLY_JOINED_KEEPS_LIMIT: "join",
    Reason.ONLY_ALONE_KEEPS_LIMIT: "stay",
    Reason.LIKELY_LOSS: "stay",
    Reason.LESS_FAIR: "unclear",
    Reason.CHECKED_GAIN: "join",
    Reason.PROBABLE_GAIN: "lean_join",
    Reason.UNCHECKED_GAIN: "lean_join",
    Reason.UNDER_MARGIN: "little_gain",
    Reason.TOO_UNCERTAIN: "unclear",
}


def with_verdict(
    result: ClientResult,
    evidence: Evidence | None,
    borrowed: Borrowed,
    constants: Constants = FITTED,
) -> ClientResult:
    """Conclude a client's assessment.

    Parameters
    ----------
    result
        Its figures.
    evidence
        What its rows say about the expected gain, or None if there is no federation.
    borrowed
        What the other clients' results say.
    constants
        Those of the expected gain.

    Returns
    -------
    The result with its expected gain, its verdict and what to do meanwhile.
    """
    result = replace(result, borrowed_gain=borrowed.gain, borrowed_brier_gain=borrowed.brier_gain)
    if evidence is None:
        use = "alone" if result.alone and result.alone.beats_guessing else "neither"
        use = _unless_current(result, use)
        return replace(result, verdict="no_verdict", reason=Reason.NO_FEDERATION.value, use=use)
    gain = gain_distribution(evidence, result.gain, borrowed, constants)
    if gain:
        chance = round(1 - gain.below(0), 4)
        result = replace(result, expected_gain=gain.estimate(), chance_better=chance)
    reason = _without_useful_model(result, evidence, borrowed) or _reason(result, evidence, gain)
    verdict, source = _VERDICTS[reason], "own"
    if not result.gain or reason in (Reason.UNCHECKED_GAIN, Reason.NO_USEFUL_MODEL_ANYWHERE):
        source = "borrowed"
    return replace(
        result,
        verdict=verdict,
        reason=reason.value,
        evidence=source if gain else "",
        use=_unless_current(result, _model_to_use(result, reason)),
        people_needed=None
        if evidence.lacks_follow_up
        else _people_needed(result, reason, borrowed),
    )


def breaks_limit(result: ClientResult, side: ModelMetrics | None) -> bool:
    """Whether that side's gap is clearly above an enforced limit."""
    return bool(side and result.limit_enforced and (side.gap_low or 0) > (result.limit or 0))


def _without_useful_model(
    result: ClientResult, evidence: Evidence, borrowed: Borrowed
) -> Reason | None:
    """Usefulness is judged by the risks. A small client is judged on the consortium's evidence."""
    sides = result.sides.values()
    if any(side.beats_guessing for side in sides):
        return None
    if sides and result.n and result.positives:
        # The standard error of an AUC near 0.5
        error = math.sqrt((result.n + 1) / (12 * result.positives * (result.n - result.positives)))
        if all((side.auc or 0) + Z * error < _USEFUL_AUC for side in sides):
            return Reason.NO_USEFUL_MODEL
    elif sides and (result.n or 0) >= _ENOUGH_NUMBERS:
        return Reason.NO_USEFUL_MODEL
    if borrowed.z_per_root_row and borrowed.federation_z < ONE_SIDED_Z:
        return None if evidence.federation_works else Reason.NO_USEFUL_MODEL_ANYWHERE
    return None


def _reason(result: ClientResult, evidence: Evidence, gain: GainDistribution | None) -> Reason:
    expected, chance, margin = result.expected_gain, result.chance_better or 0, result.margin
    if not (gain and expected):
        return Reason.NOTHING_TO_BORROW
    alone_breaks, joined_breaks = (breaks_limit(result, s) for s in (result.alone, result.joined))
    if alone_breaks and _usefully_keeps_limit(result, result.joined):
        return Reason.ONLY_JOINED_KEEPS_LIMIT
    if joined_breaks and _usefully_keeps_limit(result, result.alone):
        return Reason.ONLY_ALONE_KEEPS_LIMIT
    if (result.gain and result.gain.high < 0) or (chance < _STAY and expected.value < -margin):
        return Reason.LIKELY_LOSS
    if expected.value >= margin and chance >= _LEAN:
        if joined_breaks and not alone_breaks:
            return Reason.LESS_FAIR
        is_checked = result.gain is not None and evidence.federation_works
        if is_checked and chance >= _JOIN:
            return Reason.CHECKED_GAIN
        # A borrowed chance already allows for a federation that is wrong here.
        if scenario_probabilities(evidence)[0] >= (_JOIN if result.gain else 0.5):
            return Reason.PROBABLE_GAIN if is_checked else Reason.UNCHECKED_GAIN
    # Where a large gain or loss is still likely enough, nobody can say that it does not matter.
    is_narrow = max(-expected.low, expected.high) < margin + _LARGE_CHANGE
    if gain.below(margin) >= _LITTLE and is_narrow:
        return Reason.UNDER_MARGIN
    return Reason.TOO_UNCERTAIN


def _usefully_keeps_limit(result: ClientResult, side: ModelMetrics | None) -> bool:
    """A constant decision keeps every limit, so that alone is no merit."""
    if not (side and side.beats_guessing):
        return False
    advantage = side.score - (result.guessing or 0)
    is_useful = (-advantage if MEASURES[result.measure].is_error else advantage) > result.margin
    return is_useful and (side.gap or 0) <= (result.limit or 0)


def _model_to_use(result: ClientResult, reason: Reason) -> str:
    verdict = _VERDICTS[reason]
    if verdict == "no_verdict" or reason == Reason.NOTHING_TO_BORROW:
        return "neither"
    if verdict in ("join", "lean_join"):
        return "joined"
    if reason == Reason.TOO_UNCERTAIN and (result.chance_better or 0) > 0.5:
        return "joined"
    return "alone" if result.alone or reason == Reason.UNDER_MARGIN else "neither"


def _unless_current(result: ClientResult, use: str) -> str:
    """The score in use today stays until a model that is fit for use beats it."""
    if not result.current:
        return use
    if use == "neither":
        return CURRENT if result.current.beats_guessing else use
    return use if result.beats_current else CURRENT


def _people_needed(result: ClientResult, reason: Reason, borrowed: Borrowed) -> int | None:
    """How many more people would settle an open verdict, if they are like those so far."""
    n, expected = result.n or 0, result.expected_gain
    positives = n / 2 if result.positives is None else result.positives
    if _VERDICTS[reason] not in ("lean_join", "unclear") or reason == Reason.LESS_FAIR:
        return None
    rarer_share = (min(positives, n - positives) + 0.5) / (n + 1)
    sizes = [1.2 * n, MIN_TESTED, MIN_TESTED_PER_CLASS / rarer_share]
    if reason == Reason.UNCHECKED_GAIN and borrowed.z_per_root_row > 0:
        sizes.append(((ONE_SIDED_Z + _POWER_Z) / borrowed.z_per_root_row) ** 2)
    elif expected and result.gain:
        distance = max(abs(expected.value), result.margin / 2, 1e-3)
        sizes.append(n * (_POWER_Z * expected.standard_error / distance) ** 2)
    more = max(max(sizes) - n, 1)
    unit = max(10 ** (int(math.log10(more)) - 1), 5)
    return math.ceil(more / unit) * unit
