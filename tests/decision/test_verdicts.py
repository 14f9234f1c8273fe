"""Verdicts on known cases."""

import re

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG

from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.evidence import Evidence, ModelBasedGain
from fedbenefit.decision.expected_gain import gain_distribution
from fedbenefit.decision.learning_curve import LearningCurve
from fedbenefit.decision.results import ClientResult, Estimate
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.verdicts import with_verdict
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide
from fedbenefit.report.explanations import explained

ROW = {
    **{"n": 300, "positives": 100, "measure": "accuracy", "margin": 0.01, "guessing": 0.6},
    **{"limit": 0.05, "limit_enforced": True, "fairness": "demographic_parity", "objective": "sex"},
    **{"alone": 0.7, "joined": 0.73, "auc_alone": 0.7, "auc_joined": 0.75},
    **{"gain": 0.03, "low": -0.01, "high": 0.07},
    **{"beats_guessing_alone": True, "beats_guessing_joined": True},
    **{"gap_alone": 0.04, "gap_joined": 0.04, "gap_low_alone": 0, "gap_low_joined": 0},
    **{"if_right": 0.03, "z": 5, "others_z": 9, "log_likelihoods": [0, -9, -30]},
}
BREAKS = {"gap_alone": 0.2, "gap_low_alone": 0.1}
LOSS = {"gain": -0.1, "low": -0.14, "high": -0.06}
USELESS = {"beats_guessing_alone": False, "beats_guessing_joined": False, "z": 0}
TINY = dict.fromkeys(key for key in ROW if re.search("alone|joined|gain|^low|^high", key))
TINY |= {"n": 8, "positives": 1, "obstacle": "too_few_rows", "z": 1, "if_right": None}
TINY |= {"log_likelihoods": [0, -1, -3], "curve": LearningCurve([[0.12, 0, -0.2]], [[0.003] * 3])}
WIDER = {"gap_change": 0.1, "gap_change_low": 0.02, "gap_change_high": 0.18}
WIDER |= {"gap_joined": 0.14}
FEWER = {"caught_change": -44, "caught_change_low": -80, "caught_change_high": -8}
FEWER |= {"caught_alone": 244, "caught_joined": 200}


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({}, "join", "works on this site's people"),
        (WIDER, "join", "clearly widens the gap between the groups of sex"),
        (FEWER, "join", "44 fewer cases per 1,000"),
        ({"z": 1}, "lean_join", "too few people to check"),
        (
            {"z": 0, "log_likelihoods": [-9, 0, -9]},
            "unclear",
            "when there are about 60 more people",
        ),
        ({"if_right": 0.001, "gain": 0, "low": -0.01, "high": 0.01}, "little_gain", "own model"),
        (LOSS, "stay", "does not suit"),
        (USELESS | {"auc_alone": 0.5, "auc_joined": 0.51}, "no_verdict", "Use neither model"),
        (USELESS | {"others_z": 0.5}, "no_verdict", "nor the other sites'"),
        (BREAKS | LOSS, "join", "Only the joined model keeps"),
        (BREAKS | LOSS | {"joined": 0.601}, "stay", "own model clearly breaks"),
        ({"gap_joined": 0.2, "gap_low_joined": 0.1}, "stay", "Only the site's own"),
        ({"gap_alone": 0.051, "gap_low_joined": 0.1}, "unclear", "less fair"),
        (TINY, "lean_join", "short of people with the outcome: it has 1"),
        (TINY | {"log_likelihoods": [-9, -3, 0]}, "stay", "use neither model"),
        (TINY | {"curve": None}, "unclear", "No site is large enough"),
    ],
)
def test_the_first_rule_that_applies_gives_the_verdict(changes, verdict, words):
    row, model_based = ROW | changes, None
    if row["if_right"]:
        model_based = ModelBasedGain(
            gain_if_right=row["if_right"],
            gain_per_beta=2 * row["if_right"],
            beta=Estimate.normal(1, 0.3),
        )
    evidence = Evidence(
        log_likelihoods=row["log_likelihoods"],
        federation_z=row["z"],
        effective_size=row["n"],
        model_based=model_based,
    )
    borrowed = Borrowed(federation_z=row["others_z"], z_per_root_row=0.3, curve=row.get("curve"))
    row = {key: row[key] for key in ClientResult.columns() if key in row}
    result = explained(with_verdict(ClientResult.from_record(row), evidence, borrowed))
    assert result.verdict == verdict and words in f"{result.text} {result.next_step}"


def test_a_large_clients_expected_gain_is_its_plain_gain():
    own = ModelBasedGain(gain_if_right=0.02, gain_per_beta=0.04, beta=Estimate.normal(1, 0.01))
    evidence = Evidence(log_likelihoods=[], federation_z=9, effective_size=1e6, model_based=own)
    plain = Estimate.normal(-0.01, 0.0003)
    expected = gain_distribution(evidence, plain, Borrowed()).estimate()
    assert vars(expected) == pytest.approx(vars(plain), abs=4e-4)


def test_no_site_joins_a_federation_of_noise():
    rows = builders.people(clients=12, rows=40)
    rows[LABEL] = np.random.default_rng(5).integers(2, size=len(rows))
    table = decide(LocalTables("data", rows), CONFIG, {}).tables()["decision"]
    assert table["verdict"].isin(["join", "lean_join"]).sum() <= 1


def test_a_decision_depends_on_no_core_count_and_survives_its_file(tmp_path):
    rows = builders.people(clients=3, rows=120)[:-110]
    one, two = (decide(LocalTables("data", rows, cores=n), CONFIG, {}) for n in (1, 2))
    two.save(tmp_path / "decision.npz")
    for name, table in Decision.load(tmp_path / "decision.npz").tables().items():
        pd.testing.assert_frame_equal(table, one.tables()[name])
    assert one.clients["c2"].result.obstacle == "too_few_rows"
    assert one.clients["c2"].result.evidence == "borrowed"


def test_a_rare_outcome_gets_balanced_accuracy_and_is_flagged():
    rows = builders.people(clients=2, rows=400)
    rows[LABEL] &= np.random.default_rng(0).random(800) < 0.25
    rows[PERSON] = np.arange(800)
    row = decide(LocalTables("data", rows), CONFIG, {}).clients["c0"].result.to_record()
    assert row["measure"] == "balanced_accuracy" and row["sensitivity_joined"] > 0.5
