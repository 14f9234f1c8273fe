"""Files that were once read wrongly without a word, or refused without cause."""

import csv
import re
import zipfile
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from own_data import new_rows, patients, read, rows_of_study, warned

import fedbenefit
from fedbenefit.cli import main
from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError
from fedbenefit.data.checks.spellings import spelling_findings
from fedbenefit.data.columns import CLIENT, LABEL, LINE, PERSON
from fedbenefit.data.encoding import encode
from fedbenefit.data.table import limits
from fedbenefit.decision.federation.disclosure import merged_encoding, summarise
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile

FRAME = patients()
PLAIN = patients(sites=("A", "B", "C")).drop(columns=["ward", "zip"])


def test_rows_know_their_line_in_the_file(tmp_path):
    frame = FRAME.assign(age=range(len(FRAME)))
    (tmp_path / "a.csv").write_text("A title\n\n" + frame.to_csv(index=False), encoding="utf-8")
    for data, first in ((frame, 1), (tmp_path / "a.csv", 4)):
        found = read(data, columns={"age": "number"})[1]
        assert not found.rows[CLIENT].cat.codes.diff().lt(0).any()
        assert (found.rows[LINE] == found.rows["age"] + first).all()
        assert LINE not in found.describe("flag") and LINE not in found.overlay["table"]["columns"]


def as_csv(folder, frame, **options):
    frame.to_csv(folder / "data.csv", index=False, **options)
    return folder / "data.csv"


def decided(file, *options):
    """The rows that the workflow reads from the saved study."""
    out = file.parent / "out"
    assert (
        main(["decide", str(file), "--client=site", "--label=ill", f"--out={out}", "-n", *options])
        == 0
    )
    study = load_study(out / "study.yaml")
    return rows_of_study(study)


@pytest.mark.parametrize("note", ["a," * 7 + "\n" + "b," * 7, '"x"\n' + "y" * 140_000], ids=len)
@pytest.mark.parametrize("row", [0, 119])
def test_any_valid_quoted_cell_is_read(tmp_path, note, row):
    frame, before = FRAME.assign(note="ok"), csv.field_size_limit()
    frame.loc[row, "note"] = note
    rows = read(as_csv(tmp_path, frame), columns={"note": "ignore"})[0]
    pd.testing.assert_frame_equal(rows, read(FRAME)[0])
    assert csv.field_size_limit() == before


def test_a_cell_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 100, raising=False)
    with pytest.raises(UserError, match=r"Line 2 .* over 100 characters"):
        read(as_csv(tmp_path, FRAME.assign(note="a\n" + "b" * 100)))


@pytest.mark.parametrize("padded", ["07", "007", "07.5"])
def test_one_padded_number_makes_no_codes(padded):
    rows = read(FRAME.assign(age=[padded, *map(str, FRAME.age[1:])]))[0]
    assert rows.age.min() == float(padded)


def test_codes_of_one_width_stay_codes_however_few_are_padded():
    rows = read(FRAME.assign(zip=["02134", *np.resize(["20500", "90210"], 119)]))[0]
    assert list(rows.zip.cat.categories) == ["02134", "20500", "90210"]


SPELLINGS = [["AA", "Aa", "aa"], ["250", "250.0", "250.00"]]


def coded(levels, n=120):
    return patients(n).assign(code=np.random.default_rng(1).choice(levels, n))


@pytest.mark.parametrize("levels", SPELLINGS)
def test_a_declared_category_keeps_its_spellings(tmp_path, levels):
    rows = decided(as_csv(tmp_path, coded(levels)), "--category=code")
    assert rows.code.value_counts().to_dict() == coded(levels).code.value_counts().to_dict()
    kinds = {"code": "category"}
    outlines = {name: summarise(own, kinds, 1) for name, own in rows.groupby(CLIENT, observed=True)}
    encoding = merged_encoding(outlines, kinds)
    assert encoding[0]["levels"] == levels
    new = new_rows(pd.DataFrame({"code": levels}), encoding)
    assert encode(new, encoding).onehot.ravel().tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:Column .code.")
def test_a_model_tells_kept_spellings_apart():
    frame = coded(SPELLINGS[0], 300)
    frame["ill"] = (frame.code == "Aa") ^ (np.arange(300) % 10 == 0)
    found = fedbenefit.decide(
        frame[["site", "code", "ill"]],
        client="site",
        label="ill",
        columns={"code": "category"},
        cores=1,
    )
    model = found.site_model("NO", "joined")
    assert [model.predict(pd.DataFrame({"code": [c]}))[0] for c in SPELLINGS[0]] == [0, 1, 0]


def test_a_node_keeps_the_spellings_of_a_declared_category(tmp_path):
    site = NodeConfig(client="A", data=str(as_csv(tmp_path, coded(SPELLINGS[0]))))
    file = OwnFile(site, {"label": "ill", "category": ["code"]})
    config = SimpleNamespace(kinds={"code": "category"}, attributes=[], reported_groups=[])
    assert list(file.read_for(config).rows.code.cat.categories) == SPELLINGS[0]


def test_merged_spellings_are_announced_with_the_way_to_keep_them():
    assert warned(read(coded(SPELLINGS[0]))[1], "'code'", "as one value", "--category")
    assert warned(read(coded(["250", "250.0", "V1", "V2", "V3"]))[1], "'250.0'", "--category")


def test_a_spelling_that_is_only_a_sites_habit_is_merged():
    frame = coded(["1", "2"])
    frame.loc[frame.site == "NO", "code"] += ".0"
    rows, found = read(frame, columns={"code": "category"})
    assert list(rows.code.cat.categories) == ["1", "2"] and not warned(found, "'code'")


def test_levels_that_differ_by_more_than_spelling_match_any_spelling():
    encoding = [{"column": "code", "kind": "category", "levels": ["1", "Male"]}]
    new = new_rows(pd.DataFrame({"code": ["1.0", "MALE", "male."]}), encoding)
    assert encode(new, encoding).onehot.ravel().tolist() == [0, 1, 1]


def test_a_list_of_choices_is_not_taken_for_a_decimal(tmp_path):
    file = as_csv(tmp_path, coded(["1", "2", "1,2"]))
    with pytest.raises(UserError, match=r"'code' .* has '1,2' .* separate choices"):
        read(file)
    assert read(file, columns={"code": "category"})[0].code.nunique() == 3
    assert set(read(file, decimal=",")[0].code) == {1, 2, 1.2}


@pytest.mark.parametrize("kind", ["timedelta64[us]", "duration[s][pyarrow]", object])
def test_a_duration_is_a_number_of_days(tmp_path, kind):
    frame = FRAME.assign(stay=pd.to_timedelta(FRAME.age * 6, "h").astype(kind))
    frame.to_parquet(tmp_path / "a.parquet")
    for rows in (read(frame)[0], read(tmp_path / "a.parquet")[0]):
        assert (rows.stay == rows.age / 4).all()


def test_long_identifiers_stay_apart(tmp_path):
    ids = pd.array([None, *range(10**18, 10**18 + 119)], "Int64")
    FRAME.assign(pid=ids).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", person="pid")[0][PERSON].nunique() == 120
    assert len(read(tmp_path / "a.parquet", person="pid", drop={"pid": [str(10**18)]})[0]) == 119
    with pytest.raises(UserError, match="rounded like a number"):
        read(FRAME.assign(pid=ids.to_numpy(float, na_value=np.nan)), person="pid")


def rewritten_workbook(folder, frame, change, merge=None):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.save(folder / "plain.xlsx")
    with (
        zipfile.ZipFile(folder / "plain.xlsx") as old,
        zipfile.ZipFile(folder / "a.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name).decode()))
    return folder / "a.xlsx"


def prefixed(name, xml):
    if "worksheets" not in name:
        return xml
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


def test_a_namespace_prefix_hides_no_merged_cell_or_formula(tmp_path):
    frame = FRAME.drop(columns="cost").sort_values("site", kind="stable")
    rows = read(rewritten_workbook(tmp_path, frame, prefixed, "A2:A41"))[0]
    pd.testing.assert_frame_equal(rows, read(frame)[0])
    with pytest.raises(UserError, match=r"Cell B2 .* formula"):
        read(rewritten_workbook(tmp_path, frame.assign(age="=1+1"), prefixed))


def test_formulas_that_were_stored_as_zero_are_refused(tmp_path):
    def zeros(name, xml):
        return re.sub(r"</f><v ?(/>|></v>)", "</f><v>0</v>", xml)

    def calculated(name, xml):
        return zeros(name, xml).replace('fullCalcOnLoad="1"', "")

    frame = FRAME.assign(cost="=1-1")
    with pytest.raises(UserError, match=r"Cell D2 .* formula"):
        read(rewritten_workbook(tmp_path, frame, zeros))
    assert not read(rewritten_workbook(tmp_path, frame, calculated))[0].cost.any()


def test_a_formula_may_give_empty_text(tmp_path):
    def as_text(name, xml):
        return re.sub(r'(<c r="\w+")(><f>)', r'\1 t="str"\2', xml)

    frame = FRAME.assign(cost=['=""', *FRAME.age[1:]])
    assert read(rewritten_workbook(tmp_path, frame, as_text))[0].cost.isna().sum() == 1


@pytest.mark.parametrize(
    ("write", "stored_as", "number", "text"),
    [
        (pyreadstat.write_dta, "%tdnn/dd/CCYY", 21915, "2020-01-01"),
        (pyreadstat.write_dta, "%tm", 721, "2020-02-01"),
        (pyreadstat.write_dta, "%tq", 241, "2020-04-01"),
        (pyreadstat.write_dta, "%tcHH:MM", 86_401_000, "1960-01-02 00:00:01"),
        (pyreadstat.write_xport, "E8601DN10.", 86_400, "1960-01-02 00:00:00"),
        (pyreadstat.write_xport, "MONYY7.", 21915, "2020-01-01"),
        (pyreadstat.write_sav, "MOYR8", 86_400, "1582-10-15"),
    ],
)
def test_a_date_is_known_by_its_stored_format(tmp_path, write, stored_as, number, text):
    write(PLAIN.assign(day=float(number)), tmp_path / "a", variable_format={"day": stored_as})
    rows, found = read(tmp_path / "a")
    assert "day" not in rows and warned(found, "'day'", "holds dates")
    assert set(read(tmp_path / "a", columns={"day": "category"})[0].day) == {text}


def test_a_date_out_of_range_does_not_refuse_the_file(tmp_path):
    frame = PLAIN.assign(dob=[9e11, np.nan, *[1.3e10] * 118])
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_format={"dob": "DATE11"})
    pd.testing.assert_frame_equal(read(tmp_path / "a.sav")[0], read(PLAIN)[0])


def test_a_missing_code_matches_in_single_precision(tmp_path):
    bmi = np.resize(np.float32([99.9, 27.4, 25.3, 28]), 120)
    PLAIN.assign(bmi=bmi).to_stata(tmp_path / "a.dta", write_index=False)
    for options in ({"missing_by_column": {"bmi": ["99.9"]}}, {"missing": ["99.9"]}):
        assert read(tmp_path / "a.dta", **options)[0].bmi.isna().sum() == 30


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_of_two_tables_is_refused(tmp_path, version):
    pyreadstat.write_xport(PLAIN, tmp_path / "a.xpt", file_format_version=version)
    one = (tmp_path / "a.xpt").read_bytes()
    (tmp_path / "a.xpt").write_bytes(one + one[240:])
    with pytest.raises(UserError, match="two or more tables"):
        read(tmp_path / "a.xpt")


def test_a_stray_code_leaves_the_other_labels_in_place(tmp_path):
    frame = PLAIN.assign(sex=[9, *PLAIN.sex[1:].map({"male": 1, "female": 2})], pain=PLAIN.age % 5)
    labels = {"sex": {1: "male", 2: "female"}, "pain": {0: "low", 2: "some", 4: "high"}}
    for site, own in frame.groupby("site"):
        pyreadstat.write_sav(own, tmp_path / f"{site}.sav", variable_value_labels=labels)
    rows = read(tmp_path)[0]
    assert list(rows.sex.cat.categories) == ["9", "female", "male"]
    assert (rows.pain == rows.age % 5).all()


def test_zeros_lost_at_one_site_are_found():
    frame = coded(["0117", "0042", "9604"])
    assert not spelling_findings(read(frame)[1].rows, {"code": "category"})
    lost = (frame.site == "NO") & (frame.code != "9604")
    frame.loc[lost, "code"] = frame.code.str.lstrip("0")
    (found,) = spelling_findings(read(frame)[1].rows, {"code": "category", "age": "number"})
    assert (found.column, found.client, found.rows) == ("code", "NO", lost.sum())
    assert found.lines == tuple(np.flatnonzero(lost)[:5] + 1)


def test_codes_that_one_site_has_with_and_without_zeros_are_different_codes():
    frame = coded(["01", "1", "02"])
    frame.loc[frame.site == "NO", "code"] = "1"
    assert not spelling_findings(read(frame)[1].rows, {"code": "category"})


def test_a_label_coded_otherwise_at_one_site_is_named_and_can_be_recoded(tmp_path):
    frame = FRAME.assign(ill=(FRAME.ill == "yes") * 1 + (FRAME.site == "NO"))
    for positive in (None, 1):
        with pytest.raises(UserError, match=r"1 and 2 at NO, but 0 and 1 .*label NO:1=0,2=1 "):
            read(frame, positive=positive)
    clean = read(FRAME)[0][LABEL]
    assert decided(as_csv(tmp_path, frame), "--recode-label=NO:1=0,2=1")[LABEL].equals(clean)
    assert read(frame, recode_label={"NO": {1: 0, 2: 1}})[0][LABEL].equals(clean)
    for wrong, message in (
        ({"N": {1: 0}}, "no 'N' for recoding"),
        ({"NO": {3: 0}}, "never '3' at NO"),
    ):
        with pytest.raises(UserError, match=message):
            read(frame, recode_label=wrong)


def test_a_label_of_three_classes_needs_no_recoding():
    frame = FRAME.assign(ill=(FRAME.ill == "yes") * 1 + (FRAME.site == "NO"))
    frame.loc[0, "ill"] = 2
    assert read(frame, positive=[1, 2])[0][LABEL].sum() == (frame.ill > 0).sum()


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_copied_site_is_refused_in_any_order(share):
    copy = FRAME[FRAME.site == "NO"].sample(frac=share, random_state=0).assign(site="copy")
    with pytest.raises(UserError, match=r"('NO' and 'copy'|'copy' and 'NO') hold the same rows"):
        read(pd.concat([FRAME, copy]))


@pytest.mark.parametrize("inputs", [1, 3, 6])
def test_sites_whose_rows_agree_by_chance_are_no_copies(inputs):
    draw = np.random.default_rng(inputs)
    sites = np.repeat(np.arange(44), [*np.resize([1, 2, 3, 8, 30], 40), 100, 300, 300, 2000])
    frame = pd.DataFrame(draw.integers(0, 2, (len(sites), inputs + 1))).add_prefix("x")
    assert len(
        read(
            frame.assign(site=sites),
            label="x0",
            sensitive=["x1"],
            study_keys={"sensitive_inputs": True},
        )[0]
    ) == len(sites)
