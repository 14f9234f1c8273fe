"""Groups from values, cuts and intersections."""

import numpy as np
import pandas as pd
import pytest

from fedbenefit.config.loading import validate
from fedbenefit.core.errors import UserError
from fedbenefit.data.attributes import assign_groups
from fedbenefit.data.inputs import input_roles

TABLE = pd.DataFrame(
    {"age": [29.9, 30, 50, np.nan, 70], "sex": ["f", "M", "m", "f", None], "MAR": [1, 2, 5, 1, 1]}
)


def groups_of(*attributes):
    """Each row's group under the last attribute."""
    codes, names = assign_groups(TABLE, attributes)
    name = attributes[-1]["name"]
    return [[*names[name], None][code] for code in codes[name]]


def test_a_cut_starts_a_new_group():
    expected = ["under 30", "30 to under 50", "50 or more", None, "50 or more"]
    assert groups_of({"name": "age", "cuts": [30.0, 50.0]}) == expected


def test_an_intersection_has_the_pairs_that_occur():
    both = {"name": "both", "cross": ["sex", {"column": "age", "cuts": [40]}]}
    assert groups_of(both) == ["f × under 40", "M × under 40", "M × 40 or more", None, None]
    assert len(assign_groups(TABLE, [both])[1]["both"]) == 3


def test_an_intersection_takes_an_attribute_before_a_column():
    married = {"name": "MAR", "groups": {"yes": ["1"], "no": ["2", "5"]}}
    both = {"name": "both", "cross": ["sex", "MAR"]}
    assert groups_of(married, both) == ["f × yes", "M × no", "M × no", "f × yes", None]
    assert groups_of(both) == ["f × 1", "M × 2", "M × 5", "f × 1", None]


def test_too_many_groups_are_refused():
    table = pd.DataFrame({"a": np.arange(121) % 11, "b": np.arange(121) // 11})
    with pytest.raises(UserError, match="121 groups, and the limit is 100"):
        assign_groups(table, [{"name": "both", "cross": ["a", "b"]}])


def test_a_census_study_hides_the_columns_of_an_intersection():
    both = {"name": "both", "cross": ["SEX", {"column": "AGEP", "cuts": [40]}]}
    study = validate({"attributes": [both], "objective_from": "labels"})
    assert "AGEP" in input_roles(validate({}), "income")
    assert "AGEP" not in input_roles(study, "income")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cuts": [1], "groups": {"a": [1]}}, "either `groups` or `cuts`"),
        ({"cuts": [1, 1]}, "ascending"),
        ({"cross": ["SEX"]}, "at least 2"),
        ({"cross": ["SEX", "MAR"], "cuts": [1]}, "inside `cross`"),
        ({"cross": ["SEX", {"cuts": [1]}]}, "needs a `column`"),
        ({"cross": ["SEX", {"colum": "AGEP"}]}, "Did you mean 'column'"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(UserError, match=message):
        validate({"attributes": [{"name": "a", **keys}], "objective_from": "labels"})
