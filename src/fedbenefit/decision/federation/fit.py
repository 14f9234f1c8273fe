"""The server's side of the federation's fit: ridge regressions from the contributors' sums.

It follows GLORE (Wu et al. 2012), but each client solves for its own intercept, so differences in
base rate do not distort the coefficients. Several models are fitted at once. Each leaves out some
contributors, so that a client is tested against a model that has seen none of its rows.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.decision.federation.statistics import HessianKind, Statistics

L2_PENALTY = 5.0
MAX_FOLDS = 10
MAX_NEWTON_ROUNDS = 25
MAX_NEWTON_WIDTH = 400
_ACCEPTABLE_DECREMENT = 1.0  # in deviance: what one useless input would add

Round = Callable[[Mapping[str, np.ndarray], HessianKind], Mapping[str, Statistics]]
"""Asks each contributor for its statistics at its coefficients, by [model, input]."""
_Objective = Callable[[np.ndarray, HessianKind], Statistics]


def contributor_folds(sizes: Mapping[str, int]) -> list[set[str]]:
    """The sets that are left out in turn. They have about equal size, so a large one is alone."""
    folds: list[set[str]] = [set() for _ in range(min(len(sizes), MAX_FOLDS))]
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        min(folds, key=lambda fold: sum(sizes[member] for member in fold)).add(name)
    return folds


def fit_federation(
    ask: Round, members: Sequence[frozenset[str]], sizes: Mapping[str, int], width: int
) -> np.ndarray:
    """For each model, minimise Σ its members' profile losses + L2_PENALTY / 2 × ‖w‖².

    Parameters
    ----------
    ask
        Runs one round.
    members
        Each model's contributors.
    sizes
        Each contributor's number of rows.
    width
        The number of inputs.

    Returns
    -------
    The coefficients by [model, input], with the members' mean intercept last.
    """
    models_of = {
        name: [i for i, own in enumerate(members) if name in own] for name in sorted(sizes)
    }
    models_of = {name: models for name, models in models_of.items() if models}

    def objective(coefficients: np.ndarray, kind: HessianKind) -> Statistics:
        replies = ask({name: coefficients[models] for name, models in models_of.items()}, kind)
        total = Statistics(
            loss=L2_PENALTY / 2 * (coefficients**2).sum(1),
            intercept=np.zeros(len(members)),
            gradient=L2_PENALTY * coefficients,
            hessian=np.zeros((len(members), *next(iter(replies.values())).hessian.shape[1:])),
        )
        for name, models in models_of.items():
            for key, part in vars(total).items():
                part[models] += getattr(replies[name], key)
        return total

    start = np.zeros((len(members), width))
    if width > MAX_NEWTON_WIDTH:
        coefficients, intercepts = _lbfgs(objective, start)
    else:
        # With many contributors the models are alike, and one Hessian each serves them all.
        kind: HessianKind = "each" if len(models_of) <= MAX_FOLDS else "bound"
        coefficients, intercepts = _newton(objective, start, kind)
    rows = [sum(sizes[name] for name in own) for own in members]
    return np.column_stack([coefficients, intercepts / rows])


def _newton(objective: _Objective, start: np.ndarray, kind: HessianKind) -> tuple[np.ndarray, ...]:
    """Newton's method with Armijo backtracking (Nocedal and Wright 2006, section 3.1)."""
    coefficients, (n_models, width) = start.copy(), start.shape
    loss, intercepts = np.full(n_models, np.inf), np.zeros(n_models)
    step, decrement, length = np.zeros_like(start), np.zeros(n_models), np.ones(n_models)
    for _ in range(MAX_NEWTON_ROUNDS):
        trial = coefficients - length[:, None] * step
        at = objective(trial, kind)
        # The clients' losses have single precision.
        fell = at.loss <= loss - 1e-4 * length * decrement + 1e-6 * np.abs(at.loss)
        hessian = at.hessian[fell] + L2_PENALTY * np.eye(width)
        step[fell] = np.linalg.solve(hessian, at.gradient[fell][..., None])[..., 0]
        coefficients[fell], loss[fell] = trial[fell], at.loss[fell]
        intercepts[fell], decrement[fell] = at.intercept[fell], (step * at.gradient).sum(1)[fell]
        length = np.where(fell, np.minimum(3 * length, 1), length / 4)
        if decrement.max() < 1e-3:
            break
    if decrement.max() > _ACCEPTABLE_DECREMENT:
        warnings.warn("The federation's model", ConvergenceWarning, stacklevel=2)
    return coefficients, intercepts


def _lbfgs(objective: _Objective, start: np.ndarray) -> tuple[np.ndarray, ...]:
    """L-BFGS on all models at once, with the inputs scaled by the Hessian's diagonal."""
    scale = (objective(start, "diagonal").hessian + L2_PENALTY) ** -0.5

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        at = objective(flat.reshape(start.shape) * scale, "none")
        return at.loss.sum(), (at.gradient * scale).ravel()

    options = {"maxfun": 200, "maxcor": 20, "ftol": 2e-6}
    found = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    if not found.success and found.jac @ found.jac > _ACCEPTABLE_DECREMENT * len(start):
        warnings.warn("The federation's model", ConvergenceWarning, stacklevel=2)
    coefficients = found.x.reshape(start.shape) * scale
    return coefficients, objective(coefficients, "none").intercept
