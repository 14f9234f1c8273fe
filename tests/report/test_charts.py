"""The axes of the pages' small charts."""

import numpy as np
import pytest

from fedbenefit.report.charts import Axis


@pytest.mark.parametrize(
    ("values", "least", "ticks"),
    [
        ([-0.031, 0.044, np.nan], 0.01, [-0.04, -0.02, 0, 0.02, 0.04, 0.06]),
        ([0, 1, 2], 1, [0, 1, 2]),
        ([0.7], 0.01, [0.7, 0.71]),
        ([np.inf], 0.01, [0, 0.01]),
    ],
)
def test_ticks_are_round(values, least, ticks):
    assert Axis(values, 0, 100, 4, least).ticks == ticks


def test_any_values_lie_on_the_axis_between_a_few_ticks():
    rng = np.random.default_rng(0)
    for _ in range(500):
        values = rng.normal(rng.normal(), 10.0 ** rng.integers(-6, 3), 3)
        axis = Axis(values, 140, 16, 4)
        assert all(16 <= axis(value) <= 140 for value in values)
        assert 2 <= len(axis.ticks) <= 6 and np.diff(axis.ticks).min() > 0.0099
