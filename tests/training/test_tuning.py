import json
from dataclasses import replace

import numpy as np
import pytest
from builders import dataset, people, pooled

import fedbenefit
from fedbenefit.config.specs import RunSpec, Search
from fedbenefit.core.journal import Journal
from fedbenefit.core.notions import NOTIONS
from fedbenefit.data.columns import LABEL, TEST
from fedbenefit.methods.registry import method_class, register
from fedbenefit.runtimes.inprocess import InProcess
from fedbenefit.runtimes.protocol import Training
from fedbenefit.training.tuning import tune
from fedbenefit.training.validation import Trial, Validator

SEARCH = Search(trials=14, validation_share=0.2, disparity="pooled", min_gain=0.01)
DATA = dataset()


def spec(method, target=0.1, **space):
    return RunSpec(
        dataset="data",
        method=method,
        use=method,
        federation="mixed",
        intervention="sex",
        space={**method_class(method).space, "rounds": 4, **space},
        seed=3,
        target=target,
    )


@pytest.mark.parametrize("method", ["puffle", "reweighing", "fedminmax"])
def test_changing_the_test_rows_changes_no_tuning_choice(method):
    table = people()
    test = table[TEST]
    table.loc[test, LABEL] = 1 - table.loc[test, LABEL]
    table.loc[test, ["skill", "hours"]] *= 100
    table.loc[test, ["job", "sex"]] = ["unheard of", "m"]
    before, after = (tune(spec(method), SEARCH, data, {}) for data in (DATA, dataset(table)))
    assert json.dumps(before) == json.dumps(after)


def test_the_choice_is_the_most_accurate_sound_trial_under_the_target():
    result = tune(spec("puffle", batch_size=64), SEARCH, DATA, {})
    sound = [t for t in result["trials"] if t["disparity"] <= 0.1 and not t["degenerate"]]
    assert 0 < len(sound) < len(result["trials"]) == 14
    assert result["trials"][result["chosen"]] == max(sound, key=lambda t: t["accuracy"])


def test_a_missed_target_takes_the_lowest_disparity():
    result = tune(spec("fedminmax", target=0.0), SEARCH, DATA, {})
    sound = [trial for trial in result["trials"] if not trial["degenerate"]]
    chosen = result["trials"][result["chosen"]]
    assert len(result["trials"]) == 49
    assert not chosen["feasible"]
    assert chosen["disparity"] == min(trial["disparity"] for trial in sound)


def test_degenerate_trials_come_last_even_if_they_meet_the_target():
    constant = Trial({}, 0.6, 0.0, feasible=True, degenerate=True)
    unfair = Trial({}, 0.7, 0.9, feasible=False, degenerate=False)
    diverged = Trial({}, np.nan, np.nan, feasible=False, degenerate=True)
    assert diverged.merit < constant.merit < unfair.merit


def test_without_a_disparity_the_most_accurate_trial_is_best():
    low, high = (Trial({}, a, np.nan, feasible=False, degenerate=False) for a in (0.7, 0.8))
    assert Trial({}, 0.6, 0.0, feasible=True, degenerate=True).merit < low.merit < high.merit


def test_a_trial_goes_as_far_as_the_final_training():
    data = dataset(rows=8000)
    early = spec("reweighing", learning_rate=0.004, optimizer="sgd", batch_size=100, epochs=1)
    validator = Validator(early, SEARCH, data.train)
    final = InProcess(data.train).run([Training.of(early, early.space, data.train, 0)])[0]
    trial = validator._train([dict(early.space)])[0]
    assert trial[0] == pytest.approx(final[-1, 0], rel=0.07)  # unscaled, it is a fifth short


def test_a_diverging_trial_spoils_no_other():
    space = {"learning_rate": [3e38, 0.1], "adversary_rate": 0.1, "batch_size": 8}
    both = tune(spec("fedminmax", **space), SEARCH, DATA, {})
    alone = tune(spec("fedminmax", **space | {"learning_rate": 0.1}), SEARCH, DATA, {})
    assert np.isnan(both["trials"][0]["accuracy"])
    assert both["trials"][both["chosen"]] == alone["trials"][0]


def test_a_cluster_is_tuned_on_its_members_alone():
    cluster = replace(spec("fedminmax"), federation="cluster")
    objectives = {"c0": "sex", "c1": "region", "c2": "sex"}
    without = replace(DATA, train={name: DATA.train[name] for name in ("c0", "c2")})
    expected = tune(spec("fedminmax"), SEARCH, without, {})["trials"]
    assert tune(cluster, SEARCH, DATA, objectives)["trials"] == expected


def test_the_notion_sets_both_the_penalty_and_the_target():
    point = {"learning_rate": 0.1, "optimizer": "adam", "batch_size": 64, "epochs": 1}
    run, trained = spec("puffle", **point, **{"lambda": 0.5}), []
    for notion in (NOTIONS["demographic_parity"], NOTIONS["equal_opportunity"]):
        run = replace(run, fairness=notion.name)
        validator = Validator(run, SEARCH, DATA.train)
        trained.append(validator._train([dict(run.space)])[0])
        (trial,) = tune(run, SEARCH, DATA, {})["trials"]
        expected = notion.gap(*pooled(trained[-1], validator.validation, "sex"))
        assert trial["disparity"] == pytest.approx(expected)
    assert np.abs(trained[0] - trained[1]).max() > 0.01


class Shifted(fedbenefit.Method):
    """Each client moves the shared model's intercept."""

    intervenes = "own"
    space = {"learning_rate": 0.1, "optimizer": "adam", "batch_size": 64, "epochs": 1}

    def further_targets(self, n_groups):
        return [("sex", 1)]

    def personalise(self, rows, attribute, shared):
        assert set(shared) == {None, ("sex", 1)}
        weights = shared[None].weights.copy()
        weights[0, -1] += self.params["shift"]
        return fedbenefit.Model(weights)


def test_a_trial_is_scored_with_the_models_that_the_clients_use():
    run = replace(spec(register(Shifted), None, shift=[1.5, 0.0, -1.5]), intervention="own")
    objectives = {"c0": "sex", "c1": "region", "c2": ""}
    result = tune(run, SEARCH, DATA, objectives)
    validator = Validator(run, SEARCH, DATA.train)
    for trial in result["trials"]:
        w, right, gaps = validator._train([trial["params"]])[0], [], []
        for name in ("c0", "c1"):  # c2 has no objective, and so no model.
            rows = validator.validation[name]
            said = rows.inputs.matrix() @ w[:-1] + w[-1] + trial["params"]["shift"] > 0
            right += list(said == rows.labels)
            z = rows.groups[objectives[name]]
            apart = (said[z == g].mean() - said[(z != g) & (z >= 0)].mean() for g in set(z) - {-1})
            gaps.append(max(map(abs, apart)))
        assert [trial["accuracy"], trial["disparity"]] == pytest.approx(
            [np.mean(right), np.mean(gaps)]
        )
    assert result["chosen"] == 1

    least = min(trial["disparity"] for trial in result["trials"])
    search = replace(SEARCH, min_gain=-1)
    bounded = tune(replace(run, target=least + 1e-9), search, DATA, objectives)
    assert (
        bounded["trials"][bounded["chosen"]]["disparity"]
        == least
        != result["trials"][1]["disparity"]
    )


LARGE = dataset(rows=6000)
EARLY = replace(SEARCH, trials=24, early_stopping=True)


@pytest.mark.parametrize("method", ["puffle", "fedminmax"])
def test_early_stopping_chooses_among_the_few_trials_on_all_rows(method, tmp_path, monkeypatch):
    run = spec(method, target=0.2)
    result = tune(run, EARLY, LARGE, {}, Journal(tmp_path / "journal", "key"))
    finished = [trial for trial in result["trials"] if not trial["stopped"]]
    assert 3 <= len(finished) <= len(result["trials"]) / 3
    again = Validator(run, SEARCH, LARGE.train)([trial["params"] for trial in finished])
    assert [t["accuracy"] for t in finished] == pytest.approx([t.accuracy for t in again], abs=1e-3)
    sound = [trial for trial in finished if trial["feasible"] and not trial["degenerate"]]
    assert result["trials"][result["chosen"]] == max(sound, key=lambda trial: trial["accuracy"])

    monkeypatch.delattr(InProcess, "run")
    resumed = tune(run, EARLY, LARGE, {}, Journal(tmp_path / "journal", "key"))
    assert json.dumps(resumed) == json.dumps(result)


@pytest.mark.parametrize(("data", "target"), [(DATA, 0.2), (LARGE, 0.0)], ids=["small", "missed"])
def test_the_search_is_full_on_few_rows_and_where_stopping_early_misses_the_target(data, target):
    run, search = spec("puffle", target), replace(EARLY, trials=8)
    early, full = (tune(run, replace(search, early_stopping=x), data, {}) for x in (True, False))
    assert json.dumps(early) == json.dumps(full)


def test_a_sample_keeps_each_cells_share():
    whole = Validator(spec("puffle"), SEARCH, LARGE.train)
    for name, client in whole.on_sample(0.1).runtime.clients.items():
        expected = whole.runtime.clients[name].rows.counts("sex") / 10
        np.testing.assert_allclose(client.rows.counts("sex"), expected, atol=1.5)
