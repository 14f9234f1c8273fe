"""What a sweep's repeats and its tuning draw from the rows."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fedbenefit.config.loading import merge, validate
from fedbenefit.core.errors import UserError
from fedbenefit.data.columns import CLIENT, LABEL, PERSON, TEST
from fedbenefit.data.draws import draw_for_tuning, draw_repeat

STATES = {"A": ["UT", "WI", "NH"], "B": ["TX", "FL", "CA"]}
RELEASE = {"source": "release", "datasets": ["income"], "acs": {"groups": STATES}, "sweep": {}}
TABLE = {"source": "table", "datasets": ["data"], "table": {"label": "y"}, "sweep": {}}


@pytest.fixture(scope="module")
def source():
    rng, names = np.random.default_rng(0), np.repeat([*STATES["A"], *STATES["B"]], 500)
    codes = {name: rng.integers(1, 3, 3000) for name in ("SEX", "MAR")}
    columns = {"id": range(3000), "home": names, CLIENT: names, LABEL: rng.integers(2, size=3000)}
    return pd.DataFrame(columns | codes)


def study(base=RELEASE, **keys):
    return validate(merge(base, keys))


def ids(draw, *, test):
    return set(draw.rows.loc[draw.rows[TEST] == test, "id"])


@pytest.mark.parametrize(
    "own",
    [
        study(),
        study(sample={"clients": 4, "rows": 30, "shuffle": 0.5}),
        study(source="census"),
        study(TABLE, table={"partition": {"clients": 4, "by": "y"}}),
    ],
)
def test_no_repeat_tests_on_a_row_that_tuning_saw(source, own):
    tuned = set(draw_for_tuning(source, own).rows["id"])
    tested = [ids(draw_repeat(source, own, repeat), test=True) for repeat in range(4)]
    assert len(tuned) >= 120 and len(set(map(frozenset, tested))) == 4
    assert all(each and not each & tuned for each in tested)


def test_a_person_is_on_one_side_of_every_split(source):
    source, own = source.assign(**{PERSON: source["id"] % 700}), study(TABLE, sample={"shuffle": 1})
    rows = draw_repeat(source, own, 0).rows
    tested = set(rows.loc[rows[TEST], PERSON])
    assert tested and not tested & set(rows.loc[~rows[TEST], PERSON])
    assert not tested & set(draw_for_tuning(source, own).rows[PERSON])


def test_fewer_rows_are_part_of_more_and_are_tested_on_the_same(source):
    few, more = (draw_repeat(source, study(sample={"rows": n}), 3) for n in (20, 100))
    sizes = few.rows.groupby([TEST, CLIENT]).size()
    assert set(sizes[False]) == {20} and set(sizes[True]) == {100}
    assert ids(few, test=False) < ids(more, test=False)
    assert ids(few, test=True) == ids(more, test=True)


def test_each_repeat_draws_a_new_partition_and_new_bias(source):
    own = study(TABLE, table={"partition": {"clients": 3}})
    first, second = (draw_repeat(source, own, r).rows.set_index("id")[CLIENT] for r in (0, 1))
    assert (first.sort_index() == second.sort_index()).mean() == pytest.approx(1 / 3, abs=0.05)
    first, second = (draw_repeat(source, study(source="census"), r).rows for r in (0, 1))
    removed = "home == 'TX' and SEX == 1 and `__label__` == 1"
    assert len(first.query(removed)) == pytest.approx(len(source.query(removed)) / 2, abs=0.5)
    assert set(first["id"]) != set(second["id"])


def test_a_share_of_objectives_chooses_states_and_relabels_none(source):
    own = study(sample={"clients": 4, "objectives": {"SEX": 0.75}})
    drawn = [draw_repeat(source, own, repeat) for repeat in range(6)]
    for draw in drawn:
        assert Counter(draw.objectives.values()) == {"SEX": 3, "MAR": 1}
        assert {c for c, z in draw.objectives.items() if z == "SEX"} == set(STATES["A"])
        assert set(draw.rows[CLIENT]) == set(draw.objectives)
    assert len({frozenset(draw.objectives) for draw in drawn}) > 1


def test_clients_without_a_stated_objective_are_given_one(source):
    own = study(TABLE, table={"objectives": {"ut": "MAR"}}, sample={"objectives": {"SEX": 0.8}})
    objectives = draw_repeat(source, own, 0).objectives
    assert Counter(objectives.values()) == {"SEX": 5, "MAR": 1} and objectives["UT"] == "MAR"


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_shuffling_moves_its_share_of_rows_and_keeps_the_sizes(source, share):
    rows = draw_repeat(source, study(sample={"shuffle": share}), 0).rows
    assert (rows[CLIENT] != rows["home"]).mean() == pytest.approx(share * 5 / 6, abs=0.03)
    assert set(rows[CLIENT].value_counts()) == {500} and rows["id"].is_unique


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"clients": 7}, "only 6 clients"),
        ({"objectives": {"SEX": 1}}, "needs 6 of 6 clients with the objective SEX, and only 3"),
    ],
)
def test_a_sample_that_the_data_cannot_give_is_refused(source, sample, message):
    with pytest.raises(UserError, match=message):
        draw_repeat(source, study(sample=sample), 0)
