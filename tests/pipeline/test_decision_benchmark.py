"""A small version of benchmarks/decision.py, whose plain script uses the library's parts."""

import sys

import pytest
from builders import people
from decision_cases import CONFIG
from workflows import ROOT

sys.path.insert(0, str(ROOT / "benchmarks"))
import decision as benchmark


def test_the_plain_script_fits_the_same_federation():
    rows, objectives = people(rows=300), {"c0": "sex", "c1": "sex", "c2": "sex"}
    ours, plain = (fit(rows, CONFIG, objectives) for fit in (benchmark.ours, benchmark.plain))
    assert ours > 0.7 and plain == pytest.approx(ours, abs=0.01)
