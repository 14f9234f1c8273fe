"""The figures that describe one cross-validated model."""

from dataclasses import replace

import numpy as np

from fedbenefit.decision.cross_validation import OutOfFold
from fedbenefit.decision.fairness.gaps import Gaps
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.inference import ONE_SIDED_Z, score_z
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.recalibration import recalibration
from fedbenefit.decision.results import ModelMetrics
from fedbenefit.decision.survival import concordance


def model_metrics(
    model: OutOfFold, outcome: Outcome, goal: Goal, gaps: Gaps | None
) -> ModelMetrics:
    """Each is a mean over the repeats."""
    values, measure = model.predictions.values, goal.measure
    score = float(measure.score(outcome, model.predictions).mean())
    metrics = ModelMetrics(
        score=measure.reported(score),
        mean_risk=float(outcome.average(values).mean()),
        limit_cost=float(measure.score(outcome, model.unconstrained).mean()) - score,
    )
    if goal.family.has_decisions:
        return _with_binary_metrics(metrics, model, outcome, gaps)
    centred = values - outcome.average(values)[:, None]
    covariance, variance = (outcome.average(centred * v).mean() for v in (outcome.values, centred))
    return replace(
        metrics,
        calibration_slope=float(covariance / (variance + 1e-300)),
        beats_guessing=score_z(outcome, values.mean(0)) > ONE_SIDED_Z,
    )


def _with_binary_metrics(
    metrics: ModelMetrics, model: OutOfFold, outcome: Outcome, gaps: Gaps | None
) -> ModelMetrics:
    risk, decisions, labels = model.predictions.values, model.predictions.decisions, outcome.values
    repeats = list(zip(risk, model.folds, strict=True))
    area = float(np.mean([auc(each, outcome, folds) for each, folds in repeats]))
    caught = float(outcome.average(decisions * labels).mean())
    false_alarms = float(outcome.average(decisions * (1 - labels)).mean())
    if follow_up := outcome.follow_up:
        index = float(np.mean([concordance(each, follow_up, folds) for each, folds in repeats]))
        metrics = replace(metrics, concordance=index)
    return replace(
        metrics,
        auc=area,
        brier=float(outcome.average((risk - labels) ** 2).mean()),
        sensitivity=caught / outcome.mean,
        specificity=1 - false_alarms / (1 - outcome.mean),
        calibration_slope=_calibration_slope(risk, outcome),
        caught=1000 * caught,
        false_alarms=1000 * false_alarms,
        beats_guessing=z_of_auc(area, outcome) > ONE_SIDED_Z,
        gap=float(gaps.largest(decisions)) if gaps else None,
        gap_low=gaps.lower_bound(decisions) if gaps else None,
    )


def auc(risk: np.ndarray, outcome: Outcome, folds: np.ndarray | None = None) -> float:
    """The area under the ROC curve, or NaN with one class. A tie counts half.

    With `folds`, only rows of one fold are compared. Different folds' models differ in level,
    which would bias the area toward 0.5 (Parker et al. 2007).
    """
    folds = np.zeros(len(risk), int) if folds is None else folds
    keys, ranks = np.unique(folds + 1j * risk, return_inverse=True)  # by fold, then by risk
    positives = np.bincount(ranks, outcome.weights * outcome.values)
    negatives = np.bincount(ranks, outcome.weights * (1 - outcome.values))
    fold_of_rank = keys.real.astype(int)
    by_fold = np.bincount(fold_of_rank, negatives)
    below = negatives.cumsum() - negatives / 2 - (by_fold.cumsum() - by_fold)[fold_of_rank]
    pairs = positives @ by_fold[fold_of_rank]
    return float(positives @ below / pairs) if pairs else np.nan


def z_of_auc(area: float, outcome: Outcome) -> float:
    """By how many standard errors an AUC exceeds that of chance (Mann and Whitney)."""
    negatives, positives = outcome.people_by_class()
    return float((area - 0.5) / np.sqrt((negatives + positives + 1) / (12 * negatives * positives)))


def _calibration_slope(risk: np.ndarray, outcome: Outcome) -> float:
    clipped = risk.ravel().clip(1e-6, 1 - 1e-6)
    labels, weights = (np.tile(each, len(risk)) for each in (outcome.values, outcome.weights))
    return recalibration(np.log(clipped / (1 - clipped)), labels, weights)[1]
