import numpy as np
import pandas as pd
import pytest
from builders import dataset
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

from fedbenefit.core.errors import UserError
from fedbenefit.core.splits import Holdout
from fedbenefit.data.attributes import assign_groups
from fedbenefit.data.dataset import Dataset
from fedbenefit.data.encoding import encode, fit_encoding


def test_encoding_equals_scikit_learns_also_on_new_values():
    train = pd.DataFrame({"age": [20, 60, 40], "job": [10, 2, 10]})
    new = pd.DataFrame({"age": [80, 30], "job": [2.0, 7.0]})
    expected = np.hstack(
        [
            MinMaxScaler().fit(train[["age"]]).transform(new[["age"]]),
            OneHotEncoder(handle_unknown="ignore")
            .fit(train[["job"]])
            .transform(new[["job"]])
            .toarray(),
        ]
    )
    encoding = fit_encoding(train, {"age": "minmax", "job": "category"})
    np.testing.assert_allclose(encode(new, encoding).matrix(), expected)


def test_crossing_adds_the_products_of_bins_and_levels():
    table = pd.DataFrame({"job": list("abca") * 5, "age": [20, 30] * 10})
    plain, crossed = (
        encode(table, fit_encoding(table, {"job": "category", "age": role})).matrix()
        for role in ("bins", "crossed")
    )
    products = np.einsum("rb,rj->rbj", plain[:, 3:], plain[:, :3]).reshape(20, 6)
    np.testing.assert_array_equal(crossed, np.hstack([plain, products]))


def test_a_missing_number_is_filled_and_marked():
    table = pd.DataFrame({"x": [1, np.nan, 2, 9]})
    matrix = encode(table, fit_encoding(table, {"x": "code"})).matrix()
    assert matrix.tolist() == [[1, 0], [2, 1], [2, 0], [9, 0]]


def test_a_value_in_no_group_is_an_error():
    attribute = {"name": "MAR", "groups": {"married": ["1"], "single": ["5"]}}
    with pytest.raises(UserError, match="value '3', which is in no group"):
        assign_groups(pd.DataFrame({"MAR": [1, 3, 5]}), [attribute])


@pytest.mark.parametrize(("n", "size"), [(2474, 495), (20000, 4000), (15, 3), (2, 1), (1, 0)])
def test_held_out_share_is_rounded_up(n, size):
    assert Holdout(0.2, 0).mask(n).sum() == size


def test_a_dataset_survives_its_file(tmp_path):
    data = dataset()
    data.save(tmp_path / "data.npz")
    loaded = Dataset.load(tmp_path / "data.npz")
    assert (loaded.groups, loaded.encoding) == (data.groups, data.encoding)
    for ours, theirs in ((loaded.train, data.train), (loaded.test, data.test)):
        assert list(ours) == list(theirs)
        np.testing.assert_array_equal(ours["c2"].inputs.matrix(), theirs["c2"].inputs.matrix())
        np.testing.assert_array_equal(
            ours["c2"].cells("region")[0], theirs["c2"].cells("region")[0]
        )
