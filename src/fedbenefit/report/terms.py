"""Plain words and looks for what the decision's results hold."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import ClientResult
from fedbenefit.report.templating import short


class MeasureWords(NamedTuple):
    title: str
    definition: str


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
GAPS = {
    "demographic_parity": "how often people are flagged",
    "equal_opportunity": "how often cases are caught",
    "equalised_odds": "how often cases are caught or others are falsely flagged",
}
_CENSUS = {
    "income": "whether a person earns over $50,000 a year",
    "employment": "whether a person is employed",
}


def measure(results: Iterable[ClientResult]) -> MeasureWords:
    for result in results:
        if kind := MEASURES.get(result.measure):
            return MeasureWords(kind.title, kind.definition)
    return MeasureWords("score", "the measure that the study chose")


def predicted(study: Mapping[str, Any], dataset: str | None) -> str:
    """What follows "The models predict"."""
    table = study.get("table") or {}
    if not table.get("label"):
        return _CENSUS.get(dataset or "", "the study’s outcome")
    label, positive = short(table["label"], 60), table.get("positive")
    if positive in (None, []):
        return f"the outcome {label}"
    values = positive if isinstance(positive, list | tuple) else [positive]
    return f"whether {label} is {short(' or '.join(map(str, values)), 80)}"
