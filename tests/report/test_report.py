"""The report gives the answer that the tables hold, and works offline in a browser."""

import re
import shutil
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from fake_tables import fake_assessments, fake_decision, fake_study
from PIL import Image

from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.core.errors import UserError
from fedbenefit.decision.results import ClientResult
from fedbenefit.report import site
from fedbenefit.report.answers import client_answers
from fedbenefit.report.catalogue import FigureSpec, plan_figures
from fedbenefit.report.figures import draw
from fedbenefit.report.gains import picture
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


def test_the_decision_opens_the_report_with_or_without_the_grid(five):
    tables = fake_decision(5)
    gains = 100 * tables["decision"]["gain"]
    for text in (words(page_of(tables)), words(page_of(tables | five))):
        assert f"accuracy by {gains.mean():+.1f} points".replace("-", "−") in text[:200]
        left = f"Without site 1, the other sites’ mean gain is {gains[1:].mean() / 2:+.1f}"
        assert left.replace("-", "−") in text
        assert "guessing" not in text
    assert "grid" not in words(page_of(tables))
    assert '<details class="fold" id="grid">' in page_of(tables | five)


def test_a_server_that_knows_little_of_two_datasets_has_a_report(tmp_path):
    parts = [fake_decision(3, dataset=name) for name in ("income", "employment")]
    rows, summary = (
        pd.concat([part[name] for part in parts]) for name in ("decision", "decision_summary")
    )
    known = rows[["dataset", "client", "n", "gain", "low", "high", "verdict"]].copy()
    known.loc[1, ["n", "gain", "low", "high", "verdict"]] = [*[np.nan] * 4, "withheld"]
    write_table(known.reindex(columns=rows.columns), tmp_path / "decision.csv")
    write_table(summary.assign(largest="007"), tmp_path / "decision_summary.csv")
    tables = read_tables(tmp_path)
    assert set(tables["decision"]["obstacle"]) == {""}
    text = words(page_of(tables))
    assert text.count("1 Withheld") == text.count("Without 007,") == 2
    assert text.count("Not drawn: 1 site ") == 2
    assert not re.search(r"\b(nan|None)\b", text)


def test_the_report_says_first_that_models_only_guess():
    tables = fake_decision(3)
    tables["decision"]["verdict"] = "no_verdict"
    text = words(page_of(tables))
    assert text.index("neither model is clearly better than guessing") < text.index("On average")


def test_the_picture_is_a_file_of_its_own_with_sites_in_order_and_to_scale():
    records = fake_decision(AWKWARD)["decision"].to_dict("records")
    results = sorted(map(ClientResult.from_record, records), key=lambda r: -r.best_gain.value)
    drawn = ElementTree.fromstring(picture(results[::-1])).findall("{*}g/{*}title/..")
    assert [group[0].text.rpartition(": ")[0] for group in drawn] == [r.client for r in results]
    across = [float(re.findall(r"[\d.]+", group[-1].get("transform"))[0]) for group in drawn]
    assert np.corrcoef(across, [r.best_gain.value for r in results])[0, 1] > 0.9999


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with playwright.sync_playwright() as driver:
        started = driver.chromium.launch(executable_path=chromium, args=quiet)
        yield started
        started.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report on a phone. The test fails on any console message, dialog or request."""
    file, trouble, pages = tmp_path / "report.html", [], []

    def open_page(text, **options):
        file.write_text(text, encoding="utf-8")
        page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True, **options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.on("request", lambda r: r.url.startswith("data:") or trouble.append(r.url))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == [file.as_uri()]


def fits(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def test_picking_a_client_shows_its_options(five, visit, tmp_path):
    Image.new("RGB", (1500, 900), "white").save(png := tmp_path / "fig02.png")
    figure = FigureSpec("fig02", "labels", "income", "A title", "A caption.", ())
    claim = {"dataset": "income", "claim": "C1", "statistic": "share", "statement": "It helps."}
    findings = pd.DataFrame(
        {**claim, "rule": ["sign", "interval"], "value": 0.9, "outcome": ["holds", "unclear"]}
    )
    runs = five["runs"].assign(target_missed=five["runs"]["method"] == "method 2")
    page = visit(page_of(five | {"findings": findings, "runs": runs}, [(figure, png)]))
    answer, rows = page.locator("#client-answer"), page.locator("#client-options tbody tr")
    assert "2 of 3 federations are clearly better" in answer.inner_text()

    page.select_option("#pick-client", label="b")
    assert "No federation is clearly better" in answer.inner_text()
    assert rows.count() == 5
    for part in ("Method 2 on age", "target missed", "Trade-off", "✗ +0.040", "+0.020 to +0.060"):
        assert part in rows.nth(3).inner_text()
    page.check("#pick-more")
    assert "Selection rate" in page.inner_text("#client-options thead")
    page.select_option("#pick-baseline", label="Local")
    assert "Every federation is clearly worse" in answer.inner_text()

    overview = page.locator(".grid").first
    assert overview.locator("tbody tr").nth(3).inner_text().split()[2:] == ["✗", "✗", "?"]
    overview.get_by_role("link", name="d").click()
    assert "no test rows in group old" in rows.last.inner_text()
    assert page.locator("#claims .badge").all_inner_texts() == ["✓ holds", "○ unclear"]
    assert page.evaluate("document.images[0].naturalWidth") == 1500
    assert fits(page)


def test_names_stay_text(visit, tmp_path):
    names = {"attributes": AWKWARD[1:3], "methods": AWKWARD[-2:], "datasets": AWKWARD[:1]}
    for name, table in fake_study(clients=AWKWARD, **names).items():
        write_table(table, tmp_path / f"{name}.csv")
    page = visit(page_of(read_tables(tmp_path), name=AWKWARD[0]))
    assert page.locator(".grid").first.locator("a").all_text_contents() == AWKWARD
    for place, name in enumerate(AWKWARD):
        page.select_option("#pick-client", index=place)
        assert page.text_content("#client-answer h3 bdi") == name
    assert page.locator("img, bdi *").count() == 0
    assert page.locator("script").count() == 2
    assert fits(page)


def test_the_answers_can_be_read_without_javascript(five, visit):
    page = visit(page_of(five), java_script_enabled=False)
    assert not page.is_visible("#picker")
    page.click("text=Every client’s answer in words")
    assert "2 of 3 federations are clearly better" in page.inner_text("#client")


def test_two_hundred_clients_with_six_attributes_stay_small(visit):
    text = page_of(fake_study(clients=200, attributes=6, methods=1))
    assert len(text) < 2_500_000
    page = visit(text)
    page.select_option("#pick-client", label="site 200")
    assert page.locator("#client-options tbody tr").count() == 10
    assert fits(page)


def test_the_decision_for_two_hundred_sites_is_short_on_a_phone(visit):
    page = visit(page_of(fake_decision([*AWKWARD, *map(str, range(190))])))
    assert page.evaluate("document.documentElement.scrollHeight") < 2400
    assert page.locator("img, script, bdi *").count() == 0
    assert fits(page)


def test_the_fullest_page_of_a_site_prints_on_one_sheet(visit):
    long = "Hospital " * 30
    plain = fake_assessments([long], [f"{long}{i}" for i in range(30)])[long]
    row = plain.result.to_record() | {"objective": long}
    row |= {"verdict": "lean_join", "evidence": "borrowed", "text": long[:200], "limit_note": long}
    row |= {"gap_alone": 0.2, "gap_joined": 0.2, "limit_cost_alone": 0.1}
    row |= {"beats_guessing_alone": False, "measure": "cost_weighted_accuracy"}
    study = {"table": {"label": long, "positive": [long]}}
    fullest = replace(plain, result=ClientResult.from_record(row))
    page = visit(site.render(fullest, study, synthetic=True))
    assert fits(page)
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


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
