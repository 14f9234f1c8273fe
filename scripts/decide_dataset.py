from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.files import read_json
from fedbenefit.data.stored import load_rows
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide
from fedbenefit.workflow.job import job
from fedbenefit.workflow.table import read_table_rows

# On macOS and Windows, each worker process imports this file.
if __name__ == "__main__":
    with job(snakemake):
        files, p, dataset = snakemake.input, snakemake.params, snakemake.wildcards.dataset
        if p.table:
            rows, synthetic = read_table_rows(p.table, files.receipts, snakemake.config), False
        else:
            rows, synthetic = load_rows(files.clients)
        objectives = read_json(files.objectives[0])["objectives"] if files.objectives else p.stated
        clients = LocalTables(dataset, rows, cores=snakemake.threads, synthetic=synthetic)
        decide(clients, DecisionConfig(**p.decision_config), objectives).save(
            snakemake.output.decision
        )
