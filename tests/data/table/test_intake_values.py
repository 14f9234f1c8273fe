"""Numbers with limits and units, codes, repeated people, and sites that disagree."""

import numpy as np
import pandas as pd
import pytest
from own_data import patients, read, warned, warnings_of

from fedbenefit.cli import main
from fedbenefit.config.loading import validate
from fedbenefit.core.errors import UserError
from fedbenefit.data.attributes import assign_groups
from fedbenefit.data.table.flags import ReadFlags
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile
from fedbenefit.pipeline.plan import Plan
from fedbenefit.predictor import Predictor

# Sorted by site, as the typed rows are.
FRAME = patients(180, ("A", "B", "C")).sort_values("site", kind="stable", ignore_index=True)
AT_C = FRAME["site"] == "C"
SHORT = FRAME.assign(sex=FRAME["sex"].mask(AT_C, FRAME["sex"].str[0].str.upper()))
SAME = {"sex": {"male": ["M"], "female": ["F"]}}
WHOLE = np.arange(180) % 40 + 1


def test_a_missing_code_says_where_it_struck():
    frame = FRAME.assign(visits=WHOLE, ill=FRAME["ill"].mask(FRAME.index < 3, "9"))
    found = read(frame, missing=["9"], drop_incomplete=True)[1]
    assert warned(found, "'9' as missing", "the label 'ill'", "'visits' (5 rows)", "COLUMN=CODE")
    rows, _ = read(frame, missing_by_column={"ill": ["9"]}, drop_incomplete=True)
    assert rows["visits"].notna().all()


def test_one_rule_gives_one_warning():
    codes = np.resize(["1", "1.0", "2", "?", "2.0"], 180)
    found = read(FRAME.assign(a=codes, b=codes), columns={"a": "category"})[1]
    assert sum("'?'" in warning for warning in warnings_of(found)) == 1
    assert warned(found, "'a' (36 rows)", "'b' (36 rows)") and not warned(found, "as one value")


def test_people_who_repeat_are_pointed_out():
    frame = FRAME.assign(patient_id=[f"P{i // 3}" for i in range(180)], ward_no=WHOLE % 3)
    ignored = {"patient_id": "ignore", "ward_no": "ignore"}
    found = read(frame, columns=ignored)[1]
    assert warned(found, "120 rows", "--person patient_id") and not warned(found, "ward_no")
    assert not warned(read(frame, person="patient_id")[1], "--person")


@pytest.mark.parametrize("kind", ["ignore", "number"])
def test_another_identifier_is_a_person_only_if_its_rows_share_a_trait(kind):
    def is_person(frame):
        found = read(frame.assign(visitor_id=np.arange(180) // 3), columns={"visitor_id": kind})[1]
        return warned(found, "--person visitor_id")

    assert not is_person(FRAME.assign(region=FRAME["site"] + " county"))
    assert is_person(FRAME.assign(sex=FRAME["sex"][::3].repeat(3).to_numpy()))


def test_numbering_each_site_from_one_repeats_nobody_even_with_a_slip():
    numbers = np.arange(180) % 60
    numbers[1] = 0
    found = read(FRAME.assign(student=numbers), columns={"student": "ignore"})[1]
    assert not warned(found, "--person")


def test_a_person_repeats_from_one_file_to_the_next(tmp_path):
    frame = FRAME.assign(patient_id=[f"P{i // 2}" for i in range(180)])
    for year in (0, 1):
        frame[year::2].to_csv(tmp_path / f"{year}.csv", index=False)
    assert warned(read(tmp_path, columns={"patient_id": "ignore"})[1], "90 rows", "--person")


STUDENTS = "oulad_students --client region --label final_result --positive Pass,Distinction"


@pytest.mark.parametrize(
    ("command", "repeats"),
    [
        ("fractures --client site_id --label fracture --ignore sub_id,phy_id", False),
        ("exams --client school --label normexam --outcome number --ignore student,sex", False),
        (STUDENTS, True),
        (f"{STUDENTS} --ignore id_student", True),
    ],
)
def test_real_people_repeat_only_where_they_do(real_data, tmp_path, capsys, command, repeats):
    name, *options = command.split()
    file = real_data / "consortia" / f"{name}.csv"
    assert main(["decide", str(file), *options, f"--out={tmp_path}", "-n"]) == 0
    assert ("--person" in capsys.readouterr().out) == repeats


def test_a_limit_is_the_number_at_its_edge():
    frame = FRAME.assign(crp=np.where(WHOLE < 25, "<25", WHOLE.astype(str)))
    rows, found = read(frame)
    assert rows["crp"].tolist() == pytest.approx(np.maximum(WHOLE, 25))
    assert (rows["crp"] < 25).tolist() == (WHOLE < 25).tolist()
    assert warned(found, "'crp'", "'<25' is 25")
    assert read(frame, same={"crp": {"12.5": ["<25"]}})[0]["crp"].min() == 12.5
    assert read(frame, missing=["25"])[0]["crp"].isna().tolist() == (WHOLE == 25).tolist()


@pytest.mark.parametrize("oldest", ["> 79", "≥80", "80+"])
def test_the_oldest_stay_in_their_group(oldest):
    frame = FRAME.assign(age=FRAME["age"].astype(str).mask(FRAME["age"] > 79, oldest))
    rows, found = read(frame, sensitive=["age:65"])
    groups = assign_groups(rows, found.overlay["attributes"])[0]["age"]
    assert groups.tolist() == (FRAME["age"] >= 65).tolist() and not warned(found, "either side")
    assert warned(read(frame, sensitive=["age:65:85"])[1], oldest, "either side of 85")


def test_a_far_code_in_an_attribute_is_pointed_out():
    frame = FRAME.assign(age=FRAME["age"].mask(FRAME.index < 5, 999))
    assert warned(read(frame, sensitive=["age:65"])[1], "'age'", "has 999", "--missing")


@pytest.mark.parametrize("unit", [" kg", "kg", " mg/dL", " °C", " kg/m2"])
def test_one_unit_makes_numbers_and_two_a_warning(unit):
    weight = pd.Series([f"{value}{unit}" for value in WHOLE])
    assert read(FRAME.assign(weight=weight))[0]["weight"].tolist() == WHOLE.tolist()
    mixed = FRAME.assign(weight=weight.mask(AT_C, weight.str.replace(unit, " lb")))
    assert warned(read(mixed)[1], "'weight'", "mixes the units")
    with pytest.raises(UserError, match="mixes the units"):
        read(mixed, columns={"weight": "number"})


def test_a_unit_in_one_cell_is_a_stray_word():
    with pytest.raises(UserError, match="has '1o'"):
        read(FRAME.assign(x=["1o", *map(str, WHOLE[1:])]))


@pytest.mark.parametrize(
    "values",
    [
        ["008.45", "250.01", "401.9"],
        ["0-35", "35-55", "55<="],
        ["<30", ">30", "NO"],
        ["<=50K", ">50K"],
        ["1A", "2A", "3A"],
        ["1st", "2nd", "3rd"],
        ["2 years", "3 years", "4 years", "never"],
        ["1+", "2+", "3+"],
    ],
)
def test_codes_and_bands_are_categories(values):
    rows, _ = read(FRAME.assign(x=np.repeat(np.resize(values, 60), 3)))
    assert set(rows["x"].cat.categories) == set(values)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME.assign(age=FRAME["age"].mask(AT_C, FRAME["age"] * 12)), "times larger at C"),
        (FRAME.assign(cost=FRAME["cost"].mask(AT_C)), "'cost' is empty or constant at C"),
        (
            FRAME.assign(age=FRAME["age"].mask(AT_C, 1), cost=WHOLE),
            "'age' is empty or constant at C",
        ),
        (FRAME.assign(ward=FRAME["ward"].mask(AT_C)), "'ward' is empty or constant at C"),
        (SHORT, "'F' and 'M' at C. If they mean the same, merge them. Use --same"),
    ],
)
def test_a_site_that_disagrees_is_named(frame, words):
    (new,) = (w for w in warnings_of(read(frame)[1]) if " at C" in w)
    assert words in new


def test_milder_cases_and_a_rare_flag_are_no_disagreement():
    burnt = np.random.default_rng(0).exponential(12, 180) / np.where(AT_C, 2.5, 1)
    frame = FRAME.assign(burnt=burnt, rare=((WHOLE < 5) & ~AT_C) * 1)
    assert not warned(read(frame)[1], " at C")
    assert warned(read(frame.assign(rare=((WHOLE < 20) & ~AT_C) * 1))[1], "'rare'", " at C")


def test_two_decimal_marks_in_a_column_are_asked_about():
    lab = WHOLE / 8 + 1.001
    text = np.where(AT_C, [f"{v:.2f}".replace(".", ",") for v in lab], [f"{v:.3f}" for v in lab])
    with pytest.raises(UserError, match=r"'lab' .* '1\.126' .* decimals or thousands.*--decimal"):
        read(FRAME.assign(lab=text))
    rows = read(FRAME.assign(lab=text), decimal=".")[0]
    assert rows["lab"].tolist() == pytest.approx(lab, abs=0.006)
    everywhere = np.resize(["1.234", "2,5"], 180)
    assert set(read(FRAME.assign(lab=everywhere), decimal=",")[0]["lab"]) == {1234, 2.5}


def test_spellings_are_merged_from_the_flag_and_at_a_node(tmp_path):
    SHORT.to_csv(file := tmp_path / "data.csv", index=False)
    asked = {"same": ["sex=male:M,female:F"], "label": "ill"}
    assert ReadFlags.of(asked).load(file, ReadOptions())[1].same == SAME
    assert read(SHORT, same=SAME)[0]["sex"].tolist() == FRAME["sex"].tolist()
    site = NodeConfig(client="C", data=str(file), options={"same": ["sex=male:man"]})
    sex = OwnFile(site, asked).read().table.column("sex", "")
    assert sex.text.take(sex.codes).to_pylist() == FRAME["sex"].tolist()
    with pytest.raises(UserError, match="COLUMN=KEPT:OTHER"):
        ReadFlags(same=["sex=M"]).load(file, ReadOptions())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"same": {"sex": {"male": ["Mr"]}}}, "has no 'Mr'"),
        ({"same": {"sex": {"male": ["M"], "M": ["F"]}}}, "twice"),
        ({"same": SAME, "drop": {"sex": ["M"]}}, "merges 'M'"),
    ],
)
def test_a_mistaken_merge_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        read(SHORT, **options)


def test_a_saved_model_reads_as_its_study_did():
    frame = SHORT.assign(weight=[f"{value} kg" if value > 5 else "<5 kg" for value in WHOLE])
    rows, found = read(frame, same=SAME | {"site": {"B": ["A"]}})
    reading = Plan(validate(found.overlay)).reading
    assert reading["same"] == SAME
    encoding = [
        {"column": "sex", "kind": "category", "levels": ["female", "male"]},
        {"column": "weight", "kind": "number", "offset": 20, "scale": 12, "fill": 20},
    ]
    clean = Predictor(None, encoding, reading)._clean
    pd.testing.assert_frame_equal(clean(frame), rows[["sex", "weight"]])
    with pytest.raises(UserError, match="'weight' is in 'lb'"):
        clean(frame.assign(weight="180 lb"))
