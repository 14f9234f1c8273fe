from fedbenefit.data.attributes import assign_groups
from fedbenefit.data.checks.federation import rare_group_findings
from fedbenefit.data.stored import save_rows
from fedbenefit.workflow.job import job
from fedbenefit.workflow.table import read_table_rows

with job(snakemake):
    reading, receipts = snakemake.params.table, snakemake.input.receipts
    rows, findings = read_table_rows(reading, receipts, snakemake.config)
    findings += rare_group_findings(rows, assign_groups(rows, reading["attributes"]))
    save_rows(rows, snakemake.output.rows, synthetic=False, findings=findings)
