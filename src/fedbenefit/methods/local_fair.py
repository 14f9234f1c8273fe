from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fedbenefit.core.models import Model
from fedbenefit.core.networks import layer_shapes, logits
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import LocalMethod
from fedbenefit.methods.local import fit_network

if TYPE_CHECKING:
    from fedbenefit.methods.reduction import ParityConstraints


class LocalFair(LocalMethod):
    """Exponentiated Gradient (Agarwal et al. 2018) for the study's fairness notion.

    On the training rows of each of the notion's events, a group's selection rate ends within about
    `bound` of the overall rate, or with `bounds: disparity` of the other groups' rate. Rows of
    unknown group train the classifiers, but count in no rate.

    The result is a random mixture of classifiers. It is kept whole, so its metrics are
    expectations and not the outcome of one unseeded draw.
    """

    label = "Local fair"
    notions = tuple(NOTIONS)
    space = {"C": 1.0, "bound": 0.01, "bounds": "overall"}
    allowed = {
        "C": Allowed(above=0),
        "bound": Allowed(above=0, high=1),
        "bounds": Allowed(words=("overall", "disparity")),
    }

    def fit(self, rows: Rows, attribute: str | None) -> Model:
        from fedbenefit.methods.logistic import WarmStartLogistic
        from fedbenefit.methods.reduction import Oracle, ParityConstraints, fair_mixture

        assert attribute is not None
        constraints = ParityConstraints(rows, attribute, self.notion)
        inputs, hidden, c = rows.inputs, self.hidden, self.params["C"]
        oracle: Oracle = (
            partial(_network, inputs, hidden, c) if hidden else WarmStartLogistic(inputs, c)
        )
        size = sum(n * (width + 1) for n, width in layer_shapes(inputs.width, hidden))
        weights, shares = fair_mixture(constraints, self._bound(constraints), oracle, size)
        return Model(weights, hidden, mix=tuple(shares.tolist()))

    def _bound(self, constraints: "ParityConstraints") -> float:
        """On a group's distance from the overall rate."""
        if self.params["bounds"] == "disparity":
            return self.params["bound"] * min(map(_others_share, constraints.shares))
        return self.params["bound"]


def _network(
    inputs: Inputs, hidden: tuple[int, ...], c: float, labels: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # A batch is scaled by its total weight, which must not be zero.
    weights = fit_network(inputs.sparse(), labels, hidden, c, sample_weight=costs + 1e-9)
    return weights, logits(weights, hidden, inputs) > 0


def _others_share(shares: np.ndarray) -> float:
    """A group's distance from the overall rate is its gap times the others' share."""
    return 1 - (shares.min() if len(shares) == 2 else shares.max())
