"""A small table of a user's own, and what the intake makes of a file."""

import numpy as np
import pandas as pd

from fedbenefit.config.loading import merge
from fedbenefit.data.columns import LINE
from fedbenefit.data.table import reader
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.sources import load
from fedbenefit.data.table.study import draft_study, open_study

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


def draft(data, *, sensitive, objectives=None, study_keys=None, **table):
    """The study of a DataFrame, a file or a folder. `table` has keys of the study's `table`."""
    if not isinstance(data, pd.DataFrame):
        data = load(data, ReadOptions().replace(**table))
    sensitive = [sensitive] if isinstance(sensitive, str) else sensitive
    keys = merge({"table": table}, study_keys or {})
    return draft_study(data, sensitive, keys, objectives or {})


def read(data, **options):
    """The typed rows that the drafted study reads, and the draft."""
    found = draft(data, **ROLES | options)
    return open_study(data, found.overlay).rows.drop(columns=LINE), found


def rows_of_study(study, source=None):
    return open_study(study.table.path if source is None else source, study.model_dump()).rows


def new_rows(frame, encoding):
    """As a model with this encoding reads them."""
    kinds = {e["column"]: "category" if "levels" in e else "number" for e in encoding}
    levels = {e["column"]: e["levels"] for e in encoding if "levels" in e}
    options = ReadOptions(scope="new_rows", other_columns="ignore", columns=kinds, levels=levels)
    return reader.read(frame, options).rows


def warnings_of(found):
    return [finding.worded("flag") for finding in found.findings]


def warned(found, *words):
    return any(all(word in warning for word in words) for warning in warnings_of(found))
