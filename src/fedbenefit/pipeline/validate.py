"""What a client adds to its assessment: the score in use today, and the validation figures."""

from dataclasses import replace

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.data.attributes import groups_of
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.cross_validation import CrossValidation, OutOfFold
from fedbenefit.decision.current_score import calibrated, side_name, with_current_score
from fedbenefit.decision.fairness.groups import Membership
from fedbenefit.decision.federation.model import FederationModel
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.validation.client import HeldOut, validate
from fedbenefit.decision.validation.records import FEDERATION


def validated(
    assessed: Assessment,
    client: CrossValidation,
    config: DecisionConfig,
    goal: Goal,
    federation: FederationModel | None,
) -> Assessment:
    """Complete an assessment from the models that `assess` has cross-validated.

    Parameters
    ----------
    assessed
        What `assess` returned.
    client, goal, federation
        What it was given.
    config
        Names the current score, and the groups to report on.

    Returns
    -------
    The assessment with its `validation`, and with the current score's figures in its result.
    """
    result = replace(assessed.result, current_score=side_name(config.current_score))
    models: dict[str, OutOfFold] = {
        side: client.model(goal, federation if side == "joined" else None) for side in result.sides
    }
    if config.current_score and models and (current := calibrated(client, goal)):
        result = with_current_score(result, current, models, client, goal)
        models[result.current_score] = current
    sides = {name: HeldOut.cross_validated(model) for name, model in models.items()}
    if federation:
        sides[FEDERATION] = HeldOut.external(goal.family.inverse_link(client.offset(federation)))
    memberships = [
        client.membership
        if name == client.membership.attribute
        else Membership(name, *groups_of(client.rows, entries, name))
        for entries in (config.attributes, config.reported_groups)
        for name in (entry["name"] for entry in entries)
    ]
    validation = validate(sides, client.outcome, goal, memberships)
    return replace(assessed, result=result, validation=validation)
