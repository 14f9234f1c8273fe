"""The tables and charts on the statistician's sheet of a site's page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.results import ClientResult, Estimate, ModelMetrics
from fedbenefit.decision.validation.records import FEDERATION, FLAG_ALL, Performance, Validation
from fedbenefit.report.charts import Axis
from fedbenefit.report.scales import Scale
from fedbenefit.report.templating import figure, opening, percent, points
from fedbenefit.report.terms import METRICS, decimals, measure

_LEFT, _RIGHT, _BOTTOM, _TOP = 44, 230, 160, 12
_MOST_GROUPS = 6
Point = tuple[float, float]


class Figure(NamedTuple):
    """A cell of a table."""

    value: str
    interval: str = ""


@dataclass(frozen=True)
class Chart:
    """Points are in the SVG's units, and keyed by side."""

    title: str
    caption: str
    x: Axis
    y: Axis
    x_label: str
    y_label: str
    x_tick: Callable[[float], str]
    y_tick: Callable[[float], str]
    lines: dict[str, list[Point]]
    marks: dict[str, list[Point]] = field(default_factory=dict)
    bars: dict[str, list[tuple[float, float, float]]] = field(default_factory=dict)
    """Each is its place across, and its two ends."""
    references: list[list[Point]] = field(default_factory=list)


def tested_sides(result: ClientResult) -> dict[str, ModelMetrics]:
    """The new models, and the score in use today under its name."""
    return result.sides | ({result.current_score: result.current} if result.current else {})


def metric_rows(assessment: Assessment, scale: Scale) -> dict[str, dict[str, Figure]]:
    """By metric and side. A result of release 0.1 has no intervals."""
    result, rows = assessment.result, dict[str, dict[str, Figure]]()
    for side, metrics in tested_sides(result).items():
        cells = {
            opening(measure([result]).title): scale.score(metrics.score),
            "Sensitivity": percent(metrics.sensitivity),
            "Specificity": percent(metrics.specificity),
            "Brier score": figure(metrics.brier, ".3f"),
            "Concordance": figure(metrics.concordance, ".3f"),
            "Gap, in points": points(metrics.gap, ".1f"),
            METRICS["auc"]: figure(metrics.auc, ".2f"),
            METRICS["calibration_slope"]: figure(metrics.calibration_slope, ".2f"),
        }
        for name, text in cells.items():
            rows.setdefault(name, {})[side] = Figure(text)
    for performance in (each for each in assessment.validation.performance if not each.attribute):
        for name, estimate in performance.estimates.items():
            rows.setdefault(METRICS[name], {})[performance.side] = estimated(estimate, name)
    empty = Figure(figure(None, ""))
    return {name: row for name, row in rows.items() if set(row.values()) != {empty}}


def estimated(estimate: Estimate, metric: str) -> Figure:
    value, low, high = decimals(metric, estimate.value, estimate.low, estimate.high)
    return Figure(value, f"{low} to {high}")


def group_rows(assessment: Assessment) -> tuple[list[dict[str, Performance]], int]:
    """The largest groups that have estimates, each by side, and how many more there are."""
    groups: dict[tuple[str, str], dict[str, Performance]] = {}
    for each in assessment.validation.performance:
        if each.attribute and each.estimates and each.side in assessment.result.sides:
            groups.setdefault((each.attribute, each.group), {})[each.side] = each
    largest = sorted(groups, key=lambda key: -max(each.n for each in groups[key].values()))
    shown = [sides for key, sides in groups.items() if key in largest[:_MOST_GROUPS]]
    return shown, len(groups) - len(shown)


def charts(assessment: Assessment, scale: Scale) -> Iterator[Chart]:
    """Those for which the site has the rows."""
    yield from _calibration(assessment.validation, is_risk=not scale.symbol)
    yield from _decision_curves(assessment.validation)
    yield from _cost_of_fairness(assessment, scale)


def _calibration(validation: Validation, is_risk: bool) -> Iterator[Chart]:
    bins = [point for point in validation.calibration if point.side != FEDERATION]
    if not bins:
        return
    values = [value for point in bins for value in (point.predicted, point.low, point.high)]
    least = (max(values) - min(values)) / 5 or 0.01
    x, y = Axis(values, _LEFT, _RIGHT, 5, least), Axis(values, _BOTTOM, _TOP, 5, least)
    by_side = {p.side: [point for point in bins if point.side == p.side] for p in bins}
    marks = {side: [(x(p.predicted), y(p.observed)) for p in own] for side, own in by_side.items()}
    tick = _per_cent if is_risk else _plain
    yield Chart(
        "Calibration",
        "Quantile bins with 95% intervals. The diagonal is ideal.",
        *(x, y, "Predicted", "Observed", tick, tick),
        lines=marks,
        marks=marks,
        bars={
            s: [(x(p.predicted), y(p.low), y(p.high)) for p in own] for s, own in by_side.items()
        },
        references=[[(_LEFT, _BOTTOM), (_RIGHT, _TOP)]],
    )


def _decision_curves(validation: Validation) -> Iterator[Chart]:
    curves = {
        curve.side: list(zip(curve.thresholds, curve.net_benefits, strict=True))
        for curve in validation.decision_curves
        if curve.side != FEDERATION
    }
    if len(curves) < 2:
        return
    highest = max(benefit for curve in curves.values() for _, benefit in curve)
    last = max((t for curve in curves.values() for t, b in curve if b > highest / 50), default=1)
    x = Axis([0, last], _LEFT, _RIGHT, 5)
    y = Axis([-highest / 20, highest], _BOTTOM, _TOP, 6)
    lines = {side: [(x(t), y(benefit)) for t, benefit in curve] for side, curve in curves.items()}
    yield Chart(
        "Decision curve",
        "Without the fairness rule. Dotted: acting on all, and on none.",
        *(x, y, "Threshold probability", "Net benefit", _per_cent, _plain),
        references=[lines.pop(FLAG_ALL), [(_LEFT, y(0)), (_RIGHT, y(0))]],
        lines=lines,
    )


def _cost_of_fairness(assessment: Assessment, scale: Scale) -> Iterator[Chart]:
    result, sides = assessment.result, assessment.result.sides
    curve = sorted(
        (p for p in assessment.curves if p.side in sides), key=lambda p: (p.gap, p.score)
    )
    if not curve or scale.is_error:  # the rule moves decisions, which an error does not see
        return
    gaps = [*(point.gap for point in curve), *(side.gap or 0 for side in sides.values())]
    scores = [*(point.score for point in curve), *(side.score for side in sides.values())]
    x, y = Axis([0, result.limit or 0, *gaps], _LEFT, _RIGHT, 5), Axis(scores, _BOTTOM, _TOP, 4)
    limit = x(result.limit or 0)
    yield Chart(
        "Cost of fairness",
        "Marks are the models tested, and lines other limits. Dotted: the limit.",
        *(x, y, "Gap, in points", opening(measure([result]).title)),
        x_tick=lambda gap: points(gap, "g"),
        y_tick=_per_cent if "%" in scale.form else _plain,
        lines={side: [(x(p.gap), y(p.score)) for p in curve if p.side == side] for side in sides},
        marks={name: [(x(side.gap or 0), y(side.score))] for name, side in sides.items()},
        references=[[(limit, _BOTTOM), (limit, _TOP)]],
    )


def _per_cent(share: float) -> str:
    return f"{points(share, 'g')}%"


def _plain(value: float) -> str:
    return figure(value, "g")
