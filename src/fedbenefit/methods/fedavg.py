from fedbenefit.methods.base import Method


class FedAvg(Method):
    """Federated averaging (McMahan et al. 2017): the control, without mitigation."""

    label = "FedAvg"
    intervenes = "none"
    target = None
