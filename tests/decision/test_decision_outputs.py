import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.config.specs import RunSpec
from fedbenefit.core.files import read_arrays
from fedbenefit.core.manifest import writing
from fedbenefit.report.links import folder_name
from fedbenefit.training.runs import Outcome, Run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SIZES = {"Saint Élise": 160, "north/east": 160, "Tinytown": 12}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), sum(SIZES.values())
    site = np.repeat(list(SIZES), list(SIZES.values()))
    sex = rng.choice(["female", "male"], n)
    score = rng.normal(size=n) + (sex == "male")
    ward = np.where(site == "north/east", "burns", rng.choice(["heart", "lung"], n))
    ill = (score + rng.normal(size=n) / 2 > 0.5).astype(int)
    return pd.DataFrame({"site": site, "sex": sex, "score": score, "ward": ward, "ill": ill})


@pytest.fixture(scope="module")
def results(data):
    return fedbenefit.decide(
        data,
        client="site",
        label="ill",
        sensitive="sex",
        attribute_at_decision=True,
        objectives=dict.fromkeys(SIZES, "sex"),
        table={"missing": ["-99"], "missing_by_column": {"score": [77]}},
    )


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("decision")
    ours = ["sites/Gone/answer.html", "sites/Left/alone.npz", "sites/Tinytown/alone.npz"]
    with writing(folder, ours):
        for stale in (*ours, "sites/Left/notes.txt"):
            (folder / stale).parent.mkdir(parents=True, exist_ok=True)
            (folder / stale).write_text("earlier")
    results.save(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return folder / "sites" / "Saint Élise" / "joined.npz"


def test_each_site_has_its_folder_and_only_our_stale_files_go(folder):
    found = {own.name: {f.name for f in own.iterdir()} for own in (folder / "sites").iterdir()}
    whole = {"answer.html", "alone.npz", "joined.npz"}
    assert found == {
        "Saint Élise": whole,
        folder_name("north/east"): whole,
        "Tinytown": whole,
        "Left": {"notes.txt"},
    }
    assert {file.name for file in folder.glob("[!.]*")} == {
        "report.html",
        "federation.npz",
        "sites",
        "tables",
        "fedbenefit-files.json",
    }


@pytest.mark.parametrize("name", ["..", "a/b", "a\\b", "AUX", "nul.txt", "St.", "a:b", "é" * 200])
def test_an_unsafe_name_is_replaced(name):
    assert folder_name(name) != name
    assert folder_name(name).isidentifier()


def test_a_folder_holds_nothing_of_another_site(folder, data, results):
    gains = results.tables["decision"].set_index("client")["brier_gain"].dropna()
    for site in SIZES:
        others = [name for name in SIZES if name != site]
        theirs = data.loc[data["site"] != site, "score"]
        for file in (folder / "sites" / folder_name(site)).iterdir():
            if file.suffix == ".html":
                text = file.read_text(encoding="utf-8")
            else:
                meta, arrays = read_arrays(file)
                assert set(meta) == {"model", "encoding", "reading"}
                assert not any(np.isin(array, theirs).any() for array in arrays.values())
                text = str(meta)
            assert not [name for name in others if name in text]
            figures = [*theirs, *gains.drop(site, errors="ignore")]
            assert not [figure for figure in figures if f"{figure:.12f}"[:11] in text]


def test_a_saved_model_predicts_the_same_in_any_order_and_company(model, results, data):
    saved, rows = fedbenefit.load_model(model), data.drop(columns=["site", "ill"])
    decisions = saved.predict(rows)
    assert roc_auc_score(data["ill"], saved.risk(rows)) > 0.85
    assert np.array_equal(decisions, results.site_model("Saint Élise").predict(rows, seed=5))
    assert np.array_equal(decisions[::-1], saved.predict(rows[::-1]))
    men = (rows["sex"] == "male").to_numpy()
    assert np.array_equal(decisions[men], saved.predict(rows[men]))
    own = (data["site"] == "Saint Élise").to_numpy()
    assert abs(decisions[own & men].mean() - decisions[own & ~men].mean()) < 0.12


def test_new_rows_are_read_as_the_study_read_its_own(model):
    rows = pd.DataFrame({"sex": "male", "ward": "lung", "score": [-99, 77, None, -3]})
    coded, own_code, empty, low = fedbenefit.load_model(model).risk(rows)
    assert coded == own_code == empty > low


@pytest.mark.filterwarnings("error")
def test_only_unseen_values_and_empty_rows_are_warned_of(model):
    saved = fedbenefit.load_model(model)
    saved.risk(pd.DataFrame({"sex": "male", "ward": ["heart", "burns", None], "score": 1}))
    with pytest.warns(UserWarning, match="'ward', line 1: .* never saw in 1 row .'eyes'"):
        saved.risk(pd.DataFrame({"sex": ["male"], "ward": "eyes", "score": 1}))
    with pytest.warns(UserWarning, match="Line 2: There is no value that the model reads"):
        saved.predict(pd.DataFrame({"sex": ["male", ""], "ward": None, "score": [1, None]}))


def test_the_command_scores_every_row_and_spares_its_input(model, tmp_path, capsys):
    file, out = tmp_path / "new.csv", tmp_path / "scores.csv"
    text = "Ward;SEX;score\nlung;male;2,5\n;;\nheart;female;-1,5\n;;0\n"
    file.write_text(text)
    assert main(["predict", str(model), str(file), "--out", str(out)]) == 0
    assert "Line 3: There is no value" in capsys.readouterr().err
    rows, scores = pd.read_csv(file, sep=";", decimal=","), pd.read_csv(out)
    assert scores["line"].tolist() == [2, 3, 4, 5]
    assert np.allclose(scores["risk"], fedbenefit.load_model(model).risk(rows))
    assert scores["decision"][[0, 2]].tolist() == [1, 0]
    bare = tmp_path / "new.data"
    bare.write_text("lung,male,2.5\nheart,female,-1.5\n")
    options = ["--names", "ward,sex,score", "--out", str(out)]
    assert main(["predict", str(model), str(bare), *options]) == 0
    assert np.allclose(pd.read_csv(out)["risk"], scores["risk"][[0, 2]])
    assert main(["predict", str(model), str(file), "--out", str(file)]) == 1
    assert file.read_text() == text


def test_a_run_stores_how_its_study_read_the_rows(tmp_path):
    names = dict.fromkeys(["dataset", "method", "use", "federation", "intervention"], "none")
    encoding = [{"column": "x", "kind": "number", "offset": 0, "scale": 1, "fill": 2}]
    outcomes = {"a": Outcome("none", [fedbenefit.Model(np.array([[1, 0]], np.float32))])}
    reading = {"missing": ["-99"], "decimal": ","}
    run = Run(RunSpec(**names, space={}, seed=0), [0], {}, encoding, outcomes, reading=reading)
    run.save(tmp_path / "run.npz")
    risk = fedbenefit.load_model(tmp_path / "run.npz").risk(pd.DataFrame({"x": ["-99", "1,500"]}))
    assert np.allclose(risk, 1 / (1 + np.exp([-2, -1.5])))


def test_without_an_attribute_there_is_no_limit_and_the_person_is_no_input(data):
    rows = data[130:190].assign(patient=np.arange(60) // 2)
    results = fedbenefit.decide(rows, client="site", label="ill", person="patient")
    assert not results.tables["decision"]["limit_enforced"].any()
    assert set(results.site_model("north/east", "alone").columns) == {"score", "sex", "ward"}


def test_a_limit_needs_an_attribute(data):
    with pytest.raises(fedbenefit.UserError, match="sensitive"):
        fedbenefit.decide(data, client="site", label="ill", limit=0.1)
