"""A grid method against a site's best alone, both at the site's limit.

The method has trained on the site's training rows, so both are tested on its held-out rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fedbenefit.core.models import Classifier, Model
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.decision import evidence
from fedbenefit.decision.assessment import LEAST_OF_A_CLASS
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.model import known_chances
from fedbenefit.decision.rule import cell_chances, contrasts, tilts
from fedbenefit.decision.sides import Groups
from fedbenefit.decision.site import Site


@dataclass(frozen=True)
class Challenger:
    models: Sequence[Classifier]
    """One a seed."""
    encoding: Encoding
    decisions: np.ndarray
    """As trained, by [seed, test row]."""


class Contest:
    """A site of training rows, and its held-out rows with their groups."""

    def __init__(self, site: Site, test: pd.DataFrame, codes: np.ndarray, goal: Goal) -> None:
        self.site, self.test, self.goal = site, test, goal
        self.labels = test[LABEL].to_numpy(np.uint8)
        self.persons = pd.factorize(test[PERSON])[0] if PERSON in test else np.arange(len(test))
        self.is_possible = (
            np.bincount(site.labels, minlength=2).min() >= LEAST_OF_A_CLASS
            and len(set(self.labels.tolist())) == 2
        )
        self.groups = site.groups(goal) if self.is_possible else None
        if not self.is_possible:
            return
        large = site.large_groups(goal)
        self.codes = site.codes_among(large, codes)
        model, inputs = site.model(goal, None, site.side(goal, None)), encode(test, site.encoding)
        known = self.codes if goal.attribute_at_decision else None
        self.alone = model.decide(inputs, known)[None] > 0
        if self.groups and goal.attribute_at_decision:
            self.chances = known_chances(self.codes, self.groups.chances.shape[2])
        elif self.groups:
            self.chances = site.group_chances(goal, inputs)

    def against(self, challenger: Challenger, tried: int, margin: float) -> dict[str, Any]:
        """The interval is widened for the number of methods `tried` (Bonferroni)."""
        row: dict[str, Any] = {"n_test": len(self.labels), "limit_enforced": bool(self.groups)}
        if not (self.is_possible and challenger.models):
            return row | {"verdict": "no_verdict"}
        as_trained = challenger.decisions > 0.5
        sides = {"alone": self.alone, "joined": self._held(challenger), "as_trained": as_trained}
        broken = {}
        for name, decisions in sides.items():
            row[name] = float(self.goal.score(self.labels, decisions).mean())
            if self.groups:
                groups = Groups(self.codes, self.groups.count, self.chances)
                row[f"gap_{name}"], low = evidence.gap(
                    decisions, self.labels, self.persons, groups, self.goal
                )
                broken[name] = low > (self.goal.limit or 0)
        weights = self.goal.class_weights(self.labels)
        better = (sides["joined"] == self.labels).astype(float) - (self.alone == self.labels)
        better *= weights[self.labels]
        gain, error = evidence.paired(better, self.persons, weights @ weights, dependence=1)
        if len(better) > 1:
            error = float(np.hypot(error, better.mean(1).std(ddof=1) / np.sqrt(len(better))))
        half = -ndtri(0.025 / tried) * error
        row |= {"gain": gain, "low": gain - half, "high": gain + half}
        is_less_fair = broken.get("joined", False) and not broken["alone"]
        return row | {"verdict": self._verdict(row, is_less_fair, margin)}

    def _held(self, challenger: Challenger) -> np.ndarray:
        """Its decisions under the site's own rule. A method that brings a rule keeps that one."""
        if not all(isinstance(m, Model) and m.mix == (1.0,) for m in challenger.models):
            return challenger.decisions > 0.5
        site, threshold = self.site, self.goal.threshold(self.site.labels)
        both = [encode(rows, challenger.encoding) for rows in (site.rows, self.test)]
        decisions = []
        for model in challenger.models:
            assert isinstance(model, Model)
            train, test = (sigmoid(logits(model.weights[0], model.hidden, x)) for x in both)
            if self.groups:
                cells = 2 * self.groups.codes + site.labels
                contrast = contrasts(cells, self.groups.count, self.goal.notion)
                in_cell = cell_chances(train, self.groups.chances[0])
                limits, blind = [self.goal.limit or 0], not self.goal.attribute_at_decision
                (tilt,) = tilts(train, in_cell, cells, contrast, threshold, limits, blind)
                test = test - cell_chances(test, self.chances) @ tilt
            decisions.append(test > threshold)
        return np.array(decisions)

    def _verdict(self, row: dict[str, Any], is_less_fair: bool, margin: float) -> str:
        if max(row["alone"], row["joined"]) <= self.goal.guessing(self.labels):
            return "no_verdict"
        if is_less_fair or row["high"] < 0:
            return "stay"
        if row["high"] < margin:
            return "little_gain"
        return "join" if row["low"] > 0 else "unclear"
