"""From a table and a few column names to a study, with an account of every guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.loading import merge, validate
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.data.attributes import Groups, assign_groups
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.objectives import objective_by_rule
from fedbenefit.data.table.cautions import cautions
from fedbenefit.data.table.describe import describe, printable, seen_columns
from fedbenefit.data.table.kinds import guess_kind, holds_numbers, why_no_number
from fedbenefit.data.table.rows import client_rows, complete_rows
from fedbenefit.data.table.sensitive import Spec, parse_attribute, parse_attributes
from fedbenefit.data.table.sites import has_two_spellings
from fedbenefit.data.table.stated import units_of
from fedbenefit.data.table.table import Table
from fedbenefit.data.table.typed import as_labels, as_list, is_yes_or_no
from fedbenefit.data.values import as_text, key_of

_MOST_UNCUT = 20


@dataclass(frozen=True)
class Understanding:
    overlay: dict[str, Any]
    """The study, as it differs from config.yaml."""
    warnings: list[str]
    summary: str
    objectives: dict[str, str]
    """By client, as stated or as its labels suggest."""
    most_groups: int
    rows: pd.DataFrame = field(compare=False, repr=False)

    def describe(self) -> str:
        """Each column's type and role, the label, the groups, the clients, and the warnings."""
        return "\n".join([self.summary, *(f"Warning: {warning}" for warning in self.warnings)])


def understand(
    frame: pd.DataFrame | Table,
    *,
    client: str | None,
    label: str,
    sensitive: Spec | Sequence[Spec] | None = None,
    positive: object = None,
    objectives: Mapping[Any, str] | None = None,
    columns: Mapping[Any, str] | None = None,
    study_keys: Mapping[str, Any] | None = None,
    **options: Any,
) -> Understanding:
    """`columns` overrides guessed types, and `options` are further keys of the study's `table`.

    `study_keys` are any keys of a study. They hold before the data are looked at.
    """
    keys = merge({"table": options}, study_keys or {})
    client, label = client if client is None else as_text(client), as_text(label)
    if not isinstance(frame, Table):
        decimal = keys["table"].get("decimal") if isinstance(keys["table"], Mapping) else None
        frame = Table.of(frame, decimal=decimal).only_data()
    frame.column(label, "the label")
    needs_none = not sensitive and (keys.get("methods") in ([], ()) or keys.get("attributes"))
    attributes = [] if needs_none else parse_attributes(sensitive or [], frame)
    source = {"path": None, "client": client, "label": label, "positive": None}
    start = {"source": "table", "datasets": ["data"], "attributes": attributes, "table": source}
    overlay = merge({"name": "compare", **start}, keys)
    draft = validate(overlay)
    wanted = as_list(draft.table.positive if positive is None else positive)
    table = complete_rows(frame, draft.table.model_copy(update={"positive": wanted}))
    _, yes, no = as_labels(table, table.column(label, "the label"), wanted)
    stated = {**(columns or {}), **draft.table.columns}
    kinds, warnings = choose_kinds(table, draft, stated)
    if not wanted and not is_yes_or_no([*yes, *no]):
        warnings.append(
            f"Took {yes[0]!r} as the positive label, because it is not the commoner value. "
            "Set it with --positive."
        )
    overlay["table"] = overlay["table"] | {
        "positive": sorted(yes) if len(wanted) > 1 else yes[0],
        "columns": kinds,
        "objectives": {
            as_text(name): _objective(objective, draft, table)
            for name, objective in {**(objectives or {}), **draft.table.objectives}.items()
        },
    }
    declared = [table.column(as_text(n), "") for n, kind in stated.items() if kind == "category"]
    kept = [each.name for each in declared if has_two_spellings(table, each, draft.table.client)]
    if kept and "keep_spellings" not in overlay["table"]:
        overlay["table"]["keep_spellings"] = kept
    if units := units_of(table, kinds):
        overlay["table"]["units"] = units | draft.table.units
    found = review(table, overlay)
    if draft.methods:
        warnings += _fit_the_grid(found, len(draft.attributes))
    return replace(found, warnings=[*map(printable, warnings), *found.warnings])


def _fit_the_grid(found: Understanding, n_attributes: int) -> list[str]:
    """Adds to the overlay what the data call for, unless it is stated, and says so."""
    overlay, warnings = found.overlay, []
    alike = n_attributes > 1 and len(set(found.objectives.values()) - {""}) == 1
    if alike and "federations" not in overlay:
        overlay["federations"] = ["mixed"]
        warnings.append(
            "All clients have the same objective, so there are no clusters to try. To give some "
            "another, pass --objective, or set `table.objectives` and remove `federations`."
        )
    if found.most_groups > 2 and "min_group_rows" not in overlay.get("verdicts", {}):
        overlay["verdicts"] = {**overlay.get("verdicts", {}), "min_group_rows": 20}
        warnings.append(
            "Of three or more groups, one with under 20 test rows at a client stays out of that "
            "client's disparity. `verdicts.min_group_rows` sets this."
        )
    return warnings


def review(table: Table, overlay: dict[str, Any]) -> Understanding:
    """What a finished study makes of a table. Raises what its workflow would raise."""
    study = validate(overlay)
    table = complete_rows(table, study.table)
    rows = client_rows(table, study)
    if not seen_columns(study):
        raise UserError(
            "No column is left for the model to learn from: each is the client, the label, "
            "sensitive or ignored. Add one, or keep an ignored one with --number or --category."
        )
    groups = assign_groups(rows, study.attribute_entries)
    warnings = [*table.notes, *cautions(table, rows, groups, study)]
    objectives = _objectives(rows, groups, study)
    summary = describe(table, rows, groups, objectives, study)
    most_groups = max(map(len, groups[1].values()), default=0)
    return Understanding(
        overlay, list(map(printable, warnings)), summary, objectives, most_groups, rows
    )


def _objectives(rows: pd.DataFrame, groups: Groups, study: Study) -> dict[str, str]:
    stated = {key_of(client): name for client, name in study.table.objectives.items()}
    nothing, is_test = np.empty((len(rows), 0)), rows[TEST].to_numpy()
    n_groups = {attribute: len(names) for attribute, names in groups[1].items()}
    every = Rows(Inputs(nothing, nothing, 0), rows[LABEL].to_numpy(), groups[0], n_groups)
    objectives = {}
    for client, index in rows.groupby(CLIENT, observed=True).indices.items():
        train = every.take(index[~is_test[index]])
        by_rule = objective_by_rule(train, stated.get(key_of(client), ""), None)
        objectives[client] = by_rule["config"]
    return objectives


def choose_kinds(
    table: Table, draft: Study, stated: Mapping[Any, str]
) -> tuple[dict[str, str], list[str]]:
    given = {table.column(as_text(name), f"the type {k}").name: k for name, k in stated.items()}
    sensitive = {key_of(name): (name, is_cut) for name, is_cut in draft.attribute_columns}
    kinds, warnings = {}, []
    for name in table.names:
        column = table.column(name, "")
        if key_of(name) in map(key_of, [draft.table.client, draft.table.label]):
            if name in given:
                raise UserError(f"{name!r} is the client or the label, so it takes no type.")
        elif key_of(name) == key_of(draft.table.person):
            if given.get(name, "ignore") != "ignore":
                raise UserError(f"{name!r} is the person, so it is no input and takes no type.")
        elif key_of(name) in sensitive:
            spelt, is_cut = sensitive[key_of(name)]
            kinds[spelt] = given.get(name, "number" if is_cut else "category")
            if not is_cut and name not in given:
                _check_needs_no_cuts(table, spelt, draft)
        elif name in given:
            kinds[name] = given[name]
        else:
            kinds[name], reason = guess_kind(table, column)
            if kinds[name] != "number" and (doubt := why_no_number(table, column)):
                warnings.append(doubt)
            if reason:
                warnings.append(
                    f"Column {name!r} {reason}, so the model does not see it."
                    + " To use it, pass --number or --category." * ("identifier" in reason)
                    + " To use it, turn it into a number, such as an age." * ("dates" in reason)
                )
    return kinds, warnings


def _check_needs_no_cuts(table: Table, name: str, draft: Study) -> None:
    column = table.column(name, "")
    n = column.n_distinct(~table.missing(column))
    grouped = any(part.groups and part.column == name for part in draft.attribute_parts)
    if n > _MOST_UNCUT and holds_numbers(table, column) and not grouped:
        cuts = pd.Series(column.number[column.codes]).quantile([1 / 3, 2 / 3], "lower").unique()
        example = ":".join([name, *map(as_text, cuts)])
        raise UserError(
            f"The sensitive column {name!r} has {n:,} different numbers. Say where to cut it into "
            f"groups, as in {example!r}, or pass --category to make each number a group."
        )


def _objective(spec: str, draft: Study, table: Table) -> str:
    names = {key_of(name): name for name in draft.attribute_names}
    key = key_of(spec)
    if key not in names and set(spec) & set("*×:"):
        key = key_of(parse_attribute(spec, table)["name"])
    if key not in names:
        raise UserError(
            f"The objective {spec!r} is not a sensitive attribute. {suggest(spec, names.values())}"
        )
    return names[key]
