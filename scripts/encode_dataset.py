from fedbenefit.data.prepare import prepare
from fedbenefit.data.stored import load_rows
from fedbenefit.workflow.job import job

with job(snakemake):
    p, name = snakemake.params, snakemake.wildcards.dataset
    rows, synthetic = load_rows(snakemake.input.clients)
    data = prepare(name, rows, attributes=p.attributes, roles=p.roles, synthetic=synthetic)
    data.save(snakemake.output.data)
