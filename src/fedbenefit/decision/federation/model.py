"""A fitted model of the federation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fedbenefit.core.networks import logits
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.decision.terms import bounded


@dataclass(frozen=True, eq=False)
class FederationModel:
    encoding: Encoding
    coefficients: np.ndarray
    """One per input, and last the contributors' mean intercept."""

    def raw_predictions(self, rows: pd.DataFrame) -> np.ndarray:
        return logits(self.coefficients, (), bounded(encode(rows, self.encoding)))
