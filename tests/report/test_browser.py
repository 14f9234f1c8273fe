"""The pages in a browser: their links, the picker, a phone's width, and the print."""

import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
import pytest
from fake_tables import fake_assessments, fake_decision, fake_study, fake_validation
from PIL import Image
from test_report import AWKWARD, five, page_of  # noqa: F401
from test_site_page import CURRENT, ROW

from fedbenefit.core.csvfiles import read_tables, write_table
from fedbenefit.core.findings import Finding
from fedbenefit.decision.results import ClientResult
from fedbenefit.decision.stored import Decision
from fedbenefit.pipeline.publish import tables_of, write_sites
from fedbenefit.report import site
from fedbenefit.report.catalogue import FigureSpec

pdfium = pytest.importorskip("pypdfium2")
PAPERS = ("A4", "Letter")
PHONE = 320
# Marks the end of each table's first and last row, and returns the marks.
MARK_CORNERS = """() => [...document.querySelectorAll("table")].flatMap((table, t) =>
    [table.rows[0], table.rows[table.rows.length - 1]].map((row, r) => {
        const line = row.matches(".methods") ? row.nextElementSibling : row;
        const mark = Object.assign(document.createElement("div"), {innerText: `Q${t}x${r}`});
        line.lastElementChild.append(mark);
        return mark.innerText;
    }))"""
OVERFLOWING = """() => {
    document.querySelectorAll("details").forEach((fold) => (fold.open = true));
    const scrolls = (e) => /auto|scroll/.test(getComputedStyle(e).overflow);
    const inner = [...document.querySelectorAll("body *:not(dialog, select)")].filter(scrolls);
    return [document.documentElement.scrollWidth, inner.length];
}"""
# The words of headings that are spread over two lines.
BROKEN_WORDS = """() => [...document.querySelectorAll("h1, h2, h3, th")].flatMap((heading) => {
    const nodes = [...heading.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    return nodes.flatMap((node) => [...node.data.matchAll(/[A-Za-z]+/g)].filter((word) => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(String));
})"""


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
    """Opens a page on a phone. The test fails on any console message, dialog or other request."""
    file, trouble, contexts = tmp_path / "report.html", [], []

    def watch(page):
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        own = ("data:", tmp_path.as_uri())
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))

    def open_page(text, **options):
        file.write_text(text, encoding="utf-8")
        size = {"width": PHONE, "height": 800}
        contexts.append(browser.new_context(viewport=size, offline=True, **options))
        contexts[-1].on("page", watch)
        page = contexts[-1].new_page()
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


def fits(page):
    return page.evaluate(OVERFLOWING) == [PHONE, 0] and page.evaluate(BROKEN_WORDS) == []


def sheets(page, paper):
    """The text within each printed sheet."""
    document = pdfium.PdfDocument(page.pdf(format=paper))
    return [sheet.get_textpage().get_text_bounded() for sheet in document]


def unprinted(page):
    """The tables' corners that a print lacks."""
    marks = page.evaluate(MARK_CORNERS)
    printed = {paper: "".join("".join(sheets(page, paper)).split()) for paper in PAPERS}
    return [(paper, mark) for paper in PAPERS for mark in marks if mark not in printed[paper]]


def test_each_site_in_the_charts_and_the_table_leads_to_its_page(visit, tmp_path):
    names = [*AWKWARD, "a/b", "50% #1?", "AUX"]
    decisions = [Decision(name, fake_assessments(names), "007") for name in ("one", "two")]
    write_sites(decisions, {}, {}, tmp_path)
    page = visit(page_of(tables_of(decisions)))
    links = page.evaluate("""[...document.querySelectorAll("a[href]")].map((a) =>
        [new URL(a.getAttribute("href"), location).href, a.textContent.trim()])""")
    assert len(links) == 2 * (3 * len(names) + 1)
    for address, text in links:
        file = Path(url2pathname(urlsplit(address).path))
        assert file.is_file() and file.parent.parent.name in ("one", "two"), text
    for part in (".gains", ".sites"):
        page.locator(f"{part} a", has_text="50% #1?").first.locator("text, bdi").click()
        assert page.inner_text("h1 bdi") == "50% #1?"
        page.go_back()
    assert page.locator("img, bdi *").count() == 0
    assert fits(page)


def test_many_sites_can_be_searched_and_sorted(visit):
    tables = fake_decision(120, groups=0)
    tables["decision"]["n"] = range(1200, 0, -10)
    page = visit(page_of(tables))
    shown = page.locator(".sites tbody tr:visible th")
    assert shown.count() == 50 and page.locator(".gains").count() == 1
    page.get_by_role("button", name="People").click()
    assert shown.all_inner_texts()[:2] == ["site 120", "site 119"]
    page.get_by_role("button", name="People").click()
    assert shown.first.inner_text() == "site 1"
    page.fill("input[type=search]", "STAY")
    assert shown.count() == 24
    page.fill("input[type=search]", "site 77")
    assert shown.all_inner_texts() == ["site 77"]
    assert unprinted(page) == []
    page.fill("input[type=search]", "")
    page.click("text=Show all")
    assert shown.count() == 120 and fits(page)


def test_the_address_says_which_client_is_shown(five, visit):  # noqa: F811
    page = visit(page_of(five | fake_decision(2)))

    def shown(tab=page):
        picked = tab.locator("#pick-client option:checked").inner_text()
        assert tab.inner_text("#client-answer h3 bdi") == picked
        return picked, tab.locator("#pick-baseline").input_value()

    page.click("#grid > summary")
    page.locator(".grid").first.get_by_role("link", name="d").click()
    page.select_option("#pick-client", label="b")
    page.select_option("#pick-baseline", label="Local")
    page.get_by_role("link", name="Tuning").click()
    page.reload()
    assert shown() == ("b", "Local")
    (tab := page.context.new_page()).goto(page.url)
    assert shown(tab) == ("b", "Local") and tab.is_visible("#client-answer")
    for expected in [("b", "Local"), ("b", "Local fair"), ("d", "Local fair")]:
        page.go_back()
        assert shown() == expected
    page.goto("data:text/html,elsewhere")
    page.go_back()
    assert shown() == ("d", "Local fair")


def test_every_clients_best_option_is_drawn(visit):
    page = visit(page_of(fake_study(clients=8)))
    named = []
    for place in range(8):
        page.select_option("#pick-client", index=place)
        named.append(page.inner_text("#client-picture .best bdi"))
        text = page.inner_text("#client-answer")
        assert f" {named[-1]}: accuracy" in text
        for figures in page.locator("#client-picture .best .track + small").all_inner_texts():
            assert figures[2:] in text
    assert any("(cluster)" in name for name in named)


def test_a_print_has_every_table_whole_and_every_fold_open(visit):
    tables = fake_study(clients=3, attributes=3, methods=3) | fake_decision(3)
    tables["tuning"], tables["convergence"] = tables["tuning"][:0], tables["convergence"][:0]
    page = visit(page_of(tables))
    page.evaluate("document.getElementById('pick-more').click()")
    assert page.locator(".grid").count() == 4
    assert unprinted(page) == []
    page.add_style_tag(content=".sites { min-width: 300cm } .every-site { overflow: auto }")
    assert unprinted(page), "a table that is cut off must be noticed"


def test_picking_a_client_shows_its_options(five, visit, tmp_path):  # noqa: F811
    Image.new("RGB", (1500, 900), "white").save(png := tmp_path / "fig02.png")
    figure = FigureSpec("fig02", "labels", "income", "A title", "A caption.", ())
    claim = {"dataset": "income", "claim": "C1", "statistic": "share", "statement": "It helps."}
    findings = pd.DataFrame(
        {**claim, "rule": ["sign", "interval"], "value": 0.9, "outcome": ["holds", "unclear"]}
    )
    runs = five["runs"].assign(target_missed=five["runs"]["method"] == "method 2")
    page = visit(page_of(five | {"findings": findings, "runs": runs}, [(figure, png)]))
    answer, rows = (
        page.locator("#client-answer"),
        page.locator("#client-options table:first-child tbody tr"),
    )
    assert "2 of 3 federations are clearly better" in answer.inner_text()

    page.select_option("#pick-client", label="b")
    assert "No federation is clearly better" in answer.inner_text()
    assert rows.count() == 5
    for part in ("Method 2 on age", "target missed", "Trade-off", "✗ +0.040", "+0.020 to +0.060"):
        assert part in rows.nth(3).inner_text()
    page.check("#pick-more")
    assert "Selection rate" in page.text_content("#client-options")
    page.select_option("#pick-baseline", label="Local")
    assert "Every federation is clearly worse" in answer.inner_text()

    overview = page.locator(".grid").first
    assert overview.locator("tbody tr").nth(3).inner_text().split()[2:] == ["✗", "✗", "?"]
    overview.get_by_role("link", name="d").click()
    assert "no test rows in group old" in rows.last.inner_text()
    assert page.locator("#claims .badge").all_inner_texts() == ["✓ holds", "○ unclear"]
    assert fits(page)
    page.click(".enlarge")
    assert page.locator("dialog img").bounding_box()["width"] == 1500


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
    assert page.locator("script").count() == 3
    assert fits(page)


def test_the_answers_can_be_read_without_javascript(five, visit):  # noqa: F811
    page = visit(page_of(five), java_script_enabled=False)
    assert not page.is_visible("#picker")
    assert "2 of 3 federations are clearly" in " ".join(" ".join(sheets(page, "A4")).split())
    page.click("text=Every client’s answer in words")
    assert "2 of 3 federations are clearly better" in page.inner_text("#client")


def test_two_hundred_clients_with_six_attributes_stay_small(visit):
    text = page_of(fake_study(clients=200, attributes=6, methods=1))
    assert len(text) < 2_500_000
    page = visit(text)
    page.select_option("#pick-client", label="site 200")
    assert page.locator("#client-options table:first-child tbody tr").count() == 10
    assert fits(page)


@pytest.mark.parametrize("size", [2, 12, 40])
def test_a_sites_page_is_one_sheet_and_the_statisticians_another(visit, size):
    """The print shrinks as a page fills, so each size is tried."""
    long, is_full = "Hospital " * size, size == 40
    groups = [f"{long}{i}" for i in range(size)]
    row = ROW | {"client": long, "objective": long, "measure": "cost_weighted_accuracy"}
    row |= {"caught_joined": 150, "false_alarms_joined": 30, "gap_joined": 0.3}
    if is_full:
        row |= CURRENT | {
            "current_score": long,
            "guessing": 0.77,
            "gain": -0.02,
            "small_groups": "a",
        }
        row |= {"gap_low_joined": 0.2, "limit_cost_alone": 0.1, "evidence": "borrowed"}
        row |= {"verdict": "unclear", "reason": "too_uncertain", "fairness": "equalised_odds"}
    assessment = replace(
        fake_assessments([long], groups)[long],
        result=ClientResult.from_record(row),
        validation=fake_validation(("alone", "joined", long, "federation"), groups),
    )
    study = {"table": {"label": "y", "time": "t", "horizon": 5, "weight": "w"}}
    study["pages"] = {"title": long, "outcome_name": long, "unit": "hospital admissions"}
    findings = [Finding(check="any", problem=long * 2, remedy="")] * (size // 8)
    page = visit(site.render(assessment, study, findings, synthetic=is_full))
    assert fits(page)
    for paper in PAPERS:
        _, second = sheets(page, paper)
        assert second.startswith("For the statistician")
    assert unprinted(page) == []
