"""What a data check found: one form for the terminal, the tables, the pages and the API."""

import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from fedbenefit.core.names import listed

_FIRST_LINES = 5
_MAX_CLIENTS_APART = 3
Driver = Literal["flag", "keyword", "key"]
"""How a user gives options: on the command line, in Python, or in a study file."""
_TYPES = ("number", "category", "ignore")
_FLAGS = {
    "missing_by_column": "--missing COLUMN=CODE",
    "same": "--same COLUMN=KEPT:OTHER",
    "objectives": "--objective",
    "keep_spellings": "`table.keep_spellings` in the study file",
}


class DataWarning(UserWarning):
    """The category of every warning that fedbenefit gives in Python."""


class ConvergenceWarning(DataWarning):
    """A solver stopped before it had reached its optimum."""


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
    names_clients: bool = False
    """Whether its text compares clients, so that it has no place on one client's page."""
    rows: int = 0
    """How many rows it concerns."""
    lines: tuple[int, ...] = ()
    """The first few of those rows' lines in their file."""
    option: str = ""
    """The key of `table`, or the type of column, that applies the remedy."""
    severity: Literal["warning", "note"] = "warning"
    """A note says how the data were read, where nothing suggests a fault."""

    def at(self, lines: Any) -> "Finding":
        """This finding, about the rows at all these lines."""
        return replace(self, rows=len(lines), lines=tuple(map(int, lines[:_FIRST_LINES])))

    def worded(self, driver: Driver) -> str:
        """The finding, followed by the flag, keyword or key that applies its remedy."""
        if not (option := self.option):
            return str(self)
        column = self.column or "COLUMN"
        if driver == "key":
            way = f"`{option}` in `table.columns`" if option in _TYPES else f"`table.{option}`"
        elif driver == "flag" and option in (*_TYPES, "person", "weight"):
            way = f"--{option} {shlex.quote(column)}"
        elif driver == "flag" and option == "time":
            way = f"--time {shlex.quote(column)} --horizon H"
        elif driver == "flag":
            way = _FLAGS.get(option, f"--{option}")
        elif option in _TYPES:
            way = f"`columns={ {column: option} }`"
        elif option in ("positive", "objectives", "time", "weight"):
            way = f"`{option}=`"
        else:
            way = f"`table={{{option!r}: ...}}`"
        return f"{self} Use {way}."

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
        return f"{heading}{self.problem} {self.remedy}".rstrip()


def note(
    check: str, problem: str, remedy: str = "", option: str = "", column: str = "", rows: int = 0
) -> Finding:
    """A finding of the severity "note"."""
    place: dict[str, Any] = {"option": option, "column": column, "rows": rows}
    return Finding(check=check, problem=problem, remedy=remedy, severity="note", **place)


def log_findings(findings: Iterable[Finding]) -> None:
    """Print them for the user of a command."""
    for finding in findings:
        print(f"{finding.severity.title()}: {finding.worded('flag')}", file=sys.stderr)


def condensed(findings: Iterable[Finding]) -> list[Finding]:
    """Without repeats. What many clients share becomes one finding that names them."""
    alike: dict[tuple[str, str, str], dict[str, Finding]] = {}
    for finding in findings:
        key = (finding.check, finding.column, "" if finding.client else finding.problem)
        alike.setdefault(key, {}).setdefault(finding.client, finding)
    result = []
    for by_client in alike.values():
        first, *others = each = list(by_client.values())
        if len(others) < _MAX_CLIENTS_APART:
            result += each
            continue
        also = f"So it is at {len(others)} more sites: {listed([f.client for f in others])}."
        result.append(replace(first, problem=f"{first.problem} {also}"))
    return result
