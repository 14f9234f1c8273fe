"""What a figure shows: the rows of the tables, sorted into ranked panels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedbenefit.config.specs import OWN, RUN
from fedbenefit.report import lettering, options, style

_DISPARITY = "disparity_"
_AGAINST = {
    "local": "each method minus the plain local model",
    "local_fair": "each federation minus the fair local model",
    "other_intervention": "first intervention minus second",
    "mixed": "cluster minus mixed federation",
}
_SHADES = {
    "better": "Clear benefit",
    "favourable": "Favourable sign, not clear",
    "": "Unfavourable or zero, not clear",
    "worse": "Clear harm",
}
_SHADES_OF_RIVALS = {
    "better": "First clearly better",
    "favourable": "Sign favours first, not clear",
    "": "Favours second or zero, not clear",
    "worse": "Second clearly better",
}
_DEGENERATE = {"degenerate": "Favours a degenerate run: no benefit"}


@dataclass(frozen=True)
class Panel:
    """`rows` holds client, objective, value, low, high, shade and note, from the top down.

    `direction` goes under the axis. `flags` maps each warning to the interventions that it
    concerns, where the panel joins several.
    """

    heading: str
    rows: pd.DataFrame
    direction: tuple[str, ...]
    detail: str = ""
    flags: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    """`attributes` maps each to its label, and `source` names the table that has the numbers."""

    blocks: dict[str, list[Panel]]
    """By heading, the panels that share a scale."""
    clients: list[str]
    attributes: dict[str, str]
    source: str
    shades: dict[str, str] = field(default_factory=dict)
    interval: str = ""

    @property
    def symbols(self) -> dict[str, tuple[str, str]]:
        return {name: style.symbol(index) for index, name in enumerate(self.attributes)}


class _Selection(NamedTuple):
    """A panel's rows of `benefit`, and the runs on either side of the comparison."""

    heading: str
    detail: str
    rows: pd.DataFrame
    runs: pd.DataFrame
    rivals: tuple[str, str] | None = None


def label_chart(table: pd.DataFrame, source: str) -> Chart:
    """A panel of label disparities for each attribute, the largest first."""
    attributes = _short(options.attributes(table))
    panels = []
    for attribute, label in attributes.items():
        value = table[_DISPARITY + attribute].astype(float)
        rows = table[["client"]].assign(objective=table.get("objective", attribute), value=value)
        rows = rows.assign(low=0.0, high=value, shade="", note="")
        ranked = rows.sort_values("value", ascending=False, kind="stable")
        panels.append(Panel(f"{label} disparity", ranked, ("← fairer labels",)))
    return Chart({"": panels}, list(table["client"]), attributes, source)


def comparison_chart(tables: Mapping[str, pd.DataFrame], metric: str, baseline: str) -> Chart:
    """A block for accuracy or for each attribute's disparity, with a panel for each run."""
    data, benefit = tables["data"], tables["benefit"]
    attributes = _short(options.judged_attributes(tables))
    chosen = list(_choose(tables["runs"], benefit, baseline, attributes))
    lower_is_better = metric == "disparity"
    notion = options.notion_of(tables["runs"])
    metrics = {
        f"{notion.column}_{a}": f"{label} {notion.gap_name}" for a, label in attributes.items()
    }
    blocks = {}
    for name, label in (metrics if lower_is_better else {"accuracy": "Accuracy"}).items():
        panels = []
        for heading, detail, rows, runs, rivals in chosen:
            measured = rows[rows["metric"] == name]
            flags = _flags(runs, attributes if rivals or baseline == "mixed" else {})
            if measured["target_missed"].eq(True).any():
                flags.setdefault("target_missed", [])
            ranked = _differences(measured, runs, data, lower_is_better, baseline)
            direction = _direction(rivals, lower_is_better)
            panels.append(Panel(heading, ranked, direction, detail, flags))
        blocks[f"{label}: {_AGAINST[baseline]}"] = panels
    shades = _SHADES_OF_RIVALS if baseline == "other_intervention" else _SHADES
    drawn = (panel.rows["shade"] for block in blocks.values() for panel in block)
    if any(shade.eq("degenerate").any() for shade in drawn):
        shades = shades | _DEGENERATE
    level = f"{100 * benefit['level'].iloc[0]:g}% " if len(benefit.get("level", ())) else ""
    interval = f"Paired {level}interval"
    return Chart(blocks, list(data["client"]), attributes, "benefit", shades, interval)


def _flags(runs: pd.DataFrame, attributes: dict[str, str]) -> dict[str, list[str]]:
    known = [flag for flag in options.FLAGS if flag in runs]
    flagged = {flag: set(runs.loc[runs[flag].eq(True), "intervention"]) for flag in known}
    return {
        flag: [label for name, label in attributes.items() if name in interventions]
        for flag, interventions in flagged.items()
        if interventions
    }


def _direction(rivals: tuple[str, str] | None, lower_is_better: bool) -> tuple[str, ...]:
    if rivals is None:
        return ("← better",) if lower_is_better else ("better →",)
    left, right = rivals if lower_is_better else rivals[::-1]
    return f"← {left} run better", f"{right} run better →"


def _short(attributes: list[str]) -> dict[str, str]:
    return lettering.short_names(attributes, 85, style.BODY)


def _choose(
    runs: pd.DataFrame, benefit: pd.DataFrame, baseline: str, attributes: dict[str, str]
) -> Iterator[_Selection]:
    benefit = benefit[benefit["baseline"] == baseline]
    labels = dict(zip(runs["method"], runs["label"], strict=True))
    short = lettering.short_names(labels.values(), 115, style.BODY, bold=True)
    fair = runs["intervention"] != "none"
    # With no fair federation to show, the unmitigated ones take their place.
    shown = runs[fair] if (fair & (runs["federation"] == "mixed")).any() else runs
    reference = runs[(runs["method"] == baseline) & (runs["federation"] == "none")]

    for method in dict.fromkeys(shown["method"]):
        heading = short[labels[method]]
        own, rows = shown[shown["method"] == method], benefit[benefit["method"] == method]
        alone, mixed, cluster = (own[own["federation"] == f] for f in ("none", "mixed", "cluster"))
        if baseline == "mixed":
            if len(cluster):
                paired = mixed[mixed["intervention"].isin(cluster["intervention"])]
                rows = rows[rows["federation"] == "cluster"]
                yield _Selection(heading, "on own objective", rows, pd.concat([cluster, paired]))
            continue
        single, rows = rows[rows["federation"] == "none"], rows[rows["federation"] == "mixed"]
        interventions = list(mixed["intervention"])
        if baseline == "other_intervention":
            for a, b in combinations([name for name in attributes if name in interventions], 2):
                pair = rows[(rows["intervention"] == a) & (rows["baseline_intervention"] == b)]
                rivals = attributes[a], attributes[b]
                sides = mixed[mixed["intervention"].isin([a, b])]
                yield _Selection(heading, "on {} minus on {}".format(*rivals), pair, sides, rivals)
            continue
        # The figures against the fair local model are about federations only.
        if baseline == "local" and (len(single) or method == "local_fair"):
            yield _Selection(heading, "on own objective", single, pd.concat([alone, reference]))
        for name in interventions:
            sides = pd.concat([mixed[mixed["intervention"] == name], reference])
            if name in attributes:
                detail, wanted = f"on {attributes[name]}", rows["intervention"] == name
            else:
                # The rows of an "own" run carry each client's attribute, not the word.
                detail = "on own objective" if name == "own" else "no mitigation"
                wanted = ~rows["intervention"].isin(set(interventions) - {name})
            # A cluster has a run of the same name, with other results.
            detail += " (mixed)" if len(cluster) else ""
            yield _Selection(heading, detail, rows[wanted], sides)
    ceilings = runs[runs["federation"] == "pooled"]
    for method in dict.fromkeys(ceilings["method"]) if len(reference) else ():
        sides = pd.concat([ceilings[ceilings["method"] == method], reference])
        rows = benefit[benefit["method"] == method]
        yield _Selection(short[labels[method]], "ceiling, not an option", rows, sides)


def _differences(
    measured: pd.DataFrame,
    runs: pd.DataFrame,
    data: pd.DataFrame,
    lower_is_better: bool,
    baseline: str,
) -> pd.DataFrame:
    """One row for every client of the study, so that a missing result shows as a gap."""
    found = measured.drop_duplicates("client").drop(columns="objective")
    rows = data[["client", "objective"]].merge(found, on="client", how="left")
    value, verdict = rows["difference"].astype(float), rows["verdict"]
    unclear = np.where(value < 0 if lower_is_better else value > 0, "favourable", "")
    shade = np.where(verdict.isin(["better", "worse"]), verdict, unclear)
    # A model that predicts one class has no disparity, and that is no gain.
    void = np.isin(shade, ["better", "favourable"]) & _is_degenerate(rows, runs)
    if baseline in ("other_intervention", "mixed"):
        other = rows.assign(federation="mixed", intervention=rows["baseline_intervention"])
        void |= (shade == "worse") & _is_degenerate(other, runs)
    shade = np.where(void, "degenerate", shade)
    run_note = next((note for note in runs["note"] if note), "") if measured.empty else ""
    rows = rows.assign(value=value, shade=shade, note=rows["note"].fillna(run_note))
    return rows.sort_values("value", ascending=lower_is_better, kind="stable")


def _is_degenerate(rows: pd.DataFrame, runs: pd.DataFrame) -> np.ndarray:
    """For each row of `benefit`. Those of an "own" run carry an attribute, not that word."""
    found = np.zeros(len(rows), bool)
    for run in (run for run in runs.to_dict("records") if run.get("degenerate") is True):
        keys = ["method", "federation"] if run["intervention"] == OWN else RUN[1:]
        found |= np.logical_and.reduce([rows[key] == run[key] for key in keys])
    return found
