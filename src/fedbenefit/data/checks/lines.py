"""Where in their file the rows of a finding stand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.columns import LINE


def at_rows(finding: Finding, rows: pd.DataFrame, chosen: np.ndarray) -> Finding:
    """The finding, about the rows that `chosen` marks. Rows from no file have no lines."""
    if LINE not in rows:
        return replace(finding, rows=int(chosen.sum()))
    return finding.at(np.sort(rows[LINE].to_numpy()[chosen]))
