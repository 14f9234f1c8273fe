"""Choosing the interactions of the federation's models, by a score test stratified by client.

Each large client fits the additive model to its own rows, and sends every pair's score at that fit
with its variance. So one round serves all models, and the pairs of each depend on its own
contributors alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri

from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.families import ProfileLoss
from fedbenefit.decision.federation.factors import Factors, Pairs
from fedbenefit.decision.federation.fit import L2_PENALTY, Point, fit_federation
from fedbenefit.decision.federation.pair_suppression import ShownCells, two_way_sums
from fedbenefit.decision.federation.statistics import HessianKind, LocalObjective, Statistics

MAX_PAIRS, MAX_PAIRS_IN_ALL = 30, 60
"""In one model, and in all models together."""
_MAX_OF_TWO_COLUMNS = 3  # further ones mostly repeat these
_ALPHA = 0.05  # the chance of any false pair in a model, by Bonferroni's correction


@dataclass(frozen=True)
class PairScores:
    """By candidate. Both are 0 for a pair that the client says nothing about."""

    score: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class ChosenPairs:
    """The pairs of all models together, with the strongest first."""

    pairs: Pairs | None
    encoding: Encoding
    used: np.ndarray
    """Marks each model's pairs, by [model, pair]."""

    @classmethod
    def none(cls, n_models: int) -> Self:
        return cls(None, [], np.zeros((n_models, 0), bool))


def room_for_pairs(people: int, width: int) -> int:
    """How many scores a contributor sends, and for how many pairs it sends a gradient.

    With its other inputs, they must not outnumber its people, or they would determine the outcomes.
    """
    return max(people - width, 0) // 2


def own_fit(objective: LocalObjective, width: int) -> ProfileLoss:
    """The loss of the additive model, fitted to one client's rows alone."""

    def ask(points: Mapping[str, Point], hessian: HessianKind) -> dict[str, Statistics]:
        return {name: objective.statistics(*point, hessian) for name, point in points.items()}

    coefficients = fit_federation(ask, [frozenset({"own"})], np.ones((1, width), bool))[0]
    return objective.profile_loss(coefficients[0])


def efficient_scores(
    cells: ShownCells, levels: np.ndarray, at_fit: ProfileLoss, persons: np.ndarray, room: int
) -> PairScores:
    """One client's efficient scores, adjusted for its own effects of each pair's two factors.

    Parameters
    ----------
    cells
        Which cells may count.
    levels
        By [row, column].
    at_fit
        The loss of the client's own additive model.
    persons
        Each row's person.
    room
        How many pairs get a score. They are those with the most information.

    Returns
    -------
    The scores, with their variances if no pair has an effect.
    """
    factors, residuals, weights = cells.factors, -at_fit.gradient[0], at_fit.hessian[0]
    residual, weight = (two_way_sums(levels, v, len(factors.holds)) for v in (residuals, weights))
    # Turned so that no factor holds at its reference. That changes only a score's sign.
    in_column = factors.column_of_level[:, None] == factors.column_of_factor
    turned = ((factors.holds != cells.at_reference) & in_column).astype(float)
    a, b = factors.candidates.T
    signs = np.where(cells.at_reference[a] == cells.at_reference[b], 1, -1)

    def by_pair(table: np.ndarray) -> np.ndarray:
        return (turned.T @ table @ turned)[a, b]

    # The weighted regression of each pair's input z on its two factors and an intercept.
    total, of_factor = weights.sum(dtype=float) + 1e-12, weight.diagonal() @ turned
    variances = of_factor * (1 - of_factor / total) + 1e-3
    covariance = by_pair(weight) - of_factor[a] * of_factor[b] / total
    of_z = by_pair(weight * cells.is_shown)
    with_a, with_b = of_z * (1 - of_factor[a] / total), of_z * (1 - of_factor[b] / total)
    determinant = variances[a] * variances[b] - covariance**2
    slope_a = (with_a * variances[b] - with_b * covariance) / determinant
    slope_b = (with_b * variances[a] - with_a * covariance) / determinant

    own_scores = residual.diagonal() @ turned
    score = by_pair(residual * cells.is_shown) - slope_a * own_scores[a] - slope_b * own_scores[b]
    information = (of_z * (1 - of_z / total) - slope_a * with_a - slope_b * with_b).clip(0)
    # This allows for a number's scale, for sampling weights and for several rows of one person.
    dispersion = (np.bincount(persons, residuals) ** 2).sum() / total
    is_sent = np.zeros(len(score), bool)
    is_sent[np.argsort(-information.round(6), kind="stable")[:room]] = True
    is_sent &= information > 0.01
    return PairScores(is_sent * signs * score, is_sent * dispersion * information)


def choose_pairs(
    factors: Factors,
    scores: Mapping[str, PairScores],
    members: Sequence[frozenset[str]],
    most: int,
) -> ChosenPairs:
    """The pairs with clear evidence, for each model from its own contributors' scores.

    Parameters
    ----------
    factors
        Those of the federation's encoding.
    scores
        By large contributor.
    members
        Each model's contributors.
    most
        The limit for all models together.

    Returns
    -------
    The pairs, and which model has which.
    """
    statistics = np.zeros((len(members), len(factors.candidates)))
    for model, names in enumerate(members):
        if sent := [scores[name] for name in sorted(names & scores.keys())]:
            statistics[model] = _chosen_statistics(factors, sent)
    strongest = statistics.max(0)
    order = np.argsort(-strongest, kind="stable")[: min(most, np.count_nonzero(strongest))]
    if not len(order):
        return ChosenPairs.none(len(members))
    pairs = Pairs(factors.n_cuts, factors.candidates[order])
    return ChosenPairs(pairs, factors.encoding_of(pairs.factors), statistics[:, order] > 0)


def _chosen_statistics(factors: Factors, sent: Sequence[PairScores]) -> np.ndarray:
    """By candidate, its chi-squared statistic if it is chosen, and else 0."""
    score, variance = np.sum([(each.score, each.variance) for each in sent], axis=0)
    # With the penalty, a few rare outcomes in a small cell do not pass for evidence.
    statistics = score**2 / (variance + L2_PENALTY)
    critical = chdtri(1, _ALPHA / max(int(np.count_nonzero(variance)), 1))
    chosen = np.zeros(len(score))
    columns: list[list[int]] = []
    for i in np.argsort(-statistics, kind="stable"):
        if statistics[i] < critical or len(columns) == MAX_PAIRS:
            break
        own = factors.column_of_factor[factors.candidates[i]].tolist()
        if columns.count(own) < _MAX_OF_TWO_COLUMNS:
            chosen[i] = statistics[i]
            columns.append(own)
    return chosen
