"""Logistic regression or an MLP through autograd, on a GPU where there is one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from fedbenefit.core.networks import layer_shapes
from fedbenefit.core.rows import Rows
from fedbenefit.trainers.base import Loss, Schedule, Trainer
from fedbenefit.trainers.batches import shuffled

_OPTIMIZERS = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}


class TorchTrainer(Trainer):
    def __init__(self, rows: Rows, attribute: str | None, hidden: Sequence[int]) -> None:
        super().__init__(rows, attribute, hidden)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._x = self._tensor(rows.inputs.matrix(np.float32))
        self._y = self._tensor(rows.labels)
        layers: list[nn.Module] = []
        for outputs, inputs in layer_shapes(rows.inputs.width, hidden):
            layers += [nn.Linear(inputs, outputs), nn.ReLU()]
        self._network = nn.Sequential(*layers[:-1], nn.Flatten(0)).to(self._device)

    def train(
        self, weights: np.ndarray, losses: Sequence[Loss], schedules: Sequence[Schedule]
    ) -> np.ndarray:
        each = zip(weights, losses, schedules, strict=True)
        return np.array([self._train_one(*arguments) for arguments in each])

    def clipped_gradient(
        self, weights: np.ndarray, batch: np.ndarray, deltas: np.ndarray, clip: float
    ) -> np.ndarray:
        if not len(batch):
            return np.zeros(len(weights))
        self._load(weights)
        parameters = {name: value.detach() for name, value in self._network.named_parameters()}

        def scaled_logit(parameters: dict, row: torch.Tensor, delta: torch.Tensor) -> torch.Tensor:
            return delta * torch.func.functional_call(self._network, parameters, row[None])[0]

        by_row = torch.func.vmap(torch.func.grad(scaled_logit), in_dims=(None, 0, 0))
        rows = self._x[torch.as_tensor(batch, device=self._device)]
        parts = by_row(parameters, rows, self._tensor(deltas)).values()
        each = torch.cat([part.flatten(1) for part in parts], dim=1).double()
        return (each / (each.norm(dim=1, keepdim=True) / clip).clamp(min=1)).sum(0).cpu().numpy()

    @torch.no_grad()
    def measure(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        losses, selected = [], []
        for vector in weights:
            self._load(vector)
            logits = self._network(self._x)
            loss = binary_cross_entropy_with_logits(logits, self._y, reduction="none")
            losses.append(self.rows.counts(self.attribute, loss.cpu().numpy()))
            selected.append(self.rows.counts(self.attribute, (logits > 0).cpu().numpy()))
        return np.array(losses), np.array(selected)

    def _train_one(self, weights: np.ndarray, loss: Loss, schedule: Schedule) -> np.ndarray:
        self._load(weights)
        optimizer = _OPTIMIZERS[schedule.optimizer](
            self._network.parameters(), lr=schedule.learning_rate
        )
        by_row = self._tensor(loss.weight_table(self.n_groups)[self.cells])
        if loss.row_weights is not None:
            by_row *= self._tensor(loss.row_weights)
        groups = self._tensor(loss.penalty_cells(self.n_groups)[self.cells] // 2).long()
        penalty, steering, velocity = loss.penalty, loss.steering, 0.0
        anchor = self._tensor(weights if loss.anchor is None else loss.anchor)
        correction = None if loss.correction is None else self._tensor(loss.correction)
        orders = shuffled(len(self.cells), schedule.epochs, schedule.seed).astype(np.int64)
        for order in torch.as_tensor(orders, device=self._device):
            for batch in order.split(min(schedule.batch_size, len(order))):
                logits = self._network(self._x[batch])
                value = binary_cross_entropy_with_logits(logits, self._y[batch], by_row[batch])
                if penalty or steering:
                    disparity = soft_disparity(logits, groups[batch], self.n_groups)
                    value = (1 - penalty) * value + penalty * disparity
                if loss.proximal:
                    moved = self._flat() - anchor
                    value = value + loss.proximal / 2 * moved.square().sum()
                if correction is not None:
                    value = value + correction @ self._flat()
                optimizer.zero_grad()
                value.backward()
                optimizer.step()
                if steering:
                    velocity = steering.momentum * velocity + steering.target - disparity.item()
                    penalty = min(max(penalty - steering.rate * velocity, 0.0), 1.0)
        return self._flat().detach().cpu().numpy()

    def _flat(self) -> torch.Tensor:
        return nn.utils.parameters_to_vector(self._network.parameters())

    def _load(self, weights: np.ndarray) -> None:
        nn.utils.vector_to_parameters(self._tensor(weights), self._network.parameters())

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.array(array, np.float32)).to(self._device)


def soft_disparity(logits: torch.Tensor, groups: torch.Tensor, n_groups: int) -> torch.Tensor:
    """PUFFLE's penalty: the largest |q(y, z) - q(y, not z)| that the batch has rows for.

    q(y, z) sums the probability of y over the rows of z that are predicted y, per row of z.
    """
    in_group = nn.functional.one_hot(groups, n_groups + 1)[:, :-1].to(logits.dtype)
    p = torch.sigmoid(logits)
    mass = torch.stack([(1 - p) * (logits <= 0), p * (logits > 0)]) @ in_group
    inside = in_group.sum(0)
    outside = inside.sum() - inside
    gaps = mass / inside.clamp(min=1) - (mass.sum(1, keepdim=True) - mass) / outside.clamp(min=1)
    return (gaps.abs() * ((inside > 0) & (outside > 0))).max()
