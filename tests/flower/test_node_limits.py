"""The test plays the server against its own nodes, which limit what they can be asked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from flower_nodes import federate, for_operators, node, nodes_of

from fedbenefit.core.errors import Refusal
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.federation.intercept import Intercepts
from fedbenefit.decision.federation.statistics import Statistics
from fedbenefit.decision.results import ClientResult
from fedbenefit.flower import memory
from fedbenefit.flower.absent import Declined
from fedbenefit.flower.answers import answer
from fedbenefit.flower.wire import pack
from fedbenefit.pipeline import decide

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ASKED = ["--label", "grade", "--positive", "bad,worse"]


@pytest.fixture
def rows():
    rng, sizes = np.random.default_rng(1), {"north": 120, "south": 90, "a": 25, "b": 20, "c": 20}
    n = sum(sizes.values())
    rows = pd.DataFrame(
        {
            "site": np.repeat([*sizes], [*sizes.values()]),
            "dose": rng.normal(5, 2, n).round(3),
            "ward": rng.choice(["eyes", "lung", "skin"], n).astype(object),
            "grade": rng.choice(["good", "bad"], n).astype(object),
            "stay": 1,
        }
    )
    rows.loc[0, ["dose", "ward", "grade", "stay"]] = 7.7777, "leprosy", "worse", 2
    return rows


@pytest.fixture
def sites(rows, tmp_path):
    return nodes_of(rows, "site", tmp_path)


def summarise(sites, folder, *options):
    return federate(sites, folder / "server", *options, until="mask_key local_statistics")


@pytest.mark.parametrize(
    "options",
    [
        [*ASKED, "--drop", "ward=leprosy"],
        [*ASKED, "--drop", "dose=7.7777", "--ignore", "dose,ward"],
        [*ASKED, "--missing", "dose=7.7777"],
        [*ASKED, "--missing", "leprosy"],
        [*ASKED, "--same", "ward=eyes:leprosy"],
        [*ASKED, "--same", "ward=eyes:leprosy,lung:skin"],
        ["--label", "grade", "--positive", "bad"],
    ],
    ids=" ".join,
)
def test_a_second_run_may_not_differ_by_one_row(sites, tmp_path, options):
    sites = {name: sites[name] for name in ("north", "south")}
    summarise(sites, tmp_path, *ASKED)
    with pytest.raises(Refusal, match=r"fewer than 10 people.*--allow-similar-rows"):
        summarise(sites, tmp_path, *options)
    summarise(sites, tmp_path, *ASKED)
    sites["north"] = node(sites["north"].data, "north", "--allow-similar-rows")
    summarise(sites, tmp_path, *options)


def test_nor_by_its_operators_weight_of_one_row(rows, sites, tmp_path):
    summarise(sites, tmp_path, *ASKED)
    weighted = nodes_of(rows, "site", tmp_path, "--weight", "stay")
    with pytest.raises(Refusal, match="earlier run"):
        summarise(weighted, tmp_path, *ASKED)


@pytest.mark.parametrize(
    "options",
    [["--weight", "stay", "--same", "stay=3:1"], ["--time", "stay", "--horizon", "1"]],
    ids=" ".join,
)
def test_the_server_may_not_choose_the_weight_or_the_time(sites, tmp_path, options):
    """Either way, the sums would differ from the first run's by the first row alone."""
    summarise(sites, tmp_path, *ASKED, "--ignore", "stay")
    with pytest.raises(Refusal, match=f"Pass {options[0]} at the node"):
        summarise(sites, tmp_path, *ASKED, *options)


@pytest.mark.parametrize(
    "options", [["--weight", "stay"], ["--time", "stay", "--horizon", "1"]], ids=" ".join
)
def test_nor_may_it_rewrite_the_operators(rows, tmp_path, options):
    sites = nodes_of(rows, "site", tmp_path, *for_operators(options))
    assert summarise(sites, tmp_path, *ASKED, *options)[1][1]["north"][1].n == 120
    with pytest.raises(Refusal, match="Take 'STAY' out of --same"):
        summarise(sites, tmp_path, *ASKED, *options, "--same", "STAY=3:1")


def test_the_servers_names_cannot_move_the_operators_options(rows, tmp_path):
    sites = nodes_of(rows, "site", tmp_path, "--ignore", "ward")
    # The header is read as a row and dropped, and the wards are called "stay".
    swapped = ["--names", "dose,stay,grade,ward", "--drop", "grade=grade"]
    with pytest.raises(Refusal, match="Pass --names at the node"):
        summarise(sites, tmp_path, *ASKED, *swapped)


def test_nor_from_any_earlier_run_but_it_may_differ_by_many(sites, tmp_path):
    sites = {name: sites[name] for name in ("north", "south")}
    for more in ([], ["--drop", "ward=eyes"], ["--ignore", "dose"], ["--same", "ward=lung:skin"]):
        federate(sites, tmp_path / "server", *ASKED, *more, until="local_statistics")
    with pytest.raises(Refusal, match="earlier run"):
        summarise(sites, tmp_path, *ASKED, "--drop", "ward=eyes,leprosy")


@pytest.mark.parametrize(("added", "is_refused"), [(0, False), (2, True), (15, False)])
def test_a_new_export_is_compared_by_its_values(rows, sites, tmp_path, added, is_refused):
    summarise(sites, tmp_path, *ASKED)
    export = rows[: 120 + added].drop(columns="site").sample(frac=1, random_state=0)
    export.iloc[:, ::-1].to_csv(sites["north"].data, sep=";", index=False)
    if is_refused:
        with pytest.raises(Refusal, match="earlier run"):
            summarise(sites, tmp_path, *ASKED)
    else:
        assert summarise(sites, tmp_path, *ASKED)[1][1]["north"][1].n == 120 + added


def test_one_person_with_many_rows_counts_once(rows, tmp_path):
    rows["who"] = np.maximum(np.arange(len(rows)), 11)
    rows.loc[:11, "ward"] = "leprosy"
    sites = nodes_of(rows, "site", tmp_path)
    summarise(sites, tmp_path, *ASKED, "--person", "who")
    with pytest.raises(Refusal, match="earlier run"):
        summarise(sites, tmp_path, *ASKED, "--person", "who", "--drop", "ward=leprosy")


@pytest.fixture
def ask(sites, tmp_path):
    """After an honest fit, asks a site for one more round, at a weight on the dose."""
    last = dict(federate(sites, tmp_path / "server", *ASKED, until="assessment"))
    rounds = iter(range(100, 200))

    def ask(name, weight, models=1, site=None, **changes):
        request = last["local_statistics"][name][0]
        coefficients = np.zeros((models, request["point"][0].shape[1]))
        coefficients[:, 0] = weight
        point = {"point": (coefficients, Intercepts.initial(models)), "round": next(rounds)}
        request = request | point | {"hessian": "each"} | changes
        return answer(site or sites[name], "local_statistics", pack(request))

    ask.encoding = last["local_statistics"]["north"][0]["encoding"]
    return ask


def test_a_large_site_declines_weights_at_which_a_few_rows_dominate(rows, tmp_path):
    # With few cases, a moderate weight puts all the curvature on the highest doses.
    rows.loc[1:119, "grade"] = ["bad"] * 10 + ["good"] * 109
    rows.loc[:119, "dose"] = [*range(10), *np.linspace(50, 51, 97), 70, 71, 72, *range(90, 100)]
    sites = nodes_of(rows, "site", tmp_path)
    last = dict(federate(sites, tmp_path / "server", *ASKED, until="assessment"))
    request = last["local_statistics"]["north"][0] | {"round": 100, "hessian": "each"}
    coefficients = np.zeros((1, request["point"][0].shape[1]))
    coefficients[0, 0] = 20
    request["point"] = coefficients, Intercepts.initial(1)
    assert "a few rows dominate" in answer(sites["north"], "local_statistics", pack(request)).reason


@pytest.mark.parametrize("weight", [100, -1e6, np.inf, np.nan])
def test_every_site_declines_huge_weights(ask, weight):
    assert isinstance(ask("north", 1), Statistics)
    for name in ("north", "a"):
        assert "could single out a row" in ask(name, weight).reason


def test_a_member_bounds_the_weights_more_tightly(ask):
    assert isinstance(ask("a", 15), Declined) and not isinstance(ask("a", 3), Declined)


def test_the_bins_stay_as_they_are_during_a_run(ask):
    number, bins, *rest = ask.encoding
    shifted = bins | {"cuts": [cut + 0.01 for cut in bins["cuts"]]}
    for encoding, message in (
        ([number, shifted, *rest], "changed the encoding"),
        ([number, bins, shifted, *rest], "does not fit"),
        ([number | {"fill": 1e6}, bins, *rest], "does not fit"),
    ):
        with pytest.raises(Refusal, match=message):
            ask("north", 0, encoding=encoding)


def test_the_budget_holds_across_runs_and_is_renewed_after_a_day(ask, sites, monkeypatch):
    site = replace(sites["north"], max_rounds=40)
    with pytest.raises(Refusal, match=r"40 questions in 24 hours.*--max-rounds"):
        for i in range(40):
            ask("north", i / 100, site=site, run=f"run {i}")
    assert isinstance(ask("north", 0, site=site), Statistics)  # it has had that question
    with pytest.raises(Refusal, match="more than 64 models"):
        ask("south", 0, models=65)
    later = memory.time.time() + 24 * 3600
    monkeypatch.setattr(memory.time, "time", lambda: later)
    assert isinstance(ask("north", 0.999, site=site), Statistics)


def test_a_site_withholds_its_test_of_a_model_that_singles_out_one_row(sites, tmp_path):
    sites = {name: sites[name] for name in ("north", "south")}
    request, honest = dict(federate(sites, tmp_path / "server", *ASKED))["assessment"]["north"]
    probe = replace(
        request["federation"],
        encoding=[{"column": "ward", "kind": "category", "levels": ["leprosy"]}],
        coefficients=np.array([3.0, 0]),
    )
    request = request | {"federation": probe}
    with pytest.raises(Refusal, match="changed the models to test"):
        answer(sites["north"], "assessment", pack(request))
    found = answer(sites["north"], "assessment", pack(request | {"run": "another"}))
    assert honest.shared and not found.shared and found.result.verdict == "withheld"


def test_a_node_can_refuse_the_study_of_methods(sites):
    with pytest.raises(Refusal, match="--decide-only"):
        answer(node(sites["a"].data, "a", "--decide-only"), "introduce", pack({}))


STROKE = "--label OCCODE --positive 1,2 --drop OCCODE=0,9 --ignore HOSPNUM,ID14"
HEART = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
ADULT = "age,work,fnlwgt,school,years,marital,job,relation,race,sex,gain,loss,hours,country,income"
REAL = {
    "stroke_trial": ("COUNTRY", STROKE),
    "burns": ("facility", "--label death --positive Dead --ignore id"),
    "head_injury": ("name", "--label mort --category motor_score"),
    "fractures": ("site_id", "--label fracture --positive Yes --ignore sub_id,phy_id"),
    "oulad_students": (
        "region",
        "--label final_result --positive Pass,Distinction --person id_student",
    ),
    "exams": ("school", "--label normexam --outcome number --ignore student"),
    "breast_cancer": ("centre", "--label E --time T --horizon 1826 --ignore pid"),
    "lung_cancer": ("inst", "--label status --positive 2 --time time --horizon 365"),
    "heart": ("site", "--label num --positive 1,2,3,4 --missing chol=0"),
    "adult": ("race", "--label income --positive >50K --ignore fnlwgt"),
}


def real_rows(folder, name):
    cells = {"dtype": str, "keep_default_na": False, "skipinitialspace": True}
    if name == "adult":
        return pd.read_csv(folder / "adult" / "adult.data", names=ADULT.split(","), **cells)
    if name == "heart":
        files = sorted((folder / "heart-disease").glob("processed.*.data"))
        each = (pd.read_csv(f, names=HEART.split(","), **cells).assign(site=f.stem) for f in files)
        return pd.concat(each)
    return pd.read_csv(folder / f"{name}.csv", **cells)


@pytest.mark.parametrize("name", REAL)
def test_an_honest_run_is_never_refused(real_data, tmp_path, monkeypatch, name):
    def assessment(client, **_):  # The node's checks come before it, and it takes long.
        return Assessment(ClientResult(client=client.name, n=len(client.table())))

    monkeypatch.setattr(decide, "assessment", assessment)
    monkeypatch.setattr("flower_nodes.record", lambda *_: None)
    client, options = REAL[name]
    rows = real_rows(real_data / "consortia", name)
    sites = nodes_of(rows[rows[client] != ""], client, tmp_path, *for_operators(options.split()))
    rounds = federate(sites, tmp_path / "server", *options.split(), until="conclusion")
    for _, messages in rounds:
        assert not [found for _, found in messages.values() if isinstance(found, Declined)]
    sizes = {name: found.n for name, (_, found) in dict(rounds)["summary"].items()}
    assert {n: found.result.n for n, (_, found) in dict(rounds)["assessment"].items()} == sizes
    # A single small site cannot form a group.
    assert len(sites.keys() - dict(rounds)["local_statistics"].keys()) <= 1
    assert len(rounds) < sites.popitem()[1].max_rounds / 5
