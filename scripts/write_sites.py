from pathlib import Path

from fedbenefit.decision.stored import Decision
from fedbenefit.workflow.job import job
from fedbenefit.workflow.sites import write_decision_files

with job(snakemake):
    decisions = [Decision.load(file) for file in snakemake.input.decisions]
    folder = Path(snakemake.output.listing).parents[1]
    write_decision_files(decisions, snakemake.params.study, snakemake.params.reading, folder)
