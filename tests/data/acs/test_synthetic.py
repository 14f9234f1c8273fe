import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import minmax_scale

from fedbenefit.config.states import PAPER_TASKS
from fedbenefit.core.errors import UserError
from fedbenefit.data.acs import census, population, synthetic
from fedbenefit.data.acs.tasks import TASKS
from fedbenefit.data.columns import LABEL


def write(folder, state="WY", **options):
    path = folder / "state.zip"
    synthetic.write_state(path, state, **{"year": 2018, "rows": 500, "seed": 0, **options})
    return path


def read(path, **options):
    with zipfile.ZipFile(path) as archive, archive.open(archive.namelist()[0]) as stream:
        return pd.read_csv(stream, **options)


def test_the_bytes_follow_the_arguments_and_not_the_clock(tmp_path, monkeypatch):
    first = write(tmp_path).read_bytes()
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert write(tmp_path).read_bytes() == first
    assert write(tmp_path, seed=1).read_bytes() != first


@pytest.mark.parametrize("year", [2014, 2016, 2018])
def test_the_file_holds_the_population_that_was_drawn(tmp_path, year):
    rows = 25_000  # more than one block
    table = read(write(tmp_path, year=year, rows=rows), skipinitialspace=True)
    assert table["PINCP"].min() < 0
    for name, values in population.draw("WY", year=year, rows=rows, seed=0).items():
        np.testing.assert_array_equal(table[name].fillna(population.BLANK), values, name)


def test_early_files_are_padded(tmp_path):
    text = {"dtype": str, "keep_default_na": False}
    assert {len(value) for value in read(write(tmp_path, year=2015), **text)["PINCP"]} == {0, 9}
    assert " " * 9 in set(read(write(tmp_path, year=2014), **text)["PINCP"])


def test_blanks_are_where_the_census_has_them(tmp_path):
    table = read(write(tmp_path, rows=5000))
    for name, age in {"MIG": 1, "SCHL": 3, "DREM": 5, "PINCP": 15, "ESR": 16, "MIL": 17}.items():
        assert table[name].isna().equals(table["AGEP"] < age), name
    assert table.loc[table["AGEP"] < 16, ["WKHP", "OCCP", "COW"]].isna().all(axis=None)
    assert table.loc[table["ESR"] == 1, ["WKHP", "OCCP", "COW"]].notna().all(axis=None)
    assert (table.loc[table["RELP"] == 1, "MAR"] == 1).all()


def test_filling_up_the_columns_changes_no_task(tmp_path):
    narrow = census.extract(write(tmp_path))
    path = write(tmp_path, columns=286)
    assert read(path).shape == (500, 286)
    assert all(census.extract(path)[task].equals(narrow[task]) for task in PAPER_TASKS)


@pytest.mark.parametrize("task", PAPER_TASKS)
def test_a_logistic_model_beats_the_majority_without_sensitive_inputs(tmp_path, task):
    table = census.extract(write(tmp_path, rows=6000))[task]
    inputs = table.drop(columns=[LABEL, "SEX", "MAR", "RAC1P"])
    x = minmax_scale(pd.get_dummies(inputs, columns=list(TASKS[task].onehot)))
    y = table[LABEL].to_numpy()
    model = LogisticRegression(max_iter=1000).fit(x[::2], y[::2])
    assert max(y.mean(), 1 - y.mean()) + 0.1 < model.score(x[1::2], y[1::2]) < 0.9


def test_a_mirror_has_the_layout_of_the_census_site(tmp_path):
    synthetic.write_mirror(tmp_path, ["DC", "PR"], year=2020, horizon="5-Year", rows=1, seed=0)
    for state in ("dc", "pr"):
        path = tmp_path / "2020" / "5-Year" / f"csv_p{state}.zip"
        assert census.is_synthetic(path)
        assert len(census.extract(path)["employment"]) == 1


@pytest.mark.parametrize("options", [{"states": ["XX"]}, {"rows": 0}, {"year": 2010}])
def test_bad_arguments_write_nothing(tmp_path, options):
    good = {"states": ["WY"], "year": 2018, "horizon": "1-Year", "rows": 5, "seed": 0}
    with pytest.raises(UserError):
        synthetic.write_mirror(tmp_path, **good | options)
    assert not list(tmp_path.iterdir())
