"""LightGBM on a system that lacks OpenMP."""

import ctypes
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedbenefit
from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.errors import UserError

OLD = Path(__file__).parents[1] / "released" / "format1_decision"


def break_lightgbm(monkeypatch, fault):
    def fail(path):
        raise OSError(fault)

    lightgbm()  # so that only LightGBM itself is imported anew
    for name in [name for name in sys.modules if name.partition(".")[0] == "lightgbm"]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", fail)


@pytest.mark.parametrize(
    ("platform", "fault", "remedy"),
    [
        ("linux", "libgomp.so.1: cannot open shared object file", "apt install libgomp1"),
        ("darwin", "Library not loaded: @rpath/libomp.dylib", "brew install libomp"),
        ("linux", "invalid ELF header", "invalid ELF header.*Install the package lightgbm"),
    ],
)
def test_a_library_that_does_not_load_is_named_with_its_remedy(
    monkeypatch, platform, fault, remedy
):
    break_lightgbm(monkeypatch, fault)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(UserError, match=remedy):
        lightgbm()


@pytest.mark.filterwarnings("ignore")
def test_deciding_and_scoring_name_the_remedy(monkeypatch):
    break_lightgbm(monkeypatch, "libgomp.so.1: cannot open shared object file")
    rows = pd.DataFrame({"site": ["a", "b"] * 200, "y": [0, 0, 1, 1, 1] * 80})
    rows["x"] = np.random.default_rng(0).normal(size=400).round(2)
    with pytest.raises(UserError, match="OpenMP"):
        fedbenefit.decide(rows, client="site", label="y")
    with pytest.raises(UserError, match="OpenMP"):
        model = fedbenefit.load_model(OLD / "blind/sites/north/joined.npz")
        model.risk(pd.read_csv(OLD / "patients.csv"))
