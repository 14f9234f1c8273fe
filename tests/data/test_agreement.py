"""What the sites' summaries show of columns that disagree."""

import numpy as np
import pytest

from fedbenefit.data.agreement import disagreements


def number(mean, sd, n=200):
    return {"kind": "number", "n": n, "mean": mean, "sd": sd}


def category(*levels):
    return {"kind": "category", "levels": list(levels)}


USUAL = {"weight": number(75, 15), "age": number(60, 10), "sex": category("female", "male")}


def found(**at_c):
    own = {name: facts for name, facts in (USUAL | at_c).items() if facts}
    return disagreements({"A": USUAL, "C": own, "B": USUAL})


@pytest.mark.parametrize(
    ("at_c", "fatal", "words"),
    [
        ({"age": None}, True, "'age' is missing at C"),
        ({"weight": None, "Weight_kg": number(75, 15)}, True, "Is it 'Weight_kg' at C?"),
        ({"age": category("old", "young")}, True, "but a category at C"),
        ({"sex": category("F", "M")}, False, "'M' at C"),
        ({"weight": number(165, 30)}, False, "2.2 times larger at C"),
        ({"weight": number(75 / 18, 1)}, False, "18 times smaller at C"),
        ({"weight": number(30_000, 40_000)}, False, "--decimal"),
        ({"age": {"kind": "category"}}, False, "'age' is empty or constant at C"),
    ],
)
def test_one_fault_gives_one_message(at_c, fatal, words):
    (only,) = found(**at_c)
    assert words in only.text
    assert only.fatal == fatal


@pytest.mark.parametrize(
    "at_c",
    [
        {"sex": category("MALE")},
        {"age": number(25, 9)},
        {"age": number(62, 25)},
        {"age": {"kind": "number"}, "weight": {"kind": "number"}, "sex": category()},
    ],
)
def test_another_population_is_no_disagreement(at_c):
    assert found(**at_c) == []


def test_codes_that_belong_to_each_site_are_no_disagreement():
    wards = {site: {"ward": category(*(f"{site}{i}" for i in range(9)))} for site in "ABC"}
    assert disagreements(wards) == []


@pytest.mark.parametrize("factor", [1, 2.54, 18, 1 / 38, 1000])
def test_only_the_site_with_another_unit_is_named(factor):
    rng = np.random.default_rng(0)
    for _ in range(20):
        values = rng.lognormal(1, 0.3, (4, 300)) * np.array([[factor], [1], [1], [1]])
        sites = {f"S{i}": {"x": number(v.mean(), v.std())} for i, v in enumerate(values)}
        texts = [each.text for each in disagreements(sites)]
        assert ["at S0 than" in text for text in texts] == [True] * (factor != 1)
