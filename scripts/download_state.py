from fedbenefit.workflow.job import job
from fedbenefit.workflow.receipts import download

with job(snakemake):
    state, request = snakemake.wildcards.state, snakemake.params.request
    download(snakemake.output.receipt, state, request, snakemake.config)
