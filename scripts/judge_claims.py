from fedbenefit.evaluation.claims import findings
from fedbenefit.evaluation.csvfiles import read_table, write_table
from fedbenefit.workflow.job import job

with job(snakemake):
    write_table(findings(read_table(snakemake.input.benefit)), snakemake.output.table)
