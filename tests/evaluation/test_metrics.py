import fairlearn.metrics as fair
import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from fedbenefit.core import rates
from fedbenefit.evaluation import metrics


def counts(groups, labels, predictions, n_groups):
    rows, selected = np.zeros((2, n_groups + 1, 2))
    np.add.at(rows, (groups, labels), 1)
    np.add.at(selected, (groups, labels), predictions)
    return rows, selected


@pytest.mark.parametrize("seed", range(5))
def test_binary_metrics_equal_fairlearns_and_scikit_learns(seed):
    z, y, predicted = np.random.default_rng(seed).integers(2, size=(3, 200))
    expected = {
        "accuracy": accuracy_score(y, predicted),
        "balanced_accuracy": balanced_accuracy_score(y, predicted),
        "selection_rate": fair.selection_rate(y, predicted),
        "disparity_z": fair.demographic_parity_difference(y, predicted, sensitive_features=z),
        "equal_opportunity_z": fair.equal_opportunity_difference(
            y, predicted, sensitive_features=z
        ),
        "equalised_odds_z": fair.equalized_odds_difference(y, predicted, sensitive_features=z),
    }
    assert metrics.all_metrics({"z": counts(z, y, predicted, 2)}) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_disparity_of_many_groups_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    z, (y, predicted) = rng.integers(-1, 4, 100), rng.integers(2, size=(2, 100))
    expected = max(
        np.mean(predicted[z == group] == value)
        - np.mean(predicted[(z != group) & (z >= 0)] == value)
        for group in range(4)
        for value in (0, 1)
    )
    # The fifth group has no rows.
    assert rates.disparity(*counts(z, y, predicted, 5)) == pytest.approx(expected)


def test_disparity_is_undefined_where_a_side_has_no_rows():
    assert np.isnan(rates.disparity(*counts([0, 0, -1], [0, 1, 1], [1, 0, 1], 2)))


def test_opposite_gaps_cancel_when_pooled_but_not_in_the_mean():
    one, other = (counts([0, 1], [1, 1], predicted, 2) for predicted in ([1, 0], [0, 1]))
    rows, selected = np.stack([one, other], axis=1)
    assert rates.federation_disparity(rows, selected, "pooled") == 0
    assert rates.federation_disparity(rows, selected, "mean_client") == 1
