"""From a site's evidence to its verdict, and the sentences that explain it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fedbenefit.decision.borrowing import borrow

Z = 1.96
Row = dict[str, Any]
_MEASURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "cost_weighted_accuracy": "cost-weighted accuracy",
}


def borrowed_estimates(rows: Mapping[str, Row]) -> dict[str, Row]:
    """By site. They rest on rounded figures, which is all that a remote site sends."""
    usable = {name: row for name, row in rows.items() if not row.get("obstacle")}
    found: dict[str, Row] = {name: {} for name in rows}
    sizes = np.array([row["n"] for row in usable.values()], float)
    for gain, error, digits in (("gain", "gain_error", 4), ("brier_gain", "brier_error", 5)):
        own = (np.round([row[key] for row in usable.values()], digits) for key in (gain, error))
        for name, mean, spread in zip(usable, *borrow(*own, sizes), strict=True):  # type: ignore[call-arg]
            found[name] |= {f"borrowed_{gain}": float(mean), f"borrowed_{error}": float(spread)}
    return found


def concluded(row: Row, borrowed: Row, margin: float) -> Row:
    """The row with its intervals, `verdict`, `text`, and whose `evidence` the verdict rests on."""
    row = row | borrowed | {"margin": margin}
    if "gain" in row:
        for prefix, gain, error in (
            ("", "gain", "gain_error"),
            ("brier_", "brier_gain", "brier_error"),
        ):
            row[f"{prefix}low"] = row[gain] - Z * row[error]
            row[f"{prefix}high"] = row[gain] + Z * row[error]
    verdict, text = _without_verdict(row) or _on_the_limit(row) or _on_the_gain(row)
    evidence = "borrowed" if verdict == "lean_join" and row["brier_low"] <= 0 else "own"
    if verdict in ("unclear", "no_verdict"):
        evidence = ""
    note = row.get("limit_note") or ""
    if verdict != "no_verdict" and not _on_the_limit(row):
        text += _broken_limit(row)
    return row | {"verdict": verdict, "evidence": evidence, "text": f"{text} {note}".strip()}


def _without_verdict(row: Row) -> tuple[str, str] | None:
    if row.get("obstacle") == "too_few_rows":
        text = "No verdict: the site has under 10 people in one of the two classes."
    elif row.get("obstacle") == "no_federation":
        text = "No verdict: no other site has enough rows to contribute to a shared model."
    elif not (row["beats_guessing_alone"] or row["beats_guessing_joined"]):
        text = "No verdict: neither model is better than guessing."
        if row["limit_enforced"] and (cost := row.get("limit_cost_joined", 0)) > row["margin"]:
            text += f" The fairness limit costs the joined model {100 * cost:.1f} points."
    else:
        return None
    if row["n"] >= 20 and math.isfinite(auc := row.get("federation_auc", math.nan)):
        text += f" On its rows, the federation's model has an AUC of {auc:.2f}; guessing has 0.50."
    return "no_verdict", text


def _on_the_limit(row: Row) -> tuple[str, str] | None:
    for verdict, keeper, breaker in (("join", "joined", "alone"), ("stay", "alone", "joined")):
        # A constant model keeps every limit, so the keeper must be of some use.
        if (
            row["limit_enforced"]
            and row[f"gap_{keeper}"] <= row["limit"] < row[f"gap_low_{breaker}"]
            and row[f"beats_guessing_{keeper}"]
            and row[keeper] > row["guessing"] + row["margin"]
        ):
            return verdict, (
                f"{'Join' if verdict == 'join' else 'Stay alone'}: only the {keeper} model keeps "
                f"the fairness limit. Its gap is {100 * row[f'gap_{keeper}']:.1f} points, against "
                f"{100 * row[f'gap_{breaker}']:.1f}."
            )
    return None


def _broken_limit(row: Row) -> str:
    """The gain compares like with like only if both sides keep the limit."""
    if not row["limit_enforced"]:
        return ""
    sides = [side for side in ("alone", "joined") if row[f"gap_low_{side}"] > row["limit"]]
    if not sides:
        return ""
    who = "Both models clearly break" if len(sides) == 2 else f"The {sides[0]} model clearly breaks"
    reachable = math.ceil(100 * max(row[f"gap_{side}"] for side in sides))
    return (
        f" {who} the fairness limit, since keeping it would cost too much of what a model gains "
        f"over guessing. A limit of {reachable} points can be kept. A rule that may read the "
        "attribute usually keeps a tighter one."
    )


def _on_the_gain(row: Row) -> tuple[str, str]:
    change = (
        f"Joining changes {_MEASURES[row['measure']]} by {_points(row['gain'])} points "
        f"({_points(row['low'])} to {_points(row['high'])})."
    )
    if row["high"] < 0:
        return "stay", f"Stay alone: the site's own model is clearly better. {change}"
    if row["high"] < row["margin"]:
        size = "The gain is real, but small." if row["low"] > 0 else "Any gain is small."
        return "little_gain", f"Little to gain. {size} {change}"
    if row["limit_enforced"] and row["gap_low_alone"] <= row["limit"] < row["gap_low_joined"]:
        return "unclear", f"Unclear, since any gain may come from being less fair. {change}"
    if row["low"] > 0:
        return "join", f"Join: the joined model is clearly better. {change}"
    if row["gain"] >= 0 and row["brier_gain"] >= 0:
        lean = "Lean toward joining: the predicted risks are clearly better"
        if row["brier_low"] > 0:
            return "lean_join", f"{lean}, though the decisions are not yet. {change}"
        # The others' gains say nothing about a site that is unlike them.
        borrowed = row.get("borrowed_brier_gain", math.nan) - Z * row.get("borrowed_brier_error", 0)
        if borrowed > 0 and row["federation_adds"]:
            return "lean_join", f"{lean}, on evidence borrowed from the other sites. {change}"
    return "unclear", f"Unclear. {change} About {rows_needed(row):,} rows would settle it."


def rows_needed(row: Row) -> int:
    """If the gain held, the size at which its interval would clear 0 or stay under the margin."""
    distance = max(abs(row["gain"]), row["margin"] - row["gain"], 1e-3)
    rows = row["n"] * max(Z * row["gain_error"] / distance, 1.1) ** 2
    unit = 10 ** max(int(math.log10(rows)) - 1, 1)
    return math.ceil(rows / unit) * unit


def _points(share: float) -> str:
    return f"{100 * share:+.1f}".replace("-0.0", "+0.0").replace("-", "−")
