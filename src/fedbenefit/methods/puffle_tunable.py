import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Method, Received
from fedbenefit.trainers.base import Loss, Steering


class TunablePuffle(Method):
    """PUFFLE (Corbucci et al. 2024) in which each client steers its own λ toward the target.

    A client sends nothing about the attribute.
    """

    label = "Tunable PUFFLE"
    reads_target = True
    notions = ("demographic_parity", "equal_opportunity")
    space = {
        **Method.space,
        "lambda_rate": {"low": 0.01, "high": 10.0, "log": True},
        "momentum": {"low": 0.0, "high": 0.95},
    }
    allowed = {**Method.allowed, "lambda_rate": Allowed(low=0), "momentum": Allowed(low=0, high=1)}

    def training_loss(self, client: Client, received: Received) -> Loss:
        target = self.target
        if received.round == 0 or target is None or target >= 1:
            return Loss()
        unknown = np.zeros((1, 2))  # methods see the known groups only
        rows, selected = (np.vstack([c, unknown]) for c in (client.counts, received.selected()))
        disparity = self.notion.gap(rows, selected)
        rate, momentum = self.params["lambda_rate"], self.params["momentum"]
        return Loss(
            penalty=float(np.fmax(0, (disparity - target) / (1 - target))),
            notion=self.notion,
            steering=Steering(target=target, rate=rate, momentum=momentum),
        )
