"""The rows and the groups of a node's earlier runs.

Two answers that differ by a few rows reveal those rows, and two totals that differ by a member
reveal that member. Masks do not help against either.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from fedbenefit.core.errors import Refusal
from fedbenefit.core.files import read_arrays, read_json, sha256, write_arrays, write_json
from fedbenefit.data.columns import LABEL, LINE, PERSON, WEIGHT
from fedbenefit.data.table.reader import Reading
from fedbenefit.data.values import key_of
from fedbenefit.decision.outcome import persons_of
from fedbenefit.flower.memory import folder_of, spend_round
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.wire import digest


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """The rows of one run, as hashes."""

    source: str
    """Tells whether two runs read the same file, in which a line is a row's identity."""
    lines: np.ndarray
    persons: np.ndarray
    columns: Mapping[str, np.ndarray]
    """A hash per row. The names start with "number" or "category"."""

    @classmethod
    def of(cls, node: NodeConfig, reading: Reading, *, with_values: bool = True) -> Self:
        """Without values, it holds only which rows were kept."""
        rows, columns = reading.rows, {}
        if with_values:
            values = {WEIGHT: pd.Series(np.ones(len(rows))), **dict(rows.items())}
            for name in sorted(values.keys() - {LINE, PERSON}):
                kind = "number" if values[name].dtype.kind == "f" else "category"
                own = f"{LABEL} {reading.options.label}" if name == LABEL else name
                hashes = pd.util.hash_pandas_object(values[name], index=False).to_numpy()
                columns[f"{kind} {key_of(own)}"] = hashes.astype(np.uint32)
        source = f"{sha256(node.data)} {reading.options.sheet}"
        return cls(source, rows[LINE].to_numpy(), persons_of(rows), columns)

    @classmethod
    def load(cls, file: Path) -> Self:
        meta, arrays = read_arrays(file)
        columns = dict(zip(meta["columns"], arrays["hashes"], strict=True))
        return cls(meta["source"], arrays["lines"], arrays["persons"], columns)

    def save(self, file: Path) -> None:
        hashes = np.array([*self.columns.values()])
        arrays = {"lines": self.lines, "persons": self.persons, "hashes": hashes}
        write_arrays(file, {"source": self.source, "columns": [*self.columns]}, arrays)

    def shared_rows(self, other: Self) -> tuple[np.ndarray, np.ndarray]:
        """Where each has the rows that both have. In two files, those are the equal rows."""
        if self.source == other.source:
            ours, theirs = self.lines, other.lines
        elif names := sorted(self.columns.keys() & other.columns.keys()):
            ours, theirs = self._identities(names), other._identities(names)
        else:
            return np.zeros(0, int), np.zeros(0, int)
        return np.intersect1d(ours, theirs, return_indices=True)[1:]

    def differs_slightly(self, other: Self, min_cell: int) -> bool:
        """Whether the rows, or one column's values, differ for some people but for too few."""
        ours, theirs = self.shared_rows(other)
        if not len(ours):
            return False
        apart = np.delete(self.persons, ours), np.delete(other.persons, theirs)
        differences = [max(len(np.unique(persons)) for persons in apart)]
        for name in self.columns.keys() & other.columns.keys():
            new, old = self.columns[name][ours], other.columns[name][theirs]
            differences.append(len(np.unique(self.persons[ours][new != old])))
            if differences[-1] and name.startswith("category"):
                differences += _level_differences(new, old, min_cell)
        return any(0 < difference < min_cell for difference in differences)

    def _identities(self, names: Sequence[str]) -> np.ndarray:
        """Equal rows are told apart by their number among the equals."""
        frame = pd.DataFrame({name: self.columns[name] for name in names})
        hashes = pd.util.hash_pandas_object(frame, index=False)
        return hashes.to_numpy() + hashes.groupby(hashes).cumcount().to_numpy(np.uint64)


def _level_differences(new: np.ndarray, old: np.ndarray, min_cell: int) -> list[int]:
    """The rows by which two overlapping levels differ. Renaming others must not hide a few."""
    both = pd.DataFrame({"new": new, "old": old}).value_counts()
    in_new, in_old = (both.groupby(level=side).transform("sum") for side in ("new", "old"))
    return (in_new + in_old - 2 * both)[np.maximum(in_new, in_old) >= min_cell].tolist()


def admit_rows(node: NodeConfig, rows: Fingerprint) -> str:
    """Remember the rows of a run, or refuse them if they are nearly those of an earlier one.

    Parameters
    ----------
    node
        The node's settings.
    rows
        Of the run.

    Returns
    -------
    str
        The name under which they are remembered.
    """
    name = f"rows-{digest(rows)[:32]}.npz"
    if (file := folder_of(node) / name).exists():
        return name
    # A refusal tells the server something too, and each set of rows takes room.
    spend_round(node, name)
    earlier = () if node.allow_similar_rows else folder_of(node).glob("rows-*.npz")
    if any(rows.differs_slightly(Fingerprint.load(each), node.cell) for each in earlier):
        raise Refusal(
            f"its rows differ from those of an earlier run by fewer than {node.cell} people, whom "
            "the two answers would reveal. Use that run's options and file, or ask its operator "
            "to agree with --allow-similar-rows."
        )
    rows.save(file)
    return name


def admit_group(node: NodeConfig, rows: str, members: Sequence[str]) -> bool:
    """Remember a group, unless some of these rows have been summed in another.

    Parameters
    ----------
    node
        The node's settings.
    rows
        From `admit_rows`.
    members
        The group, or only the node itself if it sends its own sums.

    Returns
    -------
    bool
        Whether the node may send sums in this group.
    """
    folder, group = folder_of(node), sorted(members)
    file = folder / "groups.json"
    groups = read_json(file)["groups"] if file.exists() else {}
    if group in groups.get(rows, ()):
        return True
    if not node.allow_new_group:
        own = Fingerprint.load(folder / rows)
        for name in (name for name in groups if group not in groups[name]):
            if len(own.shared_rows(Fingerprint.load(folder / name))[0]):
                return False
    groups.setdefault(rows, []).append(group)
    write_json(file, {"groups": groups})
    return True
