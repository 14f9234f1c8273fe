"""The score in use today, as a third side."""

from dataclasses import replace

import builders
import numpy as np
import pytest
from decision_cases import CONFIG, client_of
from sklearn.linear_model import LogisticRegression

from fedbenefit.data.columns import CLIENT, CURRENT_SCORE, LABEL
from fedbenefit.decision.current_score import calibrated, side_name
from fedbenefit.decision.goal import Goal
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def test_it_is_calibrated_on_the_other_folds():
    rows = builders.people(1, 120)
    score = (-10 * rows["skill"]).round().to_numpy()  # in points, and higher is safer
    found = calibrated(client_of(rows.assign(**{CURRENT_SCORE: score})), Goal())
    x, test = ((score - score.mean()) / score.std())[:, None], found.folds[1] == 2
    expected = LogisticRegression().fit(x[~test], rows[LABEL][~test]).predict_proba(x[test])[:, 1]
    assert found.predictions.values[1, test] == pytest.approx(expected, abs=0.01)
    assert (found.predictions.decisions == (found.predictions.values > 0.5)).all()


def test_each_site_is_told_whether_a_new_model_beats_it():
    rows, rng = builders.people(5, 140).iloc[:570], np.random.default_rng(0)
    site, noise = rows[CLIENT], rng.normal(size=len(rows))
    score = np.where(site == "c1", noise, 4 * rows[LABEL] + noise)
    score[(site == "c2") | ((site == "c3") & (noise > 1))] = np.nan
    config = replace(CONFIG, limit=None, current_score="apache")
    decision = decide(LocalTables("data", rows.assign(**{CURRENT_SCORE: score})), config, {})
    good, useless, lacking, with_gaps, tiny = (each.result for each in decision.clients.values())

    for result in (good, with_gaps):
        assert (result.beats_current, result.use) == (False, "current")
        assert "No new model beats apache" in result.text
        assert "Keep the score in use today" in result.next_step
    best = max(good.alone.score, good.joined.score)
    assert good.gain_over_current.value == pytest.approx(best - good.current.score)
    assert useless.beats_current
    assert useless.use in ("alone", "joined")
    assert "clearly beats apache" in useless.text
    for result, cause in ((lacking, "lack it"), (tiny, "too few people")):
        assert result.beats_current is None
        assert "compared with apache, the score in use today, since" in result.text
        assert cause in result.text
    tables = decision.tables()
    assert tables["decision"].loc[0, "auc_current"] > 0.95
    assert "apache" in set(tables["performance"].side) & set(tables["net_benefit"].side)


def test_a_column_cannot_take_another_sides_name():
    assert side_name("joined") == "joined (current)"
