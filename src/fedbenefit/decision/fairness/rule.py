"""A saved model's fairness rule: how far each new row's threshold moves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fedbenefit.core.networks import sigmoid
from fedbenefit.core.rows import Inputs

_MAX_ODDS_RATIO = 9.0


@dataclass(frozen=True)
class RiskRange:
    """The risks at which a rule may change a decision."""

    low: float = 0.0
    high: float = 1.0

    @classmethod
    def around(cls, threshold: float, *, blind: bool) -> Self:
        """A guess at someone's group must not flag them at a negligible risk, or the reverse."""
        if not blind:
            return cls()
        odds = threshold / (1 - threshold) * np.array([1 / _MAX_ODDS_RATIO, _MAX_ODDS_RATIO])
        return cls(*(odds / (1 + odds)).tolist())

    def holds(self, risk: np.ndarray) -> np.ndarray:
        return (self.low <= risk) & (risk <= self.high)


@dataclass(frozen=True, eq=False)
class FairnessRule:
    """It reads each row's group if it has an `attribute`. Otherwise it is *blind*, and guesses."""

    threshold_shift: np.ndarray
    """One per cell. A row's threshold moves by their mean, under its cells' probabilities."""
    group_model: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """For a blind rule: the coefficients for `predicted_groups`."""
    attribute: str = ""
    groups: list[str] = field(default_factory=list)
    risk_range: RiskRange = RiskRange()

    def row_shifts(self, risk: np.ndarray, inputs: Inputs, codes: np.ndarray | None) -> np.ndarray:
        """`codes` has each row's place in `groups`, if the rule reads it."""
        if codes is not None and self.attribute:
            probabilities = known_groups(codes, len(self.threshold_shift) // 2)
        else:
            probabilities = predicted_groups(inputs, self.group_model)
        shifts = cell_probabilities(risk, probabilities) @ self.threshold_shift
        return shifts * self.risk_range.holds(risk)

    def parts(self) -> dict[str, Any]:
        arrays = {"tilt": self.threshold_shift, "group_weights": self.group_model}
        names = {"attribute": self.attribute, "groups": self.groups}
        return {**arrays, **names, "risk_range": vars(self.risk_range)}

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self | None:
        if not np.any(parts.get("tilt", ())):
            return None
        risk_range = RiskRange(**parts.get("risk_range", {}))
        shift, model = parts["tilt"], parts["group_weights"]
        return cls(shift, model, parts["attribute"], parts["groups"], risk_range)


def cell_probabilities(risk: np.ndarray, of_groups: np.ndarray) -> np.ndarray:
    """P(cell | inputs) by [row, cell], from P(group | inputs, label) by [row, group, label]."""
    return (of_groups * np.column_stack([1 - risk, risk])[:, None]).reshape(len(risk), -1)


def known_groups(codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Probabilities of 0 and 1 by [row, group, label]. A row with another code is in no group."""
    return np.repeat((codes[:, None] == np.arange(n_groups))[..., None], 2, axis=2).astype(float)


def predicted_groups(inputs: Inputs, coefficients: np.ndarray) -> np.ndarray:
    """By [row, group, label], from coefficients by [input, group]. The label is input 0."""
    return normalised(inputs.project(coefficients[1:-1]) + coefficients[-1], coefficients[0])


def normalised(logits: np.ndarray, label_effect: np.ndarray) -> np.ndarray:
    """From each group's logit against the rest at label 0, to probabilities that sum to 1."""
    each = sigmoid(np.stack([logits, logits + label_effect], axis=-1)) + 1e-9
    return each / each.sum(-2, keepdims=True)
