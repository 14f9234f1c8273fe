"""A small, seeded version of benchmarks/calibration.py."""

import sys

from workflows import ROOT

from fedbenefit.decision.expected_gain import FITTED

sys.path.insert(0, str(ROOT / "benchmarks"))
import calibration
import sites


def test_expected_gains_and_verdicts_hold_on_real_rows(real_data):
    world, trials = sites.consortium(real_data, "stroke"), []
    cases = [("accuracy", "real"), ("accuracy", "reversed")]
    for number, size in enumerate([*range(4, 15, 2), *range(20, 145, 5)]):
        trials += sites.trials(world, 5000 + number, size, "real", cases)
    table = calibration.judged(calibration.with_peers(trials), FITTED)
    real = calibration.figures(table[(table["case"] == "real") & (table["n"] >= 15)])
    assert real["gainers told join"] >= 0.6 and real["error ratio"] < 0.8
    assert calibration.figures(table)["coverage"] >= 0.88
    assert not table.loc[table["case"] == "reversed", "verdict"].eq("join").any()
