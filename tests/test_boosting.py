"""LightGBM on a system that lacks OpenMP."""

import ctypes
import sys

import pytest

from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.errors import UserError


def test_lightgbm_is_the_module():
    assert lightgbm() is sys.modules["lightgbm"]


@pytest.mark.parametrize(
    ("platform", "fault", "remedy"),
    [
        ("linux", "libgomp.so.1: cannot open shared object file", "apt install libgomp1"),
        ("darwin", "Library not loaded: @rpath/libomp.dylib", "brew install libomp"),
        ("linux", "invalid ELF header", "invalid ELF header.*Install the package lightgbm"),
    ],
)
def test_a_library_that_does_not_load_is_named_with_its_remedy(
    monkeypatch, platform, fault, remedy
):
    def fail(path):
        raise OSError(fault)

    lightgbm()  # so that only LightGBM itself is imported anew
    for name in [name for name in sys.modules if name.partition(".")[0] == "lightgbm"]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", fail)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(UserError, match=remedy):
        lightgbm()
