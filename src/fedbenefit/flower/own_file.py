"""A site's file as the decision reads it. Unlike a pooled table, it may have one class or group."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.loading import validate
from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import warn
from fedbenefit.data.attributes import parts_of
from fedbenefit.data.columns import CLIENT, LABEL, PERSON
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.rows import complete_rows
from fedbenefit.data.table.sensitive import parse_attributes, split_names
from fedbenefit.data.table.stated import as_stated
from fedbenefit.data.table.table import Table
from fedbenefit.data.table.told import read_as_told, split_values
from fedbenefit.data.table.typed import (
    as_categories,
    as_labels,
    as_numbers,
    as_persons,
    is_yes_or_no,
)
from fedbenefit.data.table.understand import choose_kinds
from fedbenefit.data.values import key_of
from fedbenefit.flower.site import TOLD, Refusal, Site, told_as

_ADDED_UP = ("missing", "same", "drop", "ignore", "category", "number")
_KINDS = ("number", "category", "ignore")


def study_of(told: Mapping[str, Any], attributes: list[Any], kinds: Mapping[str, str]) -> dict:
    """The study that `decide` would save, without a file."""
    table = {"path": None, "client": None, "label": told["label"], "person": told.get("person")}
    positive = [value for text in told.get("positive") or () for value in text.split(",") if value]
    table |= {"positive": positive or None, "columns": dict(kinds)}
    start = {"name": "decide", "source": "table", "datasets": ["data"], "methods": []}
    return start | {"attributes": attributes, "table": table}


def kept_back(site: Site, table: Table) -> set[str]:
    """The keys of the operator's --ignore. A misspelt name would let the real column leave."""
    named = {
        flag: [name for text in site.options.get(flag) or () for name in split_names(text, table)]
        for flag in _KINDS
    }
    for flag, names in named.items():
        with told_as(f"its operator's --{flag} names a column that its file lacks"):
            for name in names:
                table.column(name, f"--{flag}")
    return set(map(key_of, named["ignore"]))


def _check_not_probed(asked: Mapping[str, Any], ignored: set[str]) -> None:
    """By these options, the server could count the values of a column that is kept back."""
    for flag in ("drop", "same"):
        texts = asked.get(flag) or ()
        for name in (text[:i] for text in texts for i, mark in enumerate(text) if mark == "="):
            if key_of(name) in ignored:
                raise Refusal(f"it keeps its column {name!r} to itself. Take it out of --{flag}.")


class OwnFile:
    def __init__(self, site: Site, asked: Mapping[str, Any]) -> None:
        """The operator's lists of values and columns add to the server's. Its other options win."""
        own = site.options
        told: dict[str, Any] = {key: own.get(key) or asked.get(key) for key in TOLD}
        told |= {key: [*(asked.get(key) or ()), *(own.get(key) or ())] for key in _ADDED_UP}
        if asked.get("extra_headers") and not own.get("extra_headers"):
            # Two answers, with one more row skipped, would give that row away.
            raise Refusal("only its operator may skip rows. Pass --extra-headers at the node.")
        self.told, label = told, told["label"]
        with told_as(f"its file cannot be read as told, or has no column {asked['label']!r}"):
            self.source, table = read_as_told(Namespace(**told), path=site.data, label=label)
        self.as_read, own_ignored = table, kept_back(site, table)
        _check_not_probed(asked, own_ignored)
        name = Column.of(CLIENT, pd.Series([site.client]))[0].take(np.zeros(len(table), int))
        table = replace(table, columns={**table.columns, key_of(CLIENT): name})
        with told_as("it has rows without a label (--drop-incomplete), or no rows are left"):
            # A value to drop or to merge need not occur at every site.
            changes = {"drop": {}, "same": {}, "positive": told["positive"]}
            lenient = self.source.model_copy(update=changes)
            self.table = complete_rows(as_stated(table, self.source), lenient)
        if told["person"]:
            self._column(told["person"])
        self.positive = [
            value
            for text in told["positive"] or ()
            for value in split_values(text, [self._column(label)]) or [text]
        ]
        if key_of(label) in map(key_of, [*own_ignored, own.get("person")]):
            raise Refusal(f"it keeps its column {label!r} to itself. Choose another label.")
        hidden = [label, told["person"], told["client"], *own_ignored]
        self.hidden = {key_of(name) for name in hidden if name}
        theirs = self._kinds(asked)
        # A column that the server leaves out must not come back at one site.
        self.stated = theirs | self._kinds(own) | {k: v for k, v in theirs.items() if v == "ignore"}

    def _kinds(self, options: Mapping[str, Any]) -> dict[str, str]:
        """The types that one side's options state, by the column's key."""
        kinds: dict[str, str] = {}
        for kind in _KINDS:
            for name in filter(self.table.__contains__, self._names(options.get(kind))):
                if (other := kinds.setdefault(key_of(name), kind)) != kind:
                    raise Refusal(f"its column {name!r} has --{other} and --{kind}. Keep one.")
        return kinds

    def columns(self) -> tuple[dict[str, str], list[dict[str, Any]]]:
        """Each column's type, as far as this file shows it, and the attributes."""
        table, told, stated = self.table, self.told, self.stated
        with told_as("it lacks a column of --sensitive, or that column needs cuts, as in age:50"):
            attributes = parse_attributes(told["sensitive"], table) if told["sensitive"] else []
            kinds, notes = choose_kinds(table, validate(study_of(told, attributes, {})), stated)
        for note in (*table.notes, *notes):
            warn(note)
        left_out = self.hidden | {key_of(name) for name in stated if stated[name] == "ignore"}
        return {name: k for name, k in kinds.items() if key_of(name) not in left_out}, attributes

    def lacking(self, asked: Mapping[str, Any]) -> list[str]:
        """The columns that the server's options name, and that this file does not have."""
        texts = [text for key in ("ignore", "category", "number") for text in asked.get(key) or ()]
        names = [*self._names(texts), asked.get("client")]
        return [name for name in names if name and name not in self.table]

    def varies(self, name: str) -> bool:
        column = self._column(name)
        return column.n_distinct(~self.table.missing(column)) > 1

    def rows(self, config: DecisionConfig) -> pd.DataFrame:
        kinds = dict(config.kinds)
        for attribute in config.attributes:
            for part in parts_of(config.attributes, attribute["name"]):
                name = part.get("column") or part["name"]
                kinds[name] = "number" if part.get("cuts") else kinds.get(name, "category")
        rows: dict[str, Any] = {LABEL: self.labels()}
        for name, kind in kinds.items():
            if key_of(name) in self.hidden:
                raise Refusal(f"it keeps its column {name!r} from the models. Pass --ignore.")
            with told_as(f"its column {name!r} cannot be read as a {kind}"):
                column, declared = self._column(name), self.stated.get(key_of(name)) == kind
                if kind == "number":
                    rows[name] = as_numbers(self.table, column)
                else:
                    rows[name] = as_categories(self.table, column, keep_spellings=declared)
        if person := self.told["person"]:
            rows[PERSON] = as_persons(self.table, self._column(person))
        return pd.DataFrame(rows, copy=False)

    def labels(self) -> np.ndarray:
        column, wanted = self._column(self.told["label"]), self.positive
        values = list(column.categories(self.table.missing(column))[0].categories)
        if is_yes_or_no([*values, *wanted]):
            with told_as("its label does not fit --positive"):
                return as_labels(self.table, column, wanted, may_have_one_class=True)[0]
        if not wanted:
            raise Refusal("its label's values do not say which is positive. Pass --positive.")
        labels = column.equal_to(wanted)[column.codes]
        if len(values) > 1 and (labels.all() or not labels.any()):
            raise Refusal(
                "its label has several values, but --positive matches all or none of them. "
                "Correct --positive, on the server or at that node."
            )
        return labels.astype(np.uint8)

    def stated_values(self, cell: int) -> dict[str, bool]:
        """For each value of --positive, --drop and --same: whether enough rows have it."""
        stated = [("--positive ", self.told["label"], self.positive)]
        stated += [(f"--drop {name}=", name, values) for name, values in self.source.drop.items()]
        for name, same in self.source.same.items():
            stated += [(f"--same {name}={kept}:", name, others) for kept, others in same.items()]
        found: dict[str, bool] = {}
        for flag, name, values in stated:
            column = self.as_read.column(name, flag)
            found |= {
                flag + value: bool(column.counts[column.equal_to([value])].sum() >= cell)
                for value in values
            }
        return found

    def _names(self, texts: list[str] | None) -> list[str]:
        return [name for text in texts or () for name in split_names(text, self.table)]

    def _column(self, name: str) -> Column:
        if name not in self.table:
            raise Refusal(f"its file has no column {name!r}. Add it, or pass --ignore.")
        return self.table.column(name, "")
