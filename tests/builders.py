"""Small seeded clients, and short cuts to train on them."""

import numpy as np
import pandas as pd

from fedbenefit.core.models import Model
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.prepare import prepare
from fedbenefit.methods.base import Method
from fedbenefit.methods.registry import method_class
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Training

ATTRIBUTES = [{"name": "sex"}, {"name": "region"}]
# `compare` always makes a decision too, and the fairness limit takes most of its time.
QUICK_DECISION = {"limit": None}
ROLES = {"skill": "standard", "hours": "minmax", "job": "category"}


def people(clients=3, rows=600, seed=0):
    """Inputs that predict the label and leak both attributes. Some regions are missing."""
    rng = np.random.default_rng(seed)
    n = clients * rows
    sex, region = rng.integers(2, size=n), rng.choice(4, n, p=[0.5, 0.25, 0.2, 0.05])
    skill = rng.normal(size=n) + 0.3 * region
    hours = rng.normal(35 + 8 * sex, 6)
    job = rng.integers(6, size=n)
    logit = 1.4 * skill + 0.08 * (hours - 40) + 0.3 * (job - 2.5) + 0.8 * sex - 1
    return pd.DataFrame(
        {
            "skill": skill,
            "hours": hours,
            "job": np.array(list("abcdef"))[job],
            "sex": np.array(["f", "m"])[sex],
            "region": np.array(["north", "south", "west", None])[region],
            CLIENT: np.repeat([f"c{i}" for i in range(clients)], rows),
            LABEL: (rng.logistic(size=n) < logit).astype(int),
            TEST: rng.random(n) < 0.25,
        }
    )


def dataset(table=None, **options):
    table = people(**options) if table is None else table
    return prepare("data", table, attributes=ATTRIBUTES, roles=ROLES)


def training(method, clients, attribute="sex", trainer="linear", hidden=(), seed=1, **params):
    """Parameters that are not given take a middling value from the method's space."""

    def pick(dimension):
        if isinstance(dimension, dict):
            return type(dimension["low"])((dimension["low"] + dimension["high"]) / 2)
        return dimension[len(dimension) // 2] if isinstance(dimension, list) else dimension

    space = {**Method.space, **method_class(method).space}
    defaults = {name: pick(dimension) for name, dimension in space.items()}
    return Training(
        method=method,
        params=defaults | ({"noise": "seeded"} if "noise" in defaults else {}) | params,
        target=0.05,
        attribute=attribute,
        clients=list(clients),
        seed=seed,
        trainer=trainer,
        hidden=hidden,
    )


def federate(method, clients, **options):
    """The final weights."""
    return InProcess(clients).run([training(method, clients, **options)])[0][-1]


def pooled(weights, clients, attribute, hidden=()):
    """Rows, and rows predicted 1, by [group, label] over all clients."""
    model = Model(weights[None], tuple(hidden))
    rows = sum(r.counts(attribute) for r in clients.values())
    return rows, sum(r.counts(attribute, model.decide(r.inputs)) for r in clients.values())
