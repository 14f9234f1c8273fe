"""Encoded rows as plain arrays: all that methods, trainers and runtimes know of the data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN = -1
"""The group of a row whose attribute is missing. As an index, it is the last row of a table."""


@dataclass(frozen=True)
class Inputs:
    """Model inputs. One-hot columns are kept as indices, so that cost follows the non-zeros."""

    dense: np.ndarray  # float32 [rows, numeric columns]
    onehot: np.ndarray  # uint16 [rows, categorical columns]: the slot that is 1, or `slots` if none
    slots: int

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return self.dense.shape[1] + self.slots

    def take(self, index: np.ndarray | slice) -> "Inputs":
        return Inputs(self.dense[index], self.onehot[index], self.slots)

    def matrix(self, dtype: type = np.float64) -> np.ndarray:
        """The full [rows, width] matrix: numeric columns, then one-hot slots."""
        numeric = self.dense.shape[1]
        full: np.ndarray = np.zeros((len(self), self.width + 1), dtype)
        full[:, :numeric] = self.dense
        np.put_along_axis(full[:, numeric:], self.onehot.astype(np.intp), 1, axis=1)
        return np.ascontiguousarray(full[:, :-1])

    def sparse(self) -> Any:
        """`matrix()` as a SciPy CSR array."""
        from scipy.sparse import csr_array

        n, numeric = self.dense.shape
        values = np.hstack([self.dense, np.ones(self.onehot.shape)])
        columns = np.hstack([np.tile(np.arange(numeric), (n, 1)), self.onehot + np.intp(numeric)])
        starts = np.arange(n + 1, dtype=np.int32) * values.shape[1]
        content = (values.ravel(), columns.ravel().astype(np.int32), starts)
        return csr_array(content, shape=(n, self.width + 1))[:, :-1]

    def project(self, weights: np.ndarray) -> np.ndarray:
        """`matrix() @ weights` for weights of shape [width, outputs], without the matrix."""
        numeric = self.dense.shape[1]
        table = np.vstack([weights[numeric:], np.zeros(weights.shape[1])])
        # Not BLAS, whose rounding depends on its thread count.
        result = np.einsum("rd,do->ro", self.dense, weights[:numeric], dtype=np.float64)
        for column in self.onehot.T:
            result += table[column]
        return result


@dataclass(frozen=True)
class Rows:
    """Inputs with their labels and, for each sensitive attribute, their groups."""

    inputs: Inputs
    labels: np.ndarray  # uint8, 0 or 1
    groups: Mapping[str, np.ndarray]  # int16, from 0, or UNKNOWN
    n_groups: Mapping[str, int]
    persons: np.ndarray | None = None  # whole numbers, where a person can have several rows

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: np.ndarray | slice) -> "Rows":
        groups = {name: codes[index] for name, codes in self.groups.items()}
        persons = None if self.persons is None else self.persons[index]
        return Rows(self.inputs.take(index), self.labels[index], groups, self.n_groups, persons)

    def cells(self, attribute: str | None) -> tuple[np.ndarray, int]:
        """Each row's cell, 2 × group + label, and the number of groups.

        Rows of unknown group come after the others. Without an attribute, all are in one group.
        """
        if attribute is None:
            return self.labels.astype(np.uint16), 1
        n_groups = self.n_groups[attribute]
        cells = self.groups[attribute] % (n_groups + 1) * 2 + self.labels
        return cells.astype(np.uint16), n_groups

    def counts(self, attribute: str | None, values: np.ndarray | None = None) -> np.ndarray:
        """Rows, or the sum of `values`, by [group, label]. The last group is the unknown one."""
        cells, n_groups = self.cells(attribute)
        return np.bincount(cells, values, minlength=2 * n_groups + 2).reshape(-1, 2).astype(float)

    @property
    def n_people(self) -> int:
        return len(self) if self.persons is None else len(np.unique(self.persons))

    def people(self, attribute: str | None) -> np.ndarray:
        """Like `counts`, but a person counts once in each cell in which they have rows."""
        if self.persons is None:
            return self.counts(attribute)
        cells, n_groups = self.cells(attribute)
        size = 2 * n_groups + 2
        pairs = np.unique(self.persons.astype(np.int64) * size + cells)
        return np.bincount(pairs % size, minlength=size).reshape(-1, 2).astype(float)


def has_small_cell(sizes: np.ndarray, least: int) -> bool:
    return bool(((sizes > 0) & (sizes < least)).any())


def width_of(encoding: Iterable[Mapping[str, Any]]) -> int:
    """The number of model inputs that an encoding makes."""
    return sum(map(slots_of, encoding))


def slots_of(entry: Mapping[str, Any]) -> int:
    if entry["kind"] == "pair":
        return slots_of(entry["of"][0]) * slots_of(entry["of"][1])
    if entry["kind"] == "category":
        return len(entry["levels"])
    return len(entry["cuts"]) + 1 if entry["kind"] == "bins" else 1
