"""The sentences that explain a site's verdict: the columns `text`, `next_step` and `limit_note`."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fedbenefit.core.notions import NOTIONS
from fedbenefit.decision.assessment import MIN_TESTED, MIN_TESTED_PER_CLASS
from fedbenefit.decision.fairness.groups import MIN_GROUP_ROWS
from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.verdicts import Reason, breaks_limit
from fedbenefit.report.current_score import current_score_note
from fedbenefit.report.templating import points

_OPENINGS = {
    Reason.NO_FEDERATION: "No verdict: the other sites have too few people to train a model, even "
    "together.",
    Reason.NO_USEFUL_MODEL: "No verdict: neither model predicts this outcome better than guessing.",
    Reason.NO_USEFUL_MODEL_ANYWHERE: "No verdict: neither this site's people nor the other sites' "
    "show that the models are better than guessing.",
    Reason.NOTHING_TO_BORROW: "Unclear: no site is large enough to show what so small a one gains.",
    Reason.ONLY_JOINED_KEEPS_LIMIT: "Join: only the joined model keeps the fairness limit.",
    Reason.ONLY_ALONE_KEEPS_LIMIT: "Stay alone: only the site's own model keeps the fairness "
    "limit.",
    Reason.LIKELY_LOSS: "Stay alone: the federation's model does not suit this site.",
    Reason.LESS_FAIR: "Unclear: the gain may come from being less fair.",
    Reason.CHECKED_GAIN: "Join: the federation's model works on this site's own people.",
    Reason.PROBABLE_GAIN: "Lean toward joining: the federation's model works on this site's own "
    "people, but the gain is not yet sure.",
    Reason.UNCHECKED_GAIN: "Lean toward joining: the federation's model works at other sites, but "
    "this site has too few people to check it here.",
    Reason.UNDER_MARGIN: "Little to gain: the federation has little to teach this site.",
    Reason.TOO_UNCERTAIN: "Unclear: joining may help, or may not.",
}
_COUNTED_ROWS: dict[tuple, str] = {((0, 1),): "rows", ((1,),): "positive rows"}
_MEANWHILE = {
    "joined": "use the joined model",
    "alone": "use the site's own model",
    "neither": "use neither model",
    "current": "keep the score that is in use today",
}


def explained(result: ClientResult) -> ClientResult:
    """A result that has its verdict, with the sentences that explain it."""
    reason, note = Reason(result.reason), _limit_note(result)
    if result.verdict == "no_verdict":
        details = [_counts(result), _federation_auc(result)]
    elif reason in (Reason.ONLY_JOINED_KEEPS_LIMIT, Reason.ONLY_ALONE_KEEPS_LIMIT):
        kept, broken = sorted(side.gap or 0 for side in result.sides.values())
        details = [f"Its gap is {points(kept, '.1f')} points, against {points(broken, '.1f')}."]
        details += [_gain(result), *_side_effects(result)]
    else:
        details = [_gain(result), *_side_effects(result), _broken_limit(result)]
    text = " ".join(filter(None, [_OPENINGS[reason], *details, current_score_note(result), note]))
    return replace(result, text=text, next_step=_next_step(result), limit_note=note)


def _gain(result: ClientResult) -> str:
    gain = result.expected_gain
    if not gain:
        return ""
    whose = (
        "Joining is expected to change" if result.gain else "At sites of this size, joining changes"
    )
    measure = MEASURES[result.measure]
    if measure.is_error:
        whose = (
            whose.replace("change", "lower the")
            if result.gain
            else whose.replace("changes", "lowers the")
        )
    chance = min(max(result.chance_better or 0, 0.01), 0.99)
    return (
        f"{whose} {measure.title} by {points(gain.value)} points "
        f"({points(gain.low)} to {points(gain.high)}). "
        f"The chance that it is better is {chance:.0%}."
    )


def _side_effects(result: ClientResult) -> Iterator[str]:
    gap, caught = result.gap_change, result.caught_change
    if gap and gap.low > 0:
        alone, joined = (points(side.gap, ".0f") for side in result.sides.values())
        yield (
            f"Joining clearly widens the gap between the groups of {result.objective}, from "
            f"{alone} to {joined} points."
        )
    if caught and caught.high < 0:
        yield f"The joined model clearly catches fewer cases: {-caught.value:.0f} fewer per 1,000."


def _counts(result: ClientResult) -> str:
    n, positives = result.n or 0, result.positives
    if positives is None:
        return f"The site has {n:,} people."
    return f"The site has {positives:,} with the outcome and {n - positives:,} without."


def _federation_auc(result: ClientResult) -> str:
    auc = result.federation_auc
    if (result.n or 0) < 20 or auc is None or not math.isfinite(auc):
        return ""
    return f"On them, the federation's model has an AUC of {auc:.2f}; guessing has 0.50."


def _next_step(result: ClientResult) -> str:
    meanwhile = f"Meanwhile, {_MEANWHILE[result.use]}."
    match result.reason:
        case Reason.NO_FEDERATION:
            return f"Find more or larger partners, or record fewer inputs. {meanwhile}"
        case Reason.NO_USEFUL_MODEL | Reason.NO_USEFUL_MODEL_ANYWHERE:
            return f"Check how the outcome is coded, and look for better inputs. {meanwhile}"
        case Reason.LESS_FAIR:
            return f"Decide whether the wider gap is acceptable. {meanwhile}"
        case Reason.UNDER_MARGIN if result.use != "current":
            return "Keep the site's own model, unless there are other reasons to join."
        case Reason.LIKELY_LOSS if not result.alone:
            return f"Check that the site records things as the others do. {meanwhile}"
    if result.people_needed is None:
        return f"{_MEANWHILE[result.use].capitalize()}."
    return f"{_shortage(result)} {_more_people(result)} {meanwhile}"


def _shortage(result: ClientResult) -> str:
    n, positives = result.n or 0, result.positives
    if positives is None:
        return _counts(result)
    rarer, which = min((positives, "with"), (n - positives, "without"))
    text = f"People {which} the outcome are the scarcer: {rarer:,} of the site's {n:,}."
    if not result.gain:
        text += f" A test needs {MIN_TESTED} people, and {MIN_TESTED_PER_CLASS} of each kind."
    return text


def _more_people(result: ClientResult) -> str:
    direction = ""
    if gain := result.expected_gain:
        direction = ", probably as little to gain"
        if abs(gain.value) >= result.margin:
            direction = f", probably {'for' if gain.value > 0 else 'against'} joining"
    return f"About {result.people_needed:,} more people would settle it{direction}."


def _broken_limit(result: ClientResult) -> str:
    """The gain compares like with like only if both sides keep the limit."""
    gaps = {
        name: side.gap or 0 for name, side in result.sides.items() if breaks_limit(result, side)
    }
    if not gaps:
        return ""
    who = "Both models clearly break" if len(gaps) == 2 else f"The {min(gaps)} model clearly breaks"
    return (
        f"{who} the fairness limit, since keeping it would cost too much of what a model gains "
        f"over guessing. A limit of {math.ceil(100 * max(gaps.values()))} points can be kept. A "
        "rule that may read the attribute usually keeps a tighter one."
    )


def _limit_note(result: ClientResult) -> str:
    if result.limit is None or not result.alone:
        return ""
    rows = _COUNTED_ROWS.get(NOTIONS[result.fairness].events, "rows of each class")
    if not result.limit_enforced:
        return (
            f"The limit is not enforced, because fewer than two groups of {result.objective} have "
            f"{MIN_GROUP_ROWS} {rows}."
        )
    if result.small_groups:
        return (
            f"The limit leaves out groups without {MIN_GROUP_ROWS} {rows}: {result.small_groups}."
        )
    return ""
