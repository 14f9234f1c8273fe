"""The decision across nodes, in process: real options, real wire, and a fresh read a message."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from flower_nodes import decided, federate, node, nodes_of

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.cli.answers import print_decision
from fedbenefit.config.federation import read_federation
from fedbenefit.core.csvfiles import read_table
from fedbenefit.core.errors import Refusal, UserError
from fedbenefit.core.files import read_arrays
from fedbenefit.core.rows import slots_of
from fedbenefit.flower.answers import answer
from fedbenefit.flower.sent import as_json
from fedbenefit.flower.table import load_rows
from fedbenefit.flower.wire import pack

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SIZES = {"north": 260, "south": 150, "east": 120, "west": 110, "isle": 25}
ASKED = ["--label", "ill", "--sensitive", "sex", "--person", "who"]
NAMES = ["--outcome-name", "sepsis", "--group-names", "sex=f:women,m:men"]


@pytest.fixture(scope="module")
def frames():
    rng, frames = np.random.default_rng(3), {}
    for name, n in SIZES.items():
        dose, ward = rng.normal(5, 2, n).round(2), rng.choice(["01234", "eyes", "lung"], n)
        ill = dose / 2 + (ward == "lung") + rng.normal(size=n) > 3
        columns = {"dose": dose, "ward": ward.astype(object), "pulse": rng.normal(70, 9, n).round()}
        sex = rng.choice(["f", "m"], n)
        frames[name] = pd.DataFrame({**columns, "sex": sex, "who": range(n), "ill": ill * 1})
    frames["north"].loc[:6, "ward"] = "leprosy"
    frames["north"].loc[10:40, "ward"] = "burns"
    frames["south"].loc[:2, "ward"] = "burns"
    frames["south"].loc[5:20, "dose"] = np.nan
    frames["east"]["pulse"] = np.nan
    frames["east"].loc[:3, "sex"] = "intersex"
    frames["isle"] = frames["isle"].assign(ill=0, sex="f")
    return frames


@pytest.fixture(scope="module")
def run(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    file = {name: folder / f"{name}.txt" for name in frames}
    frames["north"].to_csv(file["north"], index=False)
    frames["south"].to_csv(file["south"], index=False, sep=";", decimal=",", na_rep="k.A.")
    frames["east"].to_csv(file["east"], index=False, header=False, na_rep="?")
    west = frames["west"].assign(ill=frames["west"].ill.map({0: "well", 1: "sick"}))
    west.rename(columns=str.upper).iloc[:, ::-1].to_csv(file["west"], index=False, sep="\t")
    frames["isle"].to_parquet(file["isle"])
    own = {
        "south": ["--missing", "k.A."],
        "east": ["--names", ",".join(frames["east"])],
        "west": ["--positive", "sick"],
    }
    sites = {name: node(file[name], name, *own.get(name, ())) for name in frames}
    rounds = federate(sites, folder / "server", *ASKED, *NAMES)
    return SimpleNamespace(folder=folder, sites=sites, rounds=rounds)


def assert_same(folder, pooled):
    pooled = pooled.set_index("client")
    server = decided(folder / "server").loc[pooled.index]
    own = pd.concat(decided(folder / name) for name in pooled.index)
    for found in (server, own):
        assert found["verdict"].tolist() == pooled["verdict"].tolist()
        for column in ("gain", "low", "high", "brier_gain", "borrowed_gain"):
            np.testing.assert_allclose(found[column], pooled[column], atol=2e-4)
    assert own["text"].tolist() == pooled["text"].tolist()


def test_files_in_their_own_dialects_get_the_pooled_answers(run, frames, capsys):
    rows = pd.concat(frame.assign(site=name) for name, frame in frames.items())
    pooled = fedbenefit.decide(rows, client="site", label="ill", sensitive="sex", person="who")
    assert_same(run.folder, pooled.tables["decision"])
    assert 1 + len(run.rounds) <= 12  # with the greeting
    assert "south" in (run.folder / "server" / "report.html").read_text()
    assert "'pulse' is empty or constant" in (run.folder / "server" / "warnings.txt").read_text()
    page = (run.folder / "south" / "answer.html").read_text()
    assert "north" not in page and "sepsis" in page and ">women<" in page
    for side in ("alone", "joined"):
        risk = fedbenefit.load_model(run.folder / "north" / f"{side}.npz").risk(frames["north"])
        assert np.corrcoef(risk, frames["north"].ill)[0, 1] > 0.4
    print_decision(run.folder / "server")
    assert "nan" not in capsys.readouterr().out


def test_no_message_names_counts_or_sums_a_small_level(run, frames):
    checked = 0
    for question, messages in run.rounds:
        for name, (request, found) in messages.items():
            text, frame = as_json(found), frames[name]
            counts = pd.concat([frame["ward"].value_counts(), frame["sex"].value_counts()])
            small = counts[counts < 10]
            assert not [
                level for level in small.index if json.dumps(level)[1:-1] in text and len(level) > 1
            ]
            if question != "local_statistics":
                whole = []
                json.loads(text, parse_int=lambda digits, whole=whole: whole.append(int(digits)))
                assert all(n >= 10 for n in whole)
                continue
            assert name != "isle"
            start = sum(entry["kind"] == "number" for entry in request["encoding"])
            for entry in (entry for entry in request["encoding"] if entry["kind"] != "number"):
                for i, level in enumerate(entry.get("levels", ()), start):
                    rare = level in small or level not in counts
                    parts = [found.gradient[:, i]]
                    if request["hessian"] != "none":
                        parts += [found.hessian[:, i], found.hessian[..., i]]
                    assert {part.any() for part in parts} == {not rare}
                    checked += level in small
                start += slots_of(entry)
    assert checked > 1


def test_the_servers_model_is_published_and_predictions_stay_at_the_nodes(run, frames, tmp_path):
    sites = {
        name: replace(run.sites[name], out=str(tmp_path / name), folder=str(tmp_path / name))
        for name in ("north", "west")
    }
    rounds = federate(sites, tmp_path / "server", *ASKED, "--save-predictions")
    saved = pd.read_csv(tmp_path / "north" / "predictions.csv")
    assert list(saved["outcome"]) == list(frames["north"].ill)
    assert not list((tmp_path / "server").rglob("predictions.csv"))
    assert not any("risk_joined" in as_json(messages["north"][1]) for _, messages in rounds)
    assert read_table(tmp_path / "server/tables/importance.csv")["column"][0] == "dose"
    answer = fedbenefit.decide(frames["south"][:40], federation=tmp_path / "server/federation.npz")
    assert answer.tables["decision"]["federation_auc"][0] > 0.7


def test_the_servers_model_stores_its_reading_options_as_one_machines_does(frames, tmp_path):
    rows = pd.concat(frames[name].assign(site=name) for name in ("north", "south"))
    rows = rows.drop(columns=["who", "sex"]).assign(doctor=np.resize(["Ito", "Roe"], len(rows)))
    rows["pulse"] = rows["pulse"].mask(np.arange(len(rows)) % 10 == 0, 0)
    rows.to_csv(tmp_path / "all.csv", index=False)
    asked = ["--label", "ill", "--ignore", "doctor", "--drop", "doctor=Roe", "--drop", "ward=01234"]
    asked += ["--missing", "pulse=0", "--missing", "leprosy", "--same", "ward=eyes:burns"]
    federate(nodes_of(rows, "site", tmp_path), tmp_path / "server", *asked)
    words = [
        "decide",
        str(tmp_path / "all.csv"),
        "--client",
        "site",
        "--out",
        str(tmp_path / "one"),
    ]
    assert main([*words, *asked]) == 0

    files = [tmp_path / name / "federation.npz" for name in ("server", "one")]
    across, here = (read_arrays(file)[0] for file in files)
    for key in ("missing", "missing_by_column", "same", "drop"):
        assert (
            across["newcomers"]["study"]["table"][key] == here["newcomers"]["study"]["table"][key]
        )
    assert "Roe" not in json.dumps(across)
    new = pd.DataFrame({"dose": 5.0, "ward": ["eyes", "burns"], "pulse": [np.nan, 0]})
    as_read, as_written = fedbenefit.load_model(files[0]).risk(new)
    assert as_read == as_written


def test_an_option_that_no_study_can_hold_costs_only_a_warning(frames, tmp_path):
    rows = pd.concat(frames[name].assign(site=name) for name in ("north", "south"))
    sites = nodes_of(rows.drop(columns=["who", "sex"]), "site", tmp_path)
    clashing = ["--same", "ward=eyes:burns", "--drop", "ward=burns"]
    federate(sites, tmp_path / "server", "--label", "ill", *clashing)
    assert "cannot store --drop" in (tmp_path / "server" / "warnings.txt").read_text()


def test_the_log_has_every_message(run):
    lines = map(json.loads, (run.folder / "south" / "sent.jsonl").read_text().splitlines())
    sent = [(q, json.loads(as_json(messages["south"][1]))) for q, messages in run.rounds]
    assert [(line["question"], line["sent"]) for line in lines] == sent


def test_a_private_site_alone_gets_its_answer(run, tmp_path):
    sites = {
        name: replace(run.sites[name], out=str(tmp_path / name), folder=str(tmp_path / name))
        for name in ("east", "west")
    }
    sites["west"] = replace(sites["west"], private=True)
    rounds = federate(sites, tmp_path / "server", *ASKED)
    server, own = decided(tmp_path / "server").loc["west"], decided(tmp_path / "west").loc["west"]
    assert server["verdict"] == "withheld" != own["verdict"]
    assert np.isnan(server["gain"]) and np.isfinite(own["gain"])
    for _, sent in rounds[-2:]:  # it only repeats the server's own limit and margin
        assert set(re.findall(r"[0-9.]*[0-9]", as_json(sent["west"][1]))) == {"0.05", "0.01"}


def test_a_node_keeps_its_own_rules_whatever_the_server_asks(run):
    request = next(m for question, m in run.rounds if question == "local_statistics")["south"][0]
    lax = request | {"config": replace(request["config"], min_cell=1), "run": "lax"}
    request = request | {"run": "usual"}
    usual, found = (
        answer(run.sites["south"], "local_statistics", pack(each)) for each in (request, lax)
    )
    np.testing.assert_array_equal(found.hessian, usual.hessian)
    lax |= {"round": 99}
    for site in (run.sites["isle"], replace(run.sites["south"], min_cell=100)):
        with pytest.raises(Refusal, match="too few rows"):
            answer(site, "local_statistics", pack(lax))
    of_labels = [{"column": "dose", "kind": "category", "levels": ["5"]}]
    with pytest.raises(Refusal, match="does not fit"):
        answer(run.sites["south"], "local_statistics", pack(lax | {"encoding": of_labels}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="dose"), "'dose' is missing at b"),
        (lambda f: f.assign(dose=np.resize(["secret", "low"], len(f))), "a category at b"),
        (lambda f: f.assign(dose=["secret", *f.dose[1:]]), "'dose' cannot be read as a number"),
        (lambda f: f.assign(ill=f.ill.map({0: "secret", 1: "x"})), "Pass --positive"),
    ],
)
def test_files_that_disagree_stop_the_run_and_no_cell_is_quoted(frames, tmp_path, change, message):
    frames["north"].to_csv(tmp_path / "a.csv", index=False)
    change(frames["west"]).to_csv(tmp_path / "b.csv", index=False)
    sites = {name: node(tmp_path / f"{name}.csv", name) for name in "ab"}
    with pytest.raises(UserError, match=message) as raised:
        federate(sites, tmp_path / "server", *ASKED)
    assert "secret" not in str(raised.value)


def test_a_mistyped_column_stops_the_run(run, tmp_path):
    sites = {
        name: replace(run.sites[name], folder=str(tmp_path / name)) for name in ("north", "south")
    }
    with pytest.raises(UserError, match="No site has the column 'dosis'"):
        federate(sites, tmp_path, *ASKED, "--ignore", "dosis")


@pytest.mark.parametrize(
    ("own", "asked", "message"),
    [
        (["--ignore", "wart"], [], "operator's --ignore names a column that its file lacks"),
        (["--category", "dosis"], [], "operator's --category names a column"),
        (["--ignore", "ward"], ["--drop", "Ward=leprosy"], "keeps its column 'Ward' to itself"),
        (["--ignore", "ward"], ["--same", "ward=eyes:lung"], "Take it out of --same"),
        ([], ["--number", "dose", "--category", "dose"], "has --number and --category"),
    ],
)
def test_an_option_that_cannot_hold_stops_the_node(run, tmp_path, own, asked, message):
    file = run.sites["north"].data
    sites = {name: node(file, name, *own, "--out", str(tmp_path / name)) for name in "ab"}
    with pytest.raises(Refusal, match=message):
        federate(sites, tmp_path / "server", *ASKED, *asked)


def test_the_operators_type_for_a_column_replaces_the_servers(run):
    site = replace(run.sites["north"], options={"number": ["pulse", "dose"]})
    flags = {"label": "ill", "category": ["pulse"], "ignore": ["dose"]}
    kinds = answer(site, "survey", pack({"flags": flags, "cell": 10}))["kinds"]
    assert kinds["pulse"] == "number" and "dose" not in kinds


def test_a_nodes_own_dialect_holds_in_a_study_of_methods(run, frames, tmp_path):
    study = {
        "clients": ["east", "west"],
        "label": "ill",
        "positive": "1",
        "attributes": [{"name": "sex", "groups": {"f": ["f", "intersex"], "m": ["m"]}}],
        "encoding": [{"column": "dose", "kind": "number", "offset": 0, "scale": 1, "fill": 5}],
    }
    (tmp_path / "federation.yaml").write_text(json.dumps(study))
    federation = read_federation(tmp_path / "federation.yaml")
    for name in study["clients"]:
        train, test = load_rows(run.sites[name], federation, "default")
        assert train.labels.sum() + test.labels.sum() == frames[name].ill.sum()
    with pytest.raises(Refusal, match="keeps its column 'dose'"):
        load_rows(replace(run.sites["north"], options={"ignore": ["dose"]}), federation, "default")
    with pytest.raises(Refusal, match="--ignore names a column"):
        load_rows(replace(run.sites["north"], options={"ignore": ["dse"]}), federation, "default")


def test_a_dry_run_shows_what_would_leave(run, tmp_path, capsys):
    words = ["flower", "node", run.sites["north"].data, "--client", "north", "--dry-run", *ASKED]
    assert main([*words, "--out", str(tmp_path / "out")]) == 0
    shown = capsys.readouterr().out
    assert as_json(run.rounds[1][1]["north"][1].columns["ward"]) in shown
    assert "burns" in shown and "leprosy" not in shown
    assert main([*words, "--min-cell", "40", "--private"]) == 0
    shown = capsys.readouterr().out
    assert "burns" not in shown and "withheld" in shown
    assert not (tmp_path / "out").exists()
    assert main([*words, "--extra-headers", "1"]) == 0
    assert f"rows: {SIZES['north'] - 1}," in capsys.readouterr().out


def test_the_heart_hospitals_get_the_pooled_answers(real_data, tmp_path):
    columns = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
    sites, frames = {}, []
    for file in sorted((real_data / "consortia" / "heart-disease").glob("processed.*.data")):
        name = file.name.split(".")[1]
        sites[name] = node(file, name, "--names", columns, "--out", str(tmp_path / name))
        frame = pd.read_csv(file, names=columns.split(","), na_values="?")
        frames.append(
            frame.assign(site=name, chol=frame.chol.replace(0, np.nan), num=frame.num > 0)
        )

    asked = ["--label", "num", "--positive", "1,2,3,4", "--missing", "chol=0", "--sensitive", "sex"]
    rounds = federate(sites, tmp_path / "server", *asked)
    pooled = fedbenefit.decide(pd.concat(frames), client="site", label="num", sensitive="sex")
    assert_same(tmp_path, pooled.tables["decision"])
    assert len(sites) == 4 and 1 + len(rounds) <= 12
