"""Verdicts on known cases."""

from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG

from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.results import ClientResult, Estimate
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.verdicts import with_verdict
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide
from fedbenefit.report.explanations import explained

ROW = {
    **{"n": 300, "measure": "accuracy", "limit": 0.05, "limit_enforced": True, "margin": 0.01},
    **{"alone": 0.7, "joined": 0.71, "guessing": 0.6, "fairness": "demographic_parity"},
    **{"gain": 0.01, "gain_error": 0.02, "brier_gain": 0.002, "brier_error": 0.002},
    **{"beats_guessing_alone": True, "beats_guessing_joined": True, "federation_adds": True},
    **{"gap_alone": 0.04, "gap_joined": 0.04, "gap_low_alone": 0, "gap_low_joined": 0},
}
HELPED = {"borrowed": Borrowed(brier_gain=Estimate.normal(0.01, 0.001))}
BREAKS = {"gap_alone": 0.2, "gap_low_alone": 0.1}


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({"obstacle": "too_few_rows", "federation_auc": 0.8}, "no_verdict", "AUC of 0.80"),
        ({"beats_guessing_alone": False, "beats_guessing_joined": False}, "no_verdict", "guessing"),
        (BREAKS | {"gain": -0.1}, "join", "only the joined model keeps"),
        (BREAKS | {"beats_guessing_joined": False, "gain": -0.1}, "stay", "clearly better"),
        ({"gap_joined": 0.2, "gap_low_joined": 0.1, "gain": 0.1}, "stay", "only the alone"),
        (BREAKS | {"gap_joined": 0.2, "gap_low_joined": 0.1}, "unclear", "Both models clearly"),
        (BREAKS | {"gap_joined": 0.06, "gain": 0.05}, "join", "alone model clearly breaks"),
        (BREAKS | {"joined": 0.601, "gain": -0.1}, "stay", "clearly better"),
        ({"gap_alone": 0.051, "gap_low_joined": 0.1, "gain": 0.1}, "unclear", "less fair"),
        ({"gain": 0.005, "gain_error": 0.001}, "little_gain", "real, but small"),
        ({"gain": 0.05}, "join", "+5.0 points (+1.1 to +8.9)"),
        ({"brier_gain": 0.01}, "lean_join", "risks are clearly better"),
        (HELPED, "lean_join", "borrowed"),
        (HELPED | {"federation_adds": False}, "unclear", "4,700 rows"),
        (HELPED | {"gain": -0.001}, "unclear", "rows would settle it"),
    ],
)
def test_the_first_rule_that_applies_gives_the_verdict(changes, verdict, words):
    row = ROW | changes
    result = replace(
        ClientResult.from_record({key: row[key] for key in row if "gain" not in key}),
        gain=Estimate.normal(row["gain"], row["gain_error"]),
        brier_gain=Estimate.normal(row["brier_gain"], row["brier_error"]),
    )
    result = explained(with_verdict(result, row.get("borrowed", Borrowed())))
    assert result.verdict == verdict and words in result.text


def test_a_decision_depends_on_no_core_count_and_survives_its_file(tmp_path):
    rows = builders.people(clients=3, rows=120)[:-110]
    one, two = (decide(LocalTables("data", rows, cores=n), CONFIG, {}) for n in (1, 2))
    two.save(tmp_path / "decision.npz")
    for name, table in Decision.load(tmp_path / "decision.npz").tables().items():
        pd.testing.assert_frame_equal(table, one.tables()[name])
    assert one.clients["c2"].result.obstacle == "too_few_rows"
    assert list(one.clients["c2"].models) == ["joined"]


def test_a_rare_outcome_gets_balanced_accuracy_and_is_flagged():
    rows = builders.people(clients=2, rows=400)
    rows[LABEL] &= np.random.default_rng(0).random(800) < 0.25
    rows[PERSON] = np.arange(800)
    row = decide(LocalTables("data", rows), CONFIG, {}).clients["c0"].result.to_record()
    assert row["measure"] == "balanced_accuracy" and row["sensitivity_joined"] > 0.5
