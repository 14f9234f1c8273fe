"""Numbers, times to an event and weights, against independent fits and known truths."""

from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG

from fedbenefit.core.models import restore
from fedbenefit.data.columns import CLIENT, LABEL, TIME, WEIGHT
from fedbenefit.data.encoding import encode
from fedbenefit.decision.federation.fit import L2_PENALTY
from fedbenefit.decision.goal import choose_family
from fedbenefit.decision.measures import Brier, NetBenefit, Predictions, RootMeanSquareError
from fedbenefit.decision.outcome import Outcome
from fedbenefit.decision.survival import Cox, concordance
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide
from fedbenefit.pipeline.federate import federate, summary

NUMBER = replace(CONFIG, outcome="number", limit=None, min_cell=1)
SURVIVAL = replace(CONFIG, outcome="survival", horizon=10.0, min_cell=1)


def effect(rows):
    return (0.8 * rows["skill"] + 0.04 * (rows["hours"] - 40)).to_numpy()


def with_numbers(rows):
    noise = np.random.default_rng(1).normal(size=len(rows))
    return rows.assign(**{LABEL: 5000 + 30 * (effect(rows) + noise)})


def with_times(rows, mean_follow_up=8):
    """Whole days, so that many are tied. Also returns the true risk at day 10."""
    rng, hazard = np.random.default_rng(1), np.exp(effect(rows) - 1.2)
    event = 10 * (rng.exponential(size=len(rows)) / hazard) ** (1 / 1.5)
    censoring = rng.exponential(mean_follow_up, len(rows))
    event, censoring = np.ceil(event), np.ceil(censoring)
    times = {TIME: np.minimum(event, censoring), LABEL: (event <= censoring) * 1}
    return rows.assign(**times), 1 - np.exp(-hazard)


def federation_model(rows, config):
    clients = LocalTables("data", rows)
    summaries = clients.ask(summary, {name: {"config": config} for name in clients.names})
    family = choose_family(config, summaries.values())
    model = federate(clients, config, family, summaries).model
    return model.coefficients[:-1], encode(rows, model.encoding).matrix(), family


def test_the_fit_of_a_number_is_scikit_learns_ridge():
    from sklearn.linear_model import Ridge

    rows = with_numbers(builders.people(clients=3, rows=200))
    coefficients, x, family = federation_model(rows, NUMBER)
    x = np.hstack([x, 1000 * pd.get_dummies(rows[CLIENT])])
    expected = Ridge(alpha=4 * L2_PENALTY).fit(x, rows[LABEL]).coef_[:-3]
    np.testing.assert_allclose(family.scale * coefficients, expected, atol=1e-2)


@pytest.mark.parametrize("clients", [3, 12])
def test_the_fit_of_a_time_is_statsmodels_stratified_cox_model(clients):
    from statsmodels.duration.hazard_regression import PHReg

    rows = with_times(builders.people(clients=clients, rows=900 // clients))[0]
    coefficients, x, _ = federation_model(rows, SURVIVAL)
    oracle = PHReg(rows[TIME], x, rows[LABEL], strata=rows[CLIENT].to_numpy(), ties="breslow")
    gradient = oracle.score(coefficients) - L2_PENALTY * coefficients
    hessian = L2_PENALTY * np.eye(len(coefficients)) - oracle.hessian(coefficients)
    assert np.abs(np.linalg.solve(hessian, gradient)).max() < 0.01


def test_weights_are_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    rows = builders.people(clients=2, rows=400)
    rows[WEIGHT] = np.tile([1000.0, 4000.0], 400)
    coefficients, x, _ = federation_model(rows, replace(CONFIG, min_cell=1))
    x = np.hstack([x, 100 * pd.get_dummies(rows[CLIENT])])
    oracle = LogisticRegression(C=1 / L2_PENALTY, solver="newton-cholesky", tol=1e-8)
    oracle.fit(x, rows[LABEL], sample_weight=rows[WEIGHT] * 5 / 17_000)
    np.testing.assert_allclose(coefficients, oracle.coef_[0, :-2], atol=0.01)


def test_the_weighted_status_is_the_kaplan_meier_estimate():
    from statsmodels.duration.survfunc import SurvfuncRight

    rows = with_times(builders.people(clients=1, rows=500))[0]
    curve = SurvfuncRight(rows[TIME], rows[LABEL])
    expected = 1 - curve.surv_prob[curve.surv_times <= 10][-1]
    assert Cox(10).outcome(rows).mean == pytest.approx(expected)


def test_concordance_without_censoring_is_kendalls():
    from scipy.stats import kendalltau

    risk, time = np.random.default_rng(0).normal(size=(2, 80))
    outcome = Cox(1).outcome(pd.DataFrame({TIME: np.exp(time - risk), LABEL: 1}))
    expected = (1 + kendalltau(risk, risk - time).statistic) / 2
    assert concordance(risk, outcome.follow_up, np.zeros(80)) == pytest.approx(expected)


def test_the_risk_at_the_horizon_is_right_under_heavy_censoring():
    rows, truth = with_times(builders.people(clients=2, rows=4100))
    assert rows[LABEL].mean() < 0.3
    decision = decide(LocalTables("data", rows), replace(SURVIVAL, limit=None), {})
    for saved in (decision.federation, *decision.clients["c0"].models.values()):
        model = restore(*saved.model.stored(0), 0)
        risk = model.risk(encode(rows, saved.encoding))
        assert risk.mean() == pytest.approx(truth.mean(), abs=0.02)
        assert np.abs(risk - truth).mean() < 0.06


def test_a_client_with_nobody_at_the_horizon_gets_a_finding_and_a_model():
    rows = with_times(builders.people(clients=3, rows=140), mean_follow_up=30)[0]
    cut_off = (rows[CLIENT] == "c2") & (rows[TIME] > 6)
    rows.loc[cut_off, [TIME, LABEL]] = 6, 0
    decision = decide(LocalTables("data", rows), SURVIVAL, {})
    short = decision.clients["c2"]
    assert [finding.check for finding in short.findings] == ["few_at_risk"]
    assert short.result.contributed and short.result.gain is None
    saved = short.models["joined"]
    assert 0.2 < saved.model.risk(encode(rows, saved.encoding)).mean() < 0.55
    assert decision.clients["c0"].result.joined.concordance > 0.65


def test_small_clients_gain_on_a_number_as_much_as_they_are_told():
    rows = with_numbers(builders.people(clients=1, rows=3000))
    sizes = [400, 60, 40, 30, 20, 20, 8, 4, 1]
    own = rows[: sum(sizes)].assign(**{CLIENT: np.array(list("abcdefghi")).repeat(sizes)})
    decision, new, covered = decide(LocalTables("data", own), NUMBER, {}), rows[1000:], []
    for assessed in decision.clients.values():
        alone, joined = (
            np.sqrt(np.mean((saved.model.risk(encode(new, saved.encoding)) - new[LABEL]) ** 2))
            for saved in assessed.models.values()
        )
        gain = assessed.result.expected_gain
        covered.append(gain.low < 1 - joined / alone < gain.high)
    large = decision.clients["a"].result
    assert large.gain.value == pytest.approx(1 - large.joined.score / large.alone.score)
    assert large.alone.score == pytest.approx(30, rel=0.1) and sum(covered) >= 7


def decided_on_a_line(noise, level_spread):
    """Sites of 300 to 8 rows with a linear outcome, and each one's true errors on new rows."""
    from sklearn.linear_model import LinearRegression

    rng, sizes = np.random.default_rng(0), [300, 100, 60, 30, 8]
    inputs = pd.DataFrame(rng.normal(size=(2500, 3)), columns=list("abc"))
    y = (inputs @ [1, 0.5, -0.7] + rng.normal(0, noise, len(inputs))).to_numpy()
    site, levels = np.arange(5).repeat(sizes), level_spread * np.array([0, 1, -1, 0.5, -0.7])
    rows = inputs[: len(site)].assign(**{LABEL: y[: len(site)] + levels[site]})
    config = replace(NUMBER, attributes=[], kinds=dict.fromkeys("abc", "number"))
    decision = decide(LocalTables("data", rows.assign(**{CLIENT: site.astype(str)})), config, {})
    for name, assessed in decision.clients.items():
        own, new = rows[site == int(name)], inputs[500:]
        predictions = [m.model.risk(encode(new, m.encoding)) for m in assessed.models.values()]
        predictions.append(LinearRegression().fit(own[list("abc")], own[LABEL]).predict(new))
        yield assessed, np.sqrt(((y[500:] + levels[int(name)] - predictions) ** 2).mean(1))


def test_a_precise_number_is_fitted_alone_about_as_well_as_by_least_squares():
    for assessed, (alone, _, least_squares) in decided_on_a_line(noise=0.02, level_spread=0):
        assert assessed.result.expected_gain.high <= 1 and not assessed.findings
        if assessed.result.n >= 60:
            assert alone < 1.15 * least_squares and assessed.result.verdict != "join"


def test_a_number_that_the_inputs_give_exactly_gets_a_finding():
    largest, _ = next(decided_on_a_line(noise=0, level_spread=0))
    assert [finding.check for finding in largest.findings] == ["leaked_label"]


def test_sites_at_very_different_levels_still_gain_from_each_others_slopes():
    sites = list(decided_on_a_line(noise=1, level_spread=20))
    for assessed, (_, joined, _) in sites:
        assert joined < 1.2 and assessed.result.verdict != "stay"
    untested, (alone, joined, _) = sites[-1]
    gain = untested.result.expected_gain
    assert gain.value > 0 and gain.low < 1 - joined / alone < gain.high


def test_the_measures_are_the_usual_ones():
    from sklearn.metrics import brier_score_loss, confusion_matrix, root_mean_squared_error

    rng = np.random.default_rng(0)
    y, risk, weights = rng.integers(2, size=99), rng.random(99), rng.random(99)
    outcome, predictions = Outcome(y, np.arange(99), weights), Predictions(risk, risk > 0.2)
    _, false, _, true = confusion_matrix(y, risk > 0.2, sample_weight=weights).ravel()
    expected = {
        Brier(): brier_score_loss(y, risk, sample_weight=weights),
        RootMeanSquareError(): root_mean_squared_error(y, risk, sample_weight=weights),
        NetBenefit(0.2): (true - false / 4) / weights.sum(),
    }
    for measure, value in expected.items():
        assert measure.reported(measure.score(outcome, predictions)) == pytest.approx(value)
