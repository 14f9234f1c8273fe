"""The documented examples, run as they are printed, and the errors around them."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import QUICK_DECISION, dataset, federate, people, pooled
from own_data import read
from workflows import ROOT, TINY, tiny

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core import rates
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.methods.registry import BUILT_IN, method_class, register

QUICK = {"seeds": [0, 1], "tuning": {"trials": 4}, "methods": ["local", "local_fair", "puffle"]}


def block(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def table(**options):
    return people(**options).drop(columns=TEST).rename(columns={CLIENT: "site", LABEL: "hired"})


def compare(data, **options):
    return fedbenefit.compare(
        data, client="site", label="hired", **{"sensitive": "sex", **QUICK, **options}
    )


@pytest.fixture
def example(tmp_path):
    (tmp_path / "gap_steering.py").write_text(block("own-methods.md", "python"))
    return tmp_path / "gap_steering.py"


def test_the_method_example_runs_and_editing_it_reruns_only_its_jobs(example, again):
    example = example.rename(again.folder / example.name)
    printed = yaml.safe_load(block("own-methods.md", "yaml"))
    assert "tune_run/income/steering-mixed-MAR" in again.dry_run(study=printed).jobs

    study = tiny(methods=[*TINY["methods"], "steering"], settings=printed["settings"])
    runs = [f"results/tiny/runs/income/{name}-mixed-SEX.npz" for name in ("steering", "puffle")]
    own = {f"{rule}/income/steering-mixed-SEX" for rule in ("tune_run", "train_together")}
    assert again.run(*runs, study=study).jobs == own
    search = json.loads((again.results() / "tuning/income/steering-mixed-SEX.json").read_text())
    assert len({trial["params"]["step"] for trial in search["trials"]}) == study["tuning"]["trials"]

    example.write_text(example.read_text().replace("-3, 3", "-2, 2"))
    assert again.dry_run(*runs, study=study).jobs == own


@pytest.mark.parametrize("attribute", ["sex", "region"])
def test_the_method_example_lowers_disparity_with_either_trainer(example, attribute):
    clients, options = (
        dataset().train,
        {"attribute": attribute, "optimizer": "adam", "batch_size": 64, "rounds": 40},
    )
    own, plain = (federate(m, clients, **options) for m in (f"{example}:GapSteering", "fedavg"))
    ours, theirs = (rates.disparity(*pooled(w, clients, attribute)) for w in (own, plain))
    # The inputs say little about the region, which limits what weights can do.
    assert ours < theirs * {"sex": 0.5, "region": 1}[attribute]
    linear, by_torch = (
        federate(f"{example}:GapSteering", clients, trainer=trainer, **options | {"rounds": 8})
        for trainer in ("linear", "torch")
    )
    np.testing.assert_allclose(by_torch, linear, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no method file"),
        ("x = 1\nimport missing_thing", "at line 2. ModuleNotFoundError"),
        ("class Mine(:", r"SyntaxError.*line 1"),
        ("class Mien: pass", "has no class 'Mine'. Did you mean 'Mien'"),
        ("class Mine: pass", "must be a subclass"),
        ("import fedbenefit\nclass Mine(fedbenefit.LocalMethod): pass", "must define `fit`"),
    ],
)
def test_a_faulty_method_file_is_explained(tmp_path, text, message):
    if text:
        (tmp_path / "mine.py").write_text(text)
    with pytest.raises(fedbenefit.UserError, match=message):
        method_class(f"{tmp_path / 'mine.py'}:Mine")


def test_weights_of_the_wrong_shape_never_reach_compiled_code():
    class Short(fedbenefit.Method):
        def training_loss(self, client, received):
            return fedbenefit.Loss(row_weights=np.ones(3))

    with pytest.raises(fedbenefit.UserError, match=r"Short.training_loss returned row_weights"):
        federate(register(Short), dataset().train)


def test_the_notebook_example_runs_without_snakemake(tmp_path):
    assert main(["example", str(tmp_path / "patients.csv")]) == 0
    code = block("python.md", "python") + "import sys\nassert 'snakemake' not in sys.modules"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert re.fullmatch(r"\[[01]( [01]){4}\]", output.splitlines()[-1])
    assert len(pd.read_csv(tmp_path / "hospitals/tables/answers.csv")) == 6
    assert "North" in (tmp_path / "hospitals/report.html").read_text(encoding="utf-8")


def test_a_saved_model_predicts_the_test_rows_as_the_study_scored_them(tmp_path, blank_figures):
    results = compare(table(), decision=QUICK_DECISION)
    results.save(tmp_path)
    new = table(seed=9)
    model = fedbenefit.load_model(tmp_path / "runs/data/puffle-mixed-sex.npz", seed=1)
    predicted = model.predict(new.drop(columns=["sex", "hired"]).iloc[:, ::-1])
    np.testing.assert_array_equal(predicted, results.model("puffle", "sex", seed=1).predict(new))
    rows, _ = read(table(), label="hired")
    test = rows[rows[TEST]]
    right = model.predict(test[model.columns]) == test[LABEL]
    right = right.groupby(test[CLIENT], observed=True).mean()
    scored = results.tables["clients"].query("method == 'puffle' and seed == 1")
    assert right.to_dict() == pytest.approx(scored.set_index("client")["accuracy"].to_dict())

    fair = tmp_path / "runs/data/local_fair-none-own.npz"
    with pytest.raises(fedbenefit.UserError, match="Name one with `client=`"):
        fedbenefit.load_model(fair)
    mixture = fedbenefit.load_model(fair, client="c1")
    expected = mixture.decision_probability(new).mean()
    assert np.mean([mixture.predict(new, seed=s) for s in range(20)]) == pytest.approx(
        expected, abs=0.01
    )
    with pytest.raises(fedbenefit.UserError, match="skill"):
        model.predict(new.drop(columns="skill"))


def test_a_class_from_a_notebook_joins_the_study():
    class Plain(fedbenefit.Method):
        label = "Plain and own"
        intervenes = "none"

    methods = ["local", "local_fair", "fedavg"]
    options = {"own_methods": {"plain": Plain}, "decision": QUICK_DECISION}
    tables = compare(table(rows=200), methods=methods, **options).tables
    assert "Plain and own" in set(tables["runs"]["label"])
    clients = tables["clients"]
    ours, fedavg = (clients[clients["method"] == m]["accuracy"] for m in ("plain", "fedavg"))
    assert ours.tolist() == fedavg.tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_awkward_clients_get_explained_gaps_and_the_study_goes_on(tmp_path, blank_figures):
    data = table(clients=5, rows=300)
    data.loc[data["site"] == "c1", "hired"] = 0
    data.loc[data["site"] == "c2", "sex"] = "f"
    data = data[(data["site"] != "c3") | (data.groupby("site").cumcount() < 3)]
    data = data[(data["site"] != "c4") | (data.groupby("site").cumcount() < 1)]
    federated = (name for name in BUILT_IN if issubclass(method_class(name), fedbenefit.Method))
    results = compare(
        data,
        sensitive=["sex", "region"],
        methods=list(BUILT_IN),
        tuning={"trials": 2},
        settings={name: {"params": {"rounds": 3}} for name in federated},
    )
    results.save(tmp_path)
    benefit = results.tables["benefit"]
    assert (benefit.loc[benefit["difference"].isna(), "note"] != "").all()
    assert (benefit.loc[benefit["difference"].isna(), "verdict"] == "unclear").all()
    notes = benefit.query("baseline == 'local'").groupby("client")["note"].agg(" ".join)
    assert "only one class" in notes["c1"]
    assert "no test rows with sex m" in notes["c2"]
    assert benefit.query("client == 'c0' and metric == 'accuracy'")["difference"].notna().all()
    assert (benefit.query("client in ('c3', 'c4')")["verdict"] == "unclear").all()
    assert len(results.tables["answers"]) == 5
