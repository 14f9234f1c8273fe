"""Logistic recalibration (Cox 1958): the intercept and slope that make logits fit the labels."""

import warnings

import numpy as np
from scipy.optimize import brentq, minimize

from fedbenefit.core.findings import ConvergenceWarning
from fedbenefit.core.networks import sigmoid

_L2_PENALTY = 1e-3  # keeps the slope finite where the logits separate the classes


def recalibration(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | float = 1.0
) -> tuple[float, float]:
    """The intercept and the slope. They are 0 and 1 for calibrated logits."""
    x = np.column_stack([np.ones(len(logits)), logits])

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = x @ line
        loss = np.sum(weights * (np.logaddexp(0, fitted) - fitted * labels))
        gradient = x.T @ (weights * (sigmoid(fitted) - labels))
        return loss + _L2_PENALTY / 2 * line @ line, gradient + _L2_PENALTY * line

    def hessian(line: np.ndarray) -> np.ndarray:
        risk = sigmoid(x @ line)
        return x.T @ (x * (weights * risk * (1 - risk))[:, None]) + _L2_PENALTY * np.eye(2)

    options = {"gtol": 1e-6 * len(logits)}
    found = minimize(
        loss_and_gradient, [0.0, 1.0], jac=True, hess=hessian, method="trust-exact", options=options
    )
    if not found.success:
        warnings.warn("The calibration slope", ConvergenceWarning, stacklevel=2)
    return float(found.x[0]), float(found.x[1])


def best_intercept(logits: np.ndarray, share: float) -> float:
    """What must be added to the logits for their mean risk to be `share`."""
    reach = float(np.abs(logits).max()) + 30
    return brentq(lambda shift: sigmoid(logits + shift).mean() - share, -reach, reach, xtol=1e-6)
