"""The decisions of a random mixture on new rows."""

import numpy as np
import pandas as pd
import pytest

from fedbenefit.core.models import Model
from fedbenefit.predictor import Predictor


def test_a_mixtures_decision_follows_the_row_and_not_its_place():
    encoding = [{"column": "x", "kind": "number", "offset": 0.0, "scale": 1.0, "fill": 0.0}]
    predictor = Predictor(Model(np.array([[0.0, 1], [0, -1]]), mix=(0.2, 0.8)), encoding)
    rows = pd.DataFrame({"x": np.arange(2000)})
    decided = predictor.predict(rows)
    assert decided.mean() == pytest.approx(0.2, abs=0.03)
    assert np.array_equal(predictor.predict(rows[::-1]), decided[::-1])
    assert [predictor.predict(rows[i : i + 1])[0] for i in range(20)] == list(decided[:20])
    assert np.array_equal(predictor.scores(rows)["decision"], decided)
    assert np.mean(predictor.predict(rows, seed=1) != decided) == pytest.approx(0.32, abs=0.04)
