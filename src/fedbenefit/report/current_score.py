"""The sentences on how the new models compare with the score in use today."""

from fedbenefit.decision.measures import MEASURES
from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.verdicts import breaks_limit
from fedbenefit.report.templating import points


def current_score_note(result: ClientResult) -> str:
    """Empty if the study has no such score."""
    if not result.current_score:
        return ""
    score, gain = f"{result.current_score}, the score in use today", result.gain_over_current
    if not gain:
        cause = "most people here lack it" if result.alone else "the site has too few people"
        return f"No model could be compared with {score}, since {cause}."
    measure = MEASURES[result.measure]
    unit = "%" if measure.name == "rmse" else " points"
    figures = (
        f"The better model's gain over it in {measure.title} is {points(gain.value)}{unit} "
        f"({points(gain.low)} to {points(gain.high)})"
    )
    if not result.beats_current:
        doubt = ", and its risks are no more accurate" if gain.value > 0 else ""
        return f"No new model beats {score}. {figures}{doubt}."
    if gain.low > 0:
        return f"A new model clearly beats {score}. {figures}."
    if breaks_limit(result, result.current):
        return f"Unlike a new model, {score}, clearly breaks the fairness limit. {figures}."
    return f"A new model is ahead of {score}, but not clearly. {figures}."
