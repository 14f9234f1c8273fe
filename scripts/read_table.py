from fedbenefit.data.stored import save_rows
from fedbenefit.workflow.job import job
from fedbenefit.workflow.table import read_table_rows

with job(snakemake):
    reading, receipts = snakemake.params.table, snakemake.input.receipts
    rows, findings = read_table_rows(reading, receipts, snakemake.config)
    save_rows(rows, snakemake.output.rows, synthetic=False, findings=findings)
