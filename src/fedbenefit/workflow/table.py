"""The rows of a study of the user's own table, as a job reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fedbenefit.config.attributes import TableSource
from fedbenefit.core.findings import Finding
from fedbenefit.core.splits import Holdout
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.public import read_downloaded
from fedbenefit.data.table.reader import read
from fedbenefit.data.table.study import split_rows
from fedbenefit.workflow.receipts import redeem


def read_table_rows(
    reading: Mapping[str, Any], receipts: Sequence[str], config: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[Finding]]:
    """`reading` is `Layout.table_reading`. Only a table that is downloaded has a receipt."""
    table, seed = TableSource(**reading["table"]), reading["seed"]
    source = read_downloaded(redeem(receipts[0], config), table) if table.download else table.path
    attributes = reading["attributes"]
    options = ReadOptions.of(table, other_columns="refuse", attributes=attributes, seed=seed)
    result = read(source or "", options)
    return split_rows(result, Holdout(reading["test_share"], seed)), result.findings
