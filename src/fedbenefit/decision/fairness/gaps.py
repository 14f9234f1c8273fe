"""How unequally a model's tested decisions treat the groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from fedbenefit.core.notions import Notion
from fedbenefit.decision.fairness.groups import ComparedGroups, Membership
from fedbenefit.decision.inference import clustered_mean
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate, GroupRates


@dataclass(frozen=True, eq=False)
class Gaps:
    """Each group's rate against the other groups', on one client's rows."""

    groups: ComparedGroups
    outcome: Outcome
    notion: Notion

    def largest(self, decisions: np.ndarray) -> np.ndarray:
        """The largest gap as a mean over the repeats, for decisions by [..., repeat, row]."""
        return np.abs(self._signed(decisions)).max(-1).mean(-1)

    def lower_bound(self, decisions: np.ndarray) -> float:
        """A bound on the largest gap that holds for all gaps at once (Bonferroni)."""
        errors = [
            clustered_mean(influence, self.outcome).standard_error
            for influence in self._influences(decisions)
        ]
        z = -ndtri(0.025 / len(errors))
        return float(np.max(np.abs(self._signed(decisions).mean(0)) - z * np.array(errors)))

    def change(self, alone: np.ndarray, joined: np.ndarray) -> Estimate:
        """The largest gap joined minus that alone, with a paired standard error."""
        difference = np.zeros(alone.shape)
        for sign, decisions in ((-1, alone), (1, joined)):
            signed = self._signed(decisions).mean(0)
            widest = int(np.abs(signed).argmax())
            difference += sign * np.sign(signed[widest]) * list(self._influences(decisions))[widest]
        # Identical decisions must not look certain, so one row of the smallest group may differ.
        floor = float(np.abs(self._row_contrasts).max() ** 2)
        error = clustered_mean(difference, self.outcome, floor=floor).standard_error
        return Estimate.normal(float(self.largest(joined) - self.largest(alone)), error)

    @cached_property
    def _row_contrasts(self) -> np.ndarray:
        return self.groups.contrasts(self.outcome, self.notion)[:, self.groups.cells(self.outcome)]

    def _signed(self, decisions: np.ndarray) -> np.ndarray:
        """By [..., repeat, gap]."""
        weights = self.outcome.weights
        return decisions @ (self._row_contrasts * weights).T / weights.sum()

    def _influences(self, decisions: np.ndarray) -> Iterator[np.ndarray]:
        """For each gap, its influence function by [repeat, row]."""
        flagged, weights = decisions.mean(0), self.outcome.weights
        for contrast in self._row_contrasts:
            part = np.sign(contrast).astype(int) + 1  # the other groups, neither, or the group
            rates = np.bincount(part, flagged * weights) / np.bincount(part, weights).clip(1e-12)
            yield contrast * (decisions - rates[part])


def group_rates(
    side: str, decisions: np.ndarray, outcome: Outcome, membership: Membership
) -> Iterator[GroupRates]:
    """For each group that has rows, from decisions by [repeat, row]."""
    flagged, labels = decisions.mean(0), outcome.values

    def rate(rows: np.ndarray) -> float | None:
        known = outcome.take(rows)
        return float(known.average(flagged[rows])) if known.weights.any() else None

    for code, name in enumerate(membership.names):
        if (members := membership.codes == code).any():
            yield GroupRates(
                side=side,
                group=name,
                n=int(members.sum()),
                positives=int(labels[members].sum()),
                selection_rate=rate(members),
                true_positive_rate=rate(members & (labels == 1)),
                false_positive_rate=rate(members & (labels == 0)),
            )
