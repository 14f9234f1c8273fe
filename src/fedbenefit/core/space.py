"""Search spaces. A hyperparameter is a fixed value, a list of choices, or a range."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Allowed:
    """The values that a hyperparameter may take: some words, or numbers within limits.

    Parameters
    ----------
    low
        The least number allowed.
    above
        In place of `low`: a bound that numbers must exceed. With neither, no number is allowed.
    high
        The greatest number allowed.
    whole
        Whether numbers must be integers.
    words
        The words allowed.
    """

    low: float | None = None
    above: float | None = None
    high: float = math.inf
    whole: bool = False
    words: tuple[str, ...] = ()

    def admits(self, value: Any) -> bool:
        if isinstance(value, str):
            return value in self.words
        if isinstance(value, bool) or not isinstance(value, int if self.whole else int | float):
            return False
        enough = value > self.above if self.above is not None else False
        enough |= self.low is not None and value >= self.low
        return enough and value <= self.high and math.isfinite(value)

    def __str__(self) -> str:
        options = [repr(word) for word in self.words]
        if self.low is not None or self.above is not None:
            start = f"from {self.low:g}" if self.low is not None else f"above {self.above:g}"
            end = f" up to {self.high:g}" if math.isfinite(self.high) else ""
            options.insert(0, f"a {'whole ' * self.whole}number {start}{end}")
        return " or ".join(options)


def normalise(dimension: Any, allowed: Allowed | None) -> Any:
    """Check one hyperparameter's entry, raising ValueError, and give its numbers their type."""

    def checked(value: Any) -> Any:
        value = _as_number(value)
        if allowed is None:
            return value
        if not allowed.admits(value):
            raise ValueError(f"must be {allowed}, not {value!r}")
        return value if allowed.whole or isinstance(value, str) else float(value)

    if isinstance(dimension, list | tuple):
        if not dimension:
            raise ValueError("is an empty list; give at least one choice")
        return list(dict.fromkeys(checked(value) for value in dimension))
    if not isinstance(dimension, Mapping):
        return checked(dimension)
    if not {"low", "high"} <= set(dimension) <= {"low", "high", "log"}:
        raise ValueError("is a range, which takes the keys low, high and optionally log")
    low, high = checked(dimension["low"]), checked(dimension["high"])
    if not (isinstance(low, int | float) and isinstance(high, int | float) and low <= high):
        raise ValueError("is a range, which needs two numbers with low <= high")
    word = str(dimension.get("log", False)).lower()  # `--config` gives text
    if word not in ("true", "false"):
        raise ValueError(f"has `log: {dimension['log']}`; write true or false")
    log = word == "true"
    if log and low <= 0:
        raise ValueError("is a log range, which needs low > 0")
    return {"low": low, "high": high, "log": log}


def is_grid(space: Mapping[str, Any]) -> bool:
    return not any(isinstance(dimension, Mapping) for dimension in space.values())


def grid(space: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = [value if isinstance(value, list) else [value] for value in space.values()]
    return [dict(zip(space, point, strict=True)) for point in itertools.product(*axes)]


def _as_number(value: Any) -> Any:
    """YAML reads 1e-5 as text, and so does `--config` with every number in a list."""
    if isinstance(value, str):
        for kind in (int, float):
            try:
                return kind(value)
            except ValueError:
                continue
    return value
