"""When two spellings of a name or a value mean the same. Light enough for the Snakefile."""

import re
import unicodedata

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad"))
# 1.0 and 1,00 are 1, but 1.000 may be a thousand.
_WHOLE = re.compile(r"(-?\d+)[.,](0|00|0{4,})")


def tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def fold(text: str | None) -> str:
    """Equal for texts that differ only in letter case, spaces or the encoding of accents."""
    return tidy(text or "").casefold()
