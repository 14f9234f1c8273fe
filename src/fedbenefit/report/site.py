"""answer.html: one site's answer on one sheet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fedbenefit.core.findings import Finding
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.results import ClientResult, CurvePoint, GroupRates, ModelMetrics
from fedbenefit.report import terms
from fedbenefit.report.charts import Axis
from fedbenefit.report.templating import fill, percent, points, short

_MAX_GROUPS = 6
_COSTLY = 0.02
"""A limit that costs this much is worth a word about the cheaper rule."""
_CHEAPER = "--attribute-at-decision"


class _Caveat(NamedTuple):
    heading: str
    text: str


@dataclass(frozen=True)
class _TradeOff:
    """The chart of each side's score against its gap."""

    x: Axis
    y: Axis
    lines: dict[str, str]
    guessing: float | None

    @property
    def varies(self) -> bool:
        return any(len(set(line.split())) > 1 for line in self.lines.values())


def render(
    assessment: Assessment,
    study: Mapping[str, Any],
    findings: Sequence[Finding] = (),
    *,
    dataset: str = "",
    synthetic: bool = False,
) -> str:
    """The page of one concluded assessment."""
    result, sides, gain = assessment.result, assessment.result.sides, assessment.result.best_gain
    useless = bool(sides) and not any(side.beats_guessing for side in sides.values())
    by_group: dict[str, dict[str, GroupRates]] = {}
    for rates in sorted(assessment.groups, key=lambda rates: -rates.n):
        by_group.setdefault(rates.group, {})[rates.side] = rates
    return fill(
        "site.html",
        result=result,
        option=_CHEAPER,
        findings=[finding for finding in findings if finding.severity == "warning"],
        sides=sides,
        look=terms.VERDICTS[result.verdict],
        sentence=result.text.removesuffix(result.limit_note).strip(),
        useless=useless,
        constant=" ".join(_constant(name, side) for name, side in sides.items()).strip(),
        synthetic=synthetic or study.get("source") == "synthetic",
        predicted=terms.predicted(study, dataset),
        # Where a person has several rows, every count is of rows.
        unit="records" if (study.get("table") or {}).get("person") else "people",
        measure=terms.measure([result]),
        gap=terms.GAPS.get(result.fairness, "the decisions"),
        bar=Axis([0, gain.low, gain.high], 22, 278, 4) if gain and result.is_compared else None,
        curve=_trade_off(result, [point for point in assessment.curves if point.side in sides]),
        groups=list(by_group.items())[:_MAX_GROUPS],
        more_groups=max(len(by_group) - _MAX_GROUPS, 0),
        caveats=[*_on_the_models(result, useless), *_on_the_limit(result, study)],
    )


def _trade_off(result: ClientResult, curve: list[CurvePoint]) -> _TradeOff | None:
    if not curve:
        return None
    sides = result.sides.values()
    gaps = [*(point.gap for point in curve), *(side.gap or 0 for side in sides)]
    scores = [*(point.score for point in curve), *(side.score for side in sides)]
    # Far below the curves, the line for guessing would flatten them.
    guessing = result.guessing if (result.guessing or 0) > min(scores) - 0.03 else None
    x = Axis([0, result.limit or 0, *gaps], 46, 308, 5)
    y = Axis([*scores, guessing or scores[0]], 160, 18, 4)
    curve = sorted(curve, key=lambda point: (point.gap, point.score))
    lines = {
        side: " ".join(f"{x(point.gap)},{y(point.score)}" for point in curve if point.side == side)
        for side in result.sides
    }
    return _TradeOff(x, y, lines, guessing)


def _constant(name: str, side: ModelMetrics) -> str:
    flagged = (side.caught or 0) + (side.false_alarms or 0)
    if side.caught is None or 5 <= flagged <= 995:
        return ""
    almost = "almost " if 1e-3 < flagged < 1000 - 1e-3 else ""
    return f"The {name} model flags {almost}{'nobody' if flagged < 5 else 'everybody'}."


def _on_the_models(result: ClientResult, useless: bool) -> Iterator[_Caveat]:
    for name, side in result.sides.items():
        if not useless and not side.beats_guessing:
            text = f"Giving everybody the same answer scores {percent(result.guessing)}."
            heading = f"The {name} model is not clearly better than guessing"
            yield _Caveat(heading, f"{text} {_constant(name, side)}".strip())
    if result.obstacle == "too_few_rows":
        text = (
            "So neither model was tested here, or held to a fairness limit. The joined model is "
            "the federation’s, with its level adjusted to this site."
        )
        yield _Caveat("Too few people for a test", text)
    if result.obstacle == "no_federation":
        text = "The figures are for the site’s own model, alone.npz."
        yield _Caveat("There is no joined model", text)
    if result.evidence == "borrowed":
        text = "This site’s own data are too few to show whether the federation’s model suits it."
        yield _Caveat("The verdict borrows evidence from other sites", text)
    if result.verdict == "little_gain":
        text = "The shared model tested here is a simple one, which adds up the inputs’ effects."
        yield _Caveat("A richer federation might give more", text)


def _on_the_limit(result: ClientResult, study: Mapping[str, Any]) -> Iterator[_Caveat]:
    if result.limit_note:
        some = result.limit_enforced
        heading = "Some groups are not protected" if some else "No group is protected"
        yield _Caveat(heading, short(result.limit_note, 260))
    if not result.limit_enforced or result.limit is None:
        return
    # A gap that prints as the limit itself would make the warning look wrong.
    gaps = {name: side.gap or 0 for name, side in result.sides.items()}
    if over := {name: gap for name, gap in gaps.items() if gap >= result.limit + 0.0005}:
        listed = " and ".join(f"{points(gap, '.1f')} points {name}" for name, gap in over.items())
        text = f"The gap was {listed}, against a limit of {points(result.limit, 'g')}."
        if max(over.values()) <= 1.5 * result.limit:
            text += " The rule aims at the limit itself, so chance often puts it a little over."
        yield _Caveat("The limit was not met in the test", text)
    cost = max((side.limit_cost for side in result.sides.values()), default=0)
    if cost >= _COSTLY and not (study.get("decision") or {}).get("attribute_at_decision"):
        text = (
            f"The rule may not see {short(result.objective, 40)}, and has to guess it. If law and "
            f"policy allow its use, the option {_CHEAPER} usually costs far less."
        )
        yield _Caveat(f"The limit costs up to {points(cost, '.1f')} points", text)
