from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.files import read_json
from fedbenefit.data.stored import load_findings, load_rows
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide
from fedbenefit.workflow.job import job
from fedbenefit.workflow.table import read_table_rows

# On macOS and Windows, each worker process imports this file.
if __name__ == "__main__":
    with job(snakemake):
        files, p, dataset = snakemake.input, snakemake.params, snakemake.wildcards.dataset
        if p.table:
            rows, findings = read_table_rows(p.table, files.receipts, snakemake.config)
            synthetic = False
        else:
            rows, synthetic = load_rows(files.clients)
            findings = load_findings(files.clients)
        objectives = read_json(files.objectives[0])["objectives"] if files.objectives else p.stated
        clients = LocalTables(
            dataset, rows, cores=snakemake.threads, synthetic=synthetic, findings=findings
        )
        config = DecisionConfig(**p.decision_config)
        lightgbm()  # once, before the processes fork
        decide(clients, config, objectives).save(snakemake.output.decision)
