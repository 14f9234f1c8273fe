"""The geometry of the report's small tuning and convergence charts. A template draws the SVG."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

_LEFT, _RIGHT = 44, 248


class Axis:
    """Maps values to the positions from `start` to `end`."""

    def __init__(self, values: Any, start: float, end: float, steps: int, least: float = 0.01):
        """Round ticks that enclose the finite values in about `steps` steps of `least` or more."""
        finite = [value for value in np.ravel(values) if math.isfinite(value)] or [0]
        low = min(finite)
        span = max(max(finite) - low, least)
        locator = MaxNLocator(min(steps, int(span / least)), steps=[1, 2, 5, 10], min_n_ticks=0)
        # Without the slack, a rounding error in the span could double the step.
        ticks = locator.tick_values(low, low + span * (1 - 1e-9))
        # Rounding, and adding zero, keep a tick at 0 from showing as 1e-17 or -0.
        self.ticks: list[float] = (np.round(ticks, 12) + 0.0).tolist()
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def tuning_chart(trials: pd.DataFrame, target: float) -> dict[str, Any]:
    """Accuracy against disparity or, for a run that bounds none, against the trial's number."""
    bounded = trials["disparity"].notna().any()
    across = "disparity" if bounded else "trial"
    states = ["degenerate", "feasible"]
    kind = np.select([trials[state].eq(True) for state in states], states, "infeasible")
    drawn = trials.assign(kind=kind).dropna(subset=[across, "accuracy"])
    drawn = drawn.sort_values("chosen", kind="stable")
    line = target if bounded else math.nan
    x = Axis([0, line, *drawn[across]], _LEFT, _RIGHT, 4, 0.01 if bounded else 1)
    y = Axis(drawn["accuracy"], 140, 16, 4)
    points = drawn[[across, "accuracy", "kind", "chosen"]].to_numpy()
    return {
        "x": x,
        "y": y,
        "across": "Validation disparity" if bounded else "Trial",
        "target": None if math.isnan(line) else x(line),
        "points": [(x(a), y(b), state, chosen) for a, b, state, chosen in points],
        "trials": len(trials),
        "infeasible": int((kind == "infeasible").sum()),
        "degenerate": int((kind == "degenerate").sum()),
        "undrawn": len(trials) - len(drawn),
    }


def convergence_chart(points: pd.DataFrame, target: float, bounded: str) -> list[dict[str, Any]]:
    """A panel for each measure: its mean over seeds by round, in a band from lowest to highest."""
    x = Axis(points["round"], _LEFT, _RIGHT, 6, 1)
    panels = []
    gap = "mean_client_disparity" if bounded == "mean_client" else "disparity"
    for column in ("loss", "accuracy", gap):
        values = points[column].astype(float).where(np.isfinite)
        by_round = values.groupby(points["round"]).agg(["min", "mean", "max"]).dropna()
        if by_round.empty:
            continue
        line = target if column == gap else math.nan
        y = Axis([line, *by_round["min"], *by_round["max"]], 62, 18, 2)
        low, mean, high = ([f"{x(r)},{y(v)}" for r, v in by_round[c].items()] for c in by_round)
        panels.append(
            {
                "label": column.replace("mean_client_", "clients' mean ").capitalize(),
                "x": x,
                "y": y,
                "last": by_round["mean"].iloc[-1],
                "line": " ".join(mean),
                "band": " ".join(low + high[::-1]),
                "target": None if math.isnan(line) else y(line),
            }
        )
    return panels
