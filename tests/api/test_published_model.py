"""The federation's model as others use it: from its tables, in scikit-learn and in a notebook."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import fedbenefit
from fedbenefit.core.csvfiles import read_table

pytestmark = pytest.mark.filterwarnings("ignore::fedbenefit.DataWarning")
SITES = ["North", "<b>South</b>", "West"]
INVERSE_LINKS = {
    "logit": expit,
    "identity": lambda eta: eta,
    "cloglog": lambda eta: 1 - np.exp(-np.exp(eta)),
}


def patients(n=1200, seed=0):
    """`year` is far from 0, the wards look like formulas, and `noise` says nothing."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "site": rng.choice(SITES, n),
            "marker": rng.normal(size=n).round(2),
            "year": rng.integers(2015, 2025, n),
            "noise": rng.normal(size=n).round(2),
            "ward": rng.choice(["=A", "-b", "Süd", None], n),
            "smoker": rng.choice(["no", "yes"], n),
        }
    )
    together = (data["ward"] == "=A") == (data["smoker"] == "yes")
    signal = 2 * data["marker"] + 0.2 * (data["year"] - 2020) + 2.5 * together - 1.2
    data["ill"] = (rng.logistic(size=n) < signal).astype(int)
    data.loc[rng.random(n) < 0.1, "marker"] = np.nan
    data.loc[:8, "ward"] = "rare"
    return data


@pytest.fixture(scope="module")
def results():
    return fedbenefit.decide(patients(), client="site", label="ill")


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    return results.save(tmp_path_factory.mktemp("published") / "answer").parent


@pytest.fixture(scope="module")
def model(folder):
    return fedbenefit.load_model(folder / "federation.npz")


def recomputed(folder, people):
    """As docs/python.md describes the table."""

    def value(kind, column, level, lower, upper, fill=None):
        if kind == "constant":
            return 1
        x = people[column]
        if kind == "number":
            return x.fillna(fill)
        if kind == "interval":
            return (x >= lower) & (x < upper)
        return x.isna() if kind == "missing" else x == level

    terms = read_table(folder / "tables/coefficients.csv")
    eta = sum(
        t.coefficient
        * value(t.kind, t.column, t.level, t.lower, t.upper, t.fill)
        * value(t.kind_2, t.column_2, t.level_2, t.lower_2, t.upper_2)
        for t in terms.itertuples()
    )
    return INVERSE_LINKS[terms["link"][0]](eta.to_numpy(float))


def test_the_coefficients_alone_give_the_saved_risks(folder, model):
    new = patients(300, seed=1)
    np.testing.assert_allclose(recomputed(folder, new), model.risk(new), atol=1e-6, rtol=0)


@pytest.mark.parametrize("link", ["identity", "cloglog"])
def test_numbers_and_times_are_published_too(link, tmp_path):
    from sklearn import base, inspection, metrics

    def with_outcome(data):
        days = np.random.default_rng(0).exponential(30 * np.exp(-data["marker"].fillna(0)))
        if link == "identity":
            return data.assign(ill=100 + 3 * np.log(days))
        return data.assign(ill=(data["noise"] < 1) * 1, days=days)

    keywords = {"outcome": "number"} if link == "identity" else {"time": "days", "horizon": 20}
    data, new = with_outcome(patients(300)), with_outcome(patients(90, seed=1))
    found = fedbenefit.decide(data, client="site", label="ill", save_predictions=True, **keywords)
    folder = found.save(tmp_path).parent
    model = fedbenefit.load_model(folder / "federation.npz")
    assert set(found.tables["coefficients"]["link"]) == {link}
    np.testing.assert_allclose(recomputed(folder, new), model.risk(new), atol=1e-6, rtol=0)
    assert found.tables["importance"]["column"][0] == "marker"
    assert found.figure("gains").axes and found._repr_html_()

    saved = pd.read_csv(folder / "sites/North/predictions.csv")
    own = data.iloc[saved["line"] - 1]
    if link == "identity":
        np.testing.assert_allclose(saved["outcome"], own["ill"])
        assert np.corrcoef(saved["prediction_joined"], own["ill"])[0, 1] > 0.3
        assert base.is_regressor(model) and not hasattr(model, "classes_")
        x, y = new[model.columns], new["ill"]
        shown = metrics.PredictionErrorDisplay.from_estimator(model, x, y, ax=Figure().subplots())
        np.testing.assert_array_equal(shown.y_pred, model.scores(x)["prediction"])
        assert model.score(x, y) == metrics.r2_score(y, model.risk(x)) > 0
        ranks = inspection.permutation_importance(model, x, y, n_repeats=1, random_state=0)
        assert x.columns[ranks.importances_mean.argmax()] == "marker"
    else:
        assert list(saved["outcome"].isna()) == list((own["ill"] == 0) & (own["days"] < 20))

    for size in (8, 40):
        own = new[:size].assign(site="New")
        answer = fedbenefit.decide(own, federation=folder / "federation.npz")
        assert answer.tables["decision"]["expected_gain"].notna().all()
        assert np.corrcoef(answer.site_model("New").risk(new), model.risk(new))[0, 1] > 0.8


def test_the_coefficients_name_no_rare_level(folder):
    terms = read_table(folder / "tables/coefficients.csv")
    assert set(terms.query("column == 'ward'")["level"]) == {"", "=A", "-b", "Süd"}
    assert "rare" not in (folder / "tables/coefficients.csv").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_documented_r_code_gives_the_saved_risks(folder, model):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    code = re.search(r"```r\n(.*?)```", page, re.DOTALL)[1] + "cat(format(risk, digits = 12))"
    (new := patients(300, seed=1)).to_csv(folder.parent / "new.csv", index=False)
    (folder.parent / "risks.R").write_text(code, encoding="utf-8")
    output = subprocess.check_output(["Rscript", "risks.R"], cwd=folder.parent, text=True)
    np.testing.assert_allclose(np.array(output.split(), float), model.risk(new), atol=1e-6, rtol=0)


def test_importance_follows_the_true_effects_and_gives_noise_nothing(results):
    table = results.tables["importance"].set_index("column")
    assert table.index[0] == "marker" and table["share"].sum() == pytest.approx(1)
    assert table.loc["year", "share"] > 0.02 > table.loc["noise", "share"]


def test_scikit_learn_takes_a_loaded_model(model):
    from sklearn import calibration, inspection, metrics

    new = patients(400, seed=2).astype({"year": float})
    x, y = new[model.columns], new["ill"] == 1
    roc = metrics.RocCurveDisplay.from_estimator(model, x, y, ax=Figure().subplots())
    assert roc.roc_auc == pytest.approx(metrics.roc_auc_score(y, model.risk(x)))
    shown = metrics.ConfusionMatrixDisplay.from_estimator(model, x, y, ax=Figure().subplots())
    assert np.trace(shown.confusion_matrix) / len(y) == pytest.approx(model.score(x, y))
    for display in (metrics.PrecisionRecallDisplay, calibration.CalibrationDisplay):
        assert display.from_estimator(model, x, y, ax=Figure().subplots()).line_
    effect = inspection.PartialDependenceDisplay.from_estimator(
        model, x, ["year"], grid_resolution=3, ax=Figure().subplots()
    )
    assert (np.diff(effect.pd_results[0].average) > 0).all()
    found = inspection.permutation_importance(model, x, y, n_repeats=1, random_state=0)
    assert x.columns[found.importances_mean.argmax()] == "marker"
    with pytest.raises(fedbenefit.UserError, match="must be 1 for the positive"):
        model.score(x, np.where(y, "yes", "no"))
    with pytest.raises(fedbenefit.UserError, match="cannot be fitted again"):
        model.fit(x, y)


def test_scoring_does_not_import_scikit_learn():
    code = "import sys, fedbenefit.predictor; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_notebook_shows_the_verdicts_and_the_gains(results):
    page = results._repr_html_()
    assert "&lt;b&gt;South" in page and "<b>South" not in page and "image/svg+xml" in page
    assert "gains" in results.figures
    (axes,) = results.figure("gains").axes
    names = {tick.get_position()[1]: tick.get_text() for tick in axes.get_yticklabels()}
    points = (point for line in axes.lines[1:] for point in line.get_xydata())
    expected = results.tables["decision"].set_index("client")["expected_gain"]
    assert {names[y]: x for x, y in points} == pytest.approx(expected.to_dict())
