"""The decision's tables, from the clients' concluded assessments."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from fedbenefit.core.findings import Finding
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.results import (
    ClientResult,
    CurvePoint,
    Estimate,
    GroupRates,
    MeanGain,
    Record,
)


def decision_tables(assessments: Sequence[Assessment], largest: str) -> dict[str, pd.DataFrame]:
    """By name. `largest` is the largest contributor."""
    results = [each.result for each in assessments]
    groups = [{"client": a.result.client, **vars(row)} for a in assessments for row in a.groups]
    curves = [{"client": a.result.client, **vars(row)} for a in assessments for row in a.curves]
    return {
        "decision": table_of((result.to_record() for result in results), ClientResult.columns()),
        "decision_groups": table_of(groups, ["client", *GroupRates.columns()]),
        "decision_curves": table_of(curves, ["client", *CurvePoint.columns()]),
        "decision_summary": table_of(map(vars, _mean_gains(results, largest)), MeanGain.columns()),
    }


def checks_table(findings: Sequence[Finding]) -> pd.DataFrame:
    records = [asdict(each) | {"lines": " ".join(map(str, each.lines))} for each in findings]
    columns = ["check", "severity", "client", "column", "rows", "lines", "problem", "remedy"]
    return table_of(records, columns)


def records_table(records: Iterable[Record], kind: type[Record]) -> pd.DataFrame:
    return table_of(map(vars, records), kind.columns())


def findings_in(checks: pd.DataFrame) -> list[Finding]:
    """The inverse of `checks_table`."""
    return [
        Finding(
            **{key: row[key] for key in ("check", "client", "column", "problem", "remedy")},
            severity=row["severity"],
            rows=int(row["rows"]),
            lines=tuple(map(int, row["lines"].split())),
        )
        for row in checks.to_dict("records")
    ]


def table_of(records: Iterable[dict], columns: list[str]) -> pd.DataFrame:
    """An unknown value is NaN, so that a column of numbers stays numeric."""
    filled = [{k: np.nan if v is None else v for k, v in record.items()} for record in records]
    return pd.DataFrame(filled, columns=columns)


def _mean_gains(results: Sequence[ClientResult], largest: str) -> Iterator[MeanGain]:
    compared = [result for result in results if result.is_compared]
    others = [result for result in compared if result.client != largest]
    scopes = {
        "all": [result.gain for result in compared],
        "others": [result.gain for result in others],
        "others_without_largest": [result.gain_without_largest for result in others],
    }
    for scope, estimates in scopes.items():
        if not (gains := [gain for gain in estimates if gain]):
            yield MeanGain(scope=scope, largest=largest, sites=0)
            continue
        error = float(np.linalg.norm([gain.standard_error for gain in gains])) / len(gains)
        mean = Estimate.normal(float(np.mean([gain.value for gain in gains])), error)
        bounds = {"low": mean.low, "high": mean.high}
        yield MeanGain(scope=scope, largest=largest, sites=len(gains), gain=mean.value, **bounds)
