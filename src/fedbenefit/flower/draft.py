"""The study and the files of a decision across machines, as far as the options alone give them.

It imports little, since the command checks these before Flower can start.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from fedbenefit.config.loading import merge, validate
from fedbenefit.config.study import Study
from fedbenefit.flower.jobs import Decide

TABLES = (
    *("decision", "decision_summary", "data_checks"),
    *("coefficients", "importance", "pooled_performance"),
)
FILES = (
    *(f"tables/{name}.csv" for name in TABLES),
    "warnings.txt",
    "report.html",
    "federation.npz",
)
_OF_OUTCOME = ("outcome", "time", "horizon", "weight", "current_score")


def draft(task: Decide) -> Study:
    """The study before any site has answered. Raises for options that cannot hold."""
    return validate(merge(study_of(task.flags, [], {}), task.keys))


def study_of(
    flags: Mapping[str, Any],
    attributes: list[Any],
    kinds: Mapping[str, str],
    reported: Sequence[Any] = (),
) -> dict:
    """The study that `decide` would save, without a file."""
    table = {"path": None, "client": None, "label": flags["label"], "person": flags.get("person")}
    positive = [value for text in flags.get("positive") or () for value in text.split(",") if value]
    table |= {"positive": positive or None, "columns": dict(kinds), "report_groups": [*reported]}
    table |= {key: flags[key] for key in _OF_OUTCOME if flags.get(key)}
    start = {"name": "decide", "source": "table", "datasets": ["data"], "methods": []}
    return start | {"attributes": attributes, "table": table}
