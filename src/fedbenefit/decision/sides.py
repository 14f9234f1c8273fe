"""One side of the comparison, alone or joined: from learners' logits to tested decisions."""

from dataclasses import dataclass, replace

import numpy as np

from fedbenefit.core.networks import sigmoid
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.learners import convex_weights
from fedbenefit.decision.rule import budget, cell_chances, contrasts, tilts

CURVE = (0.002, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 1.0)
"""The limits at which the trade-off is drawn. The last is none at all."""
_MIN_TIED_ROWS, _LARGE_TIE = 10, 0.1
_SCALES = np.append(0, 2.0 ** np.linspace(-2, 1, 49))
_SLACK = 1.1


@dataclass(frozen=True)
class Groups:
    """The groups between which a limit is kept. All other rows are in the group `count`."""

    codes: np.ndarray
    count: int
    chances: np.ndarray
    """P(group | inputs, label) out of fold, by [draw, row, group, label]."""
    fitted: np.ndarray | None = None
    """The same from the saved model, by [row, group, label]."""


@dataclass(frozen=True)
class Side:
    risk: np.ndarray
    """By [draw, row]. No row's label had a part in its own risk or decisions."""
    by_limit: np.ndarray
    """Decisions by [limit, draw, row]: at the goal's limit, then at those of CURVE."""
    mix: np.ndarray
    """The learners' weights, chosen on all rows. So is the tilt."""
    tilt: np.ndarray

    @property
    def decisions(self) -> np.ndarray:
        return self.by_limit[0]


def fold_mixes(logits: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """By [draw, fold, learner]: what the other folds choose. All rows choose the last."""
    return convex_weights(logits, labels, folds[:, None] != np.arange(folds.max() + 2)[:, None])


def side_of(
    logits: np.ndarray,
    mixes: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    goal: Goal,
    groups: Groups | None,
) -> Side:
    """`logits` are out of fold, by [draw, row, learner]. Without `groups` there is no limit."""
    limits = [goal.limit or 0.0, *CURVE] if groups else [1.0]
    tested, by_limit = np.empty(folds.shape), np.empty((len(limits), *folds.shape), bool)
    final = []
    for draw, k in np.ndindex(mixes.shape[:2]):
        test, risk = folds[draw] == k, sigmoid(logits[draw] @ mixes[draw, k])
        threshold, shift = goal.threshold(labels[~test]), 0.0
        if groups:
            in_cell = cell_chances(risk, groups.chances[draw])
            cells = (2 * groups.codes + labels)[~test]
            contrast = contrasts(cells, groups.count, goal.notion)
            blind = not goal.attribute_at_decision
            tilt = tilts(risk[~test], in_cell[~test], cells, contrast, threshold, limits, blind)
            shift = tilt @ in_cell[test].T
            final += [tilt[0]] * (k == mixes.shape[1] - 1)
        tested[draw, test] = risk[test]
        by_limit[:, draw, test] = risk[test] - shift > threshold
    return Side(tested, by_limit, mixes[:, -1].mean(0), np.mean(final, 0) if final else np.zeros(0))


def as_saved(
    side: Side, fitted: np.ndarray, labels: np.ndarray, goal: Goal, groups: Groups | None
) -> Side:
    """Make the tested decisions and the saved model agree where many rows share a score.

    Each fold scores such rows a little differently, so the folds can flag a part of them, which
    the saved model cannot. `fitted` has the logits of the fits on all rows, by [row, learner].
    """
    risk, threshold = sigmoid(fitted @ side.mix), goal.threshold(labels)
    unlimited, shift, tilt = side.by_limit[-1], np.zeros(len(risk)), side.tilt
    if groups and groups.fitted is not None and tilt.any():
        shift = cell_chances(risk, groups.fitted) @ tilt
        changed = np.mean(side.decisions != unlimited)
        scale = _scale_of_tilt(risk, shift, threshold, changed, not goal.attribute_at_decision)
        shift, tilt = scale * shift, scale * tilt
    _, tie, size = np.unique((risk + 1j * shift).round(5), return_inverse=True, return_counts=True)
    # Where the folds disagree without any rule, the saved decision follows these rows' own
    # labels and would flatter the score. That is negligible only for a large share of the rows.
    flagged = np.bincount(tie, unlimited.mean(0)) / size
    is_settled = np.abs(flagged - 0.5) > 0.49
    tied = ((size >= _MIN_TIED_ROWS) & (is_settled | (size >= _LARGE_TIE * len(risk))))[tie]
    by_limit = side.by_limit.copy()
    by_limit[-1][:, tied] = (risk > threshold)[tied]
    by_limit[0][:, tied] = (risk - shift > threshold)[tied]
    return replace(side, by_limit=by_limit, tilt=tilt)


def _scale_of_tilt(
    risk: np.ndarray, shift: np.ndarray, threshold: float, changed: float, blind: bool
) -> float:
    """The factor nearest to 1 at which the saved rule changes as many decisions as the tested."""
    margin = np.float32(risk - threshold)
    flips = (margin > np.outer(_SCALES, shift)) != (margin > 0)
    miss = (np.abs(flips.mean(1) - changed) - 0.01 - 0.2 * changed).clip(0)
    miss[flips @ np.abs(margin) > _SLACK * budget(risk, threshold, blind)] = np.inf
    best = np.flatnonzero(miss == miss.min())
    scale = _SCALES[best[np.abs(_SCALES[best] - 1).argmin()]]
    return float(scale) if flips[scale == _SCALES].any() or scale == 1 else 0.0
