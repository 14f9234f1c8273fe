"""The parts of a study that describe a sweep: the keys that vary, and what each repeat draws."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from fedbenefit.config.attributes import Count, Section, Unit

MOST_CELLS, MOST_REPEATS = 1000, 20_000
# These hold for the whole sweep, or belong to outputs that it does not make.
FIXED_KEYS = (
    *("format", "name", "output", "mirror", "cache", "runtime", "sweep", "figures"),
    *("decision", "frontier", "stable", "verdicts.level", "verdicts.margin"),
)


class Sweep(Section):
    over: dict[str, list[Any]] = {}
    """By dotted key, its values. Every combination is a cell, up to 1,000. A number in a key is a
    position in a list, from 0. Keys that hold for the whole study, such as `name` or those of
    `decision`, are refused. The study must be valid without its sweep."""
    repeats: Count = 5
    """Repeats of each cell, 5 by default, each with new clients, rows and split. All cells together
    may have 20,000."""

    @field_validator("over", mode="before")
    @classmethod
    def _dotted(cls, given: Any) -> Any:
        """Sections may also be nested, as `--config sweep.over.sample.rows=...` leaves them."""
        return dict(_flattened(given)) if isinstance(given, Mapping) else given

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        for key in self.over:
            if any(_is_within(key, fixed) or _is_within(fixed, key) for fixed in FIXED_KEYS):
                raise ValueError(f"cannot vary `{key}`, which holds for the whole study")
            for inner in (other for other in self.over if other != key and _is_within(other, key)):
                raise ValueError(f"varies both `{key}` and `{inner}`, which is part of it")
        cells = math.prod(map(len, self.over.values()))
        if cells > MOST_CELLS or cells * self.repeats > MOST_REPEATS:
            raise ValueError(
                f"has {cells:,} cells of {self.repeats:,} repeats. The limits are {MOST_CELLS:,} "
                f"cells and {MOST_REPEATS:,} repeats in all, so divide it into several studies"
            )
        return self


class Sample(Section):
    clients: Annotated[int, Field(ge=2)] | None
    """How many of the clients take part. `null` takes all."""
    rows: Annotated[int, Field(ge=10)] | None
    """The most training rows per client, from 10. A client with fewer keeps what it has, as
    `n_train` shows. The test rows are not limited."""
    objectives: dict[str, Unit]
    """By attribute, the share of clients that have it as their objective. The other attributes
    divide the rest equally. Clients are drawn by their stated objective, so a state keeps its bias,
    and one that states none is given one. The release has ten of each kind, so shares from 0 to 1
    need at most ten `sample.clients`."""
    shuffle: Unit
    """The share of rows that swap clients at random. Each client keeps its size and objective."""

    @property
    def takes_all(self) -> bool:
        return not (self.clients or self.rows or self.objectives or self.shuffle)

    def shares(self, attributes: list[str]) -> dict[str, float]:
        """Of the clients, by objective. Attributes that are not named divide the rest equally."""
        rest = max(1 - sum(self.objectives.values()), 0)
        unnamed = max(len(attributes) - len(self.objectives), 1)
        return {name: self.objectives.get(name, rest / unnamed) for name in attributes}


def _flattened(section: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, values in section.items():
        if isinstance(values, Mapping) and values:
            yield from _flattened(values, f"{prefix}{key}.")
        elif isinstance(values, list) and values:
            yield f"{prefix}{key}", values
        else:
            raise ValueError(f"needs a list of values for `{prefix}{key}`, as in [1, 2]")


def _is_within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")
