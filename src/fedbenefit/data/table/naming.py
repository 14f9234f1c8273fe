"""The names of a study's `pages` against its table: those that its file has, and those it lacks."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fedbenefit.config.pages import MAX_COLUMN_NAME, MAX_GROUP_NAME
from fedbenefit.config.study import Study
from fedbenefit.core.errors import suggest
from fedbenefit.core.names import fold, shorten
from fedbenefit.data.attributes import AttributeEntry, groupings_of, groups_of
from fedbenefit.data.table.table import Table


def with_labels(pages: Mapping[str, Any], study: Study, table: Table) -> dict[str, Any]:
    """`pages`, with the labels of an SPSS, Stata or SAS file for what the user has not named."""
    columns, groups = dict(pages.get("column_names", {})), dict(pages.get("group_names", {}))
    named, grouped = {fold(str(key)) for key in columns}, {fold(str(key)) for key in groups}
    parts = _groupings(study)
    for name in dict.fromkeys([*_named_roles(study), *parts]):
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
        groups = groups_of(rows, [{**parts[fold(name)], "name": name}], name)[1]
        for value in (value for value in names if fold(value) not in map(fold, groups)):
            yield (
                f"{name!r} has no group {value!r} to name (--group-names, `pages.group_names`). "
                f"{suggest(value, groups)}"
            )


def check_columns(study: Study) -> None:
    """Raises for a column that is given a name, but has no part in the study."""
    columns = [*_named_roles(study), *study.table.columns, *study.attribute_names]
    study.pages.check_columns(columns, _groupings(study))


def _named_roles(study: Study) -> Iterator[str]:
    return filter(None, (study.table.label, study.table.time, study.table.current_score))


def _groupings(study: Study) -> dict[str, AttributeEntry]:
    """Each grouping of one column, by the name under which the pages look it up."""
    groupings = groupings_of(study.attribute_entries) + groupings_of(study.table.reported_entries)
    return {part.get("name") or column: part for column, part in groupings}
