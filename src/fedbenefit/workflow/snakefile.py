"""What the Snakefile does before its rules."""

import os
import sys
from typing import Any

from fedbenefit.config.loading import reread
from fedbenefit.core.errors import UserError, print_warnings_plainly, warn
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.workflow import events
from fedbenefit.workflow.guard import Guard
from fedbenefit.workflow.job import ERROR_PREFIX
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.snakemake_adapter import (
    Snakemake,
    make_interpreter_shell_safe,
    run_scripts_in_workers,
)
from fedbenefit.workflow.sweep_layout import SweepLayout


def set_up(workflow: Any, config: dict[str, Any]) -> tuple[Layout, SweepLayout]:
    """Check the study, and prepare Snakemake to run it.

    Parameters
    ----------
    workflow
        The Snakefile's `workflow`.
    config
        Its `config`, which holds only what differs from config.yaml. It gains `mirror` and `cache`.

    Returns
    -------
    plan : Layout
        The study's files, and the parameters of its jobs.
    sweep : SweepLayout
        The same for the cells of its sweep, if it has one.
    """
    print_warnings_plainly()
    snakemake = Snakemake(workflow)
    try:
        plan = Layout(reread(config, snakemake.config_files, snakemake.config_overrides))
        sweep = SweepLayout(plan)
    except UserError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
    study = plan.study
    config.update(mirror=study.mirror, cache=str(study.cache_folder))
    if study.source in ("census", "release") or sweep.downloads:
        snakemake.limit_by_default("downloads", 3)  # Public sites refuse a host that asks for more.
    if study.runtime == "flower":
        snakemake.limit_by_default("superlinks", 1)  # Each has several processes per client.
    make_interpreter_shell_safe()
    run_scripts_in_workers()
    if snakemake.is_main_process:
        for warning in study_warnings(study):
            warn(warning)
        plan.warn_if_synthetic()
        Guard(snakemake, plan).install()
    else:
        os.environ.pop(events.EVENTS_FILE, None)  # The file is on the command's machine.
    return plan, sweep
