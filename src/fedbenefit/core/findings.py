"""What a data check found: one form for the terminal, the tables, the pages and the API."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fedbenefit.core.names import listed

FIRST_LINES = 5
_MAX_CLIENTS_APART = 3


class DataWarning(UserWarning):
    """The category of every warning that fedbenefit gives in Python."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A suspect part of the data. It may be sent round, so it never quotes a person's values."""

    check: str
    """The kind of fault, such as `wild_value`."""
    problem: str
    """In whole sentences: what was seen, and what was done about it."""
    remedy: str
    """In whole sentences, and in words that need no flag."""
    column: str = ""
    client: str = ""
    rows: int = 0
    """How many rows it concerns."""
    lines: tuple[int, ...] = ()
    """The first few of those rows' lines in their file."""

    def __str__(self) -> str:
        places = []
        if self.column:
            places.append(f"column {self.column!r}")
        if self.client:
            places.append(f"site {self.client!r}")
        if self.lines:
            word = "line" if self.rows == 1 else "lines"
            more = " and more" if self.rows > len(self.lines) else ""
            places.append(f"{word} {', '.join(map(str, self.lines))}{more}")
        place = ", ".join(places)
        heading = f"{place[0].upper()}{place[1:]}: " if place else ""
        return f"{heading}{self.problem} {self.remedy}"


def condensed(findings: Iterable[Finding]) -> list[Finding]:
    """Without repeats. What many clients share becomes one finding that names them."""
    alike: dict[tuple[str, str], dict[str, Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.check, finding.column), {}).setdefault(finding.client, finding)
    result = []
    for by_client in alike.values():
        first, *others = each = list(by_client.values())
        if len(others) < _MAX_CLIENTS_APART:
            result += each
            continue
        also = f"So it is at {len(others)} more sites: {listed([f.client for f in others])}."
        result.append(replace(first, problem=f"{first.problem} {also}"))
    return result


class ConvergenceWarning(DataWarning):
    """A solver stopped before it had reached its optimum."""
