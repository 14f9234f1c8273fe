"""The reader's findings reach the tables, the pages and each driver, in that driver's words."""

import warnings

import numpy as np
import pytest
from own_data import patients

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.core.findings import DataWarning, Finding
from fedbenefit.data.columns import CLIENT, LABEL, LINE
from fedbenefit.data.stored import load_findings, save_rows
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.reader import read

FRAME = patients(sites=("A", "B", "C")).drop(columns=["ward", "zip"])
SUSPECT = FRAME.assign(pain=np.where(np.arange(120) < 3, -9, FRAME.age % 5), seen="2024-01-02")
OPTIONS = ReadOptions(client="site", label="ill")


def test_a_file_gives_rows_in_its_order_and_findings_with_their_lines(tmp_path):
    SUSPECT.to_csv(tmp_path / "a.csv", index=False)
    reading = read(tmp_path / "a.csv", OPTIONS)
    assert reading.rows[LINE].tolist() == list(range(2, 122))
    assert reading.rows[CLIENT].tolist() == SUSPECT.site.tolist()
    assert reading.rows[LABEL].tolist() == (SUSPECT.ill == "yes").tolist()
    (found,) = (finding for finding in reading.findings if finding.severity == "warning")
    assert (found.check, found.column, found.rows, found.lines) == (
        "far_code",
        "pain",
        3,
        (2, 3, 4),
    )
    save_rows(reading.rows, tmp_path / "rows.parquet", synthetic=False, findings=reading.findings)
    assert load_findings([tmp_path / "rows.parquet"]) == reading.findings


@pytest.mark.parametrize(
    ("driver", "way"),
    [
        ("flag", "--ignore 'ward id'"),
        ("keyword", "`columns={'ward id': 'ignore'}`"),
        ("key", "`ignore` in `table.columns`"),
    ],
)
def test_each_driver_words_the_remedy(driver, way):
    found = Finding(check="x", problem="A.", remedy="B.", column="ward id", option="ignore")
    assert found.worded(driver) == f"Column 'ward id': A. B. Use {way}."


def test_findings_reach_python_the_table_and_the_pages(tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = fedbenefit.decide(SUSPECT, client="site", label="ill")
    (warning,) = (each for each in caught if "has -9" in str(each.message))
    assert warning.category is DataWarning and "missing_by_column" in str(warning.message)
    checks = results.tables["data_checks"].set_index("column")
    assert checks.loc[["pain", "seen"], "severity"].tolist() == ["warning", "note"]
    report = results.save(tmp_path).read_text(encoding="utf-8")
    page = (tmp_path / "sites" / "A" / "answer.html").read_text(encoding="utf-8")
    assert "has -9" in report and "holds dates" in report
    assert "has -9" in page and "holds dates" not in page


def test_findings_say_site_as_the_pages_do(tmp_path):
    frame = FRAME.assign(who=np.arange(120) % 50)
    frame.assign(site=[None, *frame.site[1:]]).to_csv(tmp_path / "most.csv", index=False)
    frame[:3].assign(ill="no", age=1).drop(columns="site").to_csv(tmp_path / "D.csv", index=False)
    findings = read(tmp_path, OPTIONS.replace(person="who", drop_incomplete=True)).findings
    about_sites = {"incomplete_rows", "client_from_file", "few_rows", "one_class", "shared_persons"}
    assert about_sites <= {finding.check for finding in findings}
    assert not [finding for finding in findings if "client" in str(finding)]


def test_a_folder_may_ignore_a_column_that_one_file_has_but_not_one_that_none_has(tmp_path, capsys):
    (folder := tmp_path / "data").mkdir()
    for site, own in FRAME.groupby("site"):
        own = own.assign(extra=1) if site == "B" else own
        own.drop(columns="site").to_csv(folder / f"{site}.csv", index=False)
    words = ["decide", str(folder), "--label=ill", f"--out={tmp_path / 'out'}", "-n"]
    assert main([*words, "--ignore=extra"]) == 0
    assert main([*words, "--ignore=extra,agee"]) == 1
    assert "Did you mean 'age'" in capsys.readouterr().err
