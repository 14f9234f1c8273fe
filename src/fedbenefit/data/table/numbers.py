"""Numbers as people and spreadsheets write them: 1,234.5 and 1.234,5, −3, (3), € 5, <5, 83 kg."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CANDIDATE = r"^[-+−–(\p{Sc} ]*[.,]?\d[-+−\d.,'’ eE%)\p{Sc}]*$"
BELOW, ABOVE = r"^[<≤]", r"^[>≥]|\d\+$"
LIMIT = f"{BELOW}|{ABOVE}"
# Spelt out, since a pattern with every Unicode letter takes milliseconds to compile.
_SMALL = r"a-z°\x{b5}\x{3bc}\x{430}-\x{44f}"
_LETTER = f"A-Z{_SMALL}"
# One capital straight after a digit is a code, as in ward 2B.
_UNIT = rf"(?: [A-Z]| ?[{_SMALL}]|[A-Z][{_LETTER}])[{_LETTER}²³]*(?:/[{_LETTER}\d.²³]+)*"
WITH_UNIT = rf"^([^{_LETTER}]*\d)({_UNIT})$"
QUALIFIED = f"{LIMIT}|{WITH_UNIT}"
_EXPONENT = r"([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Readings:
    """Values as read with a decimal point and with a decimal comma; NaN where that fails."""

    point: np.ndarray
    comma: np.ndarray

    @property
    def needed_decimals(self) -> set[str]:
        """The decimal marks without which some value is no number."""
        point, comma = np.isfinite(self.point), np.isfinite(self.comma)
        needed = {".": point & ~comma, ",": comma & ~point}
        return {mark for mark, values in needed.items() if values.any()}

    def settle(self, mark: str | None) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and which of them are in doubt, as 1,234 is without a known `mark`."""
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        differ = np.abs(first - second) > 0
        return np.where(np.isnan(first), second, first), differ & (mark is None)


def read_numbers(text: pa.Array) -> Readings:
    if matches(text, r"[\x{ff10}-\x{ff19}]").any():  # the wide digits of East Asian keyboards
        text = pc.utf8_normalize(text, "NFKC")
    point, comma = np.full(len(text), np.nan), np.full(len(text), np.nan)
    whole = matches(text, r"^-?\d{1,300}$")
    point[whole] = comma[whole] = _floats(text.filter(whole))
    if whole.all():
        return Readings(point, comma)
    plain = text
    if matches(text, QUALIFIED).any():
        plain = pc.replace_substring_regex(text, WITH_UNIT, r"\1")
        plain = pc.replace_substring_regex(plain, r"^(?:[<>]=?|[≤≥]) ?|(\d)\+$", r"\1")
    if (rest := matches(plain, _CANDIDATE) & ~whole).any():
        bare, scale = _without_signs(plain.filter(rest))
        point[rest], comma[rest] = _read(bare, ".", ",") / scale, _read(bare, ",", ".") / scale
    if plain is not text:
        # Just beyond the limit, so that a cut at 5 puts <5 below it.
        for pattern, side in (("^<[^=]", -np.inf), ("^>[^=]", np.inf)):
            beyond = matches(text, pattern)
            point[beyond], comma[beyond] = np.nextafter([point[beyond], comma[beyond]], side)
    return Readings(point, comma)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern))


def _without_signs(text: pa.Array) -> tuple[pa.Array, np.ndarray | float]:
    """Without currency and percent signs, and with a plain minus in front."""
    if not matches(text, r"[^\d.,-]|-$").any():
        return text, 1.0
    scale = np.where(matches(text, r"%\)?$"), 100.0, 1.0)
    for pattern, plain in (
        (r" ?\p{Sc} ?", ""),
        (r" ?%(\)?)$", r"\1"),
        (r"[−–]", "-"),
        (r"^\((.*)\)$", r"-\1"),
        (r"^(.*\d)-$", r"-\1"),
        (r"^(?:\+|(-)) ?", r"\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, plain, max_replacements=1)
    return text, scale


def _read(text: pa.Array, mark: str, other: str) -> np.ndarray:
    grouping = f"[{other} '’]"
    whole = rf"\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+"
    if mark == ".":
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"  # the Indian 12,34,567
    valid = matches(text, rf"^-?(({whole})([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}$")
    plain = pc.replace_substring_regex(text.filter(valid), grouping, "")
    values = np.full(len(text), np.nan)
    values[valid] = _floats(pc.replace_substring(plain, mark, "."))
    return np.where(np.isfinite(values), values, np.nan)


def _floats(text: pa.Array) -> np.ndarray:
    return np.asarray(pc.cast(text, pa.float64()))
