from fedbenefit.workflow.job import job
from fedbenefit.workflow.receipts import download

with job(snakemake):
    table, request = snakemake.wildcards.table, snakemake.params.request
    download(snakemake.output.receipt, table, request, snakemake.config)
