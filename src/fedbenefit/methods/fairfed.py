from collections.abc import Mapping

import numpy as np

from fedbenefit.core.notions import gaps
from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Message, Received
from fedbenefit.methods.reweighing import Reweighing


class FairFed(Reweighing):
    """FairFed (Ezzeldin et al. 2023): clients whose fairness is like the federation's weigh more.

    Clients reweigh locally. The fairness metric is each group's signed gap in selection rate.
    A client sends its rows per group once, and those predicted 1 each round. With
    `undefined_gap: accuracy` it also sends its number of correct predictions.
    For equal opportunity, the rates and the counts by group are among the rows of label 1.
    """

    label = "FairFed"
    notions = ("demographic_parity", "equal_opportunity")
    space = {**Reweighing.space, "beta": {"low": 0.0, "high": 2.0}, "undefined_gap": "keep"}
    allowed = {
        **Reweighing.allowed,
        "beta": Allowed(low=0),
        "undefined_gap": Allowed(words=("keep", "accuracy")),
    }

    def disclose(self, client: Client) -> Message:
        return {"rows": self.notion.by_event(client.counts)[0]}

    def report(self, client: Client, received: Received) -> Message:
        message = {"selected": self.notion.by_event(received.selected())[0]}
        if self.params.get("undefined_gap") == "accuracy":
            message["correct"] = np.array(
                [((received.probabilities() > 0.5) == client.labels).sum()]
            )
        return message

    def start(self, sizes: Mapping[str, int], disclosures: Mapping[str, Message]) -> None:
        self._sizes = sizes
        self._rows = {name: sent["rows"] for name, sent in disclosures.items()}
        self._shares = {name: size / sum(sizes.values()) for name, size in sizes.items()}

    def update(self, reports: Mapping[str, Message]) -> None:
        rows = np.array([self._rows[name] for name in reports])
        selected = np.array([report["selected"] for report in reports.values()])
        distance = np.abs(gaps(rows, selected) - gaps(rows.sum(0), selected.sum(0)))
        largest = np.fmax.reduce(distance, axis=1)
        if self.params.get("undefined_gap") == "accuracy":
            correct = np.array([report["correct"][0] for report in reports.values()])
            sizes = np.array([self._sizes[name] for name in reports])
            by_accuracy = np.abs(correct / sizes - correct.sum() / sizes.sum())
            largest = np.where(np.isnan(largest), by_accuracy, largest)
        by_client = zip(reports, largest, strict=True)
        # Otherwise a client with one group has no gap, so its share stays.
        known = {name: gap for name, gap in by_client if not np.isnan(gap)}
        for name, gap in known.items():
            excess = gap - sum(known.values()) / len(known)
            self._shares[name] = max(self._shares[name] - self.params["beta"] * excess, 0.0)
        total = sum(self._shares.values())
        self._shares = {name: share / total for name, share in self._shares.items()}

    def shares(self, sizes: Mapping[str, int]) -> Mapping[str, float]:
        return self._shares if any(self._shares[name] for name in sizes) else sizes
