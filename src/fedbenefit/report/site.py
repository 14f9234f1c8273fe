"""answer.html: one site's answer on one sheet, and its statistician's figures on a second."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fedbenefit.core.findings import Finding
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.expected_gain import FITTED
from fedbenefit.decision.results import ClientResult
from fedbenefit.report import diagnostics, terms
from fedbenefit.report.charts import Axis
from fedbenefit.report.explanations import answer_for
from fedbenefit.report.fairness import HANDFUL, fairness_of
from fedbenefit.report.scales import Scale, scale_of
from fedbenefit.report.templating import figure, fill, opening
from fedbenefit.report.wording import Words


class _Row(NamedTuple):
    """What the test showed of one thing."""

    name: str
    by_side: dict[str, str]
    change: str
    """Empty if only one model was tested."""
    mark: str
    """`better`, `worse` or `same`."""


def render(
    assessment: Assessment,
    study: Mapping[str, Any],
    findings: Sequence[Finding] = (),
    *,
    dataset: str = "",
    synthetic: bool = False,
) -> str:
    """The page of one site.

    Parameters
    ----------
    assessment
        With its verdict.
    study
        As its file has it.
    findings
        Those of the data checks that concern this site.
    dataset
        The dataset's name in the study.
    synthetic
        Whether the rows came from the built-in generator.

    Returns
    -------
    str
        One HTML file that needs no other.
    """
    result, words = assessment.result, Words.of(study, dataset)
    scale = scale_of(result.measure, words)
    sees_group = bool((study.get("decision") or {}).get("attribute_at_decision"))
    fairness = fairness_of(result, assessment.groups, scale, words, sees_group)
    answer = answer_for(result, words, [row.name for row in fairness.rows] if fairness else [])
    gain = result.best_gain if answer.gain else None
    by_group, more_groups = diagnostics.group_rows(assessment)
    return fill(
        "site.html",
        result=result,
        sides=result.sides,
        words=words,
        scale=scale,
        answer=answer,
        look=terms.VERDICTS[result.verdict],
        models=terms.MODELS,
        measure=terms.measure([result]),
        gap=terms.gap(result.fairness, words),
        warnings=[finding for finding in findings if finding.severity == "warning"],
        synthetic=synthetic or study.get("source") == "synthetic",
        table=study.get("table") or {},
        gain=gain,
        bar=Axis([0, result.margin, gain.low, gain.high], 22, 278, 4, 0.002) if gain else None,
        tested=list(_tested(result, scale, words)),
        base_rate=_base_rate(assessment),
        fairness=fairness,
        handful=HANDFUL,
        sees_group=sees_group,
        tested_sides=diagnostics.tested_sides(result),
        metrics=diagnostics.metric_rows(assessment, scale),
        side_names=terms.SIDE_NAMES,
        metric_names=terms.METRICS,
        estimated=diagnostics.estimated,
        by_group=by_group,
        more_groups=more_groups,
        charts=list(diagnostics.charts(assessment, scale)),
        beta=FITTED.beta_mean,
        saved=list(assessment.models),
    )


def _tested(result: ClientResult, scale: Scale, words: Words) -> Iterator[_Row]:
    """Changes are worked out before rounding."""
    sides = diagnostics.tested_sides(result)
    if not sides:
        return
    gain = result.gain.value if result.gain and result.is_compared else None
    name = opening(scale.noun) + ("*" if scale.note else "")
    levels = {side: scale.level(metrics.score) for side, metrics in sides.items()}
    yield _Row(name, levels, *_change(gain, scale))
    if sides["alone"].caught is None:
        return
    say, is_compared = words.say, result.is_compared
    for name, field, sign in (
        (f"{say.cases} {say.caught}", "caught", 1),
        (say.false_alarms, "false_alarms", -1),
    ):
        counts = {side: getattr(metrics, field) for side, metrics in sides.items()}
        gain = sign * (counts["joined"] - counts["alone"]) if is_compared else None
        change = _change(gain, Scale(noun="", factor=1, is_error=sign < 0))
        yield _Row(opening(name), {side: figure(n, ",.0f") for side, n in counts.items()}, *change)


def _change(gain: float | None, scale: Scale) -> tuple[str, str]:
    if gain is None:
        return "", ""
    if abs(scale.factor * gain) < (0.05 if scale.symbol else 0.5):
        return "0", "same"
    rises = (gain > 0) != scale.is_error
    return f"{'+' if rises else '−'}{scale.amount(gain)}", "better" if gain > 0 else "worse"


def _base_rate(assessment: Assessment) -> float | None:
    """As the test counts it, with any weights for sampling or censoring."""
    if overall := assessment.validation.overall("alone"):
        return overall.observed
    result = assessment.result
    return result.positives / result.n if result.n and result.positives is not None else None
