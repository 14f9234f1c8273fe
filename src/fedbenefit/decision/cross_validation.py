"""Cross-validating a client's models, alone and joined. Nothing here leaves the client."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fedbenefit.core.rows import Inputs
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.data.values import key_of
from fedbenefit.decision.fairness.constraint import Constraint, GroupProbabilities
from fedbenefit.decision.fairness.groups import Membership
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal, smoothed_mean
from fedbenefit.decision.learners import (
    BoostedTrees,
    Candidate,
    FineTunedFederation,
    Learner,
    ProportionalHazards,
    RidgeRegression,
)
from fedbenefit.decision.measures import Predictions
from fedbenefit.decision.model import SavedModel, SiteModel
from fedbenefit.decision.stacking import Stack
from fedbenefit.decision.training_data import SMALL, TrainingData, own_encoding, stratified_folds

_MIN_TIED_ROWS, _LARGE_TIE = 10, 50


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """One side of the comparison. No learner saw the row that it predicts."""

    predictions: Predictions
    """By [repeat, row], at the goal's limit."""
    unconstrained: Predictions
    """The same without a limit."""
    folds: np.ndarray
    """Each row's fold, by [repeat, row]."""


@dataclass(frozen=True, eq=False)
class CrossValidatedModel(OutOfFold):
    decisions_by_limit: np.ndarray
    """By [limit, repeat, row], for `CURVE_LIMITS`. It is empty without a limit."""
    saved: SavedModel
    """The same procedure, fitted on all rows."""


class CrossValidation:
    """One client's rows. It keeps what it has fitted, so further goals and federations are cheap.

    Parameters
    ----------
    name
        The client's name, from which its folds derive.
    rows
        Its table.
    kinds
        For each input column, `number` or `category`.
    family
        The kind of outcome.
    membership
        Each row's group.
    seed
        The study's seed.
    """

    def __init__(
        self,
        name: str,
        rows: pd.DataFrame,
        kinds: Mapping[str, str],
        family: Family,
        membership: Membership,
        seed: int,
    ) -> None:
        self.name, self.rows, self.kinds, self.seed = name, rows, kinds, seed
        self.family, self.outcome, self.membership = family, family.outcome(rows), membership
        self._offsets: dict[FederationModel, np.ndarray] = {}
        self._encoded: tuple[Encoding, Inputs] | None = None
        self._stacks: dict[FederationModel | None, Stack] = {}
        self._warm_start: np.ndarray | None = None
        self._group_probabilities: dict[tuple[str, bool], GroupProbabilities] = {}
        self._models: dict[tuple[Goal, FederationModel | None], CrossValidatedModel] = {}

    @cached_property
    def data(self) -> TrainingData:
        encoding, groups = own_encoding(self.rows, self.kinds), self.membership
        classes = np.where(self.outcome.weights > 0, self.outcome.labels, 2)
        strata = classes * (len(groups.names) + 1.0) + groups.codes
        folds = stratified_folds(strata, self.outcome.persons, self.seed, key_of(self.name))
        return TrainingData(encode(self.rows, encoding), encoding, self.outcome, self.family, folds)

    def offset(self, federation: FederationModel) -> np.ndarray:
        """The raw predictions of the federation's model."""
        if federation not in self._offsets:
            if not self._encoded or self._encoded[0] != federation.encoding:
                self._encoded = federation.encoding, encode(self.rows, federation.encoding)
            self._offsets[federation] = federation.raw_predictions_of(self._encoded[1])
        return self._offsets[federation]

    def constraint(self, goal: Goal) -> Constraint | None:
        """The goal's fairness limit, if it has one and two groups are large enough to carry it."""
        if goal.limit is None:
            return None
        groups = self.membership.large_groups(self.outcome, goal.notion)
        if groups.count < 2:
            return None
        key = goal.fairness, goal.attribute_at_decision
        if key not in self._group_probabilities:
            self._group_probabilities[key] = GroupProbabilities.of(self.data, groups, goal)
        return Constraint(goal, groups, self._group_probabilities[key], self.outcome)

    def model(self, goal: Goal, federation: FederationModel | None = None) -> CrossValidatedModel:
        """The client's best model with that federation, or alone."""
        if (goal, federation) not in self._models:
            self._models[goal, federation] = self._cross_validate(goal, federation)
        return self._models[goal, federation]

    @cached_property
    def _own_candidates(self) -> list[Candidate]:
        learners: list[Learner] = [RidgeRegression()]
        if self.outcome.follow_up:
            learners.append(ProportionalHazards())
        if len(self.outcome) >= SMALL and self.family.lightgbm_objective:
            learners.append(BoostedTrees())
        return [candidate for learner in learners for candidate in learner.fit(self.data)]

    def _stack(self, federation: FederationModel | None) -> Stack:
        if federation in self._stacks:
            return self._stacks[federation]
        candidates, prior = self._own_candidates, None
        if federation:
            learner = FineTunedFederation(federation, self.offset(federation), self._warm_start)
            fine_tuned, self._warm_start = learner.fit(self.data), learner.coefficients
            share = federation.n_rows / (federation.n_rows + self.outcome.size)
            prior = self._stack(None).prior_with(fine_tuned, share)
            candidates = candidates + fine_tuned
        self._stacks[federation] = Stack(candidates, self.data, prior)
        return self._stacks[federation]

    def _thresholds(self, goal: Goal, federation: FederationModel | None) -> np.ndarray:
        """By [repeat, fold]. A measure's threshold may depend on the client's base rate."""
        stack, folds = self._stack(federation), self.data.folds
        thresholds = np.full(stack.weights.shape[:2], goal.threshold(self.outcome))
        if not goal.measure.follows_base_rate:
            return thresholds
        for repeat, fold in np.ndindex(thresholds.shape):
            train = folds.of_row[repeat] != fold
            outcome = self.outcome.take(train)
            base_rate = smoothed_mean(outcome)
            if federation:
                # The joined model's risks estimate it better than a few labels do.
                expected = federation.expected_mean(outcome, stack.predictions(repeat, fold)[train])
                share = stack.weights[repeat, fold, len(self._own_candidates) :].sum()
                base_rate += share * (expected - base_rate)
            thresholds[repeat, fold] = goal.measure.threshold(base_rate)
        return thresholds

    def _cross_validate(
        self, goal: Goal, federation: FederationModel | None
    ) -> CrossValidatedModel:
        stack, folds, constraint = self._stack(federation), self.data.folds, self.constraint(goal)
        values, thresholds = np.empty(folds.of_row.shape), self._thresholds(goal, federation)
        for repeat, fold in np.ndindex(folds.n_repeats, folds.n_folds):
            test = folds.of_row[repeat] == fold
            values[repeat, test] = stack.predictions(repeat, fold)[test]
        unconstrained = values > np.take_along_axis(thresholds, folds.of_row, 1)
        fitted, threshold = stack.fitted(), float(thresholds[:, -1].mean())

        decisions, by_limit = unconstrained, np.zeros((0, *values.shape), bool)
        rule, shifts = None, np.zeros(len(fitted))
        if constraint:
            tested = constraint.cross_validate(stack, folds, thresholds, unconstrained)
            decisions, by_limit, rule = tested.decisions, tested.decisions_by_limit, tested.rule
            shifts = tested.fitted_shifts

        tied = _tied_rows(fitted, shifts, unconstrained)
        decisions = np.where(tied, fitted - shifts > threshold, decisions)
        unconstrained = np.where(tied, fitted > threshold, unconstrained)
        if constraint:
            by_limit[-1] = unconstrained
        model = SiteModel(
            own_encoding=self.data.encoding,
            terms=stack.terms(),
            threshold=threshold,
            rule=rule,
            family=self.family,
        )
        encoding = self.data.encoding + (federation.encoding if federation else [])
        return CrossValidatedModel(
            Predictions(values, decisions),
            Predictions(values, unconstrained),
            folds.of_row,
            by_limit,
            SavedModel(model, encoding),
        )


def _tied_rows(fitted: np.ndarray, shifts: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Marks the rows that share their risk with many others, and so take the saved decision.

    Each fold scores such rows a little differently. So the folds can flag a part of them, which
    the saved model cannot.
    """
    pairs = (fitted + 1j * shifts).round(5)  # as complex numbers, pairs sort quickly
    _, tie, size = np.unique(pairs, return_inverse=True, return_counts=True)
    # Where the folds disagree without any rule, the saved decision follows these rows' own
    # labels and would flatter the score. That is negligible only where they are many.
    flagged = np.bincount(tie, decisions.mean(0)) / size
    folds_agree = np.abs(flagged - 0.5) > 0.49
    return ((size >= _MIN_TIED_ROWS) & (folds_agree | (size >= max(_LARGE_TIE, len(fitted) / 10))))[
        tie
    ]
