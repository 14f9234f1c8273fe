"""A node's file, read by the server's flags and its operator's. No refusal quotes a cell."""

from collections.abc import Iterable, Mapping
from typing import Any

from fedbenefit.config.attributes import Attribute
from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import Refusal
from fedbenefit.data.table.flags import ReadFlags, parse_attributes
from fedbenefit.data.table.kinds import with_inferred_types
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.reader import ColumnError, Reading, read
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import key_of
from fedbenefit.flower.node_config import READ_FLAGS, NodeConfig, refused_as

_ADDED_UP = ("missing", "same", "drop", "ignore", "category", "number")
_WEIGHS_ROWS = ("weight", "time")
"""They set how much each row counts in a sum. With a column of its choice, a server could make one
row outweigh the rest, or change one row's part unseen by the comparison with earlier runs."""
_NAME_COLUMNS = ("ignore", "person", "drop", *_WEIGHS_ROWS)
_LABEL_FAULT = (
    "its label's values do not say which is positive, or the positive value matches all or none "
    "of them. Pass --positive, or correct it, on the server or at that node"
)


class OwnFile:
    def __init__(self, node: NodeConfig, asked: Mapping[str, Any], **options: Any) -> None:
        """The operator's lists of values and columns add to the server's. Its other flags win."""
        own = node.options
        _check_left_to_operator(asked, own)
        self.merged = {key: own.get(key) or asked.get(key) for key in READ_FLAGS}
        self.merged |= {key: [*(asked.get(key) or ()), *(own.get(key) or ())] for key in _ADDED_UP}
        self.flags = ReadFlags.of(self.merged)
        start = ReadOptions(scope="one_client", other_columns="ignore").replace(**options)
        with refused_as(f"its file cannot be read as asked, or has no column {asked['label']!r}"):
            self.cells, self.options = self.flags.load(node.data, start)
        theirs, ours = self._kinds(asked), self._kinds(own)
        for name, kind in ours.items():
            if name not in self.cells:  # A misspelt name would let the real column leave.
                raise Refusal(f"its operator's --{kind} names a column that its file lacks.")
        kept_back = {name for name, kind in ours.items() if kind == "ignore"}
        _check_not_probed(asked, kept_back)
        _check_not_rewritten(asked, own)
        for key in ("label", "time", "weight", "current_score"):
            column = self.merged[key]
            if column and key_of(column) in (*kept_back, key_of(own.get("person"))):
                role = key.replace("_", " ")
                raise Refusal(f"it keeps its column {column!r} to itself. Choose another {role}.")
        self.hidden = kept_back | set(map(key_of, self.options.roles.values()))
        self.lacking = [n for n in (*theirs, self.flags.client) if n and n not in self.cells]
        # A column that the server leaves out must not come back at one site.
        kinds = theirs | ours | {name: kind for name, kind in theirs.items() if kind == "ignore"}
        self.kinds = {n: k for n, k in kinds.items() if n in self.cells and n not in self.hidden}

    def read(self, **changes: Any) -> Reading:
        options = self.options.replace(**changes)
        named = [*options.columns, *dict(options.groupings), *dict(options.reported_groupings)]
        for name in named:
            if key_of(name) in self.hidden:
                raise Refusal(f"it keeps its column {name!r} from the models. Leave it out.")
        for name in (
            *named,
            *(n for r, n in options.roles.items() if r not in ("client", "label")),
        ):
            if name not in self.cells:
                raise Refusal(f"its file has no column {name!r}. Add it, or leave it out.")
        needed = " or ".join(role for role in ("label", "time", "weight") if role in options.roles)
        with refused_as(f"its {needed} has empty cells (--drop-incomplete), or no rows are left"):
            try:
                return read(self.cells, options)
            except ColumnError as error:
                fault = f"its column {error.column!r} cannot be read as a {error.role}"
                fault = _LABEL_FAULT if error.role == "label" else fault
                raise Refusal(f"{fault}. Its node's log says more.") from error

    def read_for(self, config: DecisionConfig) -> Reading:
        declared = [name for name in config.kinds if self.kinds.get(key_of(name)) == "category"]
        return self.read(
            columns=config.kinds,
            attributes=config.attributes,
            report_groups=[Attribute(**entry) for entry in config.reported_groups],
            keep_spellings=declared,
        )

    def reported_groups(self, table: Table) -> list[dict[str, Any]]:
        with refused_as("it lacks a column of --report-groups"):
            return parse_attributes(self.flags.report_groups, table)

    def columns(self, table: Table) -> tuple[dict[str, str], list[dict[str, Any]]]:
        """Each column's type, as far as this file shows it, and the attributes."""
        with refused_as("it lacks a column of --sensitive, or one needs cuts, as in age:50"):
            attributes = parse_attributes(self.flags.sensitive, table)
            options = self.options.replace(columns=self.kinds, attributes=attributes)
            kinds = with_inferred_types(table, options).columns
        left_out = self.hidden | {name for name, kind in self.kinds.items() if kind == "ignore"}
        return {name: k for name, k in kinds.items() if key_of(name) not in left_out}, attributes

    def named_values(self, cell: int) -> dict[str, bool]:
        """For each value of --positive, --drop and --same: whether `cell` rows or more have it."""
        options = self.options
        named = [("--positive ", options.roles["label"], options.positive_values)]
        named += [(f"--drop {name}=", name, values) for name, values in options.drop.items()]
        for name, same in options.same.items():
            named += [(f"--same {name}={kept}:", name, others) for kept, others in same.items()]
        found: dict[str, bool] = {}
        for flag, name, values in named:
            column = self.cells.column(name)
            for value in values:
                found[flag + value] = bool(column.counts[column.equal_to([value])].sum() >= cell)
        return found

    def _kinds(self, flags: Mapping[str, Any]) -> dict[str, str]:
        with refused_as("a column has --number and --category, or one and --ignore. Keep one"):
            return ReadFlags.of(flags).kinds(self.cells)


def _check_left_to_operator(asked: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """Refuse the flags that are safe only as the operator's own choice."""
    if asked.get("extra_headers") and not own.get("extra_headers"):
        # Two answers, with one more row skipped, would give that row away.
        raise Refusal("only its operator may skip rows. Pass --extra-headers at the node.")
    for role in _WEIGHS_ROWS:
        if asked.get(role) and not own.get(role):
            raise Refusal(f"only its operator may name the {role}. Pass --{role} at the node too.")
    if own.get("time") and not asked.get("time"):
        raise Refusal("it was started with --time, but the server asks for no time to event.")
    if asked.get("names") and not own.get("names") and any(map(own.get, _NAME_COLUMNS)):
        # Under the server's names, the operator's options would fall on other columns.
        raise Refusal("its operator's options name columns. Pass --names at the node too.")


def _check_not_probed(asked: Mapping[str, Any], kept_back: set[str]) -> None:
    """By these flags, the server could count the values of a column that is kept back."""
    for flag in ("drop", "same"):
        for name in possible_columns(asked.get(flag) or ()):
            if key_of(name) in kept_back:
                raise Refusal(f"it keeps its column {name!r} to itself. Take it out of --{flag}.")


def _check_not_rewritten(asked: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """By --same, the server could give each row a weight or a time of its choice."""
    roles = {key_of(own[role]): role for role in _WEIGHS_ROWS if own.get(role)}
    for name in possible_columns(asked.get("same") or ()):
        if role := roles.get(key_of(name)):
            raise Refusal(f"only its operator may change the {role}. Take {name!r} out of --same.")


def possible_columns(texts: Iterable[str]) -> list[str]:
    """Of texts like COLUMN=VALUE, in which either part may hold a further "="."""
    return [text[:i] for text in texts for i, sign in enumerate(text) if sign == "="]
