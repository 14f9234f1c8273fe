"""From the rows of a study of one dataset to its clients, in each encoding that its runs use."""

import pandas as pd

from fedbenefit.data.inputs import input_roles
from fedbenefit.data.prepare import prepare
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.plan import Plan


def local_clients(
    plan: Plan, rows: pd.DataFrame, cores: int = 1, *, synthetic: bool = False
) -> LocalClients:
    (dataset,) = plan.study.datasets
    roles = {name: input_roles(plan.study, dataset, name) for name in plan.encodings}
    encoded = {
        name: prepare(dataset, rows, attributes=plan.attributes, roles=own, synthetic=synthetic)
        for name, own in roles.items()
    }
    return LocalClients(encoded, cores)
