"""Discrimination, calibration, net benefit and their pooling, against independent oracles."""

import builders
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from decision_cases import CONFIG
from scipy import stats
from scipy.special import expit, logit
from sklearn.calibration import calibration_curve
from sklearn.metrics import r2_score, roc_auc_score
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.proportion import proportion_confint

from fedbenefit.data.columns import LABEL, TIME
from fedbenefit.decision.fairness.groups import Membership
from fedbenefit.decision.families import Gaussian
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.measures import NetBenefit
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.results import Estimate
from fedbenefit.decision.stored import Decision
from fedbenefit.decision.survival import Cox
from fedbenefit.decision.validation import estimates
from fedbenefit.decision.validation.client import HeldOut, validate
from fedbenefit.decision.validation.pooling import pooled
from fedbenefit.decision.validation.records import Performance
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def sample(n=300, seed=0):
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-0.5, 1.2, n).round(1))
    return risk, (rng.random(n) < risk**1.2).astype(np.uint8), rng


def outcome_of(y, persons=None, weights=None):
    persons = np.arange(len(y)) if persons is None else persons
    return Outcome(y, persons, np.ones(len(y)) if weights is None else weights)


def validated(values, outcome, goal=None, memberships=()):
    return validate({"a": HeldOut.external(values)}, outcome, goal or Goal(), memberships)


def test_the_auc_has_delongs_interval_on_the_logit_scale():
    risk, y, _ = sample()
    wins = (1 + np.sign(risk[y == 1, None] - risk[y == 0])) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    area = wins.mean()
    bounds = expit(logit(area) + np.array([-1.96, 1.96]) * variance**0.5 / (area * (1 - area)))
    found = validated(risk, outcome_of(y)).overall("a").auc
    assert [found.value, found.low, found.high] == pytest.approx([area, *bounds])


def test_the_auc_compares_rows_within_each_repeats_folds():
    risk, y, rng = sample(120)
    folds, weights = rng.integers(3, size=(2, 120)), rng.uniform(0.2, 3, 120)
    values = risk + folds  # folds that differ in level must not matter
    pairs = np.outer(weights * y, weights * (1 - y)) * (folds[:, :, None] == folds[:, None])
    wins = (1 + np.sign(risk[:, None] - risk)) / 2
    expected = np.mean((pairs * wins).sum((1, 2)) / pairs.sum((1, 2)))
    found = estimates.auc(values, outcome_of(y, weights=weights), folds, 1)
    assert found.value == pytest.approx(expected)


def test_copies_of_a_person_narrow_no_interval():
    risk, y, _ = sample()
    once = validated(risk, outcome_of(y)).overall("a")
    copies = outcome_of(y.repeat(3), np.arange(len(y)).repeat(3))
    thrice = validated(risk.repeat(3), copies).overall("a")
    assert len(once.estimates) == 4
    for metric, estimate in once.estimates.items():
        assert vars(thrice.estimates[metric]) == pytest.approx(vars(estimate))


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_weighted_and_clustered_figures_match_statsmodels():
    risk, y, rng = sample()
    persons, weights = rng.integers(150, size=len(y)), rng.uniform(0.2, 3, len(y))
    found = validated(risk, outcome_of(y, persons, weights)).overall("a")
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": persons, "use_correction": False}}
    model = sm.GLM(y, sm.add_constant(logit(risk)), sm.families.Binomial(), var_weights=weights)
    line, error = (
        model.fit(**clustered),
        sm.WLS(risk - y, np.ones(len(y)), weights).fit(**clustered),
    )
    for estimate, fit in ((found.calibration_slope, line), (found.mean_error, error)):
        expected = fit.params[-1], fit.bse[-1]
        assert (estimate.value, estimate.standard_error) == pytest.approx(expected, rel=1e-3)
    assert found.auc.value == pytest.approx(roc_auc_score(y, risk, sample_weight=weights))
    assert found.observed_to_expected.value == pytest.approx(weights @ y / (weights @ risk))


def test_the_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(1), []

    def draw(n):
        risk = expit(rng.normal(-1, 1, n))
        return risk, (rng.random(n) < risk).astype(np.uint8)

    risk, y = draw(200_000)
    truth = {"auc": roc_auc_score(y, risk), "calibration_slope": 1, "observed_to_expected": 1}
    for _ in range(300):
        risk, y = draw(80)
        found = validated(risk, outcome_of(y)).overall("a").estimates
        covered.append([found[m].low <= value <= found[m].high for m, value in truth.items()])
    assert np.mean(covered, 0) == pytest.approx(0.95, abs=0.035)


def test_separated_classes_and_constant_risks_do_not_look_certain():
    y = np.repeat([0, 1], 12).astype(np.uint8)
    separated = validated(np.linspace(0.1, 0.9, 24), outcome_of(y)).overall("a")
    assert (separated.auc.value, separated.calibration_slope) == (1, None)
    assert separated.auc.low == pytest.approx(proportion_confint(12, 12, method="wilson")[0], 1e-3)
    constant = validated(np.full(24, 0.4), outcome_of(y)).overall("a")
    assert constant.auc.low < 0.3 < 0.7 < constant.auc.high
    assert constant.calibration_slope is None
    assert [row.metric for row in pooled([separated] * 2)] == ["mean_error", "observed_to_expected"]


def test_calibration_points_and_decision_curves():
    _, y, rng = sample(400)
    risk = expit(rng.normal(size=400) + y)
    found = validated(risk, outcome_of(y), Goal(measure=NetBenefit(0.123)))
    observed, predicted = calibration_curve(y, risk, n_bins=10, strategy="quantile")
    points = pd.DataFrame(map(vars, found.calibration))
    assert points[["observed", "predicted"]].to_numpy() == pytest.approx(np.c_[observed, predicted])
    bounds = proportion_confint(observed * 40, 40, method="wilson")
    assert points[["low", "high"]].to_numpy() == pytest.approx(np.transpose(bounds), abs=1e-4)
    for curve, values in zip(found.decision_curves, (risk, np.ones(400)), strict=True):
        expected = [np.mean((values > p) * (y - (1 - y) * p / (1 - p))) for p in curve.thresholds]
        assert 0.123 in curve.thresholds
        assert curve.net_benefits == pytest.approx(expected)


def test_a_number_gets_r_squared_and_mean_error_by_group():
    rng = np.random.default_rng(2)
    codes, predicted = rng.choice([-1, 0, 1], 200), rng.normal(50, 5, 200)
    y, weights = predicted + 2 * codes + rng.normal(0, 3, 200), rng.uniform(0.5, 2, 200)
    groups = [Membership("sex", codes, ["f", "m", "absent"])]
    found = validated(
        predicted, outcome_of(y, weights=weights), Goal(family=Gaussian(50, 3)), groups
    )
    assert [each.group for each in found.performance] == ["", "f", "m"]
    assert not found.decision_curves
    for each, own in zip(found.performance, (codes > -2, codes == 0, codes == 1), strict=True):
        true, ours, w = y[own], predicted[own], weights[own]
        line = sm.WLS(true, sm.add_constant(ours), w).fit(cov_type="HC0")
        assert each.r_squared.low < each.r_squared.value < each.r_squared.high < 1
        assert each.r_squared.value == pytest.approx(r2_score(true, ours, sample_weight=w))
        assert each.mean_error.value == pytest.approx(np.average(ours - true, weights=w))
        assert each.calibration_slope.value == pytest.approx(line.params[1])
        assert each.calibration_slope.standard_error == pytest.approx(line.bse[1])


def test_under_censoring_a_bins_risk_is_that_of_kaplan_and_meier():
    rng = np.random.default_rng(3)
    hazard = rng.choice([0.2, 1.0], 4000)
    event_time, end = rng.exponential(1 / hazard), rng.exponential(1.2, 4000)
    rows = pd.DataFrame({TIME: np.minimum(event_time, end), LABEL: event_time <= end})
    family = Cox(1.0)
    found = validated(-np.expm1(-hazard), family.outcome(rows), Goal(family=family))
    for point, (_, own) in zip(found.calibration, rows.groupby(hazard), strict=True):
        curve = sm.SurvfuncRight(own[TIME], own[LABEL])
        risk = 1 - curve.surv_prob[curve.surv_times <= 1][-1]
        assert point.observed == pytest.approx(risk, abs=0.015)
        assert point.low < point.predicted < point.high


def test_pooling_matches_statsmodels():
    logits, errors = np.array([0.4, 1.3, 0.9, 1.6, 0.7]), np.array([0.1, 0.3, 0.2, 0.25, 0.15])
    bounds = expit(logits[:, None] + np.outer(errors, [0, -1.96, 1.96]))
    sites = [Performance(side="a", n=99, limiting_count=30, auc=Estimate(*b)) for b in bounds]
    too_small = Performance(side="a", n=99, limiting_count=9, auc=Estimate(0.2, 0.1, 0.3))
    (found,) = pooled([*sites, too_small])
    fit = combine_effects(logits, errors**2, method_re="pm", use_t=True)
    reach = stats.t.ppf(0.975, 3) * np.sqrt(fit.tau2 + fit.sd_eff_w_re**2) * np.array([-1, 1])
    assert (found.sites, found.tau**2) == pytest.approx((5, fit.tau2), rel=1e-3)
    assert [found.low, found.high] == pytest.approx(expit(fit.conf_int()[1]), rel=1e-3)
    expected = expit(fit.mean_effect_re + reach)
    assert [found.prediction_low, found.prediction_high] == pytest.approx(expected, rel=1e-3)
    assert next(pooled(sites[:2])).prediction_low is None
    assert not list(pooled(sites[:1]))


def test_a_decisions_figures_agree_with_its_main_table_and_survive_storage(tmp_path):
    rows = builders.people(rows=110).iloc[:228]  # the last client is too small for a test
    decision = decide(LocalTables("data", rows), CONFIG, {})
    tables = decision.tables()
    main, overall = tables["decision"].set_index("client"), tables["performance"].query("group==''")
    assert list(overall.query("client=='c2'").side) == ["federation"]
    joined = overall.query("side=='joined'").set_index("client")
    for metric in ("auc", "calibration_slope"):
        assert list(joined[metric]) == pytest.approx(list(main[f"{metric}_joined"][:2]), abs=1e-3)
    decision.save(tmp_path / "d.npz")
    loaded = Decision.load(tmp_path / "d.npz").tables()
    for name in ("performance", "calibration", "net_benefit", "pooled_performance"):
        assert len(tables[name])
        pd.testing.assert_frame_equal(loaded[name], tables[name])
