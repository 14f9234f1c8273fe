"""Models that are saved without cross-validation: a very small client's, and the federation's."""

import numpy as np

from fedbenefit.data.encoding import encode
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.model import SavedModel, SiteModel
from fedbenefit.decision.ridge import RidgeSolver
from fedbenefit.decision.terms import FederationLinear, OwnLinear
from fedbenefit.decision.training_data import L2_PENALTIES, own_encoding


def untested_models(
    client: CrossValidation, goal: Goal, federation: FederationModel | None
) -> dict[str, SavedModel]:
    """By side. Neither is held to a limit, and without a federation there is neither."""
    if not federation:
        return {}
    joined = _joined(client, goal, federation)
    if not client.outcome.weights.any():  # Nobody's status at the horizon is known.
        return {"joined": joined}
    return {"alone": _alone(client, goal), "joined": joined}


def federation_as_saved(
    federation: FederationModel, goal: Goal, shift: float = 0, base_rate: float | None = None
) -> SavedModel:
    """The federation's model, with `shift` added to its intercept."""
    coefficients = np.append(federation.coefficients[:-1], federation.coefficients[-1] + shift)
    model = SiteModel(
        own_encoding=[],
        terms=(FederationLinear(coefficients),),
        threshold=goal.measure.threshold(federation.base_rate if base_rate is None else base_rate),
        family=goal.family,
    )
    return SavedModel(model, federation.encoding)


def _alone(client: CrossValidation, goal: Goal) -> SavedModel:
    """The mean of the ridge regressions, since too few rows cannot choose among them."""
    encoding, outcome = own_encoding(client.rows, client.kinds), client.outcome
    row_weights = outcome.weights[:, None].repeat(len(L2_PENALTIES), 1)
    solver = RidgeSolver(encode(client.rows, encoding))
    coefficients = solver.fit(goal.family, outcome.values, row_weights, L2_PENALTIES).mean(1)
    model = SiteModel(
        own_encoding=encoding,
        terms=(OwnLinear(coefficients),),
        threshold=goal.threshold(outcome),
        family=goal.family,
    )
    return SavedModel(model, encoding)


def _joined(client: CrossValidation, goal: Goal, federation: FederationModel) -> SavedModel:
    """The federation's model, with the posterior mode of the client's own intercept."""
    outcome, offset, family = client.outcome, client.offset(federation), goal.family
    shift = federation.own_intercept(family, outcome, offset)
    base_rate = federation.expected_mean(outcome, family.inverse_link(offset + shift))
    return federation_as_saved(federation, goal, shift, base_rate)
