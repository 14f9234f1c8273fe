"""A client's fairness limit: the rule is tuned within the folds, and then for the saved model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fedbenefit.decision.fairness.group_model import fit_group_model
from fedbenefit.decision.fairness.groups import ComparedGroups
from fedbenefit.decision.fairness.rule import (
    FairnessRule,
    RiskRange,
    cell_probabilities,
    known_groups,
    predicted_groups,
)
from fedbenefit.decision.fairness.thresholds import ThresholdProblem, budget, threshold_shifts
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.stacking import Stack
from fedbenefit.decision.training_data import RepeatedFolds, TrainingData

CURVE_LIMITS = (0.002, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 1.0)
"""The limits at which the trade-off is drawn. The last is none at all."""
_SCALES = np.append(0, 2.0 ** np.linspace(-2, 1, 49))
_BUDGET_TOLERANCE = 1.1


@dataclass(frozen=True, eq=False)
class GroupProbabilities:
    """P(group | inputs, label) for the client's rows, as far as the rule may know it."""

    out_of_fold: np.ndarray
    """By [repeat, row, group, label]."""
    fitted: np.ndarray
    """From the saved model, by [row, group, label]."""
    coefficients: np.ndarray | None = None
    """That model, for a blind rule."""

    @classmethod
    def of(cls, data: TrainingData, groups: ComparedGroups, goal: Goal) -> Self:
        if goal.attribute_at_decision:
            known = known_groups(groups.codes, int(groups.codes.max()) + 1)
            return cls(np.broadcast_to(known, (data.folds.n_repeats, *known.shape)), known)
        given_label = len(goal.notion.events[0]) == 1
        out_of_fold, coefficients = fit_group_model(data, groups.codes, given_label=given_label)
        return cls(out_of_fold, predicted_groups(data.inputs, coefficients), coefficients)


@dataclass(frozen=True, eq=False)
class ConstrainedDecisions:
    decisions: np.ndarray
    """Out of fold, by [repeat, row]."""
    decisions_by_limit: np.ndarray
    """The same for each of `CURVE_LIMITS`."""
    rule: FairnessRule | None
    """For the saved model, if it needs one."""
    fitted_shifts: np.ndarray
    """That rule's shift of each training row's threshold."""


@dataclass(frozen=True, eq=False)
class Constraint:
    goal: Goal
    groups: ComparedGroups
    probabilities: GroupProbabilities
    outcome: Outcome

    def cross_validate(
        self, stack: Stack, folds: RepeatedFolds, thresholds: np.ndarray, unconstrained: np.ndarray
    ) -> ConstrainedDecisions:
        """Tune a rule on the other folds' out-of-fold risks, and test it on each fold."""
        limits = [self.goal.limit or 0.0, *CURVE_LIMITS]
        decisions = np.empty((len(limits), *folds.of_row.shape), bool)
        on_all_rows = []
        for repeat, fold in np.ndindex(folds.n_repeats, folds.n_folds + 1):
            test, risk = folds.of_row[repeat] == fold, stack.predictions(repeat, fold)
            in_cell = cell_probabilities(risk, self.probabilities.out_of_fold[repeat])
            threshold = float(thresholds[repeat, fold])
            shifts = self._tune(risk, threshold, in_cell, ~test, limits)
            by_row = shifts @ in_cell[test].T * self._risk_range(threshold).holds(risk[test])
            decisions[:, repeat, test] = risk[test] - by_row > threshold
            if fold == folds.n_folds:
                on_all_rows.append(shifts[0])
        shift, fitted = np.mean(on_all_rows, 0), stack.fitted()
        threshold = float(thresholds[:, -1].mean())
        row_shifts = cell_probabilities(fitted, self.probabilities.fitted) @ shift
        row_shifts *= self._risk_range(threshold).holds(fitted)
        changed = np.mean(decisions[0] != unconstrained)
        scale = self._scale(fitted, threshold, row_shifts, changed)
        rule = self._rule(scale * shift, threshold)
        return ConstrainedDecisions(decisions[0], decisions[1:], rule, scale * row_shifts)

    def rule_for(self, risk: np.ndarray) -> FairnessRule | None:
        """The rule for another model, which gives the client's rows these risks."""
        in_cell = cell_probabilities(risk, self.probabilities.out_of_fold[0])
        all_rows = np.ones(len(risk), bool)
        threshold, limits = self.goal.threshold(self.outcome), [self.goal.limit or 0.0]
        return self._rule(self._tune(risk, threshold, in_cell, all_rows, limits)[0], threshold)

    def _tune(
        self,
        risk: np.ndarray,
        threshold: float,
        in_cell: np.ndarray,
        train: np.ndarray,
        limits: Sequence[float],
    ) -> np.ndarray:
        outcome, groups = self.outcome.take(train), self.groups.take(train)
        problem = ThresholdProblem(
            risk=risk[train],
            threshold=threshold,
            weights=outcome.weights,
            cells=groups.cells(outcome),
            cell_probabilities=in_cell[train],
            contrasts=groups.contrasts(outcome, self.goal.notion),
            blind=not self.goal.attribute_at_decision,
        )
        return threshold_shifts(problem, limits)

    def _scale(
        self, risk: np.ndarray, threshold: float, row_shifts: np.ndarray, changed: float
    ) -> float:
        """The factor nearest to 1 at which the saved rule changes as many decisions as the tested.

        Where many rows share a risk, the folds' mean shift can fall just short of them.
        """
        weights = self.outcome.weights
        margin = np.float32(risk - threshold)
        flips = (margin > np.outer(_SCALES, row_shifts)) != (margin > 0)
        mismatch = (np.abs(flips.mean(1) - changed) - 0.01 - 0.2 * changed).clip(0)
        allowed = budget(risk, threshold, weights, blind=not self.goal.attribute_at_decision)
        mismatch[flips @ (np.abs(margin) * weights) > _BUDGET_TOLERANCE * allowed] = np.inf
        best = np.flatnonzero(mismatch == mismatch.min())
        chosen = best[np.abs(_SCALES[best] - 1).argmin()]
        return float(_SCALES[chosen]) if flips[chosen].any() or _SCALES[chosen] == 1 else 0.0

    def _risk_range(self, threshold: float) -> RiskRange:
        return RiskRange.around(threshold, blind=not self.goal.attribute_at_decision)

    def _rule(self, shift: np.ndarray, threshold: float) -> FairnessRule | None:
        if not shift.any():
            return None
        if self.probabilities.coefficients is None:
            return FairnessRule(shift, attribute=self.groups.attribute, groups=self.groups.names)
        risk_range = self._risk_range(threshold)
        return FairnessRule(shift, self.probabilities.coefficients, risk_range=risk_range)
