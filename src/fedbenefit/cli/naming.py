"""The options that name things for the pages' readers."""

import argparse
import re
from typing import Any

from fedbenefit.core.errors import UserError

_AS_TYPED = ("title", "outcome_name", "good_outcome", "unit")


def add_naming_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("names for the pages").add_argument
    add("--title", metavar="TEXT", help="the study's title")
    add("--outcome-name", metavar="TEXT", help="what is predicted, as in 'death within 14 days'")
    add("--good-outcome", action="store_true", help="it is a success, such as passing an exam")
    add("--unit", metavar="WORD", help="what the rows are, in the plural (default: people)")
    add("--column-name", metavar="COL=NAME", action="append", help="as in 'MAR=marital status'")
    add(
        "--group-names",
        metavar="COL=VALUE:NAME,...",
        action="append",
        help="as in sex=1:men,0:women",
    )


def pages_keys(given: dict[str, Any]) -> dict[str, Any]:
    """A study's `pages`, from the options that were typed."""
    keys = {key: given[key] for key in _AS_TYPED if key in given}
    for text in given.get("column_name", ()):
        column, _, name = (part.strip() for part in text.partition("="))
        if not (column and name):
            raise UserError(f"--column-name takes COLUMN=NAME, as in SEX=sex, not {text!r}.")
        _set(keys.setdefault("column_names", {}), column, name, "--column-name")
    for text in given.get("group_names", ()):
        column, _, listed = text.partition("=")
        # A comma starts a new pair only before a value and its colon, so a name may have one.
        for pair in re.split(r",(?=[^,:]*:)", listed):
            value, _, name = (part.strip() for part in pair.partition(":"))
            if not (column.strip() and value and name):
                raise UserError(
                    f"--group-names takes COLUMN=VALUE:NAME, as in sex=1:men,0:women, not {text!r}."
                )
            names = keys.setdefault("group_names", {}).setdefault(column.strip(), {})
            _set(names, value, name, "--group-names")
    return keys


def _set(names: dict[str, str], key: str, name: str, flag: str) -> None:
    if names.setdefault(key, name) != name:
        raise UserError(f"{flag} gives {key!r} two names. Keep one.")
