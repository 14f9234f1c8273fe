"""One cell of a study's grid, with everything that its result depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fedbenefit.core.names import slug

NONE = "none"
OWN = "own"
"""The intervention of a run in which each client mitigates its own objective."""
POOLED = "pooled"
"""The federation of a ceiling: one model on all clients' rows, which no client can choose."""
RUN = ["dataset", "method", "federation", "intervention"]
"""The columns that name a run in the tables."""


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    dataset: str
    method: str
    """Its name in the study and the tables."""
    use: str
    """The implementation."""
    federation: str
    intervention: str
    space: Mapping[str, Any]
    seed: int
    encoding: str = "default"
    trainer: str = "linear"
    hidden: Sequence[int] = ()
    target: float | None = None
    fairness: str = "demographic_parity"
    """The name of the notion that its disparities follow."""
    swap_objective: bool = False
    sweep: str = ""
    """For a point of a frontier, which is in no other table: the method that is swept."""

    @property
    def id(self) -> str:
        return run_id(vars(self))

    @property
    def attribute(self) -> str | None:
        """The attribute that the whole federation mitigates, if there is one."""
        return None if self.intervention in (NONE, OWN) else self.intervention

    @property
    def is_federated(self) -> bool:
        """Whether it is tuned, and trained in rounds."""
        return self.federation not in (NONE, POOLED)

    @property
    def needs_objectives(self) -> bool:
        return self.intervention == OWN or self.federation not in (NONE, POOLED, "mixed")

    @property
    def baseline(self) -> str:
        """The method that a client would train alone in its place."""
        return "local" if self.intervention == NONE else "local_fair"

    def is_in(self, table: str) -> bool:
        """Whether the run is part of the table `frontier`, `disclosure`, or any other."""
        if table == "frontier":
            return bool(self.sweep) or self.method == "local"
        return not self.sweep and (table != "disclosure" or self.attribute is not None)

    def clients_served(self, clients: Sequence[str], objectives: Mapping[str, str]) -> list[str]:
        """The clients that use the run's model.

        Every cluster's model is open to all, so a client takes the one for its true objective,
        wherever it trained.
        """
        if self.federation in (NONE, POOLED, "mixed"):
            return list(clients)
        return [client for client in clients if objectives[client] == self.intervention]


@dataclass(frozen=True, kw_only=True)
class Search:
    """How a run is tuned."""

    trials: int
    validation_share: float
    disparity: str
    min_gain: float
    early_stopping: bool = False


@dataclass(frozen=True, kw_only=True)
class DecisionConfig:
    """All that a dataset's decision depends on, beside its rows and the stated objectives."""

    kinds: Mapping[str, str]
    """For each column that the models see: `number` or `category`."""
    attributes: Sequence[Mapping[str, Any]]
    seed: int
    fairness: str
    limit: float | None
    measure: str | None
    miss_cost: float | None
    attribute_at_decision: bool
    margin: float
    min_cell: int
    outcome: str = "binary"
    """`binary`, `number`, or `survival` for a time to an event."""
    horizon: float | None = None
    """For a time to an event: the time at which risks are judged."""
    threshold: float | None = None
    """The risk at which the net benefit is the measure."""
    current_score: str = ""
    """The name of the column with the score in use today, if there is one."""
    reported_groups: Sequence[Mapping[str, Any]] = ()
    """Like `attributes`, but only reported on. The models may see their columns."""
    save_predictions: bool = False
    partners: bool = False
    federation: str | None = None
    """For one client that had no part in it: the path of a saved federation."""


def run_id(run: Mapping[str, Any]) -> str:
    """A run's name in paths, within its dataset."""
    return "-".join(slug(run[key]) for key in ("method", "federation", "intervention"))
