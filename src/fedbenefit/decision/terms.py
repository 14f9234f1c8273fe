"""The stored form of fitted learners. A saved model's raw prediction is the sum of its terms."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from fedbenefit.core.networks import logits
from fedbenefit.core.rows import Inputs, slots_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision import trees

_MAX_STANDARD_DEVIATIONS = 1000


@dataclass(frozen=True)
class ModelInputs:
    """The same rows in the client's own encoding and in the federation's."""

    own: Inputs
    own_encoding: Encoding
    federation: Inputs

    @classmethod
    def split(cls, inputs: Inputs, own_encoding: Encoding) -> Self:
        """From inputs in the own encoding followed by the federation's."""
        inputs = bounded(inputs)
        onehot = [entry for entry in own_encoding if entry["kind"] != "number"]
        n_dense, n_onehot = len(own_encoding) - len(onehot), len(onehot)
        slots = sum(map(slots_of, onehot))
        own = inputs.dense[:, :n_dense], np.minimum(inputs.onehot[:, :n_onehot], slots)
        rest = inputs.dense[:, n_dense:], inputs.onehot[:, n_onehot:] - slots
        return cls(Inputs(*own, slots), own_encoding, Inputs(*rest, inputs.slots - slots))


def bounded(inputs: Inputs) -> Inputs:
    """A number far from those that set its scale, such as a code, must not overflow a logit."""
    limit = _MAX_STANDARD_DEVIATIONS
    return replace(inputs, dense=inputs.dense.clip(-limit, limit))


class Term(ABC):
    """A further kind joins `_KINDS`."""

    key: ClassVar[str]
    """The name of its array in a stored model."""

    @abstractmethod
    def raw_predictions(self, inputs: ModelInputs) -> np.ndarray: ...

    @classmethod
    @abstractmethod
    def weighted_sum(cls, terms: list[Self], weights: np.ndarray) -> Self: ...

    @abstractmethod
    def parts(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self: ...


@dataclass(frozen=True, eq=False)
class _Linear(Term):
    coefficients: np.ndarray
    """With the intercept last."""

    @classmethod
    def weighted_sum(cls, terms: list[Self], weights: np.ndarray) -> Self:
        return cls(weights @ np.array([term.coefficients for term in terms]))

    def parts(self) -> dict[str, Any]:
        return {self.key: self.coefficients}

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        return cls(parts[cls.key])


class OwnLinear(_Linear):
    key = "own"

    def raw_predictions(self, inputs: ModelInputs) -> np.ndarray:
        return logits(self.coefficients, (), inputs.own)


class FederationLinear(_Linear):
    key = "shared"

    def raw_predictions(self, inputs: ModelInputs) -> np.ndarray:
        return logits(self.coefficients, (), inputs.federation)


@dataclass(frozen=True)
class Trees(Term):
    key = "trees"

    text: str
    """LightGBM's own format."""
    weight: float = 1.0

    def raw_predictions(self, inputs: ModelInputs) -> np.ndarray:
        if not self.weight:
            return np.zeros(len(inputs.own))
        matrix = trees.tree_inputs(inputs.own, inputs.own_encoding).matrix
        return self.weight * trees.raw_predictions(self.text, matrix)

    @classmethod
    def weighted_sum(cls, terms: list[Self], weights: np.ndarray) -> Self:
        (term,) = terms
        return cls(term.text, term.weight * float(weights[0]))

    def parts(self) -> dict[str, Any]:
        return {self.key: np.frombuffer(self.text.encode(), np.uint8), "tree_share": self.weight}

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        return cls(parts[cls.key].tobytes().decode(), parts["tree_share"])


_KINDS: tuple[type[Term], ...] = (OwnLinear, FederationLinear, Trees)


def combined(weighted_terms: Iterable[tuple[Term, float]]) -> tuple[Term, ...]:
    """The weighted sum, as one term of each kind."""
    pairs, result = list(weighted_terms), []
    for kind in _KINDS:
        if alike := [(term, weight) for term, weight in pairs if isinstance(term, kind)]:
            terms, weights = zip(*alike, strict=True)
            result.append(kind.weighted_sum(list(terms), np.array(weights)))
    return tuple(result)


def stored_terms(parts: Mapping[str, Any]) -> tuple[Term, ...]:
    return tuple(kind.from_parts(parts) for kind in _KINDS if len(parts.get(kind.key, ())))
