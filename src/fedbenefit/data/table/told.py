"""From the reading options to a table. What is a whole cell or column name is never split."""

import csv
import re
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from fedbenefit.config.attributes import TableSource
from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.sensitive import split_outside
from fedbenefit.data.table.sources import read_source
from fedbenefit.data.table.stated import column_or_client
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.values import key_of

READING_KEYS = (
    *("names", "missing", "missing_by_column", "same", "drop", "drop_incomplete"),
    *("decimal", "encoding", "sheet", "extra_headers", "recode_label"),
)
"""The keys of `table` that the reading options set."""


def read_as_told(arguments: Namespace, **keys: Any) -> tuple[TableSource, Table]:
    """The source that the reading options state, and its table, before `as_stated`.

    `keys` are further keys of `table`, such as `path` and `label`. The two come together
    because only the cells can tell where a value such as `a,b=c` is to be split.
    """
    plain = ("drop_incomplete", "decimal", "encoding", "sheet", "extra_headers")
    keys |= {key: vars(arguments)[key] for key in plain if vars(arguments).get(key)}
    if arguments.names:
        keys["names"] = header_names(arguments.names)
    source = load_study().table.model_copy(update=keys)
    table = read_source(source)
    columns = list(table.columns.values())
    words, codes = [], []
    for text in arguments.missing or ():
        if "=" in text and not _is_cell(text, columns):
            codes.append(text)
        else:
            words += split_values(text, columns) or [text]
    stated: dict[str, Any] = {
        "missing": [*words, *MISSING] if words else None,
        "missing_by_column": _by_column(codes, table, "--missing"),
        "same": _spellings(arguments.same or (), table),
        "drop": _by_column(arguments.drop or (), table, "--drop"),
        "recode_label": _recodings(vars(arguments).get("recode_label") or ()),
    }
    return source.model_copy(update={key: value for key, value in stated.items() if value}), table


def split_values(text: str, columns: Sequence[Column]) -> list[str]:
    return split_outside(text, lambda part: _is_cell(part, columns))


def _is_cell(text: str, columns: Sequence[Column]) -> bool:
    return any((column.keys == key_of(text)).any() for column in columns)


def header_names(texts: Iterable[str]) -> list[str]:
    """As a header line: a name with a comma stands in double quotes."""
    lines = csv.reader((" ".join(text.splitlines()) for text in texts), skipinitialspace=True)
    return [name.strip() for line in lines for name in line]


def _by_column(texts: Iterable[str], table: Table, flag: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    spelt: dict[str, str] = {}
    for text in texts:
        if "=" not in text or text in table:
            example = "sex=male:M" if flag == "--same" else "age=0"
            raise UserError(f"{flag} takes COLUMN=VALUE, as in {example}, not {text!r}.")
        starts = [text[:i] for i, mark in enumerate(text) if mark == "="]
        name = next((start for start in reversed(starts) if start in table), starts[0])
        if name not in table and flag == "--missing":
            raise UserError(
                f"--missing {text!r} is neither a cell nor COLUMN=VALUE. "
                f"{suggest(name, table.names)}"
            )
        column = column_or_client(table, name, flag)
        found = split_values(text[len(name) + 1 :], [column]) or [""]
        values.setdefault(spelt.setdefault(fold(name), name.strip()), []).extend(found)
    return values


def _spellings(texts: Iterable[str], table: Table) -> dict[str, dict[str, list[str]]]:
    same: dict[str, dict[str, list[str]]] = {}
    for name, groups in _by_column(texts, table, "--same").items():
        column = column_or_client(table, name, "--same")
        for group in dict.fromkeys(groups):
            # A value may itself have a colon, as a time does.
            parts = [(group[:i], group[i + 1 :]) for i, mark in enumerate(group) if mark == ":"]
            kept, rest = next((p for p in parts if _is_cell(p[1], [column])), [*parts, ("", "")][0])
            others = [rest] if _is_cell(rest, [column]) else rest.split(":")
            if not all(map(str.strip, [kept, *others])):
                raise UserError(
                    f"--same takes COLUMN=KEPT:OTHER, as in sex=male:M,female:F, not {group!r}."
                )
            same.setdefault(name, {}).setdefault(kept.strip(), []).extend(map(str.strip, others))
    return same


def _recodings(texts: Iterable[str]) -> dict[str, dict[str, str]]:
    recodings: dict[str, dict[str, str]] = {}
    for text in texts:
        if not (found := re.fullmatch(r"(.+):([^=,]+=[^=,]+(?:,[^=,]+=[^=,]+)*)", text)):
            raise UserError(
                f"--recode-label takes SITE:OLD=NEW, as in South:1=0,2=1, not {text!r}."
            )
        changes = recodings.setdefault(found[1].strip(), {})
        for old, new in (map(str.strip, change.split("=")) for change in found[2].split(",")):
            if changes.setdefault(old, new) != new:
                raise UserError(f"--recode-label gives {old!r} two new values. Keep one.")
    return recodings
