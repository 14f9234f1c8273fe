import numpy as np
import pandas as pd
import pytest

from fedbenefit.core.errors import UserError
from fedbenefit.data.acs import census, synthetic
from fedbenefit.data.acs.bias import apply_steps
from fedbenefit.data.columns import LABEL

CAP = {"cap": 20_000}
# The paper's steps, and the ranges of SEX and MAR label disparity in the authors' release.
RECIPES = {
    ("income", "A"): (
        [{"remove": 0.6, "where": {"MAR": [2, 3, 4, 5], "label": [0]}}, CAP],
        {"SEX": (0.21, 0.32), "MAR": (0.03, 0.10)},
    ),
    ("income", "B"): (
        [{"remove": 0.5, "where": {"SEX": [1], "label": [1]}}, CAP],
        {"SEX": (0.00, 0.05), "MAR": (0.14, 0.26)},
    ),
    ("employment", "A"): ([], {"SEX": (0.03, 0.11), "MAR": (0.24, 0.35)}),
    ("employment", "B"): (
        [CAP, {"remove": 0.9, "where": {"SEX": [1], "label": [1]}}],
        {"SEX": (0.31, 0.39), "MAR": (0.12, 0.25)},
    ),
}


def random_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"MAR": rng.integers(1, 6, rows), LABEL: rng.integers(0, 2, rows)}
    return pd.DataFrame({"row": np.arange(rows), **columns})


def biased_near_the_release(path, group):
    tables = census.extract(path)
    for task in tables:
        steps, ranges = RECIPES[task, group]
        table = tables[task] = apply_steps(tables[task], steps, seed=0)
        for attribute, (low, high) in ranges.items():
            rates = table.groupby(table[attribute] == 1)[LABEL].mean()
            assert low - 0.04 < np.ptp(rates) < high + 0.04, (task, attribute)
    return tables


@pytest.mark.parametrize(
    ("state", "group", "size"), [("wy", "A", 2474), ("vt", "B", 3389), ("ri", "B", 4994)]
)
def test_real_states_come_out_as_in_the_release(real_data, state, group, size):
    tables = biased_near_the_release(real_data / f"census/2018/1-Year/csv_p{state}.zip", group)
    assert abs(len(tables["income"]) - size) <= 2


@pytest.mark.parametrize(("state", "group"), [("WY", "A"), ("UT", "A"), ("TX", "B"), ("VT", "B")])
def test_synthetic_states_come_out_near_the_release(tmp_path, state, group):
    synthetic.write_state(tmp_path / "state.zip", state, year=2018, rows=20_000, seed=0)
    biased_near_the_release(tmp_path / "state.zip", group)


@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_share_goes_and_only_from_matching_rows(seed):
    table, share = random_table(seed * 37, seed), seed / 9
    step = {"remove": share, "where": {"MAR": [2, 5], "label": [0]}}
    kept = apply_steps(table, [step], seed=seed)
    matching = table["MAR"].isin([2, 5]) & (table[LABEL] == 0)
    gone = ~table["row"].isin(kept["row"])
    assert gone.sum() == (gone & matching).sum() == round(share * matching.sum())
    pd.testing.assert_frame_equal(kept, table[~gone].reset_index(drop=True))


def test_steps_run_in_order():
    table, half, cap = random_table(1000), {"remove": 0.5}, {"cap": 400}
    assert len(apply_steps(table, [half, cap], seed=0)) == 400
    assert len(apply_steps(table, [cap, half], seed=0)) == 200
    assert apply_steps(table, [{"cap": 5000}], seed=0).equals(table)


def test_the_seed_picks_rows_from_the_whole_table():
    table = random_table(1000)
    first, again, other = (apply_steps(table, [{"cap": 300}], seed=s) for s in (0, 0, 1))
    assert first.equals(again) and not first.equals(other)
    assert 450 < first["row"].mean() < 550


def test_a_step_on_an_unknown_column_is_refused():
    with pytest.raises(UserError, match=r"unknown column 'MARR'\. Did you mean 'MAR'"):
        apply_steps(random_table(10), [{"remove": 0.5, "where": {"MARR": [1]}}], seed=0)
