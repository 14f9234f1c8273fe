"""The model by which a blind rule guesses each row's group: one-against-rest ridge regressions."""

import numpy as np

from fedbenefit.decision.fairness.rule import normalised
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.recalibration import best_intercept, recalibration
from fedbenefit.decision.ridge import RidgeSolver
from fedbenefit.decision.training_data import RepeatedFolds, TrainingData

L2_PENALTY = 10.0
_SKILL_BY_CHANCE = 2.0  # a squared z score


def fit_group_model(
    data: TrainingData, codes: np.ndarray, *, given_label: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate P(group | inputs, label).

    Parameters
    ----------
    data
        The client's rows.
    codes
        Each row's group, from 0.
    given_label
        Whether the label has an effect.

    Returns
    -------
    The out-of-fold probabilities by [repeat, row, group, label], and the coefficients for new rows
    by [input, group]. Those are the folds' mean, since the rule is tuned on the folds. A fit on
    all rows is surer of a rare group, and with it the same rule would overshoot.
    """
    strata, n_groups = data.outcome.values * given_label, int(codes.max()) + 1
    solver, folds, row_weights = (
        data.solver.with_input(strata),
        data.folds,
        data.row_weights[:, :-1],
    )
    penalties = np.full(row_weights.shape[1], L2_PENALTY)
    by_group = []
    for code in range(1 if n_groups == 2 else n_groups):
        coefficients = solver.fit(Binomial(), codes == code, row_weights, penalties)
        by_group.append(_shrunk_by_skill(solver, folds, coefficients, codes == code, strata))
    if n_groups == 2:
        by_group.append(-by_group[0])
    logits = np.dstack([folds.out_of_fold(solver.raw_predictions(each)) for each in by_group])
    label_effect = np.dstack([each[0, folds.fit_of_row] for each in by_group])
    probabilities = normalised(logits - label_effect * strata[:, None], label_effect)
    return probabilities, np.column_stack([each.mean(1) for each in by_group])


def _shrunk_by_skill(
    solver: RidgeSolver,
    folds: RepeatedFolds,
    coefficients: np.ndarray,
    in_group: np.ndarray,
    strata: np.ndarray,
) -> np.ndarray:
    """Scale the inputs' coefficients by their cross-validated calibration slope.

    Without skill, only each stratum's share of the group is left.
    """
    coefficients = coefficients.copy()
    coefficients[0] = coefficients[-1] = 0
    # Each fit is centred, so that the folds' different intercepts do not count as skill.
    coefficients[-1] = -solver.raw_predictions(coefficients).mean(0)
    logits, sizes = folds.out_of_fold(solver.raw_predictions(coefficients)), np.bincount(strata)
    shares = (np.bincount(strata, in_group) + 0.5) / (sizes + 1)
    centred = logits - (np.bincount(strata, logits.mean(0)) / sizes.clip(1))[strata]
    # A score test, with the rows as its sample and the repeats as repeated measures.
    score = np.mean(centred @ (in_group - shares[strata]))
    variance = np.mean(centred**2 @ (shares * (1 - shares))[strata])
    slope = 0.0
    if score > np.sqrt(_SKILL_BY_CHANCE * variance):
        slope = recalibration(centred.ravel(), np.tile(in_group, len(logits)))[1]
        # Where the model separates the groups, the slope has no finite estimate.
        slope = min(slope, 1.5) * (1 - _SKILL_BY_CHANCE * variance / score**2)
    intercepts = [
        best_intercept(slope * logits[:, strata == stratum].ravel(), share) if sizes[stratum] else 0
        for stratum, share in enumerate(shares)
    ]
    coefficients *= slope
    coefficients[0] = intercepts[-1] - intercepts[0]
    coefficients[-1] += intercepts[0]
    return coefficients
