"""A grid method against a client's best model alone, both at the client's limit.

The method has trained on the client's training rows, so both are tested on its held-out rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fedbenefit.core.models import Classifier, Model
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness.gaps import Gaps
from fedbenefit.decision.fairness.groups import Membership
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import paired_gain, score_differences
from fedbenefit.decision.measures import Predictions
from fedbenefit.decision.results import Record

_MIN_ROWS_PER_CLASS = 10


@dataclass(frozen=True)
class TrainedMethod:
    name: str
    models: Sequence[Classifier]
    """One per seed."""
    encoding: Encoding
    decisions: np.ndarray
    """As trained, by [seed, test row]."""


@dataclass(frozen=True, kw_only=True)
class MethodResult(Record):
    """One row of decision_methods.csv."""

    client: str
    objective: str
    method: str
    n_test: int
    fairness: str
    limit: float | None
    limit_enforced: bool
    attribute_at_decision: bool
    measure: str
    alone: float = np.nan
    joined: float = np.nan
    gain: float = np.nan
    low: float = np.nan
    high: float = np.nan
    gap_alone: float = np.nan
    gap_joined: float = np.nan
    as_trained: float = np.nan
    gap_as_trained: float = np.nan
    methods_tried: int
    verdict: str = "no_verdict"


class HoldoutComparison:
    """A client's training rows, and its held-out rows with their groups."""

    def __init__(
        self, training: CrossValidation, test: pd.DataFrame, membership: Membership, goal: Goal
    ) -> None:
        self._training, self._test, self._goal = training, test, goal
        self._outcome = goal.family.outcome(test)
        self._is_possible = (
            np.bincount(training.outcome.values, minlength=2).min() >= _MIN_ROWS_PER_CLASS
            and goal.family.limiting_count(self._outcome) > 0
        )
        self._constraint = training.constraint(goal) if self._is_possible else None
        self._gaps = self._codes = None
        if self._constraint:
            groups = membership.among(self._constraint.groups.names)
            self._gaps, self._codes = Gaps(groups, self._outcome, goal.notion), groups.codes
        if self._is_possible:
            self._inputs = encode(test, training.data.encoding)
            self._alone = (
                training.model(goal).saved.model.decide(self._inputs, self._codes)[None] > 0
            )

    def compare(self, method: TrainedMethod, n_methods: int, margin: float) -> MethodResult:
        """The interval covers rows and seeds, and is widened for `n_methods` (Bonferroni)."""
        goal, outcome = self._goal, self._outcome
        result = MethodResult(
            client=self._training.name,
            objective=self._training.membership.attribute,
            method=method.name,
            n_test=len(outcome),
            fairness=goal.fairness,
            limit=goal.limit,
            limit_enforced=self._constraint is not None,
            attribute_at_decision=goal.attribute_at_decision,
            measure=goal.measure.name,
            methods_tried=n_methods,
        )
        if not (self._is_possible and method.models):
            return result
        alone, joined, as_trained = (
            Predictions(decisions * 1.0, decisions)
            for decisions in (self._alone, self._within_limit(method), method.decisions > 0.5)
        )
        gain = paired_gain(goal.measure, alone, joined, outcome, inflation=1)
        error = gain.standard_error
        by_seed = outcome.average(score_differences(goal.measure, alone, joined, outcome))
        if len(by_seed) > 1:
            error = float(np.hypot(error, by_seed.std(ddof=1) / np.sqrt(len(by_seed))))
        half_width = -ndtri(0.025 / n_methods) * error
        result = replace(
            result,
            alone=self._score(alone),
            joined=self._score(joined),
            as_trained=self._score(as_trained),
            gap_alone=self._gap(alone),
            gap_joined=self._gap(joined),
            gap_as_trained=self._gap(as_trained),
            gain=gain.value,
            low=gain.value - half_width,
            high=gain.value + half_width,
        )
        is_less_fair = self._breaks_limit(joined) and not self._breaks_limit(alone)
        return replace(result, verdict=self._verdict(result, is_less_fair, margin))

    def _within_limit(self, method: TrainedMethod) -> np.ndarray:
        """Its decisions under the client's own rule. A method that brings a rule keeps that one."""
        networks = [m for m in method.models if isinstance(m, Model) and m.mix == (1.0,)]
        if len(networks) < len(method.models):
            return method.decisions > 0.5
        inputs = [encode(rows, method.encoding) for rows in (self._training.rows, self._test)]
        decisions = []
        for model in networks:
            training, test = (sigmoid(logits(model.weights[0], model.hidden, x)) for x in inputs)
            if self._constraint and (rule := self._constraint.rule_for(training)):
                test = test - rule.row_shifts(test, self._inputs, self._codes)
            decisions.append(test > self._goal.threshold(self._training.outcome))
        return np.array(decisions)

    def _score(self, predictions: Predictions) -> float:
        return float(self._goal.measure.score(self._outcome, predictions).mean())

    def _gap(self, predictions: Predictions) -> float:
        return float(self._gaps.largest(predictions.decisions)) if self._gaps else np.nan

    def _breaks_limit(self, predictions: Predictions) -> bool:
        if not self._gaps:
            return False
        return self._gaps.lower_bound(predictions.decisions) > (self._goal.limit or 0)

    def _verdict(self, result: MethodResult, is_less_fair: bool, margin: float) -> str:
        if max(result.alone, result.joined) <= self._goal.measure.guessing(self._outcome):
            return "no_verdict"
        if is_less_fair or result.high < 0:
            return "stay"
        if result.high < margin:
            return "little_gain"
        return "join" if result.low > 0 else "unclear"
