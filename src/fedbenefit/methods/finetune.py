import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client
from fedbenefit.methods.fedavg import FedAvg


class FineTune(FedAvg):
    """FedAvg, and then a few epochs on each client's own rows: the baseline of personal methods."""

    label = "Fine-tuning"
    space = {**FedAvg.space, "finetune_epochs": {"low": 1, "high": 10}}
    allowed = {**FedAvg.allowed, "finetune_epochs": Allowed(low=1, whole=True)}

    def personal_weights(self, client: Client, weights: np.ndarray) -> np.ndarray:
        return client.train(weights, epochs=self.params["finetune_epochs"])
