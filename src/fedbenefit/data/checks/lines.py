"""Where in their file the rows of a finding stand."""

import numpy as np
import pandas as pd

from fedbenefit.core.findings import FIRST_LINES
from fedbenefit.data.columns import LINE


def first_lines(rows: pd.DataFrame, chosen: np.ndarray) -> tuple[int, ...]:
    """The first lines of the rows that `chosen` marks, or none if the rows come from no file."""
    if LINE not in rows:
        return ()
    return tuple(np.sort(rows[LINE].to_numpy()[chosen])[:FIRST_LINES].tolist())
