"""Comparing names and values, and listing them for a reader. Light enough for the Snakefile."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import SupportsInt

INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\xad]")
_TYPOGRAPHY = str.maketrans("\u2018’“”\u2010–—−", "''\"\"----")
# 1.0 and 1,00 are 1, but 1.000 may be a thousand.
_WHOLE = re.compile(r"(-?\d+)[.,](0|00|0{4,})")


@lru_cache(maxsize=2**14)  # A column repeats its levels at every client.
def spelling(text: str) -> str:
    """Equal for texts that look the same."""
    return " ".join(INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


@lru_cache(maxsize=2**14)
def tidy(text: str) -> str:
    text = spelling(text)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


@lru_cache(maxsize=2**14)
def fold(text: str | None) -> str:
    """Equal for texts that differ only in case, spaces, typography or a full stop after a word."""
    if text and text.isascii() and text.isalnum():
        return text.lower()
    plain = tidy(unicodedata.normalize("NFKC", text or "")).translate(_TYPOGRAPHY).casefold()
    return plain[:-1] if plain.endswith(".") and plain[-2:-1].isalpha() else plain


def counted(n: SupportsInt, noun: str) -> str:
    """As in "1 row" or "1,200 rows"."""
    return f"{int(n):,} {noun}" if int(n) == 1 else f"{int(n):,} {noun}s"


def shorten(text: str, most: int = 48) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def listed(
    values: Sequence[str],
    most: int = 6,
    show: Callable[[str], str] = lambda value: repr(shorten(value)),
    separator: str = ", ",
) -> str:
    """As in a sentence: 'a', 'b' and 3 more."""
    shown = [show(value) for value in values[:most]]
    if len(values) > most:
        shown.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [separator.join(shown[:-1]), *shown[-1:]]))


def slug(name: str) -> str:
    """A stand-in for any name that is safe in paths and wildcards. Distinct names stay distinct."""
    if re.fullmatch(r"[A-Za-z0-9_]{1,40}", name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:30]
    return f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
