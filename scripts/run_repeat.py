from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.files import read_json
from fedbenefit.data.stored import load_rows
from fedbenefit.pipeline.sweep import run_repeat
from fedbenefit.workflow.cell_job import cell_job

with cell_job(snakemake) as plan:
    rows, synthetic = load_rows([snakemake.input.rows])
    searches, repeat = read_json(snakemake.input.tuned)["searches"], int(snakemake.wildcards.repeat)
    table = run_repeat(plan, rows, searches, repeat, synthetic=synthetic)
    write_table(table, snakemake.output.table)
