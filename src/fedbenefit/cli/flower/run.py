"""`fedbenefit flower run`: the study of methods across machines."""

import argparse
from pathlib import Path
from typing import Any

from fedbenefit.cli.flower.common import add_subcommand, add_wait_options, check_options, run_task
from fedbenefit.core.errors import warn


def add_command(commands: Any) -> None:
    run = add_subcommand(commands, "run", _run, "on the server: run the study and write its tables")
    run.add_argument(
        "federation", type=Path, metavar="FEDERATION.yaml", help="the sites, columns and methods"
    )
    run.add_argument("--out", type=Path, required=True, help="the tables go to OUT/tables/")
    add_wait_options(run)


def _run(options: argparse.Namespace) -> int:
    from fedbenefit.config.federation import read_federation
    from fedbenefit.core.manifest import Manifest
    from fedbenefit.flower.comparison import check_study
    from fedbenefit.flower.jobs import Compare
    from fedbenefit.pipeline.study_warnings import study_warnings

    check_options(options)
    study = read_federation(options.federation)
    check_study(study)
    for warning in study_warnings(study):
        warn(warning)
    content = study.model_dump(mode="json", exclude_unset=True)
    task = Compare(study=content, out=str(options.out.resolve()))
    # The likeliest ones, before the sites do any work. All are checked before they are written.
    Manifest(options.out).check(["report.html", "tables/data.csv", "tables/clients.csv"])
    run_task(options, study.clients, task)
    print(f"The tables are in {options.out / 'tables'}")
    print(f"The report is {options.out / 'report.html'}")
    return 0
