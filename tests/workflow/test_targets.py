"""Paths that a user gives as targets."""

from pathlib import Path

import pytest

from fedbenefit.core.errors import UserError
from fedbenefit.workflow.launch import _from_here
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.targets import as_the_rules_name


def test_any_path_to_a_figure_is_its_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to(tmp_path)
    for output in ("results/x", str(tmp_path / "results/x")):
        plan = Layout({"output": output, "federations": ["mixed"]})
        for start in (".", tmp_path, "link"):
            found = as_the_rules_name(f"{start}/results/x/figures/fig04.pdf", plan)
            assert found == f"{output}/figures/fig04.pdf"
    for target, message in {
        "results/x/figures/fig08.pdf": "no cluster runs",
        "results/x/figures/fig4.pdf": "Did you mean",
        "results/x/figures/fig04.svg": "fig04.png",
        "results/y/figures/fig04.pdf": "not a figure of the study",
    }.items():
        with pytest.raises(UserError, match=message):
            as_the_rules_name(target, plan)
    assert _from_here("out/figures/fig04.pdf", Path("out")) == f"{tmp_path}/out/figures/fig04.pdf"
    assert _from_here("figures/fig04.pdf", Path("out")) == "figures/fig04.pdf"
