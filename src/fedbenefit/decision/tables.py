"""The decision's tables, from the sites' concluded assessments."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.verdicts import Z

_OF_A_SIDE = (
    *("auc", "brier", "sensitivity", "specificity", "mean_risk", "calibration_slope"),
    *("caught", "false_alarms", "limit_cost", "beats_guessing"),
)
COLUMNS = {
    "decision": (
        *("objective", "n", "fairness", "limit", "limit_enforced", "measure", "alone", "joined"),
        *("gain", "low", "high", "gap_alone", "gap_joined", "brier_gain", "brier_low"),
        *("brier_high", "verdict", "text", "evidence", "margin", "positives", "guessing"),
        *(f"{name}_{side}" for name in _OF_A_SIDE for side in ("alone", "joined")),
        *("borrowed_gain", "borrowed_brier_gain", "gain_without_largest", "federation_auc"),
        *("contributed", "obstacle", "limit_note"),
    ),
    "decision_groups": (
        *("side", "group", "n", "positives", "selection_rate", "true_positive_rate"),
        "false_positive_rate",
    ),
    "decision_curves": ("side", "limit", "gap", "score"),
}
_TEXT = ("objective", "fairness", "measure", "evidence", "obstacle", "limit_note")


def decision_tables(
    dataset: str, sites: Mapping[str, Assessment], largest: str, synthetic: bool
) -> dict[str, pd.DataFrame]:
    rows = {
        "decision": [{"client": name, **site.row} for name, site in sites.items()],
        "decision_groups": [
            {"client": n, **row} for n, site in sites.items() for row in site.groups
        ],
        "decision_curves": [
            {"client": n, **row} for n, site in sites.items() for row in site.curves
        ],
    }
    tables = {name: pd.DataFrame(rows[name], columns=["client", *COLUMNS[name]]) for name in rows}
    for column in _TEXT:
        tables["decision"][column] = [row.get(column, "") for row in rows["decision"]]
    tables["decision_summary"] = _summary(rows["decision"], largest)
    for table in tables.values():
        table.insert(0, "dataset", dataset)
        table["synthetic"] = synthetic
    return tables


def checks_table(dataset: str, findings: Sequence[Finding], synthetic: bool) -> pd.DataFrame:
    columns = ["dataset", "check", "client", "column", "rows", "lines", "problem", "remedy"]
    records = [
        vars(finding) | {"dataset": dataset, "lines": " ".join(map(str, finding.lines))}
        for finding in findings
    ]
    return pd.DataFrame(records, columns=columns).assign(synthetic=synthetic)


def findings_in(checks: pd.DataFrame) -> list[Finding]:
    """The findings of a table that `checks_table` made."""
    return [
        Finding(
            **{key: row[key] for key in ("check", "client", "column", "problem", "remedy")},
            rows=int(row["rows"]),
            lines=tuple(map(int, row["lines"].split())),
        )
        for row in checks.to_dict("records")
    ]


def _summary(rows: list[dict], largest: str) -> pd.DataFrame:
    """Mean gains over the sites that could be compared, each site counting once."""
    compared = [row for row in rows if not row.get("obstacle")]
    others = [row for row in compared if row["client"] != largest]
    scopes = (
        ("all", compared, "gain", "gain_error"),
        ("others", others, "gain", "gain_error"),
        ("others_without_largest", others, "gain_without_largest", "error_without_largest"),
    )
    found = []
    for scope, sites, gain, error in scopes:
        mean = np.mean([row[gain] for row in sites]) if sites else np.nan
        half = Z * np.linalg.norm([row[error] for row in sites]) / max(len(sites), 1)
        figures = {"gain": mean, "low": mean - half, "high": mean + half}
        found.append({"scope": scope, "largest": largest, "sites": len(sites), **figures})
    return pd.DataFrame(found)
