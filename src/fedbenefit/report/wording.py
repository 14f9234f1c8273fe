"""What a study calls its outcome, its rows, its columns and its groups."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fedbenefit.core.names import fold
from fedbenefit.report.templating import number, short

_CROSS = " × "
_CENSUS_OUTCOMES = {
    "income": "an income over $50,000 a year",
    "employment": "whether a person is employed",
}
_CENSUS_COLUMNS = {"SEX": "sex", "MAR": "marital status", "RAC1P": "race"}


class Vocabulary(NamedTuple):
    """The words for a decision. Nobody is "caught" passing an exam."""

    case: str
    cases: str
    flags: str
    flagged: str
    catches: str
    caught: str
    false_alarm: str
    false_alarms: str


_BAD = Vocabulary(
    "case", "cases", "flags", "flagged", "catches", "caught", "false alarm", "false alarms"
)
_GOOD = Vocabulary(
    "success", "successes", "picks", "picked", "finds", "found", "wrong pick", "wrong picks"
)


@dataclass(frozen=True, kw_only=True)
class Words:
    """The defaults serve the tables, whose text does not depend on a study's `pages`."""

    title: str = ""
    outcome: str = "the study’s outcome"
    """What follows "The models predict"."""
    unit: str = "people"
    """What the rows are, in the plural."""
    say: Vocabulary = _BAD
    columns: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    miss_cost: float | None = None
    threshold: float | None = None
    has_follow_up: bool = False

    @classmethod
    def of(cls, study: Mapping[str, Any], dataset: str = "") -> Self:
        """From a study as its file has it. Any key may be absent."""
        pages, table, decision = (study.get(key) or {} for key in ("pages", "table", "decision"))
        is_census = study.get("source") != "table" and not table.get("label")
        columns = (_CENSUS_COLUMNS if is_census else {}) | (pages.get("column_names") or {})
        outcome = _CENSUS_OUTCOMES.get(dataset, cls.outcome)
        if not is_census:
            outcome = _outcome(table, columns)
        is_good = pages.get("good_outcome") or (is_census and dataset in _CENSUS_OUTCOMES)
        return cls(
            title=short(pages.get("title") or _title(study.get("name", ""), table), 90),
            outcome=short(pages.get("outcome_name") or outcome, 140),
            # Where a person has several rows, every count is of rows.
            unit=pages.get("unit") or ("records" if table.get("person") else "people"),
            say=_GOOD if is_good else _BAD,
            columns=columns,
            groups=pages.get("group_names") or {},
            miss_cost=decision.get("miss_cost"),
            threshold=decision.get("threshold"),
            has_follow_up=bool(table.get("time")),
        )

    def column(self, name: str) -> str:
        """The name of a column or an attribute."""
        parts = [_entry(self.columns, part) or part for part in name.split(_CROSS)]
        return short(_entry(self.columns, name) or _CROSS.join(parts), 40)

    def group(self, attribute: str, group: str) -> str:
        """The name of a group. That of an intersection is made of its parts' names."""
        attributes, values = attribute.split(_CROSS), group.split(_CROSS)
        if len(attributes) != len(values):
            attributes, values = [attribute], [group]
        pairs = zip(attributes, values, strict=True)
        names = (_entry(_entry(self.groups, name) or {}, value) or value for name, value in pairs)
        return short(_CROSS.join(names), 28)

    def count(self, n: int | None) -> str:
        """As in "58 patients". Only the unit's plural is known."""
        if n == 1:
            return "1 person" if self.unit == "people" else "1 record"
        return f"{n or 0:,.0f} {self.unit}"


def _entry(names: Mapping[str, Any], key: str) -> Any:
    return next((value for name, value in names.items() if fold(str(name)) == fold(key)), None)


def _title(name: str, table: Mapping[str, Any]) -> str:
    """A study without a file has only its command's name."""
    if name in ("decide", "compare") and table.get("label"):
        return f"Study of {table['label']}"
    return f"Study {name}".strip()


def _outcome(table: Mapping[str, Any], columns: Mapping[str, str]) -> str:
    label = short(_entry(columns, table["label"]) or table["label"], 60)
    positive = table.get("positive")
    text = label if table.get("outcome") == "number" else f"the outcome {label}"
    if positive not in (None, []):
        values = positive if isinstance(positive, list | tuple) else [positive]
        text = f"whether {label} is {short(' or '.join(map(str, values)), 60)}"
    if table.get("time"):
        time = short(_entry(columns, table["time"]) or table["time"], 30)
        text += f" before {time} reaches {number(table['horizon'], ',g')}"
    return text
