import numpy as np

from fedbenefit.core.rows import UNKNOWN
from fedbenefit.methods.aif360_import import import_aif360
from fedbenefit.methods.base import Client, Received
from fedbenefit.methods.reweighing import Reweighing
from fedbenefit.trainers.base import Loss


class ReweighingAif360(Reweighing):
    """`reweighing` with the weights of AIF360's Reweighing."""

    label = "Reweighing"
    extra = "aif360:aif360"

    def training_loss(self, client: Client, received: Received) -> Loss:
        if "weights" not in client.state:
            client.state["weights"] = _cell_weights(client)
        return Loss(cell_weights=client.state["weights"])


def _cell_weights(client: Client) -> np.ndarray:
    import pandas as pd

    weights, known = np.ones(client.counts.shape), client.groups != UNKNOWN
    if known.any():
        groups, labels = client.groups[known], client.labels[known]
        rows = pd.DataFrame({"group": groups}, index=pd.Index(groups, name="group"))
        reweighing = import_aif360("preprocessing").Reweighing("group")
        weights[groups, labels] = reweighing.fit_transform(rows, labels)[1]
    return weights
