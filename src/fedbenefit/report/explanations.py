"""The sentences that explain a site's verdict: the columns `text` and `limit_note`."""

import math
from dataclasses import replace

from fedbenefit.core.notions import NOTIONS
from fedbenefit.decision.assessment import MIN_PEOPLE_PER_CLASS
from fedbenefit.decision.fairness.groups import MIN_GROUP_ROWS
from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.verdicts import Reason, breaks_limit, rows_needed
from fedbenefit.report.templating import points

_BETTER_RISKS = "Lean toward joining: the predicted risks are clearly better"
_OPENINGS = {
    Reason.TOO_FEW_ROWS: f"No verdict: the site has under {MIN_PEOPLE_PER_CLASS} people in one of "
    "the two classes.",
    Reason.NO_FEDERATION: "No verdict: no other site has enough rows to contribute to a shared "
    "model.",
    Reason.NO_USEFUL_MODEL: "No verdict: neither model is better than guessing.",
    Reason.ONLY_JOINED_KEEPS_LIMIT: "Join: only the joined model keeps the fairness limit.",
    Reason.ONLY_ALONE_KEEPS_LIMIT: "Stay alone: only the alone model keeps the fairness limit.",
    Reason.CLEAR_LOSS: "Stay alone: the site's own model is clearly better.",
    Reason.UNDER_MARGIN: "Little to gain.",
    Reason.LESS_FAIR: "Unclear, since any gain may come from being less fair.",
    Reason.CLEAR_GAIN: "Join: the joined model is clearly better.",
    Reason.BETTER_RISKS: f"{_BETTER_RISKS}, though the decisions are not yet.",
    Reason.BETTER_RISKS_ELSEWHERE: f"{_BETTER_RISKS}, on evidence borrowed from the other sites.",
    Reason.TOO_UNCERTAIN: "Unclear.",
}
_COUNTED_ROWS: dict[tuple, str] = {((0, 1),): "rows", ((1,),): "positive rows"}


def explained(result: ClientResult) -> ClientResult:
    """A result that has its verdict, with the sentences that explain it."""
    reason, note = Reason(result.reason), _limit_note(result)
    if result.verdict == "no_verdict":
        details = _without_verdict(result)
    elif reason in (Reason.ONLY_JOINED_KEEPS_LIMIT, Reason.ONLY_ALONE_KEEPS_LIMIT):
        kept, broken = sorted(side.gap or 0 for side in result.sides.values())
        details = [f"Its gap is {points(kept, '.1f')} points, against {points(broken, '.1f')}."]
    else:
        details = [*_gain(result), _broken_limit(result)]
    text = " ".join(filter(None, [_OPENINGS[reason], *details, note]))
    return replace(result, text=text, limit_note=note)


def _without_verdict(result: ClientResult) -> list[str]:
    sentences, joined, auc = [], result.sides.get("joined"), result.federation_auc
    if joined and joined.limit_cost > result.margin:
        cost = points(joined.limit_cost, ".1f")
        sentences.append(f"The fairness limit costs the joined model {cost} points.")
    if (result.n or 0) >= 20 and auc is not None and math.isfinite(auc):
        sentences.append(
            f"On its rows, the federation's model has an AUC of {auc:.2f}; guessing has 0.50."
        )
    return sentences


def _gain(result: ClientResult) -> list[str]:
    gain, sentences = result.gain, []
    assert gain and result.n
    if result.reason == Reason.UNDER_MARGIN:
        sentences.append("The gain is real, but small." if gain.low > 0 else "Any gain is small.")
    sentences.append(
        f"Joining changes {MEASURES[result.measure].title} by {points(gain.value)} points "
        f"({points(gain.low)} to {points(gain.high)})."
    )
    if result.reason == Reason.TOO_UNCERTAIN:
        rows = rows_needed(gain, result.n, result.margin)
        sentences.append(f"About {rows:,} rows would settle it.")
    return sentences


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
