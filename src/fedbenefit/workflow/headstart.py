"""Snakemake, for a table's study. While it starts, a spare core imports for the first jobs."""

import atexit

from fedbenefit.workflow.workers import Worker, reserved

_FIRST_NEEDED = ("data.stored", "data.table.study", "data.table.public", "pipeline.decide")
IMPORTS = [f"fedbenefit.{module}" for module in _FIRST_NEEDED]


def _stop_unused() -> None:
    for worker in reserved.values():
        worker.process.kill()


if __name__ == "__main__":
    reserved["decide_dataset"] = Worker(*IMPORTS)
    atexit.register(_stop_unused)

    from snakemake.cli import main

    main()
