from pathlib import Path

from fedbenefit.core.files import sha256, write_json
from fedbenefit.core.journal import Journal
from fedbenefit.data.stored import load_rows
from fedbenefit.pipeline.sweep import tune_cell
from fedbenefit.workflow.cell_job import cell_job

with cell_job(snakemake) as plan:
    rows, synthetic = load_rows([snakemake.input.rows])
    # Not an output, since Snakemake deletes those of a job that was killed.
    journal = Path(f"{snakemake.output.tuned}.journal")
    key = [dict(snakemake.params.items()), sha256(snakemake.input.rows)]
    searches = tune_cell(
        plan, rows, synthetic=synthetic, journal_of=lambda run: Journal(journal, [key, run.id])
    )
    write_json(snakemake.output.tuned, {"searches": searches})
    journal.unlink(missing_ok=True)
