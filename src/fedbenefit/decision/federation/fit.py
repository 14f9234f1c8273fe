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
from fedbenefit.decision.federation.intercept import N_SUMS, Intercepts
from fedbenefit.decision.federation.statistics import HessianKind, Statistics

L2_PENALTY = 5.0
MAX_FOLDS = 10
"""The contributors are left out in at most this many sets."""
MAX_NEWTON_ROUNDS = 25
MAX_NEWTON_WIDTH = 400
_MIN_ROUNDS = 4  # the intercepts take one step per round
_ACCEPTABLE_DECREMENT = 1.0  # in deviance: what one useless input would add

Point = tuple[np.ndarray, Intercepts]
"""Coefficients by [model, input], with those models' intercepts."""
Round = Callable[[Mapping[str, Point], HessianKind], Mapping[str, Statistics]]
"""Asks each contributor for its statistics at its point."""
_Objective = Callable[[np.ndarray, HessianKind], Statistics]


def balanced_sets(sizes: Mapping[str, int], count: int) -> list[set[str]]:
    """Up to `count` sets of about equal total size. A large member is alone in its set."""
    sets: list[set[str]] = [set() for _ in range(min(len(sizes), count))]
    totals = np.zeros(len(sets))
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        smallest = totals.argmin()
        sets[smallest].add(name)
        totals[smallest] += sizes[name]
    return sets


def fit_federation(
    ask: Round,
    members: Sequence[frozenset[str]],
    used: np.ndarray,
    at_zero: Mapping[str, Statistics] | None = None,
) -> Point:
    """For each model, minimise Σ its members' profile losses + L2_PENALTY / 2 × ‖w‖².

    Parameters
    ----------
    ask
        Runs one round.
    members
        Each model's contributors.
    used
        Marks each model's inputs, by [model, input]. Any other keeps the coefficient 0.
    at_zero
        The replies for one model at the start, if they are known. They save the first round.

    Returns
    -------
    The coefficients and the intercepts.
    """
    names = sorted(frozenset().union(*members))
    models_of = {name: [i for i, own in enumerate(members) if name in own] for name in names}
    intercepts = Intercepts.initial(len(members))

    def objective(coefficients: np.ndarray, kind: HessianKind) -> Statistics:
        nonlocal intercepts, at_zero
        points = {name: (coefficients[i], intercepts.take(i)) for name, i in models_of.items()}
        replies, at_zero = at_zero or ask(points, kind), None
        total = Statistics(
            loss=L2_PENALTY / 2 * (coefficients**2).sum(1),
            intercept=np.zeros((len(members), N_SUMS)),
            gradient=L2_PENALTY * coefficients,
            hessian=np.zeros((len(members), *next(iter(replies.values())).hessian.shape[1:])),
        )
        for name, models in models_of.items():
            for key, part in vars(total).items():
                part[models] += getattr(replies[name], key)
        intercepts = intercepts.updated(total.intercept)
        total.gradient[~used] = 0
        if kind in ("each", "bound"):
            total.hessian[~(used[:, None] & used[..., None])] = 0
        return total

    start = np.zeros(used.shape)
    if used.shape[1] > MAX_NEWTON_WIDTH:
        coefficients = _lbfgs(objective, start)
    else:
        # With many contributors the models are alike, and one Hessian each serves them all.
        kind: HessianKind = "each" if len(models_of) <= MAX_FOLDS else "bound"
        coefficients = _newton(objective, start, kind)
    return coefficients, intercepts


def _newton(objective: _Objective, start: np.ndarray, kind: HessianKind) -> np.ndarray:
    """Newton's method with Armijo backtracking (Nocedal and Wright 2006, section 3.1)."""
    coefficients, (n_models, width) = start.copy(), start.shape
    loss = np.full(n_models, np.inf)
    step, decrement, length = np.zeros_like(start), np.zeros(n_models), np.ones(n_models)
    for done in range(1, MAX_NEWTON_ROUNDS + 1):
        trial = coefficients - length[:, None] * step
        at = objective(trial, kind)
        # The clients' losses have single precision.
        fell = at.loss <= loss - 1e-4 * length * decrement + 1e-6 * np.abs(at.loss)
        hessian = at.hessian[fell] + L2_PENALTY * np.eye(width)
        step[fell] = np.linalg.solve(hessian, at.gradient[fell][..., None])[..., 0]
        coefficients[fell], loss[fell] = trial[fell], at.loss[fell]
        decrement[fell] = (step * at.gradient).sum(1)[fell]
        length = np.where(fell, np.minimum(3 * length, 1), length / 4)
        if decrement.max() < 1e-3 and done >= _MIN_ROUNDS:
            break
    if decrement.max() > _ACCEPTABLE_DECREMENT:
        warnings.warn("The federation's model", ConvergenceWarning, stacklevel=2)
    return coefficients


def _lbfgs(objective: _Objective, start: np.ndarray) -> np.ndarray:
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
    for _ in range(_MIN_ROUNDS):
        objective(coefficients, "none")
    return coefficients
