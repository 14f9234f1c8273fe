"""A user's program with every documented name. A change here needs an upgrade step for users."""

import importlib
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows import FEDBENEFIT, call

import fedbenefit
from fedbenefit import Allowed, Client, LocalMethod, Loss, Method, Model, Received
from fedbenefit.cli import build_parser, main

RELEASED = Path(__file__).parents[1] / "released" / "format1"
ROLES = {"client": "site", "label": "hired", "sensitive": ["sex", {"name": "age", "cuts": [50]}]}
CALLED = set()

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class EveryHook(Method):
    label = "Every hook"
    space = {"rounds": 2, "step": {"low": 0.1, "high": 1.0, "log": True}, "sign": [-1, 1]}
    allowed = {"step": Allowed(low=0)}
    target = 0.2
    intervenes = "each"

    def disclose(self, client):
        assert isinstance(client, Client)
        assert len(client.rows.inputs.matrix()) == len(client.labels) == len(client.groups)
        assert client.counts[0, 1] == np.sum((client.groups == 0) & (client.labels == 1))
        return {"rows": client.counts}

    def start(self, sizes, disclosures):
        assert {name: told["rows"].sum() for name, told in disclosures.items()} == dict(sizes)
        self.rounds = 0

    def broadcast(self):
        return {"rounds": np.array([self.rounds])}

    def training_loss(self, client, received):
        assert isinstance(received, Received) and received.message["rounds"][0] == received.round
        assert received.losses().shape == received.selected().shape == client.counts.shape
        assert received.probabilities().shape == client.labels.shape
        CALLED.add("training_loss")
        return Loss(
            cell_weights=np.ones(client.counts.shape),
            row_weights=np.ones(len(client.labels)),
            penalty=self.params["step"] / 2,
        )

    def report(self, client, received):
        return {"round": np.array([received.round])}

    def update(self, reports):
        assert {report["round"][0] for report in reports.values()} == {self.rounds}
        CALLED.add("update")
        self.rounds += 1

    def shares(self, sizes):
        CALLED.add("shares")
        return dict.fromkeys(sizes, 1)


def constant(rows, intercept):
    return Model(np.append(np.zeros(rows.inputs.matrix().shape[1]), intercept)[None])


class Always(Method):
    space = {"rounds": 1}
    target = None
    intervenes = "own"

    def further_targets(self, n_groups):
        assert n_groups["sex"] == 2
        return [("sex", 1)]

    def personalise(self, rows, attribute, shared):
        assert attribute in ("sex", "age") and set(shared) == {None, ("sex", 1)}
        return constant(rows, 1)


class Never(LocalMethod):
    def fit(self, rows, attribute):
        return constant(rows, -1)


@pytest.fixture(scope="module")
def people():
    return pd.read_csv(RELEASED / "people.csv")


@pytest.fixture(scope="module")
def results(people):
    return fedbenefit.compare(
        people,
        **ROLES,
        positive="yes",
        objectives={"north": "sex", "south": "age"},
        columns={"hours": "number", "job": "category", "skill": "ignore"},
        own_methods={"hooks": EveryHook, "always": Always, "never": Never},
        seeds=[0],
        tuning={"trials": 1},
        methods=["local", "local_fair", "puffle"],
        federations=["mixed", "cluster", "reported_1", "random"],
        frontier={"methods": ["puffle"], "targets": [0.1]},
        settings={"puffle": {"params": {"rounds": 2}}, "hooks": {"federations": ["mixed"]}},
    )


def test_every_hook_takes_effect(results, people):
    assert {"training_loss", "update", "shares"} == CALLED
    assert results.tables["runs"].query("label == 'Every hook'")["target"].tolist() == [0.2, 0.2]
    assert results.model("always", client="north").predict(people).all()
    assert not results.model("never", client="north").predict(people).any()
    assert "never" in set(results.tables["benefit"]["baseline"])


def test_the_results_and_their_models(results, people):
    assert isinstance(results, fedbenefit.Results) and "360 rows" in results.description
    assert "fig04" in results.figures and results.figure("fig04").axes
    assert callable(results.save)  # test_documented_examples.py saves
    model = results.model("puffle", "sex", federation="mixed")
    assert isinstance(model, fedbenefit.Predictor) and sorted(model.columns) == ["hours", "job"]
    assert model.predict(people, seed=0).tolist() == model.decision_probability(people).tolist()
    with pytest.raises(fedbenefit.UserError):
        results.figure("fig99")


def test_every_table_has_its_columns(results, finished):
    for file, tables in ("columns.json", results.tables), ("demo/columns.json", finished.tables()):
        for name, columns in json.loads((RELEASED / file).read_text()).items():
            assert set(columns) <= set(tables[name]), name


def test_every_key_of_a_study(tmp_path, capsys):
    jobs = call([*FEDBENEFIT, "run", RELEASED / "every_key.yaml", "--dry-run"], tmp_path).jobs
    assert "train_together/income/variant-mixed-crossed" in jobs
    assert main(["compare", str(RELEASED / "every_table_key.yaml"), "--dry-run"]) == 0
    assert "positive: no" in capsys.readouterr().out


@pytest.mark.parametrize(
    "line",
    [
        "run demo --cores 8 --mirror site results/demo/figures/fig08.pdf --profile slurm",
        "run demo -c 8 --dry-run --config seed=7",
        "compare data.csv --client a --label b --sensitive c,d:30:50 --out e --positive yes "
        "--objective f=c --ignore g --category h --number i --missing=-999 --drop-incomplete "
        "--decimal , --encoding cp1251 --sheet j --cores 2 --dry-run --overwrite",
        "compare study.yaml -c all -n",
        "flower link --host h --port 1 --ca a --cert b --key c --database d",
        "flower link --insecure",
        "flower admit a.pub --superlink h:1 --ca a",
        "flower node a.csv --client a --superlink h:1 --ca b --key c --allow-method m.py:M",
        "flower node a.csv --client a --superlink h:1 --insecure",
        "flower run f.yaml --out a --superlink h:1 --ca b --wait 1 --timeout 2",
        "flower run f.yaml --out a --superlink h:1 --insecure",
    ],
)
def test_every_command_and_flag_is_parsed(line):
    assert callable(build_parser().parse_args(shlex.split(line)).handler)


def documented(path):
    module, _, name = f"fedbenefit.{path}".rpartition(".")
    return getattr(importlib.import_module(module), name)


def test_the_example_that_writes_a_mirror(tmp_path):
    write_mirror = documented("data.acs.synthetic.write_mirror")
    write_mirror(tmp_path, ["WY"], year=2018, horizon="1-Year", rows=50, seed=0)
    assert (tmp_path / "2018" / "1-Year" / "csv_pwy.zip").is_file()


def test_the_examples_that_answer_and_draw_from_stored_tables(tmp_path):
    tables = documented("core.csvfiles.read_tables")(RELEASED / "results" / "tables")
    answers = documented("report.answers.client_answers")(tables)
    assert answers["answer"].tolist() == tables["answers"]["answer"].tolist()
    specs, left_out = documented("report.catalogue.plan_figures")(
        datasets=["data"],
        attributes=["sex", "age"],
        federations=["mixed"],
        has_fair_methods=True,
        has_survey=False,
    )
    assert "fig01" in left_out
    figure = documented("report.figures.draw")(specs[1], tables)
    documented("report.figures.save")(figure, tmp_path / f"{specs[1].name}.svg")
    assert "<svg" in (tmp_path / "fig03.svg").read_text(encoding="utf-8")
