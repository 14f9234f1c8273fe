"""A fitted model of the federation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from fedbenefit.core.networks import logits
from fedbenefit.core.rows import Inputs
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.decision.families import Family
from fedbenefit.decision.federation.intercept import PRIOR_VARIANCE
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.terms import bounded

_PRIOR_ROWS = 20


@dataclass(frozen=True, eq=False)
class FederationModel:
    encoding: Encoding
    coefficients: np.ndarray
    """One per input, and last the contributors' mean intercept."""
    intercept_variance: float
    """Between the clients' own intercepts."""
    base_rate: float
    """The mean outcome of the rows that it was fitted on."""
    n_rows: int

    def raw_predictions(self, rows: pd.DataFrame) -> np.ndarray:
        return self.raw_predictions_of(encode(rows, self.encoding))

    def raw_predictions_of(self, inputs: Inputs) -> np.ndarray:
        """From rows that are in this model's encoding already."""
        return logits(self.coefficients, (), bounded(inputs))

    def own_intercept(self, family: Family, outcome: Outcome, offset: np.ndarray) -> float:
        """The posterior mode of what a client adds to this model's raw predictions, `offset`."""
        # Without a test, nothing else corrects the level at a client that is unlike the others.
        variance = self.intercept_variance + PRIOR_VARIANCE
        if outcome.is_number:
            at_own_level = offset + family.link(outcome.mean) - outcome.average(offset)
            # Very few rows understate the residual variance, and one row shows none.
            variance /= min(family.dispersion(outcome, at_own_level) + outcome.size**-2, 1)

        def gradient(shift: float) -> float:
            by_row = family.gradient_hessian(outcome.values, offset + shift)[0]
            return float(by_row @ outcome.weights + shift / variance)

        reach = abs(gradient(0)) * variance + 1
        return brentq(gradient, -reach, reach, xtol=1e-4)

    def expected_mean(self, outcome: Outcome, predictions: np.ndarray) -> float:
        """A client's mean prediction, shrunk toward the consortium's base rate."""
        total = outcome.size * float(outcome.average(predictions)) + _PRIOR_ROWS * self.base_rate
        return total / (outcome.size + _PRIOR_ROWS)
