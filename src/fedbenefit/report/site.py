"""answer.html: one site's answer on one sheet, made from that site's rows of the tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fedbenefit.core.findings import Finding
from fedbenefit.report import terms
from fedbenefit.report.charts import Axis
from fedbenefit.report.templating import fill, percent, points, short
from fedbenefit.report.terms import Row, Rows

_MOST_GROUPS = 6
_COSTLY = 0.02
"""A limit that costs this much is worth a word about the cheaper rule."""
_CHEAPER = "--attribute-at-decision"


def render(
    row: Row, groups: Rows, curves: Rows, study: Mapping[str, Any], findings: Sequence[Finding] = ()
) -> str:
    """From the site's rows of decision.csv, decision_groups.csv and decision_curves.csv."""
    row = terms.filled(row)
    compared = terms.has_gain(row)
    sides = [side for side in ("alone", "joined")[: 1 + compared] if row[side] is not None]
    useless = bool(sides) and not any(row[f"beats_guessing_{side}"] for side in sides)
    by_group: dict[str, dict[str, Row]] = {}
    for rates in sorted(terms.records(groups), key=lambda rates: -rates["n"]):
        by_group.setdefault(rates["group"], {})[rates["side"]] = rates
    if len(by_group) < 2 and not row["objective"]:
        by_group = {}
    return fill(
        "site.html",
        row=row,
        option=_CHEAPER,
        findings=findings,
        sides=sides,
        look=terms.VERDICTS[row["verdict"]],
        sentence=(row["text"] or "").removesuffix(row["limit_note"] or "").strip(),
        useless=useless,
        constant=list(_constant(row, sides)),
        synthetic=row["synthetic"] or study.get("source") == "synthetic",
        predicted=terms.predicted(study, row["dataset"]),
        # Where a person has several rows, every count is of rows.
        unit="records" if (study.get("table") or {}).get("person") else "people",
        measure=terms.measure([row]),
        gap=terms.GAPS.get(row["fairness"], "the decisions"),
        bar=Axis([0, row["low"], row["high"]], 22, 278, 4) if compared else None,
        curve=_curve(row, terms.records(curves), sides),
        groups=list(by_group.items())[:_MOST_GROUPS],
        more_groups=max(len(by_group) - _MOST_GROUPS, 0),
        caveats=[*_on_the_models(row, sides, useless), *_on_the_limit(row, sides, study)],
    )


def _curve(row: Row, curves: list[Row], sides: list[str]) -> dict[str, Any] | None:
    known = [p for p in curves if p["side"] in sides and None not in (p["gap"], p["score"])]
    if not known:
        return None
    chosen = {s: (row[f"gap_{s}"], row[s]) for s in sides if row[f"gap_{s}"] is not None}
    gaps, scores = zip(*((p["gap"], p["score"]) for p in known), *chosen.values(), strict=True)
    # Far below the curves, the line for guessing would flatten them.
    near = [row["guessing"]] if (row["guessing"] or 0) > min(scores) - 0.03 else []
    x, y = Axis([0, row["limit"] or 0, *gaps], 46, 308, 5), Axis([*scores, *near], 160, 18, 4)
    known.sort(key=lambda p: (p["gap"], p["score"]))
    lines = {
        side: " ".join(f"{x(p['gap'])},{y(p['score'])}" for p in known if p["side"] == side)
        for side in sides
    }
    varies = any(len(set(line.split())) > 1 for line in lines.values())
    return {"x": x, "y": y, "lines": lines, "varies": varies, "chosen": chosen, "guessing": near}


def _constant(row: Row, sides: list[str]) -> Iterator[str]:
    for side in sides:
        flagged = (row[f"caught_{side}"] or 0) + (row[f"false_alarms_{side}"] or 0)
        if not 5 <= flagged <= 995:
            whom = "nobody" if flagged < 5 else "everybody"
            almost = "almost " if 1e-3 < flagged < 1000 - 1e-3 else ""
            yield f"The {side} model flags {almost}{whom}."


def _on_the_models(row: Row, sides: list[str], useless: bool) -> Iterator[tuple[str, str]]:
    for side in sides:
        if not useless and not row[f"beats_guessing_{side}"]:
            text = f"Giving everybody the same answer scores {percent(row['guessing'])}."
            heading = f"The {side} model is not clearly better than guessing"
            yield heading, " ".join([text, *_constant(row, [side])])
    if row["obstacle"] == "too_few_rows":
        text = (
            "So there is no alone.npz. If there is a joined.npz, it is the federation’s model as "
            "it stands: not adapted to this site, and held to no fairness limit. An AUC from so "
            "few rows is largely chance."
        )
        yield "Too few rows for a model of the site’s own", text
    if row["obstacle"] == "no_federation":
        yield "There is no joined model", "The figures are for the site’s own model, alone.npz."
    if row["evidence"] == "borrowed":
        text = "This site’s rows point the same way, but are too few to show it by themselves."
        yield "The verdict borrows evidence from other sites", text
    if row["verdict"] == "little_gain":
        text = "The shared model tested here is a simple one, which adds up the inputs’ effects."
        yield "A richer federation might give more", text


def _on_the_limit(
    row: Row, sides: list[str], study: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    if row["limit_note"]:
        heading = (
            "Some groups are not protected" if row["limit_enforced"] else "No group is protected"
        )
        yield heading, short(row["limit_note"], 260)
    if not row["limit_enforced"]:
        return
    # A gap that prints as the limit itself would make the warning look wrong.
    over = [side for side in sides if (row[f"gap_{side}"] or 0) >= row["limit"] + 0.0005]
    if over:
        gaps = " and ".join(f"{points(row[f'gap_{side}'], '.1f')} points {side}" for side in over)
        text = f"The gap was {gaps}, against a limit of {points(row['limit'], 'g')}."
        if all(row[f"gap_{side}"] <= 1.5 * row["limit"] for side in over):
            text += " The rule aims at the limit itself, so chance often puts it a little over."
        yield "The limit was not met in the test", text
    cost = max((row[f"limit_cost_{side}"] or 0 for side in sides), default=0)
    if cost >= _COSTLY and not (study.get("decision") or {}).get("attribute_at_decision"):
        text = (
            f"The rule may not see {short(row['objective'], 40)}, and has to guess it. If law and "
            f"policy allow its use, the option {_CHEAPER} usually costs far less."
        )
        yield f"The limit costs up to {points(cost, '.1f')} points", text
