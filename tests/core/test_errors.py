"""How a warning reaches a Python program and a terminal."""

import warnings

import pytest

import fedbenefit
from fedbenefit.core.errors import print_warnings_plainly, warn


def test_in_python_a_warning_has_our_category_and_prints_nothing_itself(capsys):
    with pytest.warns(fedbenefit.DataWarning, match="Odd"):
        warn("Odd.")
    assert not capsys.readouterr().err


@pytest.mark.parametrize("users_filter", ["ignore", "error"])
def test_a_command_prints_each_of_ours_as_one_line(capsys, users_filter):
    with warnings.catch_warnings(action=users_filter):
        print_warnings_plainly()
        for _ in range(2):
            warn("Odd.")
    assert capsys.readouterr().err == "Warning: Odd.\n" * 2
