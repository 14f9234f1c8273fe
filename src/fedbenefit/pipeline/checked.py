"""A client's rows as all questions of the decision see them."""

import pandas as pd

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.client import repaired
from fedbenefit.pipeline.clients import Client


def checked_rows(client: Client, config: DecisionConfig) -> tuple[pd.DataFrame, list[Finding]]:
    """The client's rows without wild values and with copies marked, and what was found."""
    if client.cache.get("kinds") != config.kinds:
        client.cache["checked"] = repaired(client.table(), config.kinds, client.name)
        client.cache["kinds"] = config.kinds
    return client.cache["checked"]
