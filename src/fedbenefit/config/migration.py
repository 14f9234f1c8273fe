"""Opening a resolved study that an earlier release wrote.

It repeats the user's `settings` as they were typed, and with them values that are now refused.
"""

from contextlib import suppress
from typing import Any

from fedbenefit.config.acs import TASK_NAMES

RESOLVED = "config.resolved.yaml"


def migrate_resolved(study: dict[str, Any]) -> None:
    """Replace such values, in place, by what that release took them for."""
    # A file that was edited out of shape is left for the schema to explain.
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        known = {*study["datasets"], *TASK_NAMES}
        for entry in study["settings"].values():
            if "swap_objective" in entry:
                entry["swap_objective"] = [n for n in entry["swap_objective"] if n in known]
            for dimension in entry.get("params", {}).values():
                if isinstance(dimension, dict) and "log" in dimension:
                    dimension["log"] = _is_log(dimension)


def _is_log(dimension: dict[str, Any]) -> bool:
    word = str(dimension["log"]).lower()
    if word in ("1", "1.0", "yes", "y", "on"):
        return float(dimension["low"]) > 0
    return word == "true"
