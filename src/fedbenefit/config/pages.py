"""The part of a study that names things for the pages' readers. It changes no result."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from fedbenefit.config.attributes import Section, distinct
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold


def _text(most: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=most)


def _distinct_keys(names: dict[str, Any]) -> dict[str, Any]:
    distinct([fold(key) for key in names])
    return names


def _truth_as_text(names: Any) -> Any:
    """A DataFrame's groups may be truth values."""
    if not isinstance(names, dict):
        return names
    return {str(key) if isinstance(key, bool) else key: name for key, name in names.items()}


MAX_COLUMN_NAME, MAX_GROUP_NAME = 40, 28
_GroupNames = Annotated[
    dict[str, Annotated[str, _text(MAX_GROUP_NAME)]],
    BeforeValidator(_truth_as_text),
    AfterValidator(_distinct_keys),
]


class Pages(Section):
    """The lengths are what a site's sheet has room for."""

    title: Annotated[str, _text(90)] | None
    """The study's title, of up to 90 characters. By default its `name`."""
    outcome_name: Annotated[str, _text(140)] | None
    """What is predicted, such as `death within 14 days`, in up to 140 characters."""
    good_outcome: bool
    """Whether the outcome is a success, such as passing an exam."""
    unit: Annotated[str, _text(20)] | None
    """What the rows are, in the plural and up to 20 characters. By default people, or records with
    `table.person`."""
    column_names: Annotated[
        dict[str, Annotated[str, _text(MAX_COLUMN_NAME)]], AfterValidator(_distinct_keys)
    ]
    """By column or attribute, what the pages call it, in up to 40 characters."""
    group_names: Annotated[dict[str, _GroupNames], AfterValidator(_distinct_keys)]
    """By column or attribute, and then by value, what the pages call a group, in up to 28
    characters."""

    def check_columns(self, columns: Collection[str], grouped: Collection[str]) -> None:
        """Raises for a name that no page would show. `grouped` are the columns that have groups."""
        for name in self.column_names:
            if fold(name) not in map(fold, [*columns, *grouped]):
                raise UserError(
                    f"{name!r} is given a name (--column-name, `pages.column_names`), but the "
                    f"study has no such column. {suggest(name, [*columns, *grouped])}"
                )
        for name in self.group_names:
            if fold(name) not in map(fold, grouped):
                raise UserError(
                    f"The groups of {name!r} are given names (--group-names, `pages.group_names`), "
                    f"but it is neither sensitive nor reported on. {suggest(name, grouped)}"
                )
