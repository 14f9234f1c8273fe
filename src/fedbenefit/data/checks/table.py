"""All the checks that the reader runs on a table."""

import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.data.checks.cells import cell_findings
from fedbenefit.data.checks.columns import column_findings
from fedbenefit.data.checks.federation import federation_findings
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.table import Table


def table_findings(table: Table, rows: pd.DataFrame, options: ReadOptions) -> list[Finding]:
    """`rows` are the table's, typed. New rows have none: they are checked against their model."""
    if options.scope == "new_rows":
        return []
    findings = [*cell_findings(table, rows, options), *column_findings(table, rows, options)]
    if options.scope == "federation":
        findings += federation_findings(table, rows, options)
    return findings
