"""The score in use today, as a third side beside the two new models."""

from dataclasses import replace

import numpy as np

from fedbenefit.core.rows import Inputs
from fedbenefit.data.columns import CURRENT_SCORE
from fedbenefit.decision import inference
from fedbenefit.decision.assessment import reported_gaps
from fedbenefit.decision.cross_validation import CrossValidation, OutOfFold
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.measures import Predictions
from fedbenefit.decision.metrics import model_metrics
from fedbenefit.decision.results import SIDES, ClientResult
from fedbenefit.decision.ridge import RidgeSolver
from fedbenefit.decision.validation.records import FEDERATION, FLAG_ALL
from fedbenefit.decision.verdicts import breaks_limit

_L2_PENALTY = 1.0  # for a score with a variance of 1; it keeps the slope finite


def side_name(column: str) -> str:
    """The column's name, unless that of another side."""
    return f"{column} (current)" if column in (*SIDES, FEDERATION, FLAG_ALL) else column


def calibrated(client: CrossValidation, goal: Goal) -> OutOfFold | None:
    """Regress the outcome on the score within the client's folds.

    Parameters
    ----------
    client
        Its rows have the column CURRENT_SCORE.
    goal
        Gives the threshold. The score is taken as it is used, so no fairness rule applies.

    Returns
    -------
    The predictions, or None if most of the client's rows lack a score.
    """
    score = client.rows[CURRENT_SCORE].to_numpy(float)
    is_known = ~np.isnan(score)
    if is_known.mean() < 0.5:
        return None
    known, family, data = score[is_known], goal.family, client.data
    if family.has_decisions and known.min() >= 0 and known.max() <= 1:  # a risk
        known = family.link(known.clip(1e-3, 1 - 1e-3))
    columns = np.column_stack([np.zeros(len(score)), ~is_known]).astype(np.float32)
    columns[is_known, 0] = (known - known.mean()) / (known.std() if np.ptp(known) else 1)
    solver = RidgeSolver(Inputs(columns, np.empty((len(score), 0), np.uint16), 0))
    penalties = np.full(data.row_weights.shape[1], _L2_PENALTY)
    coefficients = solver.fit(family, client.outcome.values, data.row_weights, penalties)
    raw = data.folds.out_of_fold(solver.raw_predictions(coefficients))
    values = family.inverse_link(raw.astype(float))
    thresholds = np.array([goal.threshold(client.outcome.take(fit)) for fit in data.folds.train.T])
    predictions = Predictions(values, values > thresholds[data.folds.fit_of_row])
    return OutOfFold(predictions, predictions, data.folds.of_row)


def with_current_score(
    result: ClientResult,
    current: OutOfFold,
    new: dict[str, OutOfFold],
    client: CrossValidation,
    goal: Goal,
) -> ClientResult:
    """Set the better new model against the score in use today.

    Parameters
    ----------
    result
        With the new models' figures.
    current
        From `calibrated`.
    new
        The new models, by side.
    client
        Its rows.
    goal
        The measure and the fairness limit.

    Returns
    -------
    The result with the score's figures, and with whether a new model beats it.
    """
    outcome, measure = client.outcome, goal.measure
    gaps = reported_gaps(client, goal) if goal.family.has_decisions else None
    metrics = model_metrics(current, outcome, goal, gaps)

    def merit(side: str) -> tuple[float, float]:
        predictions = new[side].predictions
        error = outcome.average((predictions.values - outcome.values) ** 2).mean()
        return round(measure.score(outcome, predictions).mean(), 12), -error

    best = max(new, key=merit)
    pair, inflation = (current.predictions, new[best].predictions), inference.FOLD_INFLATION
    if result.limit_enforced:
        inflation = inference.FOLD_INFLATION_WITH_RULE
    gain = inference.paired_gain(measure, *pair, outcome, inflation)
    # The better of two noisy scores is often ahead by chance, so its risks must agree.
    is_ahead = gain.value > 0 and inference.brier_gain(*pair, outcome).value > 0
    own = result.sides[best]
    is_fairer = breaks_limit(result, metrics) and not breaks_limit(result, own)
    beats = gain.low > 0 or is_ahead or (is_fairer and own.beats_guessing)
    return replace(result, current=metrics, gain_over_current=gain, beats_current=bool(beats))
