"""The learners that a client's models are stacked from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from fedbenefit.decision import trees
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.survival import Poisson, exposures
from fedbenefit.decision.terms import FederationLinear, OwnLinear, Term, Trees
from fedbenefit.decision.training_data import L2_PENALTIES, TrainingData

_INTERCEPT_STEPS = 8


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted learner, at one setting of its hyperparameters."""

    name: str
    out_of_fold: np.ndarray
    """Raw predictions by [repeat, row], each from a fit that did not see the row."""
    fitted: np.ndarray
    """Raw predictions per row, from the fit on all rows."""
    terms: tuple[Term, ...]
    """That fit, to be saved."""


class Learner(ABC):
    @abstractmethod
    def fit(self, data: TrainingData) -> list[Candidate]:
        """Fit on each fold's training rows, and on all rows."""


class RidgeRegression(Learner):
    """One candidate for each of `L2_PENALTIES`."""

    def fit(self, data: TrainingData) -> list[Candidate]:
        return _ridge_candidates("ridge", data, _ridge_path(data))


class ProportionalHazards(Learner):
    """For a time to an event, it learns from all of the follow-up, censored rows too.

    It is a ridge Poisson regression with each row's cumulative hazard as its exposure, which
    approximates Cox's model. The intercept is then fitted to the status at the horizon.
    """

    def fit(self, data: TrainingData) -> list[Candidate]:
        follow_up, n_fits = data.outcome.follow_up, data.row_weights.shape[1]
        assert follow_up
        exposure = exposures(follow_up).clip(1e-9)
        train = data.folds.train * (exposure * follow_up.weights)[:, None]
        coefficients = data.solver.fit(
            Poisson(),
            (follow_up.event / exposure).astype(np.float32),
            train.repeat(len(L2_PENALTIES), 1),
            np.tile(L2_PENALTIES, n_fits),
        )
        raw, weights = data.solver.raw_predictions(coefficients), data.row_weights
        weights = weights.repeat(len(L2_PENALTIES), 1)
        for _ in range(_INTERCEPT_STEPS):
            gradient, hessian = data.family.gradient_hessian(data.outcome.values[:, None], raw)
            step = ((gradient * weights).sum(0) / ((hessian * weights).sum(0) + 1e-6)).clip(-1, 1)
            raw, coefficients[-1] = raw - step, coefficients[-1] - step
        return _ridge_candidates(
            "hazards", data, coefficients.reshape(len(coefficients), n_fits, -1)
        )


class BoostedTrees(Learner):
    def fit(self, data: TrainingData) -> list[Candidate]:
        inputs = trees.tree_inputs(data.inputs, data.encoding)
        boosters = trees.fit_boosters(data.family, inputs, data.outcome, data.folds.train)
        out_of_fold = np.empty(data.folds.of_row.shape)
        for fit, booster in enumerate(boosters):
            repeats, rows = np.nonzero(data.folds.fit_of_row == fit)
            out_of_fold[repeats, rows] = trees.raw_predictions(booster, inputs.matrix[rows])
        fitted = trees.raw_predictions(booster, inputs.matrix)
        return [Candidate("trees", out_of_fold, fitted, (Trees(booster.model_to_string()),))]


class FineTunedFederation(Learner):
    """Ridge regressions with the federation's raw predictions as their offset.

    The last candidate changes little but the intercept, as far as the clients' intercepts vary.
    """

    def __init__(
        self, model: FederationModel, offset: np.ndarray, warm_start: np.ndarray | None = None
    ) -> None:
        self.model, self.offset = model, offset
        self.coefficients = warm_start
        """After `fit`, the solution. That of a similar model saves steps."""

    def fit(self, data: TrainingData) -> list[Candidate]:
        self.coefficients = _ridge_path(
            data,
            self.coefficients,
            offset=self.offset,
            intercept_penalty=1 / self.model.intercept_variance,
        )
        return [
            Candidate(
                own.name,
                own.out_of_fold + self.offset,
                own.fitted + self.offset,
                (*own.terms, FederationLinear(self.model.coefficients)),
            )
            for own in _ridge_candidates("federation and ridge", data, self.coefficients)
        ]


def _ridge_path(data: TrainingData, start: np.ndarray | None = None, **options: Any) -> np.ndarray:
    """Coefficients by [input, fit, penalty]."""
    n_fits = data.row_weights.shape[1]
    coefficients = data.solver.fit(
        data.family,
        data.outcome.values,
        data.row_weights.repeat(len(L2_PENALTIES), 1) / data.dispersion,
        np.tile(L2_PENALTIES, n_fits) / data.null_dispersion,
        start=None if start is None else start.reshape(len(start), -1),
        **options,
    )
    return coefficients.reshape(len(coefficients), n_fits, -1)


def _ridge_candidates(name: str, data: TrainingData, coefficients: np.ndarray) -> list[Candidate]:
    fitted = data.solver.raw_predictions(coefficients[:, -1])
    return [
        Candidate(
            f"{name}, penalty {penalty:g}",
            data.folds.out_of_fold(data.solver.raw_predictions(coefficients[..., i])),
            fitted[:, i],
            (OwnLinear(coefficients[:, -1, i]),),
        )
        for i, penalty in enumerate(L2_PENALTIES)
    ]
