from fedbenefit.data.stored import save_rows
from fedbenefit.workflow.job import job
from fedbenefit.workflow.table import read_table_rows

with job(snakemake):
    rows = read_table_rows(snakemake.params.table, snakemake.input.receipts, snakemake.config)
    save_rows(rows, snakemake.output.rows, synthetic=False)
