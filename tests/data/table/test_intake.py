"""What is understood of a table: numbers, types, the label, the warnings."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own_data import new_rows, patients, read, rows_of_study, warned, warnings_of

from fedbenefit.config.loading import merge, validate
from fedbenefit.core.errors import UserError
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.encoding import encode, fit_encoding
from fedbenefit.data.inputs import input_roles, stated_objectives

FRAME = patients()


def numbers(*values):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=object)})
    return new_rows(frame, [{"column": "x"}])["x"].tolist()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1\u00a0234,5", "1'234"], [1234.5, 1234]),
        (["−3", "(3)", "3-", "+3", "-$3", "$ -3"], [-3, -3, -3, 3, -3, -3]),
        (["12 %", "1,5E+03", ",5"], [0.12, 1500, 0.5]),
        (['="7"', "'7", "\uff17", " 7\u200b"], [7, 7, 7, 7]),
        ([1.234, "2,5", Decimal("0.5")], [1.234, 2.5, 0.5]),
    ],
)
def test_numbers_as_people_write_them(texts, expected):
    assert numbers(*texts) == expected


@pytest.mark.parametrize(
    "texts",
    [["1,234"], ["1.2.3"], ["1-2"], ["1e999"], [np.inf], ["$1", "€1"], ["1.5", "1,5", "1.234"]],
)
def test_what_is_no_clear_number_is_refused(texts):
    with pytest.raises(UserError, match="Column 'x'"):
        numbers(*texts)


@settings(deadline=None, max_examples=60)
@given(st.lists(st.text("0123456789.,-+e%()$ '", max_size=7), min_size=1, max_size=30))
def test_any_text_is_read_or_refused(texts):
    try:
        assert not np.isinf(numbers(*texts)).any()
    except UserError as error:
        assert "Column 'x'" in str(error)


def test_types_roles_and_objectives():
    frame = FRAME.assign(
        patient_id=np.arange(120) * 7,
        name=[f"Person {i}" for i in range(120)],
        seen=pd.Timestamp("2024-01-02"),
        blank=None,
    )
    rows, found = read(frame, objectives={"no": "SEX"}, columns={"AGE": "category"})
    study = validate(found.overlay)
    roles = {"age": "category", "cost": "standard", "ward": "category", "zip": "category"}
    assert input_roles(study, "data") == roles
    assert input_roles(study, "data", "onehot")["cost"] == "bins"
    assert "sex" in input_roles(validate(found.overlay | {"sensitive_inputs": True}), "data")
    assert stated_objectives(study, "data") == {"no": "sex"}
    assert "sex (stated)" in found.describe("flag")
    assert list(rows["zip"].cat.categories) == ["01234", "20500"]
    reasons = {
        "patient_id": "an identifier",
        "name": "free text",
        "seen": "dates",
        "blank": "empty",
    }
    assert all(warned(found, repr(name), reason) for name, reason in reasons.items())


@pytest.mark.parametrize(
    ("values", "positive", "expected"),
    [
        ([1, 1, 0], None, [1, 1, 0]),
        ([True, True, False], "1", [1, 1, 0]),
        (["1.0", "Y", "no"], None, [1, 1, 0]),
        (["yes", "yes", "no"], "NO", [0, 0, 1]),
        (["paid", "paid", "late"], None, [0, 0, 1]),
        (["low", "mid", "high"], "High", [0, 0, 1]),
    ],
)
def test_the_positive_label(values, positive, expected):
    rows, _ = read(FRAME.assign(site=np.repeat(["a", "b"], 60), ill=values * 40), positive=positive)
    assert rows[LABEL].tolist() == expected * 40


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"ill": "yes"}, {}, "one class"),
        ({"ill": np.arange(120)}, {}, "120 different values"),
        ({}, {"positive": "yess"}, "Did you mean 'yes'"),
        ({"site": "one"}, {}, "at least two"),
        ({"sex": "male"}, {}, "one group"),
        ({}, {"sensitive": ["age"]}, r"Say where to cut it .* 'age:\d+:\d+'"),
        ({}, {"sensitive": ["age:old"]}, "must be numbers"),
        ({}, {"sensitive": ["age:50:30"]}, "ascending"),
        ({}, {"sensitive": ["age:500"]}, "leaves one group"),
        ({}, {"sensitive": ["ill"]}, "as an attribute, but it is the label"),
        ({}, {"objectives": {"Zurich": "sex"}}, "Did you mean 'Zürich'"),
        ({}, {"objectives": {"NO": "age"}}, "not a sensitive attribute"),
        ({}, {"columns": dict.fromkeys(["age", "cost", "ward", "zip"], "ignore")}, "No column"),
    ],
)
def test_a_mistake_is_named(change, options, message):
    with pytest.raises(UserError, match=message):
        read(FRAME.assign(**change), **options)


def test_rows_without_a_label_are_skipped_only_on_request():
    frame = FRAME.assign(ill=FRAME["ill"].mask(FRAME.index < 2))
    with pytest.raises(UserError, match="no label in 2 rows"):
        read(frame)
    rows, found = read(frame, drop_incomplete=True)
    assert len(rows) == 118 and warned(found, "Skipped 2 rows without a label")


def test_a_column_that_the_study_does_not_name_is_an_error():
    with pytest.raises(UserError, match="what to do with 'new'"):
        rows_of_study(validate(read(FRAME)[1].overlay), FRAME.assign(new=1))


def test_columns_that_give_something_away_are_named():
    frame = patients(600)
    noise = np.random.default_rng(1).random(600)
    frame["title"] = frame["sex"].map({"male": "Mr", "female": "Ms"})
    frame["noise"] = np.where(noise < 0.05, -9, np.ceil(5 * noise))
    found = read(frame)[1]
    assert warned(found, "'title'", "gives away the attribute 'sex'")
    assert sum("gives away" in warning for warning in warnings_of(found)) == 1
    assert warned(found, "'noise'", "has -9", "--missing")
    assert read(frame, missing=["-9"])[0]["noise"].min() > 0


def test_a_tiny_client_stays_and_changes_no_other_split():
    rows, found = read(pd.concat([FRAME, FRAME[:1].assign(site="NA")]))
    assert rows.loc[rows[CLIENT] == "NA", TEST].tolist() == [False]
    assert rows.loc[rows[CLIENT] != "NA", TEST].tolist() == read(FRAME)[0][TEST].tolist()
    assert warned(found, "one class", "'NA'")


def test_control_characters_are_spelt_out():
    frame = patients(sites=("a\x1b[2J", "b\u202e\x07")).rename(columns={"ward": "w\x9b"})
    text = read(frame)[1].describe("flag")
    assert text.replace("\n", "").isprintable() and "a\\x1b[2J" in text


def test_short_names_for_attributes():
    frame = FRAME.assign(**{"a*b, c:1": FRAME["zip"]})
    found = read(frame, sensitive="SEX,age:30:50.5,sex×age:50,a*b, c:1")[1]
    assert found.overlay["attributes"] == [
        {"name": "SEX"},
        {"name": "age", "cuts": [30, 50.5]},
        {"name": "sex × age", "cross": ["sex", {"column": "age", "cuts": [50]}]},
        {"name": "a*b, c:1"},
    ]
    assert list(input_roles(validate(found.overlay), "data")) == ["cost", "ward", "zip"]


def test_new_rows_are_cleaned_as_the_training_rows_were():
    frame = FRAME.sort_values("site", kind="stable")
    rows, found = read(frame)
    study = validate(merge(found.overlay, {"sensitive_inputs": True}))
    encoding = fit_encoding(rows, input_roles(study, "data"))
    messy = frame.assign(cost=frame["cost"].astype(str).str.replace(".", ",").fillna("n/a"))
    messy = messy.assign(ward=messy["ward"].str.upper()).rename(columns=str.title)
    cleaned = new_rows(messy, encoding)
    assert len(cleaned) == len(frame)
    assert np.array_equal(encode(cleaned, encoding).matrix(), encode(rows, encoding).matrix())
