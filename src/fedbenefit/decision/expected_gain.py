"""The gain that a client can expect from joining. docs/statistics.md has the formulas.

The plain gain compares two models' decisions with the labels, and is mostly label noise at a small
client. Here the gain is worked out from the two models' predictions, and the labels say how far
those can be trusted. That favours joining, so the joined model keeps the federation's part only on
evidence (`stacking`), and `verdicts` asks for a test at the client.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax, stdtr, stdtrit

from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.evidence import Evidence, ModelBasedGain
from fedbenefit.decision.results import Estimate, Z

DEGREES_OF_FREEDOM = 5
_SCENARIO_PRIOR = (0.8, 0.15, 0.05)
"""That the federation's model works at a client, is unrelated to its outcome, or is reversed."""


@dataclass(frozen=True)
class Constants:
    """benchmarks/calibration.py fits these, and judges each data set with the others' fit."""

    beta_mean: float = 0.92
    beta_sd: float = 0.1
    instability: float = 0.47
    """The error of testing other fits than those that are saved, in plain standard errors."""
    floor: float = 0.003
    """An error that no number of rows removes, so the plain gain dominates at a large client."""
    for_squares: float = 1.9
    """Multiplies `instability` for a measure of squared errors."""


FITTED = Constants()


@dataclass(frozen=True)
class GainDistribution:
    """A mixture of Student's t distributions, with one component per scenario."""

    probabilities: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    def below(self, gain: float) -> float:
        """The probability that the true gain is under this."""
        z = (gain - self.means) / self.scales
        return float(self.probabilities @ stdtr(DEGREES_OF_FREEDOM, z))

    def estimate(self) -> Estimate:
        """The mean, with the central 95% interval. No measure can gain more than 1."""
        ends = np.min(self.means - 9 * self.scales), np.max(self.means + 9 * self.scales)
        low, high = (brentq(lambda x, p=p: self.below(x) - p, *ends) for p in (0.025, 0.975))
        return Estimate(*(min(float(x), 1.0) for x in (self.probabilities @ self.means, low, high)))


def scenario_probabilities(evidence: Evidence) -> np.ndarray:
    """The posterior of `_SCENARIO_PRIOR`."""
    return softmax(np.log(_SCENARIO_PRIOR) + evidence.log_likelihoods)


def gain_distribution(
    evidence: Evidence, plain: Estimate | None, borrowed: Borrowed, constants: Constants = FITTED
) -> GainDistribution | None:
    """What is known about the gain of the client's two saved models on new rows.

    Parameters
    ----------
    evidence
        From the client's own rows.
    plain
        Its cross-validated gain, unless it has too few rows for one.
    borrowed
        From the other clients.
    constants
        The prior and the error's scale.

    Returns
    -------
    The distribution, or None for a client without a plain gain that can borrow none.
    """
    if evidence.model_based and plain:
        return combined_gain(evidence.model_based, plain, borrowed.beta, constants)
    if not borrowed.curve:
        return None
    means, variances = borrowed.curve.at(evidence.effective_size)
    probabilities = scenario_probabilities(evidence)
    if evidence.guessing_may_do:
        # A further scenario: the federation's model works, but one decision for all is as good.
        probabilities = np.append(probabilities, probabilities[0] / 2)
        probabilities[0] /= 2
        means, variances = np.append(means, 0), np.append(variances, variances[0])
    return GainDistribution(probabilities, means, _scale(variances))


def combined_gain(
    own: ModelBasedGain, plain: Estimate, others_beta: Estimate | None, constants: Constants
) -> GainDistribution:
    """The gain of a cross-validated client, if the true risk is A + β (J − A)."""
    beta, beta_variance = constants.beta_mean, constants.beta_sd**2
    if others_beta:
        # The consortium's own mean of β is taken to vary as much as a client's does around it.
        beta = _posterior(beta, beta_variance, others_beta)[0]
    beta, beta_variance = _posterior(beta, beta_variance, own.beta)
    mean = own.gain_if_right + (beta - 1) * own.gain_per_beta
    model_error = own.gain_per_beta**2 * beta_variance + constants.floor**2
    # The plain gain can correct only the model's error. It shares the error of testing other fits.
    noise = plain.standard_error**2
    share = model_error / (model_error + noise)
    instability = constants.instability * np.where(own.is_squared_error, constants.for_squares, 1)
    variance = (1 - share) ** 2 * (model_error + instability**2 * noise) + share**2 * noise
    means = np.atleast_1d(mean + share * (plain.value - mean))
    return GainDistribution(np.ones(1), means, _scale(np.atleast_1d(variance)))


def _posterior(mean: float, variance: float, measured: Estimate) -> tuple[float, float]:
    """The mean and variance of a normal prior after one normal measurement."""
    share = variance / (variance + measured.standard_error**2)
    return mean + share * (measured.value - mean), (1 - share) * variance


def _scale(variances: np.ndarray | float) -> np.ndarray:
    """That of a t distribution with the 95% interval of a normal one with these variances."""
    return np.sqrt(variances) * Z / stdtrit(DEGREES_OF_FREEDOM, 0.975) + 1e-9
