"""The sentences that explain a site's verdict, for its page and for the columns of decision.csv."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fedbenefit.core.notions import NOTIONS
from fedbenefit.decision.assessment import MIN_TESTED, MIN_TESTED_PER_CLASS
from fedbenefit.decision.fairness.groups import MIN_GROUP_ROWS
from fedbenefit.decision.results import CURRENT, ClientResult, Estimate, ModelMetrics
from fedbenefit.decision.verdicts import Reason, breaks_limit
from fedbenefit.report.current_score import current_score_note
from fedbenefit.report.scales import Scale, scale_of
from fedbenefit.report.templating import points
from fedbenefit.report.terms import MODELS, VERDICTS
from fedbenefit.report.wording import Words

_WHY = {
    Reason.NO_FEDERATION: "The other sites have too few {unit} to build a model, even together.",
    Reason.NO_USEFUL_MODEL: "Neither model predicts this outcome clearly better than guessing.",
    Reason.NO_USEFUL_MODEL_ANYWHERE: "Neither this site's {unit} nor the other sites' show that "
    "the models are better than guessing.",
    Reason.NOTHING_TO_BORROW: "No site is large enough, or has enough of each outcome, to show "
    "what so small a one gains.",
    Reason.ONLY_JOINED_KEEPS_LIMIT: "Only the joined model keeps the fairness limit.",
    Reason.ONLY_ALONE_KEEPS_LIMIT: "Only the site's own model keeps the fairness limit.",
    Reason.LIKELY_LOSS: "What the other sites' data teach does not suit this site.",
    Reason.LESS_FAIR: "The gain may come from being less fair.",
    Reason.CHECKED_GAIN: "What the other sites' data teach also works on this site's {unit}.",
    Reason.PROBABLE_GAIN: "The other sites' model tells this site's {unit} apart, but it is not "
    "yet sure that it beats the site's own.",
    Reason.UNCHECKED_GAIN: "Joining works at other sites, but this site has too few {unit} to "
    "check it here.",
    Reason.UNDER_MARGIN: "The other sites' data add little to what this site's own teach.",
    Reason.TOO_UNCERTAIN: "The data do not show whether the gain is large enough to matter.",
}
_WHY_EITHER_WAY = "This site's data are too few to show whether joining helps or harms."
_WHY_NOT_CONFIRMED = (
    "A gain is expected, but this site's own results do not yet show that what the other sites' "
    "data teach works here."
)
_WHY_IN_RELEASE_0_1 = {
    "join": "The joined model did clearly better in the test on this site's {unit}.",
    "lean_join": "The joined model is probably better, but the test here does not show it clearly.",
    "little_gain": "The test shows that any gain is small.",
    "stay": "The site's own model did clearly better in the test, or was fairer.",
    "unclear": "The test does not show which model is better.",
    "no_verdict": "There was no test of two useful models.",
}
_BESIDE_CURRENT_SCORE = {
    "join": "To build a better one, join the federation.",
    "lean_join": "To build a better one, joining is probably the better way.",
    "little_gain": "Joining would not change that.",
    "stay": "Do not join.",
}
_COUNTED_ROWS: dict[tuple, str] = {((0, 1),): "rows", ((1,),): "positive rows"}
_PROBABLE = 0.7
_FEW, _SCARCE = 200, 20
"""Under so many people, or so many of the rarer class, a page remarks on it."""
_NOTABLE_PER_1000, _NOTABLE_GAP = 10, 0.05
"""A change of this size is told even if it could be chance."""


class Effect(NamedTuple):
    """Something else that joining changes, or a reason for care."""

    mark: str
    """`better`, `worse`, `trade` or `care`."""
    text: str


@dataclass(frozen=True)
class Answer:
    """The verdict box of a site's page. A part that does not apply is empty."""

    action: str
    gain: str
    certainty: str
    why: str
    effects: list[Effect]


def explained(result: ClientResult) -> ClientResult:
    """A result that has its verdict, with the columns `text`, `next_step` and `limit_note`."""
    answer, note = answer_for(result, Words()), _limit_note(result)
    parts = [f"{VERDICTS[result.verdict].words}.", answer.why, answer.gain, answer.certainty]
    parts += [*(effect.text for effect in answer.effects), note]
    text = " ".join(filter(None, parts))
    return replace(result, text=text, next_step=answer.action, limit_note=note)


def answer_for(result: ClientResult, words: Words, groups: Sequence[str] = ()) -> Answer:
    """What to do, what is gained, how sure that is, and why. `groups` are the site's, by name."""
    scale = scale_of(result.measure, words)
    gain = None if result.verdict == "no_verdict" else result.best_gain
    changes = [*_decisions_change(result, words), *_gap_change(result, words, groups)]
    effects = [*_against_current_score(result, scale, words), *(changes if gain else ())]
    like_guessing = list(_no_better_than_guessing(result, scale, words))
    effects += [*_broken_limit(result), *like_guessing]
    action = _action(result, words)
    if like_guessing and model_to_use(result) in ("alone", CURRENT):
        action += " Do not rely on its answers, which are little better than guessing."
    elif not result.sides and model_to_use(result) == "joined":
        action += " It is untested here, so compare it with present practice first."
    if model_to_use(result) == "joined" and any(effect.mark != "better" for effect in effects):
        action += " But first weigh the drawbacks."
    return Answer(
        action=action,
        gain=_gain(gain, scale) if gain else "",
        certainty=_certainty(result, gain, scale, words) if gain else _rests_on(result, words),
        why=_why(result, words),
        effects=effects,
    )


def model_to_use(result: ClientResult) -> str:
    """As `ClientResult.use`. A result of release 0.1 has only its verdict."""
    by_verdict = {"join": "joined", "lean_join": "joined", "no_verdict": "neither"}
    return result.use or by_verdict.get(result.verdict, "alone")


def _why(result: ClientResult, words: Words) -> str:
    known = _WHY[Reason(result.reason)] if result.reason else _WHY_IN_RELEASE_0_1[result.verdict]
    gain, chance = result.expected_gain, result.chance_better or 0
    if result.reason == Reason.TOO_UNCERTAIN and gain and gain.value >= result.margin:
        known = _WHY_NOT_CONFIRMED if chance >= _PROBABLE else _WHY_EITHER_WAY
    elif result.reason == Reason.TOO_UNCERTAIN and gain and gain.value < 0:
        known = _WHY_EITHER_WAY
    text = known.format(unit=words.unit)
    if result.reason in (Reason.ONLY_JOINED_KEEPS_LIMIT, Reason.ONLY_ALONE_KEEPS_LIMIT):
        kept, broken = sorted(side.gap or 0 for side in result.sides.values())
        text += (
            f" Its gap between groups is {points(kept, '.1f')} points, against "
            f"{points(broken, '.1f')}. That decides, whatever the gain."
        )
    return text


def _gain(gain: Estimate, scale: Scale) -> str:
    return f"With joining, expect {scale.sentence(gain)}. {scale.note}".strip()


def _certainty(result: ClientResult, gain: Estimate, scale: Scale, words: Words) -> str:
    parts = []
    if result.chance_better is not None:
        chance = min(max(round(100 * result.chance_better), 1), 99)
        parts.append(f"The chance that the joined model is better is about {chance} in 100.")
    elif gain.low <= 0 <= gain.high:
        parts.append("The difference could be chance.")
    else:
        parts.append("The difference is too large to be chance.")
    is_slight = result.verdict == "unclear" and 0 <= gain.value < result.margin
    if result.verdict == "little_gain" or is_slight:
        margin = f"{scale.amount(result.margin)}{scale.per}"
        parts.append(f"A gain under {margin} counts as too small to matter.")
    if result.verdict == "little_gain" and gain.high > result.margin:
        parts.append("A larger one is less likely, but not ruled out.")
    if not result.gain:
        parts.append("This is borrowed from the other sites, and from how well their model fits.")
        parts.append(_shortage(result, words))
    elif result.evidence == "borrowed":
        parts.append("This rests mostly on the other sites' results.")
    if result.people_needed and result.positives is not None:
        others = (result.n or 0) - result.positives
        count, kind = min((result.positives, "with"), (others, "without"))
        if count < (_SCARCE if result.gain else MIN_TESTED_PER_CLASS):
            has = f"it has {count}{' so far' if words.has_follow_up else ''}"
            parts.append(f"The site is short of {words.unit} {kind} the outcome: {has}.")
    if result.gain and gain.value >= result.margin and scale.factor * result.gain.value <= -0.5:
        parts.append(
            f"The test below points the other way, but it had only {words.count(result.n)}."
        )
    return " ".join(parts)


def _rests_on(result: ClientResult, words: Words) -> str:
    """How sure it is that there is no verdict."""
    if not result.sides:
        return f"The site could not be tested. {_shortage(result, words)}"
    text = f"The test had {words.count(result.n)}."
    if (result.n or 0) < _FEW and not any(side.beats_guessing for side in result.sides.values()):
        text += " With so few, even a useful model can look like guessing."
    return text


def _shortage(result: ClientResult, words: Words) -> str:
    needed = f"A test here would need {MIN_TESTED} {words.unit}"
    if result.positives is None:
        return f"{needed} whose outcomes differ."
    others = "others who were followed for the whole period" if words.has_follow_up else "others"
    return f"{needed}, with {MIN_TESTED_PER_CLASS} {words.say.cases} and as many {others}."


def _action(result: ClientResult, words: Words) -> str:
    use = model_to_use(result)
    if use == CURRENT:
        then = _BESIDE_CURRENT_SCORE.get(result.verdict, "Run this study again with more data.")
        return f"Keep the score in use today, since no new model beats it. {then}"
    model = "neither model" if use == "neither" else f"the {MODELS[use]}"
    match result.reason or result.verdict:
        case Reason.NO_FEDERATION:
            return f"Find more or larger partners, or record fewer inputs. Meanwhile, use {model}."
        case Reason.NO_USEFUL_MODEL | Reason.NO_USEFUL_MODEL_ANYWHERE | "no_verdict":
            return "Use neither model. Check how the outcome is coded, and look for better inputs."
        case Reason.LESS_FAIR:
            return f"Decide whether the wider gap is acceptable. Meanwhile, use {model}."
        case Reason.LIKELY_LOSS if not result.alone:
            check = "Check that the site records things as the others do."
            return f"Do not join yet, and use {model}. {check}"
    match result.verdict:
        case "join":
            return "Join, and use the joined model."
        case "stay":
            return f"Do not join. Use {model}."
        case "little_gain":
            return "Keep the site's own model. Join only for other reasons, such as helping others."
    opening = "Join provisionally, and use" if result.verdict == "lean_join" else "For now, use"
    if result.people_needed is None:
        longer = " Run this study again after longer follow-up." if words.has_follow_up else ""
        return f"{opening} {model}.{longer}"
    more = f"about {result.people_needed:,} more {words.unit}"
    if words.has_follow_up:
        more += ", followed for the whole period"
    return f"{opening} {model}. Run this study again when there are {more}."


def _against_current_score(result: ClientResult, scale: Scale, words: Words) -> Iterator[Effect]:
    if note := current_score_note(result, scale, words):
        yield Effect("better" if result.beats_current else "care", note)


def _decisions_change(result: ClientResult, words: Words) -> Iterator[Effect]:
    alone, joined, say = result.alone, result.joined, words.say
    if not (alone and joined) or alone.caught is None or joined.caught is None:
        return
    caught = joined.caught - alone.caught
    alarms = (joined.false_alarms or 0) - (alone.false_alarms or 0)
    interval = result.caught_change
    is_clear = bool(interval and (interval.high < 0 or interval.low > 0))
    is_trade = min(caught, alarms) >= 0.5 or max(caught, alarms) <= -0.5
    is_notable = is_clear or max(abs(caught), abs(alarms)) >= _NOTABLE_PER_1000
    if not is_notable or (caught > -0.5 and alarms < 0.5):
        return
    counts = Scale(noun="", factor=1)
    as_many = counts.change(caught) if abs(caught) >= 0.5 else "as many"
    text = (
        f"In the test, the joined model {say.caught} {as_many} {say.cases} per "
        f"1,000 {words.unit}, with {counts.change(alarms)} {say.false_alarms}."
    )
    if is_trade and caught < 0:
        text = f"Joining misses more {say.cases}, in return for fewer {say.false_alarms}. {text}"
    elif is_trade:
        text = f"Joining {say.catches} more {say.cases}, but with more {say.false_alarms}. {text}"
    doubt = " That could be chance." if interval and not is_clear and abs(caught) >= 0.5 else ""
    yield Effect("trade" if is_trade else "worse", text + doubt)


def _gap_change(result: ClientResult, words: Words, groups: Sequence[str]) -> Iterator[Effect]:
    gaps = [side.gap for side in result.sides.values() if side.gap is not None]
    if len(gaps) < 2:
        return
    (alone, joined), interval = gaps, result.gap_change
    is_clear = bool(interval and (interval.low > 0 or interval.high < 0))
    if not is_clear and abs(joined - alone) < _NOTABLE_GAP:
        return
    form = ".0f" if abs(joined - alone) >= 0.02 else ".1f"
    between = f"the groups of {words.column(result.objective)}"
    if len(groups) == 2 and all(group[:1].isalpha() and len(group) > 2 for group in groups):
        between = " and ".join(groups)
    text = (
        f"Joining {'clearly ' if is_clear else ''}{'widens' if joined > alone else 'narrows'} the "
        f"gap between {between} from {points(alone, form)} to {points(joined, form)} points, so it "
        f"is {'less fair' if joined > alone else 'fairer'}."
    )
    doubt = " That could be chance." if interval and not is_clear else ""
    yield Effect("worse" if joined > alone else "better", text + doubt)


def _broken_limit(result: ClientResult) -> Iterator[Effect]:
    """The gain compares like with like only if both sides keep the limit."""
    gaps = {
        name: side.gap or 0 for name, side in result.sides.items() if breaks_limit(result, side)
    }
    decides = result.reason in (Reason.ONLY_JOINED_KEEPS_LIMIT, Reason.ONLY_ALONE_KEEPS_LIMIT)
    if gaps and not decides and result.verdict != "no_verdict":
        who = "Both models clearly break"
        if len(gaps) == 1:
            who = f"The {MODELS[min(gaps)]} clearly breaks"
        yield Effect(
            "care",
            f"{who} the fairness limit of {points(result.limit, 'g')} points. A limit of "
            f"{math.ceil(100 * max(gaps.values()))} would have been kept.",
        )


def _no_better_than_guessing(result: ClientResult, scale: Scale, words: Words) -> Iterator[Effect]:
    """About the model to use or, if there is none, the last one tested."""
    sides, guessing = result.sides, result.guessing
    if not sides or guessing is None:
        return
    use = model_to_use(result)
    if use == CURRENT and result.current:
        side, name = result.current, "score in use today"
    else:
        use = use if use in sides else list(sides)[-1]
        side, name = sides[use], MODELS[use]
    advantage = (guessing - side.score) if scale.is_error else (side.score - guessing)
    if side.beats_guessing and advantage > result.margin * (guessing if scale.symbol else 1):
        return
    how = "no" if advantage <= 0 else "hardly" if side.beats_guessing else "not clearly"
    figures = f"{scale.level(side.score)} {scale.noun}{scale.per}"
    if scale.symbol:
        figures = f"an error of {scale.level(side.score)}"
    text = (
        f"The {name} did {how} better than guessing: it had {figures}, and one answer for "
        f"everybody has {scale.level(guessing)}.{_one_answer(side, words)}"
    )
    if side.beats_guessing and not scale.is_error:
        text += f" It may still serve to rank {words.unit} from least to most likely."
    yield Effect("care", text)


def _one_answer(side: ModelMetrics, words: Words) -> str:
    if side.caught is None or 5 <= (flagged := side.caught + (side.false_alarms or 0)) <= 995:
        return ""
    almost = "almost " if 1e-3 < flagged < 1000 - 1e-3 else ""
    return f" It {words.say.flags} {almost}{'nobody' if flagged < 5 else 'everybody'}."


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
