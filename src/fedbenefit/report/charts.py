"""The geometry of the report's small tuning and convergence charts. A template draws the SVG."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_LEFT, _RIGHT = 44, 248
_CURVES = {"loss": "Loss", "accuracy": "Accuracy", "disparity": "Disparity"}


@dataclass(frozen=True)
class Axis:
    """Maps values to the positions from `start` to `end`."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: Any, start: float, end: float, steps: int, least: float = 0.01) -> "Axis":
        """Round ticks that enclose the finite values, at least `least` apart."""
        finite = [value for value in np.ravel(values) if math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        rough = max((high - low) / steps, least)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls([i * step for i in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def tuning_chart(trials: pd.DataFrame, target: float) -> dict[str, Any]:
    """Accuracy against disparity or, for a run that bounds none, against the trial's number."""
    bounded = trials["disparity"].notna().any()
    across = "disparity" if bounded else "trial"
    drawn = trials.dropna(subset=[across, "accuracy"]).sort_values("chosen", kind="stable")
    kinds = np.select(
        [drawn["degenerate"].eq(True), drawn["feasible"].eq(True)],
        ["degenerate", "feasible"],
        "infeasible",
    )
    line = target if bounded else math.nan
    x = Axis.over([0, line, *drawn[across]], _LEFT, _RIGHT, 4, 0.01 if bounded else 1)
    y = Axis.over(drawn["accuracy"], 140, 16, 4)
    points = zip(drawn[across], drawn["accuracy"], kinds, drawn["chosen"].eq(True), strict=True)
    degenerate = trials["degenerate"].eq(True)
    return {
        "x": x,
        "y": y,
        "across": "Validation disparity" if bounded else "Trial",
        "target": None if math.isnan(line) else x(line),
        "points": [(x(a), y(b), kind, chosen) for a, b, kind, chosen in points],
        "trials": len(trials),
        "infeasible": int((~trials["feasible"].eq(True) & ~degenerate).sum()),
        "degenerate": int(degenerate.sum()),
        "undrawn": len(trials) - len(drawn),
    }


def convergence_chart(points: pd.DataFrame, target: float, bounded: str) -> list[dict[str, Any]]:
    """A panel for each measure: its mean over seeds by round, in a band from lowest to highest."""
    x = Axis.over(points["round"], _LEFT, _RIGHT, 6, 1)
    panels = []
    for measure, label in _CURVES.items():
        column = measure
        if measure == "disparity" and bounded == "mean_client":
            column, label = "mean_client_disparity", "Clients' mean disparity"
        values = points[column].astype(float)
        finite = np.isfinite(values)
        by_round = values[finite].groupby(points.loc[finite, "round"]).agg(["min", "mean", "max"])
        if by_round.empty:
            continue
        line = target if measure == "disparity" else math.nan
        y = Axis.over([line, *by_round["min"], *by_round["max"]], 62, 18, 2)
        low, mean, high = ([f"{x(r)},{y(v)}" for r, v in by_round[c].items()] for c in by_round)
        panels.append(
            {
                "label": label,
                "x": x,
                "y": y,
                "last": by_round["mean"].iloc[-1],
                "line": " ".join(mean),
                "band": " ".join(low + high[::-1]),
                "target": None if math.isnan(line) else y(line),
            }
        )
    return panels
