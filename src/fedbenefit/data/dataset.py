"""A study's encoded clients, and their file."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fedbenefit.core.files import StrPath, read_arrays
from fedbenefit.core.private import write_private_arrays
from fedbenefit.core.rows import Inputs, Rows


@dataclass(frozen=True)
class Dataset:
    name: str
    train: dict[str, Rows]
    """By client, in the order of the tables."""
    test: dict[str, Rows]
    groups: dict[str, list[str]]
    """The names of each attribute's groups."""
    encoding: list[dict[str, Any]]
    synthetic: bool = False

    def save(self, path: StrPath) -> None:
        parts = [*self.train.values(), *self.test.values()]
        meta = {
            "name": self.name,
            "clients": list(self.train),
            "sizes": [len(rows) for rows in parts],
            "groups": self.groups,
            "encoding": self.encoding,
            "slots": parts[0].inputs.slots,
            "synthetic": self.synthetic,
        }
        arrays = {
            "dense": np.concatenate([rows.inputs.dense for rows in parts]),
            "onehot": np.concatenate([rows.inputs.onehot for rows in parts]),
            "labels": np.concatenate([rows.labels for rows in parts]),
            "groups": np.hstack([[rows.groups[name] for name in self.groups] for rows in parts]),
        }
        if persons := [rows.persons for rows in parts if rows.persons is not None]:
            arrays["persons"] = np.concatenate(persons)
        write_private_arrays(path, meta, arrays)

    @classmethod
    def load(cls, path: StrPath) -> "Dataset":
        meta, arrays = read_arrays(path)
        groups, clients = meta["groups"], meta["clients"]
        everything = Rows(
            Inputs(arrays["dense"], arrays["onehot"], meta["slots"]),
            arrays["labels"],
            dict(zip(groups, arrays["groups"], strict=True)),
            {name: len(names) for name, names in groups.items()},
            arrays.get("persons"),
        )
        parts = [everything.take(slice(*ends)) for ends in pairwise(np.cumsum([0, *meta["sizes"]]))]
        train = dict(zip(clients, parts[: len(clients)], strict=True))
        test = dict(zip(clients, parts[len(clients) :], strict=True))
        return cls(meta["name"], train, test, groups, meta["encoding"], meta["synthetic"])
