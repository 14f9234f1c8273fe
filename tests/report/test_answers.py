"""The grid's answers say no more than its numbers hold."""

import numpy as np
import pandas as pd
import pytest
from fake_tables import fake_study
from test_report import page_of, words, worked

from fedbenefit.report.answers import client_answers


def answers_of(tables):
    return client_answers(tables).set_index("client")


def test_a_degenerate_model_gains_nothing():
    tables = worked(all="o+", few="o+", costly="-+", sound="o+")
    rates = {"all": 1.0, "few": 0.0006, "costly": 1.0, "sound": 0.3}
    tables["clients"]["selection_rate"] = tables["clients"]["client"].map(rates)
    answers = answers_of(tables)
    assert list(answers["answer"]) == ["no verdict", "no verdict", "worse", "better"]
    assert "nearly everybody the same answer" in answers.loc["few", "text"]
    tables["runs"] = tables["runs"].assign(degenerate=tables["runs"]["federation"] == "mixed")
    assert answers_of(tables).loc["sound", "answer"] == "no verdict"


def test_the_words_give_hidden_losses_gaps_and_a_guessing_baseline():
    tables = worked(a="o+ ?? ??", b="-- ?? ??", c="oo -- --", d="-? -? -?")
    clients = tables["clients"]
    coin = (clients["client"] == "a") & (clients["method"] == "local_fair")
    tables["clients"] = clients.assign(balanced_accuracy=np.where(coin, 0.52, 0.7), n_test=1000)
    text = answers_of(tables)["text"]
    assert "could still lower accuracy by up to 0.030" in text["a"]
    assert list(text.str.contains("guessing")) == [True, False, False, False]
    assert text["b"].startswith("1 of 3 federations is clearly worse")
    assert "could be −0.030 to +0.010 in accuracy, and −0.010 to +0.030 in" in text["c"]
    assert text["d"].startswith("Every federation is clearly worse")
    assert "3 could be judged on accuracy only" in text["d"]
    page = words(page_of(tables))
    for part in (
        "up to 0.030 in the other",
        "for 1 of them, some have no",
        "1 of 4 clients, Local",
    ):
        assert part in page
    assert "too close" not in page


@pytest.mark.parametrize(("step", "cause"), [(0.07, "seeds differ"), (0.01, "too few test rows")])
def test_a_wide_interval_is_blamed_on_its_larger_part(step, cause):
    tables = worked(a="+o")
    benefit, once = tables["benefit"], tables["clients"].assign(seed=0, disparity_age=0.1)
    benefit.loc[benefit["metric"] == "disparity_age", ["low", "high"]] = [-0.46, 0.48]
    once = once.drop_duplicates(["method", "federation", "intervention"])
    # With two seeds, Student's half-width is 12.7 × step / 2.
    tables["clients"] = pd.concat([once, once.assign(seed=1, disparity_age=0.1 + step)])
    assert cause in answers_of(tables).loc["a", "text"]


def test_nobody_can_join_the_random_control():
    tables = worked(a="++ --")
    for table in (tables[name] for name in ("runs", "benefit", "clients")):
        control = (table["method"] == "method 1") & (table["federation"] == "mixed")
        table.loc[control, "federation"] = "random"
    assert list(answers_of(tables).loc["a", ["answer", "n_options"]]) == ["worse", 1]


def test_the_report_names_local_methods_without_the_layers():
    tables = fake_study(clients=2, methods=1)
    assert "Unlike models" not in page_of(tables, hidden=[4])
    for table in tables.values():
        table.replace({"local_fair": "solo"}, inplace=True)
    assert "Unlike models" in page_of(tables, hidden=[4])
