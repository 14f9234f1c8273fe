"""The names of a study's `pages` against its table: those that its file has, and those it lacks."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fedbenefit.config.pages import MAX_COLUMN_NAME, MAX_GROUP_NAME
from fedbenefit.config.study import Study
from fedbenefit.core.errors import suggest
from fedbenefit.core.names import fold, shorten
from fedbenefit.data.attributes import AttributeEntry, groups_of, parts_of
from fedbenefit.data.table.table import Table


def with_labels(pages: Mapping[str, Any], study: Study, table: Table) -> dict[str, Any]:
    """`pages`, with the labels of an SPSS, Stata or SAS file for what the user has not named."""
    columns, groups = dict(pages.get("column_names", {})), dict(pages.get("group_names", {}))
    named, grouped = {fold(str(key)) for key in columns}, {fold(str(key)) for key in groups}
    parts = _groupings(study)
    roles = study.table.label, study.table.time, study.table.current_score
    for name in filter(None, dict.fromkeys([*roles, *parts])):
        if not (labels := table.labels.get(fold(name))):
            continue
        if labels.column and fold(name) not in named:
            columns[name] = shorten(labels.column, MAX_COLUMN_NAME)
        has_values = name in parts and not (parts[name].get("cuts") or parts[name].get("groups"))
        if has_values and fold(name) not in grouped and name in table:
            column = table.column(name)
            present = set(column.keys[table.present(column)])
            if own := {v: text for v, text in labels.values.items() if fold(v) in present}:
                groups[name] = {v: shorten(text, MAX_GROUP_NAME) for v, text in own.items()}
    found = {"column_names": columns, "group_names": groups}
    return {**pages, **{key: names for key, names in found.items() if names}}


def unknown_groups(study: Study, rows: pd.DataFrame) -> Iterator[str]:
    """A message for each name that is given to no group of these rows."""
    parts = {fold(name): part for name, part in _groupings(study).items()}
    for name, names in study.pages.group_names.items():
        groups = groups_of(rows, [{"name": name, **parts[fold(name)]}], name)[1]
        for value in (value for value in names if fold(value) not in map(fold, groups)):
            yield (
                f"{name!r} has no group {value!r} to name (--group-names, `pages.group_names`). "
                f"{suggest(value, groups)}"
            )


def check_columns(study: Study) -> None:
    """Raises for a column that is given a name, but has no part in the study."""
    table = study.table
    roles = filter(None, (table.label, table.time, table.current_score))
    study.pages.check_columns([*roles, *table.columns, *study.attribute_names], _groupings(study))


def _groupings(study: Study) -> dict[str, AttributeEntry]:
    """Each grouping of one column, by the name under which the pages look it up."""
    found: dict[str, AttributeEntry] = {}
    for entries in (study.attribute_entries, [g.model_dump() for g in study.table.report_groups]):
        for entry in entries:
            for part in parts_of(entries, entry["name"]):
                name = part.get("name") or part["column"]
                keys = {key: part.get(key) for key in ("groups", "cuts")}
                found[name] = {"column": part.get("column") or name, **keys}
    return found
