"""What the reader is asked to do."""

from typing import Any, Literal, Self

from fedbenefit.config.attributes import TableOptions
from fedbenefit.data.attributes import AttributeEntry, parts_of


class ReadOptions(TableOptions):
    """The keys of a study's `table`, and what the rows are read for.

    Parameters
    ----------
    scope : {"federation", "one_client", "new_rows"}
        One client's file may have one class, and may lack a value that an option names.
        New rows, which a model is to score, have no label, and none of them is skipped.
    other_columns : {"infer", "refuse", "ignore"}
        What becomes of a column that has neither a role nor an entry in `columns`.
    attributes : list of dict
        Entries of a study's `attributes`. Their columns are read too.
    levels : dict
        By column, the categories that a model knows. A word such as NA among them is a value.
    seed : int
        For `partition`.
    """

    scope: Literal["federation", "one_client", "new_rows"] = "federation"
    other_columns: Literal["infer", "refuse", "ignore"] = "infer"
    attributes: list[dict[str, Any]] = []
    levels: dict[str, list[str]] = {}
    seed: int = 0

    @classmethod
    def of(cls, table: TableOptions, **changes: Any) -> Self:
        """The options of a study's `table`, with further ones."""
        changes = {"scope": "one_client", **changes} if table.site else changes
        return cls(**table.model_dump(include=set(TableOptions.model_fields)) | changes)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def header_names(self) -> list[str]:
        """The names by which the header is told from a title."""
        return list(filter(None, (self.client, self.label))) if self.label else list(self.columns)

    @property
    def groupings(self) -> list[tuple[str, AttributeEntry]]:
        """Each column that an attribute reads, with its `groups` or `cuts`."""
        return _groupings(self.attributes)

    @property
    def reported_groupings(self) -> list[tuple[str, AttributeEntry]]:
        """Likewise for `report_groups`."""
        return _groupings(self.reported_entries)


def _groupings(attributes: list[dict[str, Any]]) -> list[tuple[str, AttributeEntry]]:
    parts = (part for z in attributes for part in parts_of(attributes, z["name"]))
    return [(part.get("column") or part["name"], part) for part in parts]
