"""What stands in for an answer, where the run can go on without it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Declined:
    """A node's answer in place of sums. The run goes on without them."""

    reason: str
    """What the site does, as in "is in another group"."""


@dataclass(frozen=True)
class Lost:
    """Stands for the answer of a node that stayed away, where the run can go on without it."""

    reason: str
