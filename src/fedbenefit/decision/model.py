"""The model that a client takes home: its stacked learners, and the rule that keeps its limit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fedbenefit.core.models import Classifier
from fedbenefit.core.rows import Inputs
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.fairness.rule import FairnessRule
from fedbenefit.decision.families import Binomial, Family, Gaussian
from fedbenefit.decision.survival import Cox
from fedbenefit.decision.terms import ModelInputs, Term, stored_terms

FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Binomial, Gaussian, Cox)}


@dataclass(frozen=True, kw_only=True)
class SiteModel(Classifier):
    """Its inputs are those of the client's own encoding, followed by the federation's."""

    kind = "site"

    own_encoding: Encoding
    terms: tuple[Term, ...]
    threshold: float
    rule: FairnessRule | None = None
    family: Family = field(default_factory=Binomial)

    @property
    def attribute(self) -> str:
        """The attribute that its rule reads, if any."""
        return self.rule.attribute if self.rule else ""

    @property
    def groups(self) -> list[str]:
        """That attribute's groups."""
        return self.rule.groups if self.rule else []

    def risk(self, inputs: Inputs) -> np.ndarray:
        """Each row's expected outcome, before any fairness rule."""
        split = ModelInputs.split(inputs, self.own_encoding)
        raw = np.sum([term.raw_predictions(split) for term in self.terms], axis=0)
        return self.family.inverse_link(raw)

    def decide(self, inputs: Inputs, groups: np.ndarray | None = None) -> np.ndarray:
        """`groups` has each row's place in `self.groups`, or -1."""
        risk = self.risk(inputs)
        if self.rule and len(risk):
            own = ModelInputs.split(inputs, self.own_encoding).own
            risk = risk - self.rule.row_shifts(risk, own, groups)
        return (risk > self.threshold).astype(np.float32)

    def parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        parts = {"own_encoding": self.own_encoding, "threshold": self.threshold}
        parts["family"] = {"name": self.family.name, **vars(self.family)}
        for term in self.terms:
            parts |= term.parts()
        if self.rule:
            parts |= self.rule.parts()
        arrays = {key: value for key, value in parts.items() if isinstance(value, np.ndarray)}
        return {key: value for key, value in parts.items() if key not in arrays}, arrays

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        settings = dict(parts.get("family", {"name": Binomial.name}))
        return cls(
            family=FAMILIES[settings.pop("name")](**settings),
            own_encoding=parts["own_encoding"],
            terms=stored_terms(parts),
            threshold=parts["threshold"],
            rule=FairnessRule.from_parts(parts),
        )


@dataclass(frozen=True)
class SavedModel:
    """A model with the encoding that turns rows into its inputs."""

    model: SiteModel
    encoding: Encoding
