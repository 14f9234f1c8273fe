"""The federation's models: ridge logistic regressions fitted from the sites' sums (GLORE).

Each leaves out a group of sites, so a site's own has seen none of its rows. Every site has its own
bias, which it solves for by itself, so differences in base rate do not distort the weights.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.core.rows import Inputs

STRENGTH = 5.0
MOST_GROUPS = 10
NEWTON_ROUNDS = 25
_CLOSE_ENOUGH = 1.0  # in deviance: what one useless input would add
WIDEST_NEWTON = 400
_SUREST = 40  # a logit; twice as much still has an exponential in single precision


@dataclass(frozen=True)
class Sums:
    """One site's reply in a round, by model. They are sums over its rows, at its best bias."""

    loss: np.ndarray
    bias: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray
    """A Hessian for each model, one that bounds them all, or only that one's diagonal."""


Round = Callable[[Mapping[str, np.ndarray], str], Mapping[str, Sums]]
"""From each site's weights by [model, input], and the kind of curvature wanted, to the replies."""


class Contribution:
    """A site's side of the rounds. Single precision is enough for all but the curvature."""

    def __init__(self, inputs: Inputs, labels: np.ndarray) -> None:
        self.x, self.labels = inputs.sparse().astype(np.float32), labels.astype(np.float32)

    def sums(self, weights: np.ndarray, curvature: str) -> Sums:
        """`curvature` is `each`, `bound`, `diagonal` or `none`."""
        share = self.labels.mean()
        logits = np.ascontiguousarray((self.x @ weights.T.astype(np.float32)).T)
        # Nearly right if the logits are normal, which saves half the steps.
        widening = np.sqrt(1 + np.pi / 8 * logits[:, ::16].var(1, keepdims=True))
        bias = np.log(share / (1 - share)) * widening - logits.mean(1, keepdims=True)
        logits += bias
        logits.clip(-_SUREST, _SUREST, out=logits)
        risk, moved, step = _levelled(logits, share)
        spread, errors = risk * (1 - risk), risk - self.labels
        negatives = logits.compress(self.labels == 0, 1) + moved
        loss = negatives.sum(1, dtype=float) - np.log(risk).sum(1, dtype=float)
        # The last, small step of the bias is taken along the tangent.
        loss += step[:, 0] * errors.sum(1) / 2
        errors += step * spread
        bias, slope = (bias + moved + step)[:, 0], (self.x.T @ errors.T).T
        return Sums(
            loss, bias.astype(float), slope.astype(float), self._curvature(spread, curvature)
        )

    def _curvature(self, spread: np.ndarray, kind: str) -> np.ndarray:
        if kind == "none":
            return np.zeros(0)
        x, (n, width) = self.x.astype(float), self.x.shape
        rows = (spread if kind == "each" else spread.max(0, keepdims=True)).astype(float)
        if kind == "diagonal":
            return rows @ (x * x)
        x = x.toarray() if width <= 150 and n < 50_000 else x
        return np.array([_hessian(x, of_row) for of_row in rows])


def _levelled(logits: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Risks whose mean is nearly `share`, the logits' shift that gives them, and the next step.

    A shift only scales the odds, so one exponential serves all of Newton's steps.
    """
    odds, risk, n = np.exp(-logits), np.empty_like(logits), logits.shape[1]
    moved = step = np.zeros((len(logits), 1), np.float32)
    for _ in range(50):
        moved = (moved + step).clip(-_SUREST, _SUREST)
        np.multiply(odds, np.exp(-moved), out=risk)  # in place, since new arrays cost more
        risk += 1
        np.divide(1, risk, out=risk)
        mean, square = risk.mean(1), np.vecdot(risk, risk) / n
        step = ((share - mean) / ((mean - square).clip(0) + 1e-9)).clip(-1, 1)[:, None]
        if np.abs(step).max() < 3e-3:
            break
    return risk, moved, step


def leave_out_groups(sizes: Mapping[str, int]) -> list[set[str]]:
    """Groups of about equal size, so that a large site is missing from no other site's model."""
    groups: list[set[str]] = [set() for _ in range(min(len(sizes), MOST_GROUPS))]
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        min(groups, key=lambda group: sum(sizes[member] for member in group)).add(name)
    return groups


def fit_shared(
    ask: Round, members: Sequence[frozenset[str]], sizes: Mapping[str, int], width: int
) -> np.ndarray:
    """On the server: weights by [model, input] with the mean bias last, from each one's members."""
    models = {site: [i for i, own in enumerate(members) if site in own] for site in sorted(sizes)}

    def total(weights: np.ndarray, curvature: str) -> Sums:
        replies = ask({site: weights[own] for site, own in models.items()}, curvature)
        shape = next(iter(replies.values())).curvature.shape[1:]
        loss, bias = STRENGTH / 2 * (weights**2).sum(1), np.zeros(len(members))
        slope, bend = STRENGTH * weights, np.zeros((len(members), *shape))
        for site, own in models.items():
            loss[own] += replies[site].loss
            bias[own] += sizes[site] * replies[site].bias
            slope[own] += replies[site].slope
            if curvature != "none":
                bend[own] += replies[site].curvature
        return Sums(loss, bias / [sum(sizes[site] for site in own) for own in members], slope, bend)

    weights = np.zeros((len(members), width))
    if width > WIDEST_NEWTON:
        return _by_gradients(total, weights)
    # With many sites the models are alike, and one Hessian a site serves them all.
    curvature = "each" if len(sizes) <= MOST_GROUPS else "bound"
    return _by_newton(lambda trial: total(trial, curvature), weights)


def _by_newton(total: Callable[[np.ndarray], Sums], weights: np.ndarray) -> np.ndarray:
    """Newton's method on all models at once. A step that does not lower the loss is shortened."""
    models, width = weights.shape
    loss, bias = np.full(models, np.inf), np.zeros(models)
    step, decrement, size = np.zeros_like(weights), np.zeros(models), np.ones(models)
    for _ in range(NEWTON_ROUNDS):
        trial = weights - size[:, None] * step
        now = total(trial)
        # The sites' losses have single precision.
        fell = now.loss <= loss - 1e-4 * size * decrement + 1e-6 * np.abs(now.loss)
        hessian = now.curvature[fell] + STRENGTH * np.eye(width)
        step[fell] = np.linalg.solve(hessian, now.slope[fell][..., None])[..., 0]
        weights[fell], loss[fell], bias[fell] = trial[fell], now.loss[fell], now.bias[fell]
        decrement[fell] = (step * now.slope).sum(1)[fell]
        size = np.where(fell, np.minimum(3 * size, 1), size / 4)
        if decrement.max() < 1e-3:
            break
    else:
        _warn_if(decrement.max() > _CLOSE_ENOUGH)
    return np.column_stack([weights, bias])


def _warn_if(not_converged: bool) -> None:
    if not_converged:
        warnings.warn("The federation's model", ConvergenceWarning, stacklevel=3)


def _by_gradients(total: Callable[[np.ndarray, str], Sums], start: np.ndarray) -> np.ndarray:
    """L-BFGS on all models at once, with the inputs scaled to equal curvature."""
    scale = (total(start, "diagonal").curvature + STRENGTH) ** -0.5

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        now = total(flat.reshape(start.shape) * scale, "none")
        return now.loss.sum(), (now.slope * scale).ravel()

    options = {"maxfun": 200, "maxcor": 20, "ftol": 2e-6}
    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    _warn_if(not found.success and found.jac @ found.jac > _CLOSE_ENOUGH * len(start))
    weights = found.x.reshape(start.shape) * scale
    return np.column_stack([weights, total(weights, "none").bias])


def _hessian(x: Any, spread: np.ndarray) -> np.ndarray:
    weighted, sums = x * np.sqrt(spread)[:, None], x.T @ spread
    square = weighted.T @ weighted
    square = square if isinstance(square, np.ndarray) else square.toarray()
    return square - np.outer(sums, sums) / spread.sum()
