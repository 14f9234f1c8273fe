"""A site's own rows, made ready for the comparison. Nothing here leaves the site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fedbenefit.core.networks import logits
from fedbenefit.core.rows import Inputs
from fedbenefit.core.splits import Folds
from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.data.encoding import Encoding, encode, fit_encoding
from fedbenefit.data.values import key_of
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.learners import Learners, Linear
from fedbenefit.decision.model import SiteModel, blind_chances, bounded, known_chances
from fedbenefit.decision.rule import large_groups
from fedbenefit.decision.sides import Groups, Side, as_saved, fold_mixes, side_of


@dataclass(frozen=True, eq=False)
class Shared:
    """A model of the federation that has seen none of the site's rows."""

    encoding: Encoding
    weights: np.ndarray


@dataclass(frozen=True)
class Attribute:
    """The attribute that the site cares about. Without one, all rows are in no group."""

    name: str
    codes: np.ndarray
    groups: list[str]


class Site:
    """It keeps what it has fitted, so that further goals and federations cost little."""

    def __init__(
        self,
        name: str,
        rows: pd.DataFrame,
        kinds: Mapping[str, str],
        attribute: Attribute,
        seed: int,
    ) -> None:
        self.name, self.rows, self.kinds, self.attribute = name, rows, kinds, attribute
        self.labels, self.seed = rows[LABEL].to_numpy(np.uint8), seed
        self.persons = pd.factorize(rows[PERSON])[0] if PERSON in rows else np.arange(len(rows))
        self._fitted: dict[Shared | None, tuple[np.ndarray, np.ndarray, Linear | None]] = {}
        self._offsets: dict[Shared, np.ndarray] = {}
        self._sides: dict[tuple[Goal, Shared | None], Side] = {}
        self._chances: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def folds(self) -> np.ndarray:
        """By [draw, row]. A small site's answer depends on the draw, so it gets several."""
        strata = self.labels * (len(self.attribute.groups) + 1.0) + self.attribute.codes
        draws = range(int(np.clip(8000 // len(self.rows), 1, 12)))
        folds = Folds(5, self.seed)
        return np.array([folds.deal(strata, self.persons, key_of(self.name), i) for i in draws])

    @cached_property
    def encoding(self) -> Encoding:
        return own_encoding(self.rows, self.kinds)

    @cached_property
    def learners(self) -> Learners:
        return Learners(encode(self.rows, self.encoding), self.encoding, self.labels, self.folds)

    def offset(self, shared: Shared) -> np.ndarray:
        """The logits of the federation's model."""
        if shared not in self._offsets:
            inputs = bounded(encode(self.rows, shared.encoding))
            self._offsets[shared] = logits(shared.weights, (), inputs)
        return self._offsets[shared]

    def large_groups(self, goal: Goal) -> list[int]:
        return large_groups_of(self.attribute, self.labels, goal)

    def groups(self, goal: Goal) -> Groups | None:
        """The groups that are held to the goal's limit, if there are two."""
        large = self.large_groups(goal)
        if goal.limit is None or len(large) < 2:
            return None
        codes = self.codes_among(large)
        if goal.attribute_at_decision:
            known = known_chances(codes, int(codes.max()) + 1)
            by_draw = np.broadcast_to(known, (len(self.folds), *known.shape))
            return Groups(codes, len(large), by_draw, known)
        if goal.fairness not in self._chances:
            by_label = len(goal.notion.events[0]) == 1
            n_groups = int(codes.max()) + 1
            self._chances[goal.fairness] = self.learners.group_chances(codes, n_groups, by_label)
        fitted = self.group_chances(goal, self.learners.inputs)
        return Groups(codes, len(large), self._chances[goal.fairness][0], fitted)

    def group_chances(self, goal: Goal, inputs: Inputs) -> np.ndarray:
        """For new rows, after `groups`."""
        return blind_chances(inputs, self._chances[goal.fairness][1])

    def codes_among(self, chosen: list[int], codes: np.ndarray | None = None) -> np.ndarray:
        """Each row's place among the chosen groups. Any other row comes after them."""
        places = np.full(len(self.attribute.groups) + 1, len(chosen))
        places[chosen] = range(len(chosen))
        return places[self.attribute.codes if codes is None else codes]

    def side(self, goal: Goal, shared: Shared | None, like: Shared | None = None) -> Side:
        """Joined with the federation that trained `shared`, or alone.

        `like` is a similar model that has had its turn, and whose fits give this one a start.
        """
        if shared not in self._fitted:
            scores, linear = self.learners.alone, None
            if shared:
                start = self._fitted[like][2] if like else None
                linear = self.learners.linear(self.offset(shared), start)
                scores = np.dstack([scores, linear.logits])
            self._fitted[shared] = scores, fold_mixes(scores, self.labels, self.folds), linear
        if (goal, shared) not in self._sides:
            (scores, mixes, linear), groups = self._fitted[shared], self.groups(goal)
            side = side_of(scores, mixes, self.labels, self.folds, goal, groups)
            parts = [self.learners.own.fitted, self.learners.trees[2]]
            fitted = np.column_stack([*parts, linear.fitted] if linear else parts)
            self._sides[goal, shared] = as_saved(side, fitted, self.labels, goal, groups)
        return self._sides[goal, shared]

    def model(self, goal: Goal, shared: Shared | None, side: Side) -> SiteModel:
        """The side's learners, fitted on all rows."""
        own, trees, linear = self.learners.own, self.learners.trees[1], self._fitted[shared][2]
        n = own.weights.shape[1]
        model = SiteModel(
            own_encoding=self.encoding,
            threshold=goal.threshold(self.labels),
            own=own.weights @ side.mix[:n],
            trees=np.frombuffer(trees.encode(), np.uint8),
            tree_share=float(side.mix[n]),
            tilt=side.tilt,
        )
        if shared and linear:
            mix = side.mix[n + 1 :]
            joined = model.own + linear.weights @ mix
            model = replace(model, own=joined, shared=mix.sum() * shared.weights)
        if not side.tilt.any():
            return model
        large = self.large_groups(goal)
        if goal.attribute_at_decision:
            names = [self.attribute.groups[z] for z in large]
            return replace(model, attribute=self.attribute.name, groups=names)
        return replace(model, group_weights=self._chances[goal.fairness][1])


def large_groups_of(attribute: Attribute, labels: np.ndarray, goal: Goal) -> list[int]:
    return large_groups(counts_of(attribute, labels)[:-1], goal.notion).tolist()


def counts_of(attribute: Attribute, labels: np.ndarray) -> np.ndarray:
    """Rows by [group, label]. The last group is the unknown one."""
    size = len(attribute.groups) + 1
    return np.bincount(attribute.codes % size * 2 + labels, minlength=2 * size).reshape(-1, 2)


def own_encoding(rows: pd.DataFrame, kinds: Mapping[str, str]) -> Encoding:
    roles = {name: "standard" if k == "number" else k for name, k in kinds.items()}
    binned = {name: "bins" for name, kind in kinds.items() if kind == "number"}
    bins = fit_encoding(rows, binned, bins=int(np.clip(len(rows) // 100, 3, 16)))
    return fit_encoding(rows, roles) + [e for e in bins if e["kind"] == "bins"]
