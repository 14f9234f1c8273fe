from pathlib import Path

import pandas as pd

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.csvfiles import write_table
from fedbenefit.data.stored import load_rows
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.compare_methods import compare_methods
from fedbenefit.training.runs import Run
from fedbenefit.workflow.inputs import read_objectives
from fedbenefit.workflow.job import job

# On macOS and Windows, each worker process imports this file.
if __name__ == "__main__":
    with job(snakemake):
        files, parts = snakemake.input, []
        for (dataset, config), own in zip(
            snakemake.params.decision_configs, files.objectives, strict=True
        ):
            rows, synthetic = load_rows(
                f for f in files.clients if Path(own).parent in Path(f).parents
            )
            runs = [Run.load(file) for file in files.runs if Path(file).parent.name == dataset]
            clients = LocalTables(dataset, rows, cores=snakemake.threads, synthetic=synthetic)
            parts.append(
                compare_methods(clients, DecisionConfig(**config), read_objectives(own), runs)
            )
        write_table(pd.concat(parts), snakemake.output.table)
