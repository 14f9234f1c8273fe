"""What the reader is asked to do."""

from typing import Any, Literal, Self

from fedbenefit.config.attributes import TableOptions
from fedbenefit.data.attributes import AttributeEntry, groupings_of
from fedbenefit.data.columns import CLIENT


class ReadOptions(TableOptions):
    """The keys of a study's `table`, and what the rows are read for."""

    scope: Literal["federation", "one_client", "new_rows"] = "federation"
    """One client's file may have one class, and may lack a value that an option names.
    New rows, which a model is to score, have no label, and none of them is skipped."""
    other_columns: Literal["infer", "refuse", "ignore"] = "infer"
    """What becomes of a column that has neither a role nor an entry in `columns`."""
    attributes: list[dict[str, Any]] = []
    """Entries of a study's `attributes`. Their columns are read too."""
    levels: dict[str, list[str]] = {}
    """By column, the categories that a model knows. A word such as NA among them is a value."""
    seed: int = 0
    """For `partition`."""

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
    def client_column(self) -> str:
        """The one that the user named, or else the one that is made of the files' names."""
        return self.client or CLIENT

    @property
    def reads_clients(self) -> bool:
        return self.scope == "federation" and not self.partition

    @property
    def groupings(self) -> list[tuple[str, AttributeEntry]]:
        return groupings_of(self.attributes)

    @property
    def reported_groupings(self) -> list[tuple[str, AttributeEntry]]:
        return groupings_of(self.reported_entries)
