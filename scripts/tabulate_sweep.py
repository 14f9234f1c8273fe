import pandas as pd

from fedbenefit.data.dataset import Dataset
from fedbenefit.evaluation.csvfiles import write_table
from fedbenefit.evaluation.sweeps import sweep_table
from fedbenefit.files import read_json
from fedbenefit.runs import Run
from fedbenefit.specs import read_objectives
from fedbenefit.workflow.job import job

with job(snakemake):
    files, p, name = snakemake.input, snakemake.params, snakemake.wildcards.sweep
    runs, tuned = list(map(Run.load, files.runs)), list(map(read_json, files.tuned))
    parts = [
        sweep_table(name, Dataset.load(data), read_objectives(own), runs, tuned, p.labels, p.level)
        for data, own in zip(files.data, files.objectives, strict=True)
    ]
    write_table(pd.concat(parts), snakemake.output.table)
