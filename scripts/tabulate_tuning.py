from fedbenefit.evaluation.csvfiles import write_table
from fedbenefit.evaluation.inputs import tuning_table
from fedbenefit.files import read_json
from fedbenefit.workflow.job import job

with job(snakemake):
    write_table(tuning_table(map(read_json, snakemake.input.tuned)), snakemake.output.table)
