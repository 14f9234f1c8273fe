"""Two corrections to Snakemake's SLURM plugin, which has no setting for either.

This is the only module that uses the plugin's private parts. tests/workflow/test_slurm.py checks
both against a real SLURM.
"""

import getpass
import shlex
from typing import Any

from fedbenefit.workflow.job import failed_on_bad_input

# How its message starts that names the jobs of this run, which a user needs for `scancel`.
RUN_ID_MESSAGE = "SLURM run ID: "


def correct_slurm_plugin(started: float) -> None:
    """Notice every job that has ended, and never resubmit one that refused its input."""
    import snakemake_executor_plugin_slurm as plugin

    query, handle_job_error = plugin.query_job_status, plugin.Executor.handle_job_error

    async def query_job_status(command: str, logger: Any) -> tuple[Any, Any]:
        states, seconds = await query(command, logger)
        if not states:
            return states, seconds
        # sacct says "CANCELLED by 1000", which the plugin takes for running.
        states = {job: state.partition(" ")[0] for job, state in states.items()}
        if preempted := [job for job, state in states.items() if state == "PREEMPTED"]:
            # The plugin waits for SLURM to requeue these. A requeued job is still in the queue.
            squeue = ["squeue", "--noheader", "--format=%A|%T", f"--user={getpass.getuser()}"]
            queued, _ = await query(shlex.join(squeue), logger)
            if queued is not None:
                states |= {job: queued.get(job, "CANCELLED") for job in preempted}
        return states, seconds

    def give_up_on_bad_input(executor: Any, job: Any) -> None:
        handle_job_error(executor, job)
        if any(failed_on_bad_input(log, started) for log in job.log):
            job.attempt = job.restart_times + 1

    plugin.query_job_status = query_job_status
    plugin.Executor.handle_job_error = give_up_on_bad_input
