"""The sentences on how the new models compare with the score in use today."""

from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.verdicts import breaks_limit
from fedbenefit.report.scales import Scale
from fedbenefit.report.wording import Words


def current_score_note(result: ClientResult, scale: Scale, words: Words) -> str:
    """Empty if the study has no such score."""
    if not result.current_score:
        return ""
    score = f"{words.column(result.current_score)}, the score in use today"
    if not (gain := result.gain_over_current):
        cause = "most {} here lack it" if result.alone else "the site has too few {}"
        return f"No model could be compared with {score}, since {cause.format(words.unit)}."
    figures = f"Against it, the better model had {scale.sentence(gain)}"
    if not result.beats_current:
        doubt = ", but its predictions were no closer to the truth" if gain.value > 0 else ""
        return f"No new model beats {score}. {figures}{doubt}."
    if gain.low > 0:
        return f"A new model clearly beats {score}. {figures}."
    if breaks_limit(result, result.current):
        return f"Unlike a new model, {score}, clearly breaks the fairness limit. {figures}."
    return f"A new model is ahead of {score}, but not clearly. {figures}."
