"""Ordinary files give the clean file's rows, or a message that names the cause."""

from itertools import product

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from own_data import patients, read, warned

from fedbenefit.cli import main
from fedbenefit.config.loading import load_study
from fedbenefit.core.charsets import decode
from fedbenefit.core.errors import UserError
from fedbenefit.data.columns import LABEL
from fedbenefit.data.table import limits
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile

FRAME = patients()
CSV = FRAME.to_csv(index=False)
HEADER, FIRST, *REST = CSV.splitlines(keepends=True)
CLEAN = read(FRAME)[0]

SAME = {
    "plain": CSV,
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "sep line": "sep=|\n" + FRAME.to_csv(index=False, sep="|"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "titles": "Export, of ill patients\n\n" + CSV,
    "empty rows": HEADER + "\n" + FIRST + ",,,,,,\n  \n" + "".join(REST) + "\n\n",
    "header again": HEADER + FIRST + HEADER + "".join(REST),
    "notes": HEADER + "# checked, twice\n" + FIRST + "".join(REST) + "Source: records\n",
    "trailing commas": CSV.replace("\n", ",\n"),
    "spaces": CSV.replace(",", " , ").replace("B ,  east", "B, east"),
    "case": HEADER + FIRST.upper() + "".join(REST),
    "typography": CSV.replace("Mary's", "Mary’s", 1).replace(",male,", ",male.,", 1),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "missing words": FRAME.to_csv(index=False, na_rep="N/A"),
    "column order": FRAME.iloc[:, ::-1].to_csv(index=False),
    "index of pandas": FRAME.to_csv(),
    "row names of R": FRAME.to_csv(index_label=False),
    "rows commented out": HEADER + "#" + FIRST + "# " + FIRST + FIRST + "".join(REST),
    "long comment": HEADER + "# a, b, c, d, e, f, g, h\n" + FIRST + "".join(REST),
    **{mark: FRAME.to_csv(index=False, na_rep=mark) for mark in ("#DIV/0!", ".a", ".Z", "._")},
    "plus and minus": FRAME.replace({"ill": {"yes": "+", "no": "-"}}).to_csv(index=False),
    "money": FRAME.assign(cost=FRAME.cost.map("${:,.2f}".format, "ignore")).to_csv(index=False),
}


def save(folder, content, name="data.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, change=None):
    book = openpyxl.Workbook()
    book.active.append(["Patients"])
    for row in [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    book.create_sheet("About", 0).append(["Exported", "today"])
    if change:
        change(book, book["Sheet"])
    book.save(folder / "data.xlsx")
    return folder / "data.xlsx"


@pytest.mark.parametrize("name", SAME)
def test_another_spelling_of_the_file_gives_the_same_rows(tmp_path, name):
    pd.testing.assert_frame_equal(read(save(tmp_path, SAME[name]))[0], CLEAN)


def test_other_formats_give_the_same_rows(tmp_path):
    FRAME.to_parquet(tmp_path / "data.parquet")
    for file in (tmp_path / "data.parquet", workbook(tmp_path)):
        pd.testing.assert_frame_equal(read(file)[0], CLEAN)


def test_each_file_of_a_folder_may_have_its_own_habits(tmp_path):
    (a, first), (b, second), (c, third) = FRAME.set_index("site").groupby("site")
    first.to_csv(tmp_path / f"{a}.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    second.iloc[:, ::-1].rename(columns=str.upper).to_excel(tmp_path / f"{b}.xlsx", index=False)
    third.to_parquet(tmp_path / f"{c}.parquet", index=False)
    save(tmp_path, "About", "README.md")
    rows, found = read(tmp_path, client=None)
    pd.testing.assert_frame_equal(rows, CLEAN)
    assert warned(found, "Not read", "README.md")
    third.drop(columns="age").to_parquet(tmp_path / f"{c}.parquet", index=False)
    with pytest.raises(UserError, match=r"has the column 'age', but Zürich\.parquet does not"):
        read(tmp_path, client=None)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("titles", "1 row at the top"),
        ("empty rows", "Lines 2, 4, 5, 125, 126: Skipped 5 empty rows"),
        ("header again", "Line 3: Skipped 1 repeat of the header"),
        ("notes", "2 notes"),
        ("row names of R", "R's row name"),
        ("rows commented out", "Lines 2, 3: Skipped 2 rows commented out"),
        ("windows", "Windows-1252"),
        ("case", "'Zürich' and 'ZÜRICH' as one value"),
        ("missing words", "'N/A' as missing"),
    ],
)
def test_what_was_skipped_or_assumed_is_said(tmp_path, name, words):
    assert warned(read(save(tmp_path, SAME[name]))[1], words)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (CSV.replace(",", " "), "no header"),
        (CSV.replace("ill", "ills"), "Did you mean 'ills'"),
        (CSV.replace("ward", "AGE "), "'AGE' is taken in data.csv"),
        (
            "Title\n" + HEADER + "\nNO,old,male,1,A,1,no\n" + FIRST * 9,
            "line 4 of data.csv has 'old'",
        ),
        (CSV + "NO,1,male,1,B, east,1,no\n", "Line 122 of data.csv has 8 cells"),
        (HEADER + 'NO,1,male,1,"A,1,no\n' + CSV, "Line 2 of data.csv opens a quote"),
        (CSV + "Total,,,9000,,,\n", "no label in 1 row, first at line 122"),
        (CSV + "NO,1,ma", "no label in 1 row, first at line 122"),
        (CSV + "NO,1,male,1,A,1,yse\n", "rarest is 'yse', at line 122"),
        (CSV.replace("male", "ma\0le"), "NUL bytes"),
        ((HEADER + FIRST).encode() + "".join(REST).encode("cp1252"), "only partly UTF-8"),
        (CSV.encode("utf-16-le"), "utf-16-le without a byte order mark"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"$FL2 cut off", "cannot be read as a file of SPSS"),
        (b"<stata_dta> cut off", "cannot be read as a file of Stata"),
        (HEADER + FIRST + 'NO,1,male,1,A,1,"no\n' + FIRST * 3, "Line 3 of data.csv opens a quote"),
        (HEADER + 'NO,1,male,1,"A,1,no\n' * 2 + FIRST, "Line 2 of data.csv opens a quote"),
        (b"PAR1 cut off", "damaged Parquet"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(save(tmp_path, content))


def test_an_open_decimal_mark_is_asked_for(tmp_path):
    file = save(tmp_path, FRAME.assign(cost=["1.234", "56"] * 60).to_csv(index=False, sep=";"))
    with pytest.raises(UserError, match=r"line 2 .* '1\.234'.*--decimal"):
        read(file)
    assert set(read(file, decimal=",")[0]["cost"]) == {1234, 56}
    assert set(read(file, decimal=".")[0]["cost"]) == {1.234, 56}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_short_tables_of_accents_and_signs_are_decoded_exactly(encoding):
    values = ["São João", "Añasco", "ÅÄÖ", "€5", "£3", "±2°", "Mary’s"]
    for first, second, mark in product(values, values, ",;|"):
        text = f"site{mark}y\n{first}{mark}0\n{second}{mark}1\n"
        assert decode(text.encode(encoding), "data.csv")[0] == text


def test_another_encoding_can_be_stated(tmp_path):
    file = save(tmp_path, patients(sites=("Омск", "Тула")).to_csv().encode("cp1251", "replace"))
    assert "Омск" in read(file, encoding="cp1251")[1].summary
    file = save(tmp_path, CSV.encode("utf-16-le"))
    pd.testing.assert_frame_equal(read(file, encoding="utf-16-le")[0], CLEAN)


def test_a_workbook_does_not_lose_values_silently(tmp_path):
    with pytest.raises(UserError, match=r"Cell B5 .* formula without a stored result"):
        read(workbook(tmp_path, lambda _, sheet: sheet.cell(5, 2, "=1+1")))
    twice = workbook(tmp_path, lambda book, sheet: book.copy_worksheet(sheet))
    with pytest.raises(UserError, match="several sheets"):
        read(twice)
    assert len(read(twice, sheet="sheet copy")[0]) == len(FRAME)
    hidden = workbook(tmp_path, lambda _, sheet: sheet.row_dimensions.group(4, 5, hidden=True))
    rows, found = read(hidden)
    assert len(rows) == len(FRAME) and warned(found, "2 hidden or filtered rows")
    merged = read(workbook(tmp_path, lambda _, sheet: sheet.merge_cells("A3:A5")))[0]
    assert (merged["__client__"] == "Zürich").sum() == 42


@pytest.mark.parametrize("limit", ["BYTES", "ROWS", "CELLS", "COLUMNS", "CLIENTS", "CATEGORIES"])
def test_each_limit_is_enforced(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(UserError, match="the limit is 2"):
        read(save(tmp_path, CSV))


CODED = FRAME.assign(sex=(FRAME.sex == "male") + 1, ill=(FRAME.ill == "yes") + 0)
LABELS = {"sex": {1: "female", 2: "male"}, "ill": {0: "no", 1: "yes"}}


def write_package(frame, file):
    if file.suffix == ".dta":
        cost = frame.cost.astype(object).where(frame.cost.notna(), "a")
        write, declared = pyreadstat.write_dta, {"missing_user_values": {"cost": ["a"]}}
    else:
        cost, write = frame.cost.fillna(-9), pyreadstat.write_sav
        declared = {"missing_ranges": {"cost": [-9]}, "compress": file.suffix == ".zsav"}
    write(frame.assign(cost=cost), file, variable_value_labels=LABELS, **declared)


def test_stata_and_spss_files_give_their_labels_and_missing_values(tmp_path):
    sites = CODED.groupby("site")
    for (site, rows), suffix in zip(sites, (".dta", ".sav", ".zsav"), strict=True):
        write_package(rows.drop(columns="site"), tmp_path / (site + suffix))
    pd.testing.assert_frame_equal(read(tmp_path, client=None)[0], CLEAN)


@pytest.mark.parametrize(
    "write",
    [pyreadstat.write_por, pyreadstat.write_xport, lambda f, to: f.to_stata(to, write_index=False)],
)
def test_portable_and_old_files_are_known_by_their_content(tmp_path, write):
    frame = patients(sites=("A", "B")).drop(columns="ward")
    write(frame, tmp_path / "data")
    rows = read(tmp_path / "data")[0].rename(columns=str.lower)
    pd.testing.assert_frame_equal(rows, read(frame)[0])


def test_a_partly_labelled_column_keeps_its_numbers(tmp_path):
    labels = LABELS | {"age": {99: "refused"}}
    frame = CODED.assign(age=[99, *FRAME.age[1:]])
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    rows, found = read(tmp_path / "a.sav")
    assert sorted(rows.age) == sorted(frame.age)
    assert warned(found, "'age'", "99 is 'refused'", "--missing")


def test_a_leading_hash_is_not_always_a_comment(tmp_path):
    frame = FRAME.assign(sex=["#NULL!"] * 7 + list(FRAME.sex[7:])).set_index("sex")
    frame.to_excel(tmp_path / "a.xlsx", merge_cells=False)
    rows = read(tmp_path / "a.xlsx")[0]
    assert (len(rows), rows.sex.isna().sum(), rows.sex.nunique()) == (120, 7, 2)
    assert len(read(save(tmp_path, patients(sites=("#1", "#2")).to_csv(index=False)))[0]) == 120


def test_a_quoted_note_may_have_lines_and_commas(tmp_path):
    frame = FRAME.assign(ward=["a, b, c, d,\ne, f, g, h", *FRAME.ward[1:]])
    rows = read(save(tmp_path, frame.to_csv(index=False)))[0]
    pd.testing.assert_frame_equal(rows, read(frame)[0])


def test_further_header_rows_can_be_skipped(tmp_path):
    extra = "Where?,Age?,Sex?,Cost?,Ward?,Zip?,Ill?\nq1,q2,q3,q4,q5,q6,q7\n"
    file = save(tmp_path, HEADER + extra + FIRST + "".join(REST))
    with pytest.raises(UserError, match="--extra-headers"):
        read(file)
    rows, found = read(file, extra_headers=2)
    pd.testing.assert_frame_equal(rows, CLEAN)
    assert warned(found, "Skipped 2 more")


@pytest.mark.parametrize(("yes", "no"), [("x", "-"), ("NA", "EU"), ("alt", "null"), ("F", "N")])
def test_two_classes_that_look_like_one_are_settled_by_naming_the_positive(yes, no):
    frame = FRAME.replace({"ill": {"yes": yes, "no": no}})
    with pytest.raises(UserError, match="--positive"):
        read(frame)
    pd.testing.assert_frame_equal(read(frame, positive=yes)[0], CLEAN)


def test_a_gap_among_two_classes_stays_a_gap():
    for values in (["+", "-", "NA"], ["yes", "no", "-"]):
        with pytest.raises(UserError, match="no label in 40 rows"):
            read(FRAME.assign(ill=values * 40), positive=values[0])


def test_an_option_that_fits_no_file_gets_a_warning(tmp_path):
    options = {"sheet": "Sheet", "encoding": "utf-8", "decimal": "."}

    def unused(path):
        found = read(path, **options)[1]
        return [key for key in options if warned(found, key, "no effect")]

    assert unused(save(tmp_path, CSV)) == ["sheet"]
    assert unused(workbook(tmp_path)) == ["encoding", "decimal"]
    assert unused(tmp_path) == []


def test_a_node_reads_a_stata_file_and_lets_no_server_skip_its_rows(tmp_path):
    write_package(CODED, tmp_path / "a.dta")
    site = NodeConfig(client="a", data=str(tmp_path / "a.dta"))
    assert OwnFile(site, {"label": "ill"}).read().rows[LABEL].tolist() == CODED.ill.tolist()
    with pytest.raises(UserError, match="--extra-headers at the node"):
        OwnFile(site, {"label": "ill", "extra_headers": 1})


def test_a_node_with_only_minus_signs_has_only_negatives(tmp_path):
    site = NodeConfig(client="a", data=str(save(tmp_path, FRAME.assign(ill="-").to_csv())))
    rows = OwnFile(site, {"label": "ill", "positive": ["+"]}).read().rows
    assert rows[LABEL].tolist() == [0] * 120


def test_the_command_takes_extra_headers_and_a_repeated_positive(tmp_path, capsys):
    header, rows = FRAME.assign(ill=[0, 1, 2, 3] * 30).to_csv(index=False).split("\n", 1)
    file = save(tmp_path, f"{header}\na,b,c,d,e,f,g\n{rows}")
    options = "--client site --label ill --positive 1 --positive 2 --extra-headers 1 --dry-run"
    assert main(["decide", str(file), "--out", str(tmp_path / "out"), *options.split()]) == 0
    assert "positive: 1 and 2 (50.0%)" in capsys.readouterr().out


STUDY = """\
name: 01
source: table
datasets: [data]
attributes: [{name: on, groups: {yes: [1.10, NULL], 2024-01-02: [010]}}]
table:
  path: ../Süd.csv
  label: y
  positive: yes
  columns: {null: number, 1e3: category}
  objectives: {NO: on}
  drop_incomplete: yes
settings: {mine: {use: "own/mine.py:Mine"}}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_keeps_names_as_text_and_paths_beside_it(tmp_path, encoding):
    study = load_study(save(tmp_path, STUDY.replace("\n", "\r\n").encode(encoding), "s.yaml"))
    assert study.name == "01"
    assert study.attributes[0].groups == {"yes": ["1.10", "NULL"], "2024-01-02": ["010"]}
    assert (study.table.positive, study.table.objectives) == ("yes", {"NO": "on"})
    assert list(study.table.columns) == ["null", "1e3"]
    assert study.table.drop_incomplete
    assert study.table.path == str(tmp_path.parent / "Süd.csv")
    assert study.settings["mine"].use == f"{tmp_path}/own/mine.py:Mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY.replace("  label", "\tlabel"), "line 7 .* has a tab"),
        (STUDY.replace("label: y", "label: “y”"), "curly quotes in line 7"),
        (STUDY + "name: again\n", "'name' twice, in lines 1 and 13"),
        (STUDY.replace("../Süd.csv", '"C:\\Users\\me.csv"'), "backslashes"),
        (STUDY.replace("NO: on", "NO: off"), "'off' as the objective of 'NO'"),
        (STUDY.replace("source: table\n", ""), "needs `source: table`"),
    ],
)
def test_a_faulty_study_file_is_explained(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load_study(save(tmp_path, text, "s.yaml"))
