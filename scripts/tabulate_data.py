import pandas as pd

from fedbenefit.data.dataset import Dataset
from fedbenefit.evaluation.csvfiles import write_table
from fedbenefit.evaluation.inputs import data_table
from fedbenefit.objectives import objectives_by_rule
from fedbenefit.runs import Run
from fedbenefit.workflow.job import job

with job(snakemake):
    parts = []
    for file, local in zip(snakemake.input.data, snakemake.input.local, strict=True):
        data = Dataset.load(file)
        by_rule = objectives_by_rule(data, snakemake.params.stated[data.name], Run.load(local))
        parts.append(data_table(data, by_rule, snakemake.params.rule))
    write_table(pd.concat(parts), snakemake.output.table)
