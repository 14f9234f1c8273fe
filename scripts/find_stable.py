import pandas as pd

from fedbenefit.core.csvfiles import write_table
from fedbenefit.pipeline.stable import stable_federations
from fedbenefit.workflow.inputs import read_results
from fedbenefit.workflow.job import job

with job(snakemake):
    files, p, parts = snakemake.input, snakemake.params, []
    for own in files.objectives:
        clients, runs, objectives, _ = read_results(files.data, files.runs, own, [])
        parts.append(stable_federations(clients, runs, objectives, p.validation_share, p.verdicts))
    write_table(pd.concat(parts), snakemake.output.table)
