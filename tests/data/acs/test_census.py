import csv
import importlib
import io
import zipfile

import folktables
import numpy as np
import pandas as pd
import pytest
from loopback import cached_files, closed_port, serve

from fedbenefit.config import states
from fedbenefit.config.loading import load_study
from fedbenefit.config.states import PAPER_TASKS
from fedbenefit.core.errors import UserError
from fedbenefit.data.acs import census, pums, synthetic
from fedbenefit.data.acs.tasks import RELP_OF_RELSHIPP, TASKS
from fedbenefit.data.columns import LABEL

ORACLES = {
    "income": folktables.ACSIncome,
    "employment": folktables.ACSEmployment,
    "public_coverage": folktables.ACSPublicCoverage,
    "mobility": folktables.ACSMobility,
    "travel_time": folktables.ACSTravelTime,
    "health_insurance": folktables.ACSHealthInsurance,
    "income_poverty_ratio": folktables.ACSIncomePovertyRatio,
    "employment_filtered": folktables.acs.ACSEmploymentFiltered,
}
REAL = [(2015, "HI")] + [
    (2018, state) for state in ("ME", "MT", "ND", "NH", "NM", "RI", "SD", "VT", "WV", "WY")
]
WY = "2018/1-Year/csv_pwy.zip"


def load_with_folktables(path, state, year, folder):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder / str(year) / "1-Year")
    source = folktables.ACSDataSource(str(year), "1-Year", "person", root_dir=str(folder))
    return source.get_data(states=[state], download=False)


def assert_equals_folktables(path, people, **options):
    tables = census.extract(path, list(TASKS), **options)
    assert list(tables) == list(ORACLES)
    for name, oracle in ORACLES.items():
        features, labels, race = oracle.df_to_numpy(people)
        assert list(tables[name]) == [*dict.fromkeys([*oracle.features, "RAC1P"]), LABEL]
        np.testing.assert_array_equal(tables[name]["RAC1P"], race)
        np.testing.assert_array_equal(tables[name][oracle.features], features)
        np.testing.assert_array_equal(tables[name][LABEL], labels)
        assert tables[name][LABEL].dtype == np.int8


def write_zip(path, **members):
    """A zip without the synthetic mark, which therefore passes for a real one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, table in members.items():
            archive.writestr(f"{name}.csv", table.to_csv(index=False))
    return path


def download(mirror, cache):
    return census.download(
        "WY", year=2018, horizon="1-Year", mirror=mirror and str(mirror), cache=cache
    )


@pytest.fixture(autouse=True)
def no_real_origin(monkeypatch):
    monkeypatch.setattr("fedbenefit.data.web.RETRY.backoff_factor", 0)
    with closed_port() as url:
        monkeypatch.setattr(census, "ORIGIN", url)
        yield


@pytest.fixture
def mirror(tmp_path):
    folder = tmp_path / "synthetic"
    synthetic.write_mirror(folder, ["WY"], year=2018, horizon="1-Year", rows=300, seed=0)
    return folder


@pytest.fixture
def people(mirror):
    with zipfile.ZipFile(mirror / WY) as archive:
        return pd.read_csv(io.BytesIO(archive.read("psam_p56.csv")), dtype=str)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.mark.parametrize(("year", "state"), REAL)
def test_real_files_equal_folktables(real_data, tmp_path, cache, year, state):
    mirror = str(real_data / "census")
    path = census.download(state, year=year, horizon="1-Year", mirror=mirror, cache=cache)
    assert not census.is_synthetic(path)
    people = load_with_folktables(path, state, year, tmp_path)
    assert_equals_folktables(path, people)


@pytest.mark.parametrize("year", [2014, 2015, 2016, 2017, 2018])
def test_synthetic_files_equal_folktables(tmp_path, monkeypatch, year):
    monkeypatch.setattr(pums, "BLOCK_BYTES", 20_000)
    path = tmp_path / "state.zip"
    synthetic.write_state(path, "PR", year=year, rows=2000, seed=year)
    assert_equals_folktables(path, load_with_folktables(path, "PR", year, tmp_path))


def test_the_edges_of_the_tasks_equal_folktables(tmp_path, people):
    rng = np.random.default_rng(0)
    edges = {
        "AGEP": [16, 17, 17, 18, 19, 34, 35, 64, 65, 89, 90],
        "PINCP": ["", -500, 0, 100, 101, 30_000, 30_001, 50_000, 50_001, 1_500_000],
        "POVPIP": ["", 0, 249, 250],
        "JWMNP": ["", 20, 21],
        "PUMA": [100, 70301],
        "WKHP": [0, 1, 1],
        "PWGTP": [0, 1, 1],
    }
    people = people.assign(**{name: rng.choice(v, len(people)) for name, v in edges.items()})
    path = write_zip(tmp_path / "edges.zip", psam_p56=people)
    assert_equals_folktables(path, load_with_folktables(path, "WY", 2018, tmp_path))


@pytest.mark.parametrize("year", [2019, 2023])
def test_later_files_equal_folktables_once_recoded(tmp_path, year):
    path = tmp_path / "state.zip"
    synthetic.write_state(path, "WY", year=year, rows=2000, seed=0)
    people = load_with_folktables(path, "WY", year, tmp_path)
    assert "RELP" not in people
    assert ("STATE" in people, "ST" in people) == (year >= 2023, year < 2023)
    people["RELP"] = people["RELSHIPP"].map(RELP_OF_RELSHIPP)
    # Subway, train and streetcar, in the Census dictionaries of 2019 and of 2018.
    people["JWTR"], people["ST"] = people["JWTRNS"].replace({3: 4, 4: 5, 5: 3}), 56
    assert_equals_folktables(path, people)


def test_relationship_codes_agree_with_the_census_dictionaries(real_data):
    def meanings(year, column):
        path = real_data / "dictionaries" / f"PUMS_Data_Dictionary_{year}.csv"
        if not path.exists():
            pytest.skip("needs the Census data dictionaries")
        rows = csv.reader(path.read_text("latin-1").splitlines())
        return {int(row[4]): row[6].lower() for row in rows if row[:2] == ["VAL", column]}

    old, new = meanings(2018, "RELP"), meanings(2019, "RELSHIPP")
    assert set(new) == set(RELP_OF_RELSHIPP)
    for code, meaning in new.items():
        before = old[RELP_OF_RELSHIPP[code]]
        assert before in meaning or sorted(before.split()) == sorted(meaning.split())


def assert_same_tables(path, other):
    tables, expected = census.extract(path), census.extract(other)
    for task in PAPER_TASKS:
        pd.testing.assert_frame_equal(tables[task], expected[task])


def test_parts_are_read_in_order_whatever_their_headers(tmp_path, mirror, people):
    second = people[100:].rename(columns=str.lower).iloc[:, ::-1]
    assert_same_tables(write_zip(tmp_path / "parts.zip", b=second, a=people[:100]), mirror / WY)


def test_columns_split_by_code_list_are_joined(tmp_path, mirror, people):
    early = people.index % 2 == 0
    split = people.drop(columns=["OCCP", "POBP"]).assign(
        OCCP10=people["OCCP"].where(early, "N.A."),
        OCCP12=people["OCCP"].mask(early, "N.A."),
        POBP05=people["POBP"].where(early, "-009"),
        POBP12=people["POBP"].mask(early, "-009"),
    )
    assert_same_tables(write_zip(tmp_path / "split.zip", ss14pwy=split), mirror / WY)


def test_unreadable_values_are_named(tmp_path, people):
    with pytest.raises(UserError, match=r"text\.zip.*malformed row.*old"):
        census.extract(write_zip(tmp_path / "text.zip", a=people.assign(AGEP="old")))
    recoded = people.drop(columns="RELP").assign(RELSHIPP=77)
    with pytest.raises(UserError, match="unknown RELSHIPP code 77"):
        census.extract(write_zip(tmp_path / "code.zip", a=recoded))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("column", "missing the column WKHP"),
        ("cut", "truncated"),
        ("flipped", "damaged"),
        ("html", "HTML page"),
        ("no csv", "no CSV file"),
        ("no rows", "no rows"),
    ],
)
def test_a_bad_file_never_enters_the_cache(mirror, people, cache, fault, message):
    path = mirror / WY
    good = write_zip(path, a=people).read_bytes()
    {
        "column": lambda: write_zip(path, a=people, b=people.drop(columns="WKHP")),
        "cut": lambda: path.write_bytes(good[: len(good) // 2]),
        "flipped": lambda: path.write_bytes(good.replace(b"\nP,299,", b"\nP,298,")),
        "html": lambda: path.write_text("<html>Sorry</html>"),
        "no csv": lambda: write_zip(path),
        "no rows": lambda: write_zip(path, a=people[:0]),
    }[fault]()
    with pytest.raises(UserError, match=message):
        download(mirror, cache)
    assert not cached_files(cache)


def test_a_mirrors_file_never_stands_in_for_the_sites(tmp_path, people, cache, monkeypatch):
    write_zip(tmp_path / "cut" / WY, psam_p56=people[:100])
    write_zip(tmp_path / "site" / WY, psam_p56=people)
    write_zip(cache / "census" / WY, psam_p56=people[:50])  # where mirrors' files used to go
    seen = []
    with serve(tmp_path / "cut") as url, serve(tmp_path / "site", seen=seen) as site:
        monkeypatch.setattr(census, "ORIGIN", site)
        sources = [url, tmp_path / "cut", None, url, None]
        sizes = [len(census.extract(download(each, cache))["employment"]) for each in sources]
    assert sizes == [100, 100, 300, 100, 300]
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("ST", "50", "people of VT, not of WY"),
        ("ST", "", "people of no known state"),
        ("SERIALNO", "2017000000001", "surveyed in 2017, so it is not the 1-Year file of 2018"),
    ],
)
def test_a_file_of_another_state_or_year_is_refused(mirror, people, cache, column, value, message):
    people.loc[200:, column] = value
    write_zip(mirror / WY, psam_p56=people)
    with pytest.raises(UserError, match=message):
        download(mirror, cache)
    assert not cached_files(cache)


def test_five_years_of_incomes_are_put_in_one_years_dollars(tmp_path, people):
    rng = np.random.default_rng(0)
    people["ADJINC"] = rng.choice([1_013_097, 1_080_470, 1_200_000], len(people))
    people["PINCP"] = rng.choice(["", "90", "26000", "29000", "45000", "49000"], len(people))
    path = write_zip(tmp_path / "five.zip", psam_p56=people)
    theirs = load_with_folktables(path, "WY", 2018, tmp_path)
    assert_equals_folktables(path, theirs)
    theirs["PINCP"] = (theirs["PINCP"] * theirs["ADJINC"] / 1e6).round()
    assert_equals_folktables(path, theirs, adjust_income=True)
    assert census.extract(path, adjust_income=True)["income"][LABEL].any()
    assert not census.extract(path)["income"][LABEL].any()


def test_only_generated_files_may_lack_the_factor(tmp_path, mirror, people):
    plain, adjusted = (census.extract(mirror / WY, adjust_income=x) for x in (False, True))
    pd.testing.assert_frame_equal(plain["income"], adjusted["income"])
    with pytest.raises(UserError, match="missing the column ADJINC"):
        census.extract(write_zip(tmp_path / "a.zip", a=people), adjust_income=True)


def test_only_five_year_files_are_adjusted_and_by_default():
    assert load_study(acs={"horizon": "5-Year"}).acs.applies_adjinc
    assert not load_study(acs={"horizon": "5-Year", "adjust_income": False}).acs.applies_adjinc
    assert not load_study().acs.applies_adjinc


def test_a_synthetic_file_is_served_only_for_its_own_mirror(mirror, cache):
    seen = []
    with serve(mirror, seen=seen) as url, closed_port() as other:
        assert census.is_synthetic(download(url, cache))
        assert download(url, cache) == download(url + "/", cache)
        for elsewhere in (None, other):
            with pytest.raises(UserError, match="unreachable"):
                download(elsewhere, cache)
    assert len(seen) == 1


def test_a_folders_changed_file_replaces_the_cached_one(mirror, cache):
    assert len(census.extract(download(mirror, cache))["employment"]) == 300
    synthetic.write_mirror(mirror, ["WY"], year=2018, horizon="1-Year", rows=50, seed=0)
    assert len(census.extract(download(mirror, cache))["employment"]) == 50


def test_the_states_are_those_of_folktables_and_dc():
    theirs = importlib.import_module("folktables.load_acs")._STATE_CODES
    assert {**theirs, "DC": "11"} == states.FIPS
    assert set(states.SURVEY_STATES) == set(theirs) - {"DC"}


@pytest.mark.parametrize(
    ("state", "year", "horizon", "message"),
    [
        ("XX", 2018, "1-Year", "Unknown state 'XX'"),
        ("wy", 2018, "1-Year", "Did you mean 'WY'"),
        ("WY", 2013, "1-Year", "2014 or a later"),
        ("WY", 2020, "1-Year", "2019 or 2021, or the horizon '5-Year'"),
        ("WY", 2018, "3-Year", "Unknown horizon"),
    ],
)
def test_a_survey_that_does_not_exist_is_refused(cache, state, year, horizon, message):
    with pytest.raises(UserError, match=message):
        census.download(state, year=year, horizon=horizon, mirror=None, cache=cache)
    assert not cache.exists()
