"""A client's rows as all questions of the decision see them."""

from copy import deepcopy

import pandas as pd

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.findings import Finding
from fedbenefit.core.rows import Inputs
from fedbenefit.data.checks.client import repaired
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.pipeline.clients import ClientData


def checked_rows(client: ClientData, config: DecisionConfig) -> tuple[pd.DataFrame, list[Finding]]:
    """The client's rows without wild values and with copies marked, and what was found."""
    if client.cache.get("kinds") != config.kinds:
        client.cache["checked"] = repaired(client.table(), config.kinds, client.name)
        client.cache["kinds"] = config.kinds
    return client.cache["checked"]


def encoded_rows(client: ClientData, config: DecisionConfig, encoding: Encoding) -> Inputs:
    """Those rows in the federation's encoding. The caller may change them."""
    rows = checked_rows(client, config)[0]
    of_rows, of_encoding, inputs = client.cache.get("encoded", (None, None, None))
    if of_rows is not rows or of_encoding is not encoding:
        client.cache["encoded"] = rows, encoding, (inputs := encode(rows, encoding))
    return deepcopy(inputs)
