"""Paths that a user gives as targets."""

from pathlib import Path

import pytest

from fedbenefit.core.errors import UserError
from fedbenefit.workflow.launch import _absolute_if_result
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.targets import normalise_target


def test_any_path_to_a_figure_is_its_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to(tmp_path)
    for output in ("results/x", str(tmp_path / "results/x")):
        plan = Layout({"output": output, "federations": ["mixed"]})
        for start in (".", tmp_path, "link"):
            found = normalise_target(f"{start}/results/x/figures/fig04.pdf", plan)
            assert found == f"{output}/figures/fig04.pdf"
    for target, message in {
        "results/x/figures/fig08.pdf": "no cluster runs",
        "results/x/figures/fig4.pdf": "Did you mean",
        "results/x/figures/fig04.svg": "fig04.png",
        "results/y/figures/fig04.pdf": "not a figure of the study",
    }.items():
        with pytest.raises(UserError, match=message):
            normalise_target(target, plan)
    assert (
        _absolute_if_result("out/figures/fig04.pdf", Path("out"))
        == f"{tmp_path}/out/figures/fig04.pdf"
    )
    assert _absolute_if_result("figures/fig04.pdf", Path("out")) == "figures/fig04.pdf"
