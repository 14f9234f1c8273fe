"""A client's out-of-fold predictions. They are personal data, and are kept only on request."""

import numpy as np

from fedbenefit.data.columns import LINE
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.results import ClientResult


def out_of_fold(
    client: CrossValidation, goal: Goal, federation: FederationModel | None, result: ClientResult
) -> dict[str, np.ndarray]:
    """The columns of predictions.csv, with the rows in the order of their file.

    Parameters
    ----------
    client
        Its rows, and the models that were tested on them.
    goal
        The measure and the fairness limit.
    federation
        A model that has seen none of its rows, if there is one.
    result
        It says which sides were tested.

    Returns
    -------
    Per row, the means over the repeats of the cross-validation. A client that is too small for
    that has the federation's own predictions as its joined side.
    """
    outcome, rows = client.outcome, client.rows
    lines = rows[LINE].to_numpy() if LINE in rows else np.arange(1, len(rows) + 1)
    risks, decisions = {}, {}
    for side, of_side in (("alone", None), ("joined", federation)):
        risks[side] = decisions[side] = np.full(len(rows), np.nan)
        if side in result.sides:
            tested = client.model(goal, of_side).predictions
            risks[side], decisions[side] = tested.values.mean(0), tested.decisions.mean(0)
        elif of_side:
            risks[side] = client.family.inverse_link(client.offset(of_side))
    is_censored = outcome.weights == 0 if outcome.follow_up else False
    known = np.where(is_censored, np.nan, outcome.values)
    columns = {"line": lines, "outcome": known, "weight": outcome.weights}
    parts = (
        {"risk": risks, "decision": decisions}
        if goal.family.has_decisions
        else {"prediction": risks}
    )
    columns |= {f"{part}_{side}": parts[part][side] for part in parts for side in risks}
    order = np.argsort(lines, kind="stable")
    return {name: values[order] for name, values in columns.items()}
