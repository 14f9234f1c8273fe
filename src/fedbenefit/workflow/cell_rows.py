"""The rows that the cells of a sweep draw from. Cells that need the same rows share one file."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fedbenefit.core.errors import warn
from fedbenefit.data.acs import census, release, synthetic
from fedbenefit.data.acs.problems import Problem
from fedbenefit.data.columns import CLIENT, TEST
from fedbenefit.data.table.describe import printable
from fedbenefit.workflow.receipts import redeem
from fedbenefit.workflow.table import read_table_rows


def gather_rows(
    source: Mapping[str, Any], receipts: Sequence[str], config: Mapping[str, Any]
) -> tuple[pd.DataFrame, bool]:
    """The rows without a split, and whether any are synthetic.

    `source` is an entry of `SweepLayout.sources`. `receipts` are those of its downloads, in order.
    """
    if source["kind"] == "table":
        rows, findings = read_table_rows(source["reading"], receipts, config)
        for finding in findings:
            if finding.severity == "warning":
                warn(printable(str(finding)))
        return rows.drop(columns=TEST), False
    parts, any_synthetic = [], False
    for i, state in enumerate(source["states"]):
        rows, is_synthetic = _state_rows(source, state, receipts[i : i + 1], config)
        parts.append(rows.assign(**{CLIENT: state}))
        any_synthetic |= is_synthetic
    return pd.concat(parts).astype({CLIENT: "category"}), any_synthetic


def _state_rows(
    source: Mapping[str, Any], state: str, receipt: Sequence[str], config: Mapping[str, Any]
) -> tuple[pd.DataFrame, bool]:
    dataset = source["dataset"]
    if source["kind"] == "release":
        redeem(receipt[0], config)
        rows = release.load_client(dataset, state, cache=Path(config["cache"]))
        return rows.drop(columns=TEST), False
    with tempfile.TemporaryDirectory() as scratch:
        if source["kind"] == "census":
            (archive,) = redeem(receipt[0], config)
        else:
            archive = Path(scratch, f"{state}.zip")
            synthetic.write_state(archive, state, **source["generator"])
        problems, adjust = [Problem(**each) for each in source["problems"]], source["adjust_income"]
        tables = census.extract(archive, [dataset], adjust_income=adjust, problems=problems)
        return tables[dataset], census.is_synthetic(archive)
