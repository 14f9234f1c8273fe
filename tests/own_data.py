"""A small table of a user's own, and what the intake makes of a file."""

import numpy as np
import pandas as pd

from fedbenefit.config.loading import validate
from fedbenefit.data.columns import LINE
from fedbenefit.data.table.rows import client_rows
from fedbenefit.data.table.sources import read_source
from fedbenefit.data.table.understand import understand

ROLES = {"client": "site", "label": "ill", "sensitive": ["sex"]}


def patients(n=120, sites=("Zürich", "NO", "St. Mary's")):
    draw = np.random.default_rng(0)
    age = draw.integers(18, 90, n)
    return pd.DataFrame(
        {
            "site": np.resize(sites, n),
            "age": age,
            "sex": draw.choice(["female", "male"], n),
            "cost": np.where(np.arange(n) % 17 == 5, np.nan, draw.gamma(2, 900, n).round(2)),
            "ward": draw.choice(["A", "B, east", "Süd"], n),
            "zip": draw.choice(["01234", "20500"], n),
            "ill": np.where(age / 30 + draw.normal(size=n) > 2, "yes", "no"),
        }
    )


def read(data, **options):
    """The typed rows of a DataFrame, a file or a folder, and what was understood."""
    options = ROLES | options
    if not isinstance(data, pd.DataFrame):
        known = ("client", "label", "decimal", "encoding", "sheet", "extra_headers")
        source = {"path": str(data)} | {key: options[key] for key in known if key in options}
        data = read_source(
            validate({"source": "table", "datasets": ["data"], "table": source}).table
        )
    found = understand(data, **options)
    return client_rows(data, validate(found.overlay)).drop(columns=LINE), found


def warned(found, *words):
    return any(all(word in warning for word in words) for warning in found.warnings)
