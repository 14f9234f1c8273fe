"""What a site's tested risks and decisions show, with standard errors clustered by person."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fedbenefit.decision.goal import Goal
from fedbenefit.decision.recalibration import recalibration
from fedbenefit.decision.rule import contrasts
from fedbenefit.decision.sides import Groups, Side

ONE_SIDED = 1.645
# The folds share training rows, so their errors are not independent, and less so where they also
# share the search for a rule. benchmarks/calibration.py checks that these factors make up for that.
DEPENDENCE, WITH_A_LIMIT = 1.1, 1.2


def paired(
    differences: np.ndarray, persons: np.ndarray, floor: float = 0, dependence: float = DEPENDENCE
) -> tuple[float, float]:
    """The mean of differences by [draw, row], and its standard error.

    `floor` is the squared difference of an imagined row or two, so that identical decisions do
    not look certain.
    """
    totals = [np.bincount(persons, draw - draw.mean()) for draw in differences]
    variance = np.square(totals).sum(1).mean() + floor
    return float(differences.mean()), dependence * float(np.sqrt(variance)) / len(persons)


def gain(
    alone: Side, joined: Side, labels: np.ndarray, persons: np.ndarray, goal: Goal
) -> tuple[float, float]:
    weights = goal.class_weights(labels)
    better = (joined.decisions == labels).astype(float) - (alone.decisions == labels)
    mean, error = paired(better * weights[labels], persons, floor=weights @ weights)
    return mean, error * WITH_A_LIMIT / DEPENDENCE if len(alone.tilt) else error


def brier_gain(
    alone: Side, joined: Side, labels: np.ndarray, persons: np.ndarray
) -> tuple[float, float]:
    return paired((alone.risk - labels) ** 2 - (joined.risk - labels) ** 2, persons)


def adds_to(alone: Side, offset: np.ndarray, labels: np.ndarray, persons: np.ndarray) -> bool:
    """Whether the federation's logits clearly explain errors that the site makes alone."""
    risk = alone.risk.mean(0).clip(1e-6, 1 - 1e-6)
    known = np.column_stack([np.ones(len(risk)), np.log(risk / (1 - risk))])
    root = np.sqrt(risk * (1 - risk))
    news = offset - known @ np.linalg.lstsq(known * root[:, None], offset * root)[0]
    totals = np.bincount(persons, (labels - risk) * news)
    return bool(totals.sum() > ONE_SIDED * np.sqrt(totals @ totals) + 1e-6)


def gap(
    decisions: np.ndarray, labels: np.ndarray, persons: np.ndarray, groups: Groups, goal: Goal
) -> tuple[float, float]:
    """The largest gap, as a mean over the draws, and a lower bound that holds for all gaps."""
    from scipy.special import ndtri

    cells = 2 * groups.codes + labels
    contrast = contrasts(cells, groups.count, goal.notion)[:, cells]
    signed, mean = contrast @ decisions.T / len(cells), decisions.mean(0)
    errors = []
    for of_row in contrast:
        sides = np.sign(of_row).astype(int) + 1
        rates = np.bincount(sides, mean) / np.bincount(sides).clip(1)
        errors.append(paired(of_row * (decisions - rates[sides]), persons)[1])
    bounds = np.abs(signed.mean(1)) + ndtri(0.025 / len(contrast)) * np.array(errors)
    return float(np.abs(signed).max(0).mean()), float(bounds.max())


def auc(risk: np.ndarray, labels: np.ndarray) -> float:
    negatives, positives = np.sort(risk[labels == 0]), risk[labels == 1]
    if not (len(negatives) and len(positives)):
        return np.nan
    below = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return float(below / (2 * len(negatives) * len(positives)))


def z_of_auc(area: float, labels: np.ndarray, persons: np.ndarray) -> float:
    """By how many standard errors an AUC exceeds that of chance (Mann and Whitney)."""
    negatives, positives = (len(np.unique(persons[labels == y])) for y in (0, 1))
    return (area - 0.5) / np.sqrt((negatives + positives + 1) / (12 * negatives * positives))


def beats_guessing(side: Side, labels: np.ndarray, persons: np.ndarray, goal: Goal) -> bool:
    """It must score above every constant decision, and its risks must clearly rank the rows."""
    ranks = z_of_auc(np.mean([auc(r, labels) for r in side.risk]), labels, persons) > ONE_SIDED
    return bool(ranks and goal.score(labels, side.decisions).mean() > goal.guessing(labels) + 1e-9)


def measures(side: Side, labels: np.ndarray, goal: Goal) -> dict[str, float]:
    """Each is a mean over the draws."""
    flagged, scores = side.decisions.mean(0), goal.score(labels, side.by_limit).mean(1)
    return {
        "auc": float(np.mean([auc(risk, labels) for risk in side.risk])),
        "brier": float(np.mean((side.risk - labels) ** 2)),
        "sensitivity": float(flagged[labels == 1].mean()),
        "specificity": float(1 - flagged[labels == 0].mean()),
        "mean_risk": float(side.risk.mean()),
        "calibration_slope": _calibration_slope(side.risk.ravel(), np.tile(labels, len(side.risk))),
        "caught": float(1000 * np.mean(flagged * labels)),
        "false_alarms": float(1000 * np.mean(flagged * (1 - labels))),
        "limit_cost": float(scores[-1] - scores[0]),
    }


def group_rates(
    decisions: np.ndarray, labels: np.ndarray, codes: np.ndarray, names: list[str]
) -> Iterator[dict[str, Any]]:
    flagged = decisions.mean(0)
    for z, name in enumerate(names):
        if (members := codes == z).any():
            among = {
                "selection_rate": members,
                "true_positive_rate": members & (labels == 1),
                "false_positive_rate": members & (labels == 0),
            }
            rates = {k: flagged[rows].mean() if rows.any() else np.nan for k, rows in among.items()}
            sizes = {"n": int(members.sum()), "positives": int(labels[members].sum())}
            yield {"group": name, **sizes, **rates}


def _calibration_slope(risk: np.ndarray, labels: np.ndarray) -> float:
    """1 is ideal. Under 1, the risks are too extreme."""
    risk = risk.clip(1e-6, 1 - 1e-6)
    return recalibration(np.log(risk / (1 - risk)), labels)[1]
