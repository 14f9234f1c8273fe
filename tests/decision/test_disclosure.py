"""What a site's summary and sums may show."""

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import KINDS

from fedbenefit.data.columns import LABEL, PERSON
from fedbenefit.data.encoding import encode
from fedbenefit.decision.federation import disclosure
from fedbenefit.decision.federation.suppression import suppress
from fedbenefit.decision.outcome import persons_of


def suppressed(rows, encoding):
    inputs = encode(rows, encoding)
    suppress(inputs, encoding, persons_of(rows), 10)
    return inputs


def shared_matrix(rows, kinds):
    encoding = disclosure.merged_encoding({"a": disclosure.summarise(rows, kinds, 1)}, kinds)
    return suppressed(rows, encoding).matrix()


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
    assert not disclosure.summarise(rows[:40], kinds, 10).contributes
    assert disclosure.summarise(rows, kinds, 10).contributes


def test_cells_count_people_and_not_their_rows():
    rows = builders.people(clients=1, rows=200).assign(flag=0.0, **{PERSON: np.arange(200)})
    rows.loc[:19, ["job", "flag", PERSON]] = "astronaut", 1.0, 0
    kinds = {"job": "category", "flag": "number"}
    summary = disclosure.summarise(rows, kinds, 10)
    assert "astronaut" not in str(summary) and summary.columns["flag"] == {"kind": "number"}
    assert len(np.unique(shared_matrix(rows, kinds), axis=0)) == 6
    assert not disclosure.summarise(rows.assign(**{PERSON: rows.index // 10}), kinds, 1).contributes


def test_nothing_small_is_named_or_summed():
    rows = builders.people(clients=1, rows=200).assign(flag=[1.0] * 3 + [0.0] * 197)
    rows.loc[:2, "job"] = "astronaut"
    kinds = KINDS | {"flag": "number"}
    own = disclosure.summarise(rows, kinds, 10)
    assert "astronaut" not in str(own) and own.columns["flag"] == {"kind": "number"}
    encoding = disclosure.merged_encoding({"a": disclosure.summarise(rows, kinds, 1)}, kinds)
    inputs = suppressed(rows, encoding)
    assert np.ptp(inputs.dense[:, -1]) == 0
    for column in inputs.onehot.T:  # the rows of no level too, which subtraction would give
        assert np.unique(column, return_counts=True)[1].min() >= 10
    assert not disclosure.summarise(rows[:29], kinds, 1).contributes


def test_numbers_too_small_to_scale_are_left_out():
    rows = builders.people(clients=1, rows=50)
    own = disclosure.summarise(rows.assign(skill=rows["skill"] * 1e-200), KINDS, 10)
    assert own.columns["skill"] == {"kind": "number"}
