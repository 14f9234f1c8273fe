"""From the flags of `decide` and `compare` to the keys of a study, before any data are read."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fedbenefit.cli.naming import pages_keys
from fedbenefit.core.errors import UserError, warn

_OF_FAIRNESS = ("fairness", "limit", "attribute_at_decision")
_OF_MEASURE = ("measure", "miss_cost", "threshold")
_OF_DECISION = (*_OF_FAIRNESS, *_OF_MEASURE, "save_predictions", "partners")


def study_keys(arguments: Namespace, command: str) -> dict[str, Any]:
    given = given_options(arguments)
    for key in (*_OF_FAIRNESS, "objective"):
        if key in given and not (arguments.sensitive or "federation" in given):
            raise UserError(f"{flag_of(key)} needs --sensitive, to say which groups it is about.")
    _check_outcome(given, command)
    keys: dict[str, Any] = {"methods": []} if command == "decide" else {}
    if "partition" in given:
        if arguments.client:
            raise UserError("--partition makes the clients, so it does not go with --client.")
        keys["table"] = {"partition": given["partition"]}
    if "seed" in given:
        keys["seed"] = given["seed"]
    if decision := {k: given[k] for k in _OF_DECISION if k in given}:
        keys["decision"] = decision
    if "federation" in given:
        for key in given.keys() & {"partition", "partners", "recode_label"}:
            raise UserError(
                f"--federation answers one site, so it does not go with {flag_of(key)}."
            )
        keys["decision"] = decision | {"federation": str(Path(given["federation"]).expanduser())}
    if pages := pages_keys(given):
        keys["pages"] = pages
    return keys


def _check_outcome(given: dict[str, Any], command: str) -> None:
    """In the flags' own words, and before any data are read. A study has the same rules."""
    is_number = given.get("outcome") == "number"
    if command == "compare" and (is_number or given.keys() & {"time", "weight"}):
        raise UserError(
            "The methods that `compare` runs need a binary outcome without weights. For "
            "--outcome number, --time or --weight, use `fedbenefit decide`."
        )
    if "time" in given and "horizon" not in given:
        raise UserError("--time needs --horizon H: the time at which risks count, in its unit.")
    if "horizon" in given and "time" not in given:
        raise UserError("--horizon needs --time COL: the column of follow-up times.")
    for key in (*_OF_MEASURE, "limit", "fairness", "positive", "time") if is_number else ():
        if key in given and (key, given[key]) != ("limit", "none"):
            raise UserError(
                f"{flag_of(key)} needs a label with two classes, so it does not go with --outcome "
                "number. A number is judged by its error, and its groups are only reported on."
            )


def objectives_of(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From each --objective's client and attribute."""
    objectives: dict[str, str] = {}
    for client, attribute in pairs:
        if objectives.get(client, attribute) != attribute:
            warn(f"--objective names {client!r} more than once, so only the last one counts.")
        objectives[client] = attribute
    return objectives


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The options that were typed. A seed of 0 is one of them."""
    return {
        k: value for k, value in vars(arguments).items() if not (value is None or value is False)
    }


def flag_of(key: str) -> str:
    return f"--{key.replace('_', '-')}"
