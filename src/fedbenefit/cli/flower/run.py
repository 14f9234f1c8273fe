"""`fedbenefit flower run`: the study of methods across machines."""

import argparse
from pathlib import Path
from typing import Any

from fedbenefit.cli.flower.common import add_patience_options, command, prepare
from fedbenefit.core.errors import UserError


def add_command(commands: Any) -> None:
    run = command(commands, "run", _run, "on the server: run the study and write its tables")
    run.add_argument("federation", type=Path, metavar="FEDERATION.yaml")
    run.add_argument("--out", type=Path, required=True, help="the tables go to OUT/tables/")
    add_patience_options(run)


def _run(options: argparse.Namespace) -> int:
    from fedbenefit.config.federation import read_federation
    from fedbenefit.core.errors import warn
    from fedbenefit.core.manifest import Manifest
    from fedbenefit.flower.comparison import given_params
    from fedbenefit.flower.jobs import Compare, Job, Patience
    from fedbenefit.flower.processes import Processes
    from fedbenefit.flower.programs import Address
    from fedbenefit.flower.submit import submit
    from fedbenefit.pipeline.study_warnings import study_warnings

    prepare(options)
    tables = options.out / "tables"
    study = read_federation(options.federation)
    given_params(study)
    for warning in study_warnings(study):
        warn(warning)
    content = study.model_dump(mode="json", exclude_unset=True)
    task = Compare(study=content, out=str(options.out.resolve()))
    # The likeliest ones, before the sites do any work. All are checked before they are written.
    Manifest(options.out).check(["report.html", "tables/data.csv", "tables/clients.csv"])
    try:
        tables.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {tables}: {error.strerror}. Give another --out.") from None
    patience = Patience(join=options.wait, reply=options.timeout, allow_absent=options.allow_absent)
    job = Job(clients=study.clients, task=task, cwd=str(Path.cwd()), patience=patience)
    with Processes() as processes:
        address = Address(options.superlink, options.ca)
        submit(job, address, processes, tell=lambda line: print(line, flush=True))
    print(f"The tables are in {tables}")
    print(f"The report is {options.out / 'report.html'}")
    return 0
