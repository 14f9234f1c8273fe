"""The rows of a study of the user's own table, as a job reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.core.splits import Holdout
from fedbenefit.data.table.public import read_downloaded
from fedbenefit.data.table.rows import split_rows
from fedbenefit.data.table.sources import read_source
from fedbenefit.workflow.receipts import redeem


def read_table_rows(
    reading: Mapping[str, Any], receipts: Sequence[str], config: Mapping[str, Any]
) -> pd.DataFrame:
    """`reading` is `Layout.table_reading`. Only a table that is downloaded has a receipt."""
    source = TableSource(**reading["table"])
    if source.download:
        table = read_downloaded(redeem(receipts[0], config), source)
    else:
        table = read_source(source)
    holdout = Holdout(reading["test_share"], reading["seed"])
    return split_rows(table, source, reading["sensitive"], holdout, reading["attributes"])
