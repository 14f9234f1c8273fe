"""What the report opens with: the decision for all the sites of each dataset."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from fedbenefit.decision.tables import findings_in
from fedbenefit.report import gains, terms
from fedbenefit.report.caveats import title
from fedbenefit.report.options import Tables
from fedbenefit.report.terms import Row


def decisions(tables: Tables, study: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One for each dataset. A Flower server's table lacks most figures, and whole sites'."""
    rows, summary = (
        terms.records(tables.get(name, [])) for name in ("decision", "decision_summary")
    )
    checks = tables.get("data_checks")
    return [
        _of_dataset(
            [row for row in rows if row["dataset"] == name],
            {
                row["scope"]: row
                for row in summary
                if row["dataset"] == name and terms.has_gain(row)
            },
        )
        | {"title": title(name), "predicted": terms.predicted(study, name)}
        | {"findings": [] if checks is None else findings_in(checks[checks["dataset"] == name])}
        for name in dict.fromkeys(row["dataset"] for row in rows)
    ]


def _of_dataset(rows: list[Row], means: dict[str, Row]) -> dict[str, Any]:
    compared = sorted(filter(terms.has_gain, rows), key=lambda row: -row["gain"])
    counts = Counter(row["verdict"] for row in rows)
    limited = [row for row in rows if row["limit"] is not None]
    return {
        "compared": compared,
        "others": [row for row in rows if not terms.has_gain(row)],
        "total": len(rows),
        "means": means,
        "picture": gains.picture(rows, means.get("all")) if compared else None,
        "measure": terms.measure(rows),
        "counts": {verdict: counts[verdict] for verdict in terms.VERDICTS if counts[verdict]},
        "borrowed": sum(row["evidence"] == "borrowed" for row in rows),
        # A site that could be compared lacks a verdict only if neither side beats guessing.
        "useless": sum(row["verdict"] == "no_verdict" for row in compared),
        "limit": limited[0]["limit"] if limited else None,
        "gap": terms.GAPS.get(limited[0]["fairness"], "the decisions") if limited else None,
        "unenforced": sum(
            row["limit"] is not None and row["limit_enforced"] is False for row in compared
        ),
        "has_scores": any(row["alone"] is not None for row in compared),
    }
