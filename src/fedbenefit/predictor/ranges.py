"""Which numbers a model knows from training, and which are too far out to be scored."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fedbenefit.core.models import Classifier
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.model import SiteModel
from fedbenefit.decision.terms import Trees

_MISSING_CODES = [1.0 - 10**digits for digits in range(2, 10)]  # -99, -999, ...
# In standard deviations. Adult's capital gain reaches 13 in all rows, and far more in a sample.
_USUAL, _SHORT_TAIL, _LONG_TAIL = 6, 20, 200
# In widths of the training range, beyond its end.
_SHORT_PAD, _LONG_PAD = 1, 30
_FEWEST_CUTS = 8

Entry = Mapping[str, Any]
Span = tuple[float, float]


@dataclass(frozen=True)
class Range:
    usual: Span
    """Holds nearly all training values."""
    allowed: Span

    def is_unusual(self, values: np.ndarray) -> np.ndarray:
        return (values < self.usual[0]) | (values > self.usual[1])

    def is_far(self, values: np.ndarray) -> np.ndarray:
        is_code = np.isin(values, _MISSING_CODES) & (values < 2 * self.usual[0])
        return (values < self.allowed[0]) | (values > self.allowed[1]) | is_code


def ranges_of(model: Classifier, encoding: Encoding) -> dict[str, Range]:
    """By column. One is absent if the model holds too little to tell."""
    extremes = _extremes(model) if isinstance(model, SiteModel) else {}
    ranges = {}
    for name in dict.fromkeys(entry["column"] for entry in encoding):
        entries = [entry for entry in encoding if entry["column"] == name]
        if found := _range(entries, extremes.get(name)):
            ranges[name] = found
    return ranges


def _range(entries: Sequence[Entry], extremes: Span | None) -> Range | None:
    numbers = [entry for entry in entries if entry["kind"] == "number"]
    # A scale of exactly 1 stands in for none: the column was constant, or holds codes.
    moments = [(entry["offset"], entry["scale"]) for entry in numbers if entry["scale"] != 1]
    if not numbers:
        cuts = [entry["cuts"] for entry in entries if len(entry.get("cuts", ())) >= _FEWEST_CUTS]
        moments = [(float(np.median(each)), (each[-1] - each[0]) / 3) for each in cuts]
    usual = [(mean - _USUAL * sd, mean + _USUAL * sd) for mean, sd in moments]
    if extremes:
        # The federation's entry comes second, and widens a small site's range.
        return Range(extremes, _hull([_padded(extremes, numbers[0]["fill"]), *usual[1:]]))
    return Range(_hull(usual), _hull([_guessed(*each) for each in moments])) if moments else None


def _padded(extremes: Span, median: float) -> Span:
    """A sample seldom reaches the end of a long tail, so the longer side gets far more room."""
    low, high = extremes
    reach = np.maximum([median - low, high - median], 1e-6 * (high - low))
    below, above = (high - low) * np.clip((reach / reach[::-1]) ** 3, _SHORT_PAD, _LONG_PAD)
    return low - below, high + above


def _guessed(mean: float, sd: float) -> Span:
    """An amount that varies much beside its mean may have a long tail, away from zero."""
    far = _LONG_TAIL if 2 * sd > abs(mean) else _SHORT_TAIL
    below, above = (_SHORT_TAIL, far) if mean >= 0 else (far, _SHORT_TAIL)
    return mean - below * sd, mean + above * sd


def _hull(spans: Sequence[Span]) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def _extremes(model: SiteModel) -> dict[str, Span]:
    """Each number's least and greatest value at the site, which LightGBM keeps with its trees."""
    text = next((term.text for term in model.terms if isinstance(term, Trees)), "")
    line = re.search(r"^feature_infos=(.*)$", text, re.MULTILINE)
    numbers = [entry for entry in model.own_encoding if entry["kind"] == "number"]
    extremes = {}
    # The numbers are the trees' first inputs. A constant one has "none".
    for entry, info in zip(numbers, line[1].split() if line else (), strict=False):
        if info.startswith("["):
            low, high = (float(end) * entry["scale"] for end in info[1:-1].split(":"))
            slack = 1e-6 * (high - low)  # the trees saw single precision
            extremes[entry["column"]] = (
                entry["offset"] + low - slack,
                entry["offset"] + high + slack,
            )
    return extremes
