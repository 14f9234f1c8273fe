"""What a method asks of a trainer, and what every trainer offers."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fedbenefit.core.errors import require_extra
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, Notion
from fedbenefit.core.rows import Rows


@dataclass(frozen=True, kw_only=True)
class Steering:
    """Moves the penalty's weight after each batch, to hold the batch's disparity at `target`."""

    target: float
    rate: float
    momentum: float


@dataclass(frozen=True, kw_only=True)
class Privacy:
    """Replaces a round's epochs with `steps` noisy steps on randomly sampled rows."""

    clip: float
    noise: float
    sampling_rate: float
    steps: int
    seeded: bool = False
    """Makes the noise repeatable, and so known to the server. For simulations only."""


@dataclass(frozen=True, kw_only=True)
class Loss:
    """A batch's loss: (1 - penalty) × mean(weight × cross-entropy) + penalty × soft disparity.

    Parameters
    ----------
    cell_weights
        By [group, label]. Rows of unknown group weigh 1.
    row_weights
        One per training row. They multiply the cell weights.
    penalty
        PUFFLE's λ, from 0 to 1.
    notion
        Whose disparity the penalty measures.
    proximal
        FedProx's μ. It adds proximal / 2 × the squared distance from `anchor`, intercepts included.
    anchor
        Flat weights. By default, those that training starts from.
    correction
        One number per weight. It is added to the gradient of every batch.
    steering
        Adapts `penalty` after each batch.
    privacy
        Makes the training differentially private.
    """

    cell_weights: np.ndarray | None = None
    row_weights: np.ndarray | None = None
    penalty: float = 0.0
    notion: Notion = DEMOGRAPHIC_PARITY
    proximal: float = 0.0
    anchor: np.ndarray | None = None
    correction: np.ndarray | None = None
    steering: Steering | None = None
    privacy: Privacy | None = None

    def check(self, n_rows: int, n_groups: int, n_weights: int) -> None:
        """Raise ValueError on what does not fit a client's rows. Compiled code checks nothing."""
        if self.row_weights is not None and np.shape(self.row_weights) != (n_rows,):
            raise ValueError(f"row_weights of shape {np.shape(self.row_weights)}, not ({n_rows},)")
        shapes = ((n_groups, 2), (n_groups, 1))
        if self.cell_weights is not None and np.shape(self.cell_weights) not in shapes:
            raise ValueError(
                f"cell_weights of shape {np.shape(self.cell_weights)}, not {shapes[0]}"
            )
        for name, vector in (("anchor", self.anchor), ("correction", self.correction)):
            if vector is not None and np.shape(vector) != (n_weights,):
                raise ValueError(f"`{name}` of shape {np.shape(vector)}, not ({n_weights},)")
            if vector is not None and self.privacy:
                raise ValueError(f"privacy with `{name}`, which it does not account for")
        weighted = self.row_weights is not None or self.cell_weights is not None
        if self.privacy and (weighted or self.steering):
            raise ValueError("privacy with weights or steering, which it does not account for")
        if not 0 <= self.penalty <= 1:
            raise ValueError(f"the penalty {self.penalty}, which is not between 0 and 1")
        if not 0 <= self.proximal < np.inf:
            raise ValueError(f"the proximal weight {self.proximal}, not a finite number from 0")

    def gradient_offset(self, start: np.ndarray) -> np.ndarray | None:
        """What the gradient gains beside a proximal term around `start`, or None for nothing."""
        if self.anchor is None:
            return self.correction
        pull = self.proximal * (start - self.anchor)
        return pull if self.correction is None else pull + self.correction

    def weight_table(self, n_groups: int) -> np.ndarray:
        """The weight of each cell of `Rows.cells`."""
        table = np.ones((n_groups + 1, 2), np.float32)
        if self.cell_weights is not None:
            table[:-1] = self.cell_weights
        return table.ravel()

    def penalty_cells(self, n_groups: int) -> np.ndarray:
        """The notion's `penalty_cells`. A loss that penalises nothing suits any notion."""
        notion = self.notion if self.penalty or self.steering else DEMOGRAPHIC_PARITY
        return notion.penalty_cells(n_groups)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A round's optimisation. The optimiser starts afresh, and `seed` fixes the batches."""

    optimizer: str
    learning_rate: float
    epochs: int
    batch_size: int
    seed: int


class Trainer(ABC):
    """Bound to one client's rows and one attribute. Weights have the shape [models, parameters]."""

    def __init__(self, rows: Rows, attribute: str | None, hidden: Sequence[int]) -> None:
        self.rows = rows
        self.attribute = attribute
        self.hidden = tuple(hidden)
        self.cells, self.n_groups = rows.cells(attribute)
        self.counts = rows.counts(attribute)

    @abstractmethod
    def train(
        self, weights: np.ndarray, losses: Sequence[Loss], schedules: Sequence[Schedule]
    ) -> np.ndarray:
        """Train each model on its own loss and schedule."""

    @abstractmethod
    def clipped_gradient(
        self, weights: np.ndarray, batch: np.ndarray, deltas: np.ndarray, clip: float
    ) -> np.ndarray:
        """For one model: the sum of the rows' gradients, each clipped to the norm `clip`.

        `deltas` holds the derivative of each row's loss with respect to its logit.
        """

    @abstractmethod
    def measure(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Summed cross-entropy, and rows predicted 1, each by [model, group, label]."""


def trainer_class(name: str) -> type[Trainer]:
    """Imported by name: each costs seconds, and only the one in use may trigger reruns."""
    if name == "torch":
        require_extra("torch", "torch", "`trainer: torch`")
    return getattr(importlib.import_module(f"{__package__}.{name}"), f"{name.title()}Trainer")
