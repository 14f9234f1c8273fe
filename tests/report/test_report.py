"""The report gives the answer that the tables hold."""

import re
from html import unescape

import numpy as np
import pytest
from fake_tables import fake_study

from fedbenefit.core.errors import UserError
from fedbenefit.report.answers import client_answers
from fedbenefit.report.catalogue import plan_figures
from fedbenefit.report.figures import draw
from fedbenefit.report.html import render

STUDY = {
    "name": "trial",
    "verdicts": {"level": 0.9, "margin": 0.0},
    "settings": {"local_fair": {"params": {"bound": 0.01}}},
}
AWKWARD = [
    *("</script><script>alert(1)</script>", "<b>bold</b>", 'O\'Neil "&amp;" {{ 7 }}', "<!--"),
    *("مستشفى 12", "=1+1", "007", "NA", "Hospital" * 25, "<img src=x.png>"),
]
GAINS = {"+": 0.04, "-": -0.04, "o": -0.01, "?": np.nan}


def worked(**clients):
    """Each client's options against `local_fair`, as marks for accuracy and own disparity."""
    count = len(next(iter(clients.values())).split())
    tables = fake_study(clients=list(clients), attributes=["age", "town"], methods=count)
    runs, benefit = tables["runs"], tables["benefit"]
    kept = (runs["federation"] == "mixed") & (runs["intervention"] == "age")
    tables["runs"] = runs[kept | (runs["federation"] == "none")]
    # Only the two deciding metrics against `local_fair` may count, so all else is a clear harm.
    benefit["verdict"] = "worse"
    for client, objective in tables["data"][["client", "objective"]].to_numpy():
        for number, marks in enumerate(clients[client].split(), 1):
            rows = benefit[["client", "method", "baseline"]]
            rows = rows.eq([client, f"method {number}", "local_fair"]).all(axis=1)
            for metric, mark in zip(("accuracy", f"disparity_{objective}"), marks, strict=True):
                change = GAINS[mark] * (1 if metric == "accuracy" else -1)
                verdict = {"+": "better", "-": "worse"}.get(mark, "unclear")
                note = "no test rows in group old" if mark == "?" else ""
                columns = ["difference", "low", "high", "verdict", "note"]
                values = [change, change - 0.02, change + 0.02, verdict, note]
                benefit.loc[rows & (benefit["metric"] == metric), columns] = values
    return tables


def page_of(tables, figures=(), **study):
    return render(tables, figures, {"fig01": "No survey."}, {"study": STUDY | study})


def words(page):
    text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", page, flags=re.DOTALL)
    return " ".join(unescape(text).split())


def test_one_option_is_judged_on_accuracy_and_own_disparity():
    expected = {
        **dict.fromkeys(["++", "+o", "o+"], "better"),
        **dict.fromkeys(["+-", "-+"], "trade-off"),
        **dict.fromkeys(["--", "-o", "o-", "-?"], "worse"),
        **dict.fromkeys(["+?", "??"], "no verdict"),
        "oo": "unclear",
    }
    answers = client_answers(worked(**{marks: marks for marks in expected}))
    assert dict(zip(answers["client"], answers["answer"], strict=True)) == expected
    assert set(answers["answer_vs_local"]) == {"worse"}


@pytest.fixture(scope="module")
def five():
    return worked(a="+o ++ --", b="oo +- --", c="oo -- --", d="-- -o +?", e="?? ?? ??")


def test_a_client_gets_the_answer_of_its_best_option(five):
    answers = client_answers(five).set_index("client")
    assert list(answers["answer"]) == ["better", "trade-off", "unclear", "worse", "no verdict"]
    assert answers.loc["a", "text"] == (
        "2 of 3 federations are clearly better than training alone (Local fair). The one that "
        "risks least is Method 2 on age (mixed): accuracy +0.040 (+0.020 to +0.060), "
        "age disparity −0.040 (−0.060 to −0.020)."
    )
    assert answers.loc["d", "text"].endswith("No verdict on 1: no test rows in group old.")


def test_the_headline_counts_clients_and_what_chance_would_give(five):
    text = words(page_of(five))
    assert "For 1 of 5 clients, some federation is clearly better than training a fair" in text
    # Of 30 verdicts 7 are gaps, and 5 plus and 12 minus marks are clear. The level is 90%.
    assert "17 of 23 verdicts are clear (5 better, 12 worse)" in text
    assert "chance alone would give at most 2.3 " in text
    assert "Of the 2 client and federation pairs" in text
    assert "1 lean the wrong way" in text
    assert "95%" not in text
    assert not re.search("SEX|MAR|claims", text)


def test_caveats_appear_only_where_they_apply():
    tables = fake_study(clients=4, methods=1)
    headings = ["Synthetic data", "Objectives shift", "Missed targets", "Drift.", "Pooled disp"]
    pooled, tables["pooled"] = tables["pooled"], tables["pooled"][:0]
    text = words(page_of(tables, settings={}))
    assert not [heading for heading in [*headings, "Unequal targets"] if heading in text]

    tables["data"] = tables["data"].assign(synthetic=True, objective_local_model="MAR")
    tables["runs"] = tables["runs"].assign(drifted=lambda runs: runs.index == 3)
    tables["runs"].loc[4, "target_missed"] = True
    text = words(page_of(tables | {"pooled": pooled}))
    assert all(heading in text for heading in headings)
    assert "For 2 of 4 clients, the plain local model" in text
    assert "was chosen: Method 1 on MAR (mixed)." in text
    assert "0.010 pooled, 0.110 for the average client" in text
    assert "a bound of 0.01 on the client's own rows. The federations are tuned to 0.05" in text


def test_own_runs_new_names_and_an_empty_cluster_are_all_shown():
    tables = fake_study(clients=2, attributes=3, methods=1, own_methods=["Personal"])
    for table in tables.values():
        table.replace({"cluster": "region", "local_fair": "solo"}, inplace=True)
    answers = client_answers(tables)
    # FedAvg, three mixed runs, its own region, and the run on its own objective.
    assert list(answers["n_options"]) == [6, 6]
    assert set(answers["baseline"]) == {"local"}
    assert "answer_vs_solo" in answers
    text = words(page_of(tables))
    assert "Personal on own objective (mixed)" in text
    assert "Method 1 on trait 3 (region) No trials" in text


def test_a_missing_table_is_named(five):
    with pytest.raises(UserError, match=r"benefit\.csv"):
        page_of({name: table for name, table in five.items() if name != "benefit"})


def test_figures_follow_the_level_and_mark_drift():
    tables = fake_study(clients=2, methods=1)
    tables["benefit"]["level"] = 0.9
    tables["runs"]["drifted"] = tables["runs"]["intervention"] == "MAR"
    grid = {"attributes": ["SEX", "MAR"], "federations": ["mixed"], "has_fair_methods": True}
    specs, _ = plan_figures(datasets=["income"], has_survey=False, level=0.9, **grid)
    spec = next(spec for spec in specs if spec.name == "fig05")
    figure = draw(spec, tables)
    assert "paired 90% intervals" in spec.caption
    assert "Paired 90% interval" in [text.get_text() for text in figure.legends[0].get_texts()]
    assert ["drifted" in axes.get_label() for axes in figure.axes] == [False, True]
