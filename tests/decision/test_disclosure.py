"""What a site's summary and sums may show."""

import builders
import numpy as np
import pandas as pd
import pytest

from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.decision import disclosure


def shared_matrix(rows, kinds):
    encoding = disclosure.merged_encoding({"a": disclosure.outline(rows, kinds, 1)}, kinds)
    return disclosure.shareable_inputs(rows, encoding, 10).matrix()


@pytest.mark.parametrize("odd", [np.nan, 0.9, 2.0])
@pytest.mark.parametrize("values", [2, 3])
def test_no_combination_of_a_columns_inputs_singles_out_a_row(odd, values):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"smoker": rng.integers(values, size=500) * 1.0})
    rows[LABEL] = rng.integers(2, size=500)
    rows.loc[7, "smoker"] = odd
    x = np.column_stack([shared_matrix(rows, {"smoker": "number"}), np.ones(500)])
    # A row can be singled out exactly if its leverage is 1.
    assert np.diag(x @ np.linalg.pinv(x, rcond=1e-6)).max() <= 0.1


def test_the_guard_counts_every_input_that_a_number_makes():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 32))).add_prefix("x")
    kinds = dict.fromkeys(rows, "number")
    rows[LABEL] = np.arange(300) % 2
    assert not disclosure.outline(rows[:40], kinds, 10).contributes
    assert disclosure.outline(rows, kinds, 10).contributes


def test_cells_count_people_and_not_their_rows():
    rows = builders.people(clients=1, rows=200).assign(flag=0.0, **{PERSON: np.arange(200)})
    rows.loc[:19, ["job", "flag", PERSON]] = "astronaut", 1.0, 0
    kinds = {"job": "category", "flag": "number"}
    told = disclosure.outline(rows, kinds, 10)
    assert "astronaut" not in str(told) and told.columns["flag"] == {"kind": "number"}
    assert len(np.unique(shared_matrix(rows, kinds), axis=0)) == 6
    assert not disclosure.outline(rows.assign(**{PERSON: rows.index // 10}), kinds, 1).contributes
