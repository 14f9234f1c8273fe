"""The summary table, and its LaTeX form."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fedbenefit.core.csvfiles import read_tables
from fedbenefit.report.latex import escape, summary_latex
from fedbenefit.report.summary import summary_table

RELEASED = Path(__file__).parents[1] / "released" / "format1" / "results"


@pytest.mark.parametrize(
    ("fairness", "column"),
    [("demographic_parity", "disparity_age"), ("equal_opportunity", "equal_opportunity_age")],
)
def test_the_summary_has_students_intervals_over_seeds(fairness, column):
    tables = read_tables(RELEASED / "tables")
    tables["runs"]["fairness"] = fairness
    summary = summary_table(tables, 0.5)
    assert len(summary) == 2 * len(tables["runs"])
    assert summary.query("method == 'local'")["accuracy_low"].isna().all()
    for run in ("method == 'puffle' and intervention == 'sex'", "method == 'personal_fair'"):
        (row,) = summary.query(f"{run} and attribute == 'age'").to_dict("records")
        pooled = tables["pooled"].query(run)
        gaps = tables["clients"].query(run).pivot(index="seed", columns="client", values=column)
        expected = {
            "accuracy": pooled["accuracy"],
            "pooled_gap": pooled[column],
            "mean_client_gap": gaps.mean(axis=1),
            "worst_client_gap": gaps.max(axis=1),
        }
        for name, values in expected.items():
            half = stats.t.ppf(0.75, len(values) - 1) * stats.sem(values)
            wanted = np.clip(values.mean() + np.array([0, -half, half]), 0, 1)
            assert [row[name + end] for end in ("", "_low", "_high")] == pytest.approx(wanted)


def test_the_summary_says_when_its_accuracy_leaves_a_client_out():
    tables = read_tables(RELEASED / "tables")
    clients = tables["clients"]
    gone = (clients["method"] == "local") & (clients["client"] == clients["client"].iloc[0])
    clients.loc[gone, ["accuracy", "disparity_age", "disparity_sex"]] = np.nan
    notes = set(summary_table(tables).query("method == 'local'")["note"])
    assert notes == {f"no result for 1 of {clients['client'].nunique()} clients"}


def test_latex_writes_greek_letters_as_maths():
    assert escape("μ ≤ 1, ε, α, ω") == r"$\mu$ $\leq$ 1, $\varepsilon$, $\alpha$, $\omega$"


def test_latex_keeps_text_as_text():
    summary = summary_table(read_tables(RELEASED / "tables"))
    text = summary_latex(summary.assign(label="[a]_b & 5% \\input{x}\n$#~"))
    escaped = r"{[}a]\_b \& 5\% \textbackslash{}input\{x\} \$\#\textasciitilde{}"
    rows = [line for line in text.splitlines() if line.startswith(escaped)]
    assert [row.count(" & ") for row in rows] == [6] * len(summary)
    assert "& alone & none & 0.722 & 0.256 & 0.267 &" in rows[0]
