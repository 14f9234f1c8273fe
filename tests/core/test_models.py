"""A run stores any kind of model, without knowing its fields."""

from dataclasses import dataclass

import numpy as np
import pytest
from builders import dataset

from fedbenefit.config.specs import RunSpec
from fedbenefit.core.errors import UserError
from fedbenefit.core.models import KINDS, Classifier, Model, restore
from fedbenefit.training.runs import Outcome, Run

ROWS = dataset(clients=1, rows=200).test["c0"]
WEIGHTS = np.random.default_rng(0).normal(size=(2, ROWS.inputs.width + 1))
NETWORK = Model(WEIGHTS, rule="threshold", mix=(2.0, -0.5), offset=-0.7)


@dataclass
class Stump(Classifier):
    kind = "stump"
    column: int
    cut: np.ndarray

    def decide(self, inputs):
        return 1.0 * (inputs.dense[:, self.column] > self.cut)

    def parts(self):
        return {"column": self.column}, {"cut": self.cut}

    @classmethod
    def from_parts(cls, parts):
        return cls(parts["column"], parts["cut"])


def test_a_run_keeps_models_of_several_kinds(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "stump", f"{__name__}:Stump")
    outcome = Outcome.of("none", [Stump(0, np.array([0.2])), NETWORK], ROWS)
    names = dict.fromkeys(("dataset", "method", "use", "federation", "intervention"), "none")
    Run(RunSpec(**names, space={}, seed=0), [0, 1], {}, [], {"c0": outcome}).save(tmp_path / "run")
    loaded = Run.load(tmp_path / "run").outcomes["c0"].models
    np.testing.assert_array_equal([m.decide(ROWS.inputs) for m in loaded], outcome.predictions)

    monkeypatch.delitem(KINDS, "stump")
    with pytest.raises(UserError, match="no model of kind 'stump'"):
        Run.load(tmp_path / "run")


def test_an_entry_without_a_kind_is_a_network():
    entry = {"weights": None, "hidden": [], "rule": "threshold", "mix": [2.0, -0.5], "offset": -0.7}
    assert vars(restore(entry, {"weights3": WEIGHTS}, 3)) == vars(NETWORK)


def test_a_diverged_model_leaves_a_gap():
    outcome = Outcome.of("none", [NETWORK, Model(np.nan * WEIGHTS[:1])], ROWS)
    assert (outcome.models, outcome.note) == ([], "training diverged")
