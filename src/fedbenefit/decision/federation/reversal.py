"""Finding a client whose label is the wrong way round. Its sums would cancel the others'."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from fedbenefit.core.findings import Finding
from fedbenefit.decision.federation.fit import L2_PENALTY
from fedbenefit.decision.federation.statistics import Statistics

_MIN_RELATIVE_SLOPE = 0.25


def reversed_clients(at_zero: Mapping[str, Statistics]) -> list[str]:
    """The clients whose labels clearly run against the others', from their sums at w = 0.

    Each gradient is a client's covariance of inputs and label. The clients fall into two sets by
    its direction, and one of the smaller set is reversed if a score test of the other set's
    one-step model is clearly negative there. Sets of equal size give no answer.
    """
    names = sorted(at_zero)
    if len(names) < 3:
        return []
    gradients = np.array([at_zero[name].gradient[0] for name in names])
    hessians = [at_zero[name].hessian[0] for name in names]
    total = np.sum(hessians, axis=0)
    if total.ndim == 2:
        steps = np.linalg.solve(total + L2_PENALTY * np.eye(len(total)), gradients.T).T
    else:
        steps = gradients / (total + L2_PENALTY)
    agreement = steps @ gradients.T
    np.fill_diagonal(agreement, 0)
    leading = np.linalg.eigh(agreement)[1][:, -1]
    in_majority = leading * np.sign(np.sign(leading).sum()) > 0

    def information(hessian: np.ndarray, weights: np.ndarray) -> float:
        return float(weights @ (hessian @ weights if hessian.ndim == 2 else hessian * weights))

    if not in_majority.any():
        return []
    model = steps[in_majority].sum(0)
    scores = gradients @ model
    informations = np.array([information(hessian, model) for hessian in hessians]) + 1e-12
    slope_of_majority = scores[in_majority].sum() / informations[in_majority].sum()
    is_clear = scores / np.sqrt(informations) < ndtri(0.001 / len(names))
    is_large = scores / informations < -_MIN_RELATIVE_SLOPE * slope_of_majority
    return [names[i] for i in np.flatnonzero(~in_majority & is_clear & is_large)]


def reversal_finding(client: str, *, left_out: bool) -> Finding:
    effect = " Its rows were kept out of the other sites' models." if left_out else ""
    return Finding(
        check="reversed_label",
        problem="The outcome runs the other way than at the other sites: what makes it likely "
        f"there makes it unlikely here.{effect}",
        remedy="Check how each site codes the outcome, and recode the one that differs.",
        client=client,
    )
