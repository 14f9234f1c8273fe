"""Trained classifiers, whichever method and trainer made them, and their stored form."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from fedbenefit.core.errors import UserError
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.core.rows import Inputs, Rows

# By name, so that a kind's libraries load only with a model of that kind.
KINDS = {
    "network": "fedbenefit.core.models:Model",
    "group_thresholds": "fedbenefit.core.models:GroupThresholds",
    "site": "fedbenefit.decision.model:SiteModel",
}


class Classifier(ABC):
    """All that runs and predictors know of a model. A further kind joins `KINDS`."""

    kind: ClassVar[str]

    @abstractmethod
    def decide(self, inputs: Inputs) -> np.ndarray:
        """Each row's probability of the decision 1. It is 0 or 1 unless the model is a mixture."""

    def decide_rows(self, rows: Rows) -> np.ndarray:
        """`decide`, with the rows' groups for a kind that reads them."""
        return self.decide(rows.inputs)

    @abstractmethod
    def parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The whole model, as JSON values and numeric arrays. Their names differ."""

    @classmethod
    @abstractmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        """The inverse of `parts`, given both of its mappings in one."""

    @property
    def diverged(self) -> bool:
        return not all(np.isfinite(array).all() for array in self.parts()[1].values())

    def stored(self, number: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """An entry for a file's header, and arrays that `number` keeps apart from other models'."""
        values, arrays = self.parts()
        entry = {"kind": self.kind, "arrays": list(arrays), **values}
        return entry, {f"{name}{number}": array for name, array in arrays.items()}


def restore(entry: Mapping[str, Any], arrays: Mapping[str, np.ndarray], number: int) -> Classifier:
    """The inverse of `Classifier.stored`. An entry without a kind is a network."""
    entry = {"kind": "network", "arrays": ["weights"], **entry}
    if entry["kind"] not in KINDS:
        raise UserError(f"This fedbenefit reads no model of kind {entry['kind']!r}. Upgrade it.")
    own = {name: arrays[f"{name}{number}"] for name in entry["arrays"]}
    return pkgutil.resolve_name(KINDS[entry["kind"]]).from_parts(entry | own)


@dataclass(frozen=True)
class Model(Classifier):
    """One or more networks of the same shape, and the rule that turns them into a decision.

    Parameters
    ----------
    weights
        By [network, parameter]. A logistic regression has its coefficients, then its intercept.
    hidden
        The sizes of the hidden layers.
    rule
        `vote` follows network h with probability `mix[h]`, so a single network is the usual
        classifier. `threshold` decides 1 where `offset + sum(mix[h] * probability[h])` is positive.
    mix
        One number per network.
    offset
        For the rule `threshold`.
    """

    kind = "network"

    weights: np.ndarray
    hidden: tuple[int, ...] = ()
    rule: Literal["vote", "threshold"] = "vote"
    mix: tuple[float, ...] = (1.0,)
    offset: float = 0.0

    def decide(self, inputs: Inputs) -> np.ndarray:
        total = np.full(len(inputs), self.offset)
        for share, weights in zip(self.mix, self.weights, strict=True):
            scores = logits(weights, self.hidden, inputs)
            total += share * (scores > 0 if self.rule == "vote" else sigmoid(scores))
        return (total.clip(0, 1) if self.rule == "vote" else total > 0).astype(np.float32)

    def parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {name: getattr(self, name) for name in ("hidden", "rule", "mix", "offset")}
        return values, {"weights": self.weights}

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        hidden, mix = tuple(parts["hidden"]), tuple(parts["mix"])
        return cls(parts["weights"], hidden, parts["rule"], mix, parts["offset"])


@dataclass(frozen=True)
class GroupThresholds(Classifier):
    """One network. It decides 1 where its probability is over the threshold of the row's group."""

    kind = "group_thresholds"

    weights: np.ndarray  # [parameters]
    hidden: tuple[int, ...]
    thresholds: np.ndarray  # one per group, and last the unknown group's
    attribute: str | None
    groups: tuple[str, ...] = ()
    """The groups' names, by which a predictor finds a new row's."""

    def risk(self, inputs: Inputs) -> np.ndarray:
        return sigmoid(logits(self.weights, self.hidden, inputs))

    def decide(self, inputs: Inputs, groups: np.ndarray | None = None) -> np.ndarray:
        if groups is None and self.attribute:
            raise ValueError(f"This model needs each row's {self.attribute}. Use `decide_rows`.")
        thresholds = self.thresholds[0 if groups is None else groups]
        return (self.risk(inputs) > thresholds).astype(np.float32)

    def decide_rows(self, rows: Rows) -> np.ndarray:
        return self.decide(rows.inputs, rows.groups[self.attribute] if self.attribute else None)

    def parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {name: getattr(self, name) for name in ("hidden", "attribute", "groups")}
        return values, {"weights": self.weights, "thresholds": self.thresholds}

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        hidden, groups = tuple(parts["hidden"]), tuple(parts["groups"])
        return cls(parts["weights"], hidden, parts["thresholds"], parts["attribute"], groups)
