from pathlib import Path

from fedbenefit.data.acs.census import extract, is_synthetic
from fedbenefit.data.acs.problems import Problem
from fedbenefit.data.stored import save_rows
from fedbenefit.workflow.job import job
from fedbenefit.workflow.receipts import redeem

with job(snakemake):
    archive = Path(snakemake.input.source)
    if archive.suffix == ".json":
        (archive,) = redeem(archive, snakemake.config)
    tasks, adjust = list(snakemake.output.keys()), snakemake.params.adjust_income
    problems = [Problem(**fields) for fields in snakemake.params.problems]
    for task, rows in extract(archive, tasks, adjust_income=adjust, problems=problems).items():
        save_rows(rows, snakemake.output[task], synthetic=is_synthetic(archive))
