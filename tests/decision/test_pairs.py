"""Interactions in the federation's model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG
from scipy.special import expit

import fedbenefit
from fedbenefit.data.columns import CLIENT, LABEL, PERSON, TIME
from fedbenefit.data.encoding import encode
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.federation import fit
from fedbenefit.decision.federation.contribution import Contribution
from fedbenefit.decision.federation.factors import Factors, Pairs
from fedbenefit.decision.federation.pair_suppression import ShownCells, two_way_people
from fedbenefit.decision.goal import unscaled_family
from fedbenefit.pipeline import federate as stage
from fedbenefit.pipeline import interactions
from fedbenefit.pipeline.clients import LocalTables

KINDS = {"a": "number", "b": "number", "c": "number", "job": "category"}
SETTINGS = replace(CONFIG, kinds=KINDS, attributes=[])


def people(sizes, effect, seed=0, at=None):
    """The signs of a and b interact, at all sites or `at` one. The other effects vary by site."""
    rng, site = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    rows = pd.DataFrame(rng.normal(size=(len(site), 3)), columns=["a", "b", "c"])
    rows["job"] = rng.choice(["p", "q", "r"], len(site))
    rows[CLIENT] = [f"s{i}" for i in site]
    raw = rng.normal(0.5, 0.3, len(sizes))[site] * rows["c"] + 0.5 * (rows["job"] == "p")
    raw += effect * np.sign(rows["a"] * rows["b"]) * (rows[CLIENT] == at if at else 1)
    return rows.assign(**{LABEL: (rng.random(len(site)) < expit(raw)) * 1, "raw": raw})


def federation(rows, config=SETTINGS):
    clients = LocalTables("data", rows.drop(columns="raw"))
    summaries = clients.ask(stage.summary, {name: {"config": config} for name in clients.names})
    return stage.federate(clients, config, unscaled_family(config), summaries)


def paired(model):
    pairs = (entry["of"] for entry in model.encoding if entry["kind"] == "pair")
    return {(first["column"], second["column"]) for first, second in pairs}


def test_a_shared_interaction_is_a_reason_to_join(tmp_path):
    rows, unseen = people([130] * 5, 4), people([2000], 4, seed=1)
    table = rows.drop(columns="raw").rename(columns={CLIENT: "site", LABEL: "y"})
    results = fedbenefit.decide(table, client="site", label="y")
    assert set(results.tables["decision"]["verdict"]) == {"join"}
    results.save(tmp_path)
    for file in ("federation.npz", "sites/s0/joined.npz"):
        decisions = fedbenefit.load_model(tmp_path / file).predict(unseen[list(KINDS)])
        assert np.mean(decisions == unseen[LABEL]) > 0.85
    assert results.tables["coefficients"]["term"].str.fullmatch("a >= .* & b >= .*").any()


def test_additive_effects_seldom_get_a_pair():
    assert sum(bool(paired(federation(people([400] * 4, 0, s)).model)) for s in range(8)) <= 1


def test_repeated_rows_of_a_person_are_no_further_evidence():
    rows = people([150] * 3, 0).rename_axis(PERSON).reset_index()
    assert not paired(federation(pd.concat([rows] * 8)).model)


def test_a_sites_own_rows_choose_no_pair_of_its_model():
    found = federation(people([1600, 400, 400], 3, at="s0"))
    assert [paired(found.models[name]) for name in ("s0", "s1")] == [set(), {("a", "b")}]
    assert not paired(found.models_without_largest["s1"])


@pytest.mark.parametrize("small", [[], [25] * 24])
def test_the_fit_with_pairs_is_a_direct_fit_on_the_other_sites(small):
    from sklearn.linear_model import LogisticRegression

    rows = people([400, 400, 400, *small], 1.5)
    found = federation(rows, replace(SETTINGS, min_cell=1))
    model, others = found.models["s0"], rows[rows[CLIENT] != "s0"]
    assert paired(model) == {("a", "b")} and len(found.contributing) == 3 + len(small)
    if small:  # s0 may be left out together with a group
        model, others = found.model, rows
    x = np.hstack([encode(others, model.encoding).matrix(), 100 * pd.get_dummies(others[CLIENT])])
    oracle = LogisticRegression(C=1 / fit.L2_PENALTY, solver="newton-cholesky", tol=1e-8)
    expected = oracle.fit(x, others[LABEL]).coef_[0, : len(model.coefficients) - 1]
    np.testing.assert_allclose(model.coefficients[:-1], expected, atol=0.02)


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("outcome", ["number", "survival"])
def test_numbers_and_times_get_pairs_too(outcome, effect):
    rows, rng = people([300] * 3, effect), np.random.default_rng(1)
    if outcome == "number":
        rows[LABEL] = (rows["raw"] + rng.normal(size=len(rows))) / 1.5
    else:
        time = rng.exponential(np.exp(-rows["raw"]))
        rows[TIME], rows[LABEL] = np.minimum(time, 2), (time < 2) * 1
    config = replace(SETTINGS, outcome=outcome, horizon=1 if outcome == "survival" else None)
    assert paired(federation(rows, config).model) == ({("a", "b")} if effect else set())


def test_a_wide_model_gets_no_pairs(monkeypatch):
    monkeypatch.setattr(interactions, "MAX_NEWTON_WIDTH", 30)
    assert not paired(federation(people([400] * 3, 3)).model)


def test_no_combination_of_the_sums_singles_out_a_small_cell():
    names, rng, checked = list("pqrs"), np.random.default_rng(0), 0
    encoding = [{"column": name, "kind": "category", "levels": names} for name in "uv"]
    factors = Factors(encoding, 1)
    for _ in range(40):
        counts = rng.choice([0, 2, 15, 40], size=16, p=[0.1, 0.15, 0.4, 0.35])
        cell = np.repeat(range(16), counts)
        rows = pd.DataFrame({"u": np.take(names, cell // 4), "v": np.take(names, cell % 4)})
        inputs = encode(rows, encoding)
        levels = factors.levels(inputs)
        cells = ShownCells(factors, two_way_people(levels, np.arange(len(cell)), 10), 10)
        margins = inputs.matrix()
        sent = np.hstack([margins, cells.inputs(levels, factors.candidates, 16).toarray()])
        # Nothing new is in reach that is zero for all people in the large cells.
        large = counts[cell] >= 10
        isolated = [
            np.linalg.matrix_rank(x) - np.linalg.matrix_rank(x[large]) for x in (margins, sent)
        ]
        assert isolated[0] == isolated[1]
        checked += not large.all() and np.linalg.matrix_rank(sent) > np.linalg.matrix_rank(margins)
    assert checked > 20


def test_a_site_sends_fewer_sums_than_it_has_people():
    rows = people([50], 3)
    encoding = federation(people([200] * 2, 0)).model.encoding
    inputs, outcome = encode(rows, encoding), Binomial().outcome(rows)
    own = Contribution(inputs, encoding, outcome, Binomial(), 1, None)
    n_scores, candidates = (
        np.count_nonzero(own.pair_scores(3).score),
        Factors(encoding, 3).candidates,
    )
    x = own.objective(Pairs(3, candidates))._x
    assert n_scores > 0 and n_scores + np.linalg.matrix_rank(x) <= len(rows)
