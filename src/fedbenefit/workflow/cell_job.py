"""What the jobs of a sweep's cell do around their work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fedbenefit.config.cells import in_cell
from fedbenefit.config.loading import validate
from fedbenefit.core.errors import UserError
from fedbenefit.pipeline.plan import Plan
from fedbenefit.workflow.job import job


@contextmanager
def cell_job(snakemake: Any) -> Iterator[Plan]:
    """As `job`. It gives the cell's plan, and an error names the cell."""
    cell = snakemake.params.cell
    with job(snakemake):
        try:
            yield Plan(validate(cell["settings"]))
        except UserError as error:
            raise in_cell(cell["values"], error) from None
