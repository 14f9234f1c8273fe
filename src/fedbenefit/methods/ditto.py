import numpy as np

from fedbenefit.core.space import Allowed
from fedbenefit.methods.base import Client, Received
from fedbenefit.methods.fedavg import FedAvg
from fedbenefit.trainers.base import Loss


class Ditto(FedAvg):
    """Ditto (Li et al. 2021): beside FedAvg, each client trains a model of its own.

    That model is held near the shared one, and the client predicts with it.
    """

    label = "Ditto"
    space = {**FedAvg.space, "lambda": {"low": 0.001, "high": 2.0, "log": True}}
    allowed = {**FedAvg.allowed, "lambda": Allowed(low=0)}

    def local_update(self, client: Client, received: Received) -> np.ndarray:
        own = client.state.get("own", received.weights)
        near_shared = Loss(proximal=self.params["lambda"], anchor=received.weights)
        client.state["own"] = client.train(own, near_shared)
        return client.train(received.weights)

    def personal_weights(self, client: Client, weights: np.ndarray) -> np.ndarray:
        # A client that was never drawn for a round has only the shared model.
        return client.state.get("own", weights)
