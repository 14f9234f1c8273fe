"""`flower run` in one process: its report, and a node's minimum cell size."""

import functools
import re
from dataclasses import replace
from types import SimpleNamespace

import builders
import numpy as np
import pandas as pd
import pytest
from flower_page import write_federation

from fedbenefit.cli import main
from fedbenefit.config.federation import read_federation
from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import Refusal, UserError
from fedbenefit.core.rows import Rows
from fedbenefit.evaluation.counts import PairedCounts, count_pairs
from fedbenefit.flower import server_app
from fedbenefit.flower.answers import answer
from fedbenefit.flower.comparison import RemoteClients, compare, given_params
from fedbenefit.flower.jobs import PROGRESS
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.table import load_rows
from fedbenefit.flower.wire import pack, unpack
from fedbenefit.pipeline.clients import ClientData
from fedbenefit.pipeline.describe import description
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study import run_grid
from fedbenefit.pipeline.train import introduce, train_round
from fedbenefit.report import figures, html

QUICK = {"local_fair": {"params": {"bound": 1}}, "fedavg": {"params": {"rounds": 2}}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """North has few women."""
    folder = tmp_path_factory.mktemp("cells")
    write_federation(folder, methods=["local", "local_fair", "fedavg"], seeds=[0], settings=QUICK)
    north = pd.read_csv(folder / "north.csv")
    north.assign(sex=np.where(north.index < 16, "f", "m")).to_csv(folder / "north.csv", index=False)
    return folder


def nodes(folder, **sizes):
    study, members, sent = read_federation(folder / "federation.yaml"), {}, []
    for name in study.clients:
        site = NodeConfig(client=name, data=str(folder / f"{name}.csv"))
        split = functools.cache(functools.partial(load_rows, site, study))
        members[name] = ClientData(name, split, min_cell=sizes.get(name, 0))

    def ask(question, requests):
        replies = {}
        for name, request in requests.items():
            own = {key: value for key, value in request.items() if key != "study"}
            sent.append((name, unpack(pack(question(members[name], **own)))))
            replies[name] = sent[-1][1]
        return replies

    return study, members, ask, sent


def test_a_run_obeys_each_cell_size_and_reports(folder, tmp_path):
    study, _, ask, sent = nodes(folder, north=10, west=100)
    compare(study, ask, tmp_path)
    counts = {name: reply for name, reply in sent if isinstance(reply, PairedCounts)}
    for both in counts["north"].both.values():
        assert both[..., 0, 0].sum() == 120
        assert all(n == 0 or n >= 10 for n in both[..., 0, 0].flat)
    assert not any(both.any() for both in counts["west"].both.values())

    clients = pd.read_csv(tmp_path / "tables" / "clients.csv").set_index("client")
    assert clients.loc["north", "note"].str.contains("cell size hides").all()
    assert clients.loc["west", "note"].str.contains("withheld").all()
    assert clients.loc["west", ["n_test", "accuracy"]].isna().all(axis=None)
    study, _, ask, _ = nodes(folder)
    plain, _ = run_grid(Plan(study), RemoteClients(study, ask), given_params(study))
    write_table(plain["clients"], tmp_path / "plain.csv")
    unset = pd.read_csv(tmp_path / "plain.csv").set_index("client")
    pd.testing.assert_frame_equal(clients.loc["south"], unset.loc["south"], check_dtype=False)
    assert list(clients.loc["north", "accuracy"]) == list(unset.loc["north", "accuracy"])

    answers = pd.read_csv(tmp_path / "tables" / "answers.csv").set_index("client")["answer"]
    assert answers["west"] == "no verdict" != answers["south"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("sex disparity", "Nothing was tuned", "no figures about their training labels"):
        assert words in page
    assert sorted(file.stem for file in tmp_path.glob("figures/*.png")) == ["fig03", "fig11"]
    assert not (tmp_path / "runs").exists()


def test_a_run_goes_on_without_an_absent_site(folder, tmp_path, monkeypatch):
    study, _, ask, _ = nodes(folder)
    content = study.model_dump(mode="json", exclude_unset=True)
    content["table"]["objectives"] = {"west": "sex", "south": "region"}
    jobs = []
    monkeypatch.setattr("fedbenefit.flower.submit.submit", lambda job, *_, **__: jobs.append(job))
    words = ["flower", "run", str(folder / "federation.yaml"), "--out", str(tmp_path / "out")]
    assert main([*words, "--insecure", "--superlink", "127.0.0.1:1", "--allow-absent"]) == 0
    assert jobs[0].policy.allow_absent

    came = SimpleNamespace(absent=["west"], ask=lambda *asked: ask(*asked[:2]))
    monkeypatch.setattr(server_app, "ConnectedNodes", lambda *_: came)
    server_app._work(replace(jobs[0], task=replace(jobs[0].task, study=content)), None, tmp_path)
    assert "'west' never connected" in (tmp_path / PROGRESS).read_text()
    data = pd.read_csv(tmp_path / "out" / "tables" / "data.csv").set_index("client")
    assert list(data.index) == ["north", "south"] and data.loc["south", "objective"] == "region"


def test_the_report_copes_when_every_client_withholds(folder):
    study, _, ask, _ = nodes(folder, north=100, south=100, west=100)
    plan = Plan(study)
    tables, _ = run_grid(plan, RemoteClients(study, ask), given_params(study))
    assert set(tables["answers"]["answer"]) == {"no verdict"}
    assert figures.draw(plan.figures["fig03"], tables).axes
    origin = {"study": plan.resolved(), "versions": {}, "inputs": {}}
    assert "withheld" in html.render(tables, [], {}, origin)


@pytest.mark.parametrize("repeats", [False, True], ids=["rows", "people"])
def test_merging_keeps_every_row_and_leaves_no_small_cell(repeats):
    rng = np.random.default_rng(0)
    for _ in range(300):
        rows = rng.choice([0, 0, 1, 4, 5, 30], (rng.integers(3, 7), 2))
        groups, labels = np.divmod(np.repeat(np.arange(rows.size), rows.ravel()), 2)
        who = rng.integers(0, 9, len(labels)) if repeats else np.arange(len(labels))
        test = Rows(None, labels, {"z": groups}, {"z": len(rows) - 1}, who if repeats else None)
        found = count_pairs(test, "z", {}).without_small_cells(test, 5)
        assert found.withheld == any(0 < len(set(who[labels == y])) < 5 for y in (0, 1))
        if found.withheld:
            continue
        cells = found.both["z"][..., 0, 0]
        shown = np.where(cells[groups].any(1), groups, len(rows) - 1)
        for (group, label), n in np.ndenumerate(cells):
            inside = who[(shown == group) & (labels == label)]
            assert n == len(inside) and (n == 0 or len(set(inside)) >= 5)
        assert repeats or np.isin(rows, [1, 4]).any() or (cells == rows).all()


def asked(site, study, question, **request):
    content = study.model_dump(mode="json", exclude_unset=True)
    return answer(site, question, pack({"study": content, **request}))


def test_a_node_has_a_minimum_cell_size_unless_its_operator_lifts_it(folder):
    site, study = NodeConfig(client="north", data=str(folder / "north.csv")), nodes(folder)[0]
    found = asked(site, study, "count", objective="sex", runs=[])
    assert "sex" in found.merged and not found.both["sex"][0].any()
    found = asked(replace(site, min_cell=1), study, "count", objective="sex", runs=[])
    assert 0 < found.both["sex"][0, :, 0, 0].sum() < 10


@pytest.mark.parametrize("told_by", ["the server", "the operator"])
def test_cells_count_people_and_a_person_is_on_one_side(tmp_path, told_by):
    changes = {"person": "who"} if told_by == "the server" else {}
    study = read_federation(write_federation(tmp_path, **changes)[0])
    north = pd.read_csv(tmp_path / "north.csv")
    # Many rows of women, but of nine women only.
    north["who"] = np.where(north.sex == "f", north.index % 9, north.index + 9)
    north.to_csv(tmp_path / "north.csv", index=False)
    options = {} if changes else {"person": "who", "ignore": ["who"]}
    site = NodeConfig(
        client="north", data=str(tmp_path / "north.csv"), min_cell=10, options=options
    )
    train, test = load_rows(site, study, "default")
    assert not set(train.persons) & set(test.persons)
    assert min(train.counts("sex")[0].min(), test.counts("sex")[0].min()) >= 10
    found = asked(site, study, "count", objective="sex", runs=[])
    assert "sex" in found.merged and not found.both["sex"][0].any()
    trainings = [builders.training("fedminmax", ["north"], attribute="sex")]
    with pytest.raises(Refusal, match="minimum cell size"):
        asked(site, study, "introduce", encoding="default", trainings=trainings)
    request = {"rule": "labels", "stated": "", "plain": None, "in_full": False}
    with pytest.raises(Refusal, match="fewer people"):
        asked(replace(site, min_cell=len(test)), study, "description", **request)


def test_the_person_must_be_a_column_and_is_no_input(folder, tmp_path):
    site, study = NodeConfig(client="north", data=str(folder / "north.csv")), nodes(folder)[0]
    for column in ("who", "job"):
        with pytest.raises(Refusal, match=f"(no|keeps its) column '{column}'"):
            load_rows(replace(site, options={"person": column}), study, "default")
    with pytest.raises(UserError, match="`person` 'job' in its `encoding`"):
        read_federation(write_federation(tmp_path, person="job")[0])


@pytest.mark.parametrize("method", ["fedminmax", "fairfed", "global_reweighing"])
def test_figures_of_a_small_cell_are_refused(folder, method):
    _, members, _, _ = nodes(folder, north=10, south=10)
    trainings = [builders.training(method, ["north", "south"], attribute="sex")]
    assert introduce(members["south"], "default", trainings).disclosures[0]
    with pytest.raises(Refusal, match="minimum cell size") as caught:
        introduce(members["north"], "default", trainings)
    assert not re.search(r"\d", str(caught.value))
    with pytest.raises(Refusal, match="minimum cell size"):
        train_round(members["north"], "default", trainings, 0, {0: None})


def test_a_closing_report_of_a_small_cell_is_refused(folder, monkeypatch):
    north = nodes(folder, north=10)[1]["north"]
    trainings = [builders.training("fedavg", ["north"], attribute="sex")]
    assert introduce(north, "default", trainings).disclosures == {0: {}}
    monkeypatch.setattr("fedbenefit.methods.fedavg.FedAvg.closing_report", dict, raising=False)
    with pytest.raises(Refusal, match="minimum cell size"):
        introduce(north, "default", trainings)


def test_a_client_smaller_than_its_cell_size_gives_no_size(folder):
    with pytest.raises(Refusal, match="minimum cell size"):
        description(nodes(folder, north=121)[1]["north"], "labels", "", None, False)
