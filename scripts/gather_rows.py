from fedbenefit.data.stored import save_rows
from fedbenefit.workflow.cell_rows import gather_rows
from fedbenefit.workflow.job import job

with job(snakemake):
    source, receipts = snakemake.params.source, list(snakemake.input.receipts)
    rows, synthetic = gather_rows(source, receipts, snakemake.config)
    save_rows(rows, snakemake.output.rows, synthetic=synthetic)
