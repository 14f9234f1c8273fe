from collections import Counter

import numpy as np
import pandas as pd
import pytest
from loopback import cached_files, serve
from sklearn.linear_model import LogisticRegression

from fedbenefit.config.states import PAPER_TASKS
from fedbenefit.core.errors import UserError
from fedbenefit.data.acs import census, release, synthetic
from fedbenefit.data.acs.tasks import TASKS
from fedbenefit.data.columns import LABEL, TEST
from fedbenefit.paper.published import published

TABLES = "Improving-Fairness-via-Federated-Learning-main/FedFB"
INCOME_WY = f"{TABLES}/sampled_data/WY.csv"
TESTS = "federated-fairness-main/preprocessed_data"


def encode(task, table):
    """A loaded table in the authors' encoding, with the label last."""
    table = table[[*TASKS[task].features, LABEL]].astype(float)
    if task == "income":
        table["SEX"] -= 1
    for name, (low, high) in release.RANGES[task].items():
        table[name] = (table[name] - low) / (high - low)
    label = table.pop(LABEL)
    onehot = [
        np.equal.outer(table.pop(name).to_numpy(), release.LEVELS[task][name])
        for name in TASKS[task].onehot
    ]
    return np.column_stack([table, *onehot, label])


def multiset(rows):
    return Counter(row.tobytes() for row in np.ascontiguousarray(rows).round(6))


@pytest.fixture(scope="module")
def cache(real_data, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with serve(real_data / "release") as url:
        for state in release.RELEASED_STATES:
            assert len(release.download(state, mirror=url, cache=cache)) == 4
    return cache


@pytest.fixture(scope="module", params=PAPER_TASKS)
def clients(request, cache):
    task = request.param
    return task, {
        state: release.load_client(task, state, cache=cache) for state in release.RELEASED_STATES
    }


def test_the_recorded_encoding_is_that_of_the_data(clients):
    task, tables = clients
    pooled = pd.concat(tables.values())
    ranges = {name: (pooled[name].min(), pooled[name].max()) for name in TASKS[task].scaled}
    assert ranges == release.RANGES[task]
    for name in TASKS[task].onehot:
        assert sorted(pooled[name].unique()) == list(release.LEVELS[task][name])
    assert set(pooled["SEX"]) == {1, 2} and set(pooled["MAR"]) == {0, 1}


def test_the_test_rows_are_the_authors(clients, real_data):
    task, tables = clients
    for number, table in enumerate(tables.values()):
        theirs = pd.read_csv(real_data / "release" / TESTS / task / f"test_{number}.csv")
        expected = theirs.drop(columns=["SEX", "MAR"]).to_numpy()
        assert multiset(encode(task, table[table[TEST]])) == multiset(expected)
    if task == "income":
        assert sum((~table[TEST]).sum() for table in tables.values()) == 206_103


def test_income_rows_are_census_rows_in_the_same_codes(cache, real_data):
    raw = census.extract(real_data / "census/2018/1-Year/csv_pwy.zip")["income"]
    raw["MAR"] = (raw["MAR"] == 1).astype(np.int16)
    table = release.load_client("income", "WY", cache=cache).drop(columns=TEST)
    assert table.dtypes.equals(raw.dtypes)
    assert multiset(table.to_numpy()) <= multiset(raw.to_numpy())


def test_the_published_numbers_belong_to_their_clients(real_data, cache):
    numbers = published(mirror=str(real_data / "release"), cache=cache)
    numbers = numbers.set_index(["dataset", "method", "client"])
    assert len(numbers) == 80 and numbers.index.is_unique
    table = release.load_client("income", "VT", cache=cache)
    rows, test = encode("income", table), table[TEST].to_numpy()
    model = LogisticRegression(max_iter=1000).fit(rows[~test, :-1], rows[~test, -1])
    predicted = pd.Series(model.predict(rows[test, :-1]), table.index[test])
    ours = {"accuracy": (predicted == table[LABEL][test]).mean()}
    for attribute in ("SEX", "MAR"):
        ours[f"disparity_{attribute}"] = np.ptp(predicted.groupby(table[attribute]).mean())
    assert numbers.loc["income", "local", "VT"].to_dict() == pytest.approx(ours, abs=0.005)


@pytest.fixture
def made_up(tmp_path):
    """A cache with a made-up Income client whose rows all occur twice, and a way to split it."""
    synthetic.write_state(tmp_path / "wy.zip", "WY", year=2018, rows=200, seed=0)
    table = census.extract(tmp_path / "wy.zip")["income"]
    table = pd.concat([table, table], ignore_index=True)
    table["MAR"] = (table["MAR"] == 1).astype(np.int16)

    def write(name, content):
        path = tmp_path / "release" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content.to_csv(path, index=False)

    def load(test_rows):
        write(INCOME_WY, table.assign(SEX=table["SEX"] - 1).rename(columns={LABEL: ">50K"}))
        encoded = encode("income", table.iloc[test_rows])
        write(f"{TESTS}/income/test_19.csv", pd.DataFrame(np.insert(encoded, [-1, -1], 0, axis=1)))
        return release.load_client("income", "WY", cache=tmp_path)

    return table, load


def test_repeated_rows_are_split_as_a_multiset(made_up):
    table, load = made_up
    loaded = load([7, 3, 3])
    pd.testing.assert_frame_equal(loaded.drop(columns=TEST), table)
    assert np.flatnonzero(loaded[TEST]).tolist() == [3, 7, 3 + len(table) // 2]


def test_an_unmatched_test_row_is_an_error(made_up):
    with pytest.raises(UserError, match=r"1 test rows .* are not in"):
        made_up[1]([3, 3, 3])


def test_a_changed_file_is_refused(tmp_path):
    path = tmp_path / "mirror" / INCOME_WY
    path.parent.mkdir(parents=True)
    path.write_text("AGEP\n30\n")
    with pytest.raises(UserError, match="checksum"):
        release.download("WY", mirror=str(tmp_path / "mirror"), cache=tmp_path / "cache")
    assert not cached_files(tmp_path / "cache")
