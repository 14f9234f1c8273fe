"""The SLURM profile's choices, without a SLURM."""

import pytest
import yte
from workflows import ROOT


@pytest.mark.parametrize(("age", "command"), [(45, "sacct"), (180, "sacct"), (300, "squeue")])
def test_squeue_is_asked_only_where_it_remembers_long_enough(monkeypatch, age, command):
    plugin = "snakemake_executor_plugin_slurm.job_status_query"
    monkeypatch.setattr(f"{plugin}.get_min_job_age", lambda: age)
    profile = yte.process_yaml((ROOT / "profiles/slurm/config.yaml").read_text())
    assert profile["slurm-status-command"] == command
