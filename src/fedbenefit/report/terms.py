"""Plain words and looks for what the decision's results hold."""

from collections.abc import Iterable
from typing import NamedTuple

from fedbenefit.decision.measures import MEASURES, RootMeanSquareError
from fedbenefit.decision.results import ClientResult
from fedbenefit.report.templating import figure, significant
from fedbenefit.report.wording import Words


class MeasureWords(NamedTuple):
    title: str
    definition: str
    gain: str
    """What a gain is given in."""


class Look(NamedTuple):
    words: str
    colour: str
    shape: str
    """An SVG path around (0, 0), so that the verdict can be told without its colour."""
    solid: bool


_UP, _ROUND = "M0-5.5L5.5 4H-5.5Z", "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"
VERDICTS = {
    "join": Look("Join", "#0b6b3a", _UP, True),
    "lean_join": Look("Lean toward joining", "#1b6fb5", _UP, False),
    "little_gain": Look("Little to gain", "#8a6100", "M-4-4h8v8h-8Z", True),
    "stay": Look("Stay alone", "#b3261e", "M0 5.5L5.5-4H-5.5Z", True),
    "unclear": Look("Unclear", "#5d6771", _ROUND, False),
    "no_verdict": Look("No verdict", "#6b4c9a", "M-4-4l8 8m0-8l-8 8", False),
    "withheld": Look("Withheld", "#5d6771", "M-4 0h8", False),
}
MODELS = {"alone": "own model", "joined": "joined model"}
"""What the pages call each side."""
SIDE_NAMES = {**MODELS, "federation": "federation’s model"}
"""With the other sites' model as it comes. The score in use today goes by its column."""
METRICS = {
    "auc": "AUC",
    "r_squared": "R²",
    "calibration_slope": "Calibration slope",
    "observed_to_expected": "Observed / expected",
    "mean_error": "Predicted − observed",
}
_GAPS = {
    "demographic_parity": "how many of every 100 {unit} are {say.flagged}",
    "equal_opportunity": "how many of every 100 {say.cases} are {say.caught}",
    "equalised_odds": "how many of every 100 {say.cases} are {say.caught}, or of every 100 others "
    "are {say.flagged}",
}


def measure(results: Iterable[ClientResult]) -> MeasureWords:
    for result in results:
        if kind := MEASURES.get(result.measure):
            gain = f"points {'off the' if kind.is_error else 'of'} {kind.title}"
            if kind is RootMeanSquareError:
                gain = "per cent off the error"
            return MeasureWords(kind.title, kind.definition, gain)
    return MeasureWords("score", "the measure that the study chose", "points")


def decimals(metric: str, *values: float) -> list[str]:
    """A mean error is in the outcome's unit, so it has no set number of decimals."""
    return significant(*values) if metric == "mean_error" else [figure(v, ".2f") for v in values]


def gap(fairness: str, words: Words) -> str:
    """What follows "the difference in"."""
    return _GAPS.get(fairness, "the decisions").format(unit=words.unit, say=words.say)
