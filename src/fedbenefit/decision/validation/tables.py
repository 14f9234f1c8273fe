"""The tables of all clients' validation figures."""

from collections.abc import Mapping
from dataclasses import fields

import pandas as pd

from fedbenefit.decision.tables import records_table, table_of
from fedbenefit.decision.validation.pooling import pooled
from fedbenefit.decision.validation.records import (
    METRICS,
    CalibrationPoint,
    Performance,
    PooledPerformance,
    Validation,
)

_PLAIN = [each.name for each in fields(Performance) if each.name not in METRICS]
_ENDINGS = {"value": "", "low": "_low", "high": "_high"}


def validation_tables(by_client: Mapping[str, Validation]) -> dict[str, pd.DataFrame]:
    """By name."""
    performance, calibration, benefits = [], [], []
    for client, own in by_client.items():
        performance += [{"client": client, **_record(each)} for each in own.performance]
        calibration += [{"client": client, **vars(point)} for point in own.calibration]
        for curve in own.decision_curves:
            points = zip(curve.thresholds, curve.net_benefits, strict=True)
            benefits += [(client, curve.side, *point) for point in points]
    of_metrics = [metric + ending for metric in METRICS for ending in _ENDINGS.values()]
    everybody = (each for own in by_client.values() for each in own.performance)
    return {
        "performance": table_of(performance, ["client", *_PLAIN, *of_metrics]),
        "calibration": table_of(calibration, ["client", *CalibrationPoint.columns()]),
        "net_benefit": pd.DataFrame(
            benefits, columns=["client", "side", "threshold", "net_benefit"]
        ),
        "pooled_performance": records_table(pooled(everybody), PooledPerformance),
    }


def _record(performance: Performance) -> dict[str, object]:
    record = {name: getattr(performance, name) for name in _PLAIN}
    for metric, estimate in performance.estimates.items():
        record |= {metric + ending: getattr(estimate, part) for part, ending in _ENDINGS.items()}
    return record
