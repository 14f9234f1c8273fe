"""All that uses Snakemake's private parts, for what it has no public interface for.

- Its hooks `onstart` and `onsuccess` come too late to change its plan, miss a study that is up to
  date, and can be turned off. So three methods of its workflow object are wrapped.
- It starts Python anew for each script, and most of ours take less time than their imports. An
  executor plugin is handed whole `snakemake` commands, which take longer still. So the method
  that runs a script is replaced.

tests/workflow/test_snakemake_adapter.py runs Snakemake, and fails when one of these parts changes.
Snakemake is imported late here, since the `fedbenefit` command needs only BANNER.
"""

import hashlib
import os
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from fedbenefit.core.files import atomic
from fedbenefit.workflow.workers import WorkerPool

LOGGER_PLUGIN = "fedbenefit"
# How the lines start that Snakemake prints before anything else. No option leaves out only these.
BANNER = (
    "Using profile",
    "Using workflow specific profile",
    "Assuming unrestricted shared filesystem",
    "Building DAG of jobs",
)


class Snakemake:
    """The running Snakemake, given as the `workflow` of a Snakefile."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    # What the command line asks for

    @property
    def config_files(self) -> list[Path]:
        return list(self._workflow.config_settings.configfiles)

    @property
    def config_overrides(self) -> Mapping[str, Any]:
        return self._workflow.config_settings.config

    @property
    def is_main_process(self) -> bool:
        """A job on a cluster reads the Snakefile again."""
        return self._workflow.is_main_process

    @property
    def executor(self) -> str | None:
        """Known once planning starts. Options such as `--summary` and `--report` have none."""
        plugin = self._workflow.executor_plugin
        return plugin.name if plugin else None

    @property
    def is_dry_run(self) -> bool:
        return self._workflow.dryrun

    @property
    def only_touches(self) -> bool:
        return self._workflow.touch

    @property
    def waits_for_jobs(self) -> bool:
        only_submits = self._workflow.remote_execution_settings.immediate_submit
        return not (self.is_dry_run or self.only_touches or only_submits)

    @property
    def reruns_on_params(self) -> bool:
        return "PARAMS" in {trigger.name for trigger in self._workflow.rerun_triggers}

    @property
    def has_output_options(self) -> bool:
        """Whether an option asks for more or less output than the default profile's."""
        output = self._workflow.output_settings
        return bool(
            output.verbose
            or output.printshellcmds
            or output.debug_dag
            or output.show_failed_logs
            or self._workflow.execution_settings.debug
            or set(output.log_handler_settings) - {LOGGER_PLUGIN}
            or {level.name for level in output.quiet or ()} - {"HOST"}
        )

    def rename_targets(self, rename: Callable[[str], str]) -> None:
        asked = self._workflow.dag_settings
        asked.targets = {rename(str(name)) for name in asked.targets}
        asked.forcerun = {rename(str(name)) for name in asked.forcerun}

    def limit_by_default(self, resource: str, limit: int) -> None:
        """Unless `--resources` gives a limit. In a profile, it would displace the user's own."""
        if resource not in self._workflow.global_resources:
            self._workflow.register_resource(resource, limit)

    def lift_default_rate_limit(self) -> None:
        """It is meant for clusters, and each job adds a timer that wakes the scheduler for good.

        In a profile, this would also lift it on a cluster. Call it as planning starts.
        """
        settings = self._workflow.scheduling_settings
        limit = settings.max_jobs_per_timespan
        if self._workflow.local_exec and limit and (limit.max_jobs, limit.timespan) == (100, 1):
            settings.max_jobs_per_timespan = None

    # The jobs, once they are planned

    @property
    def makes_whole_study(self) -> bool:
        asked = self._workflow.dag_settings
        is_narrowed = asked.allowed_rules or asked.batch or asked.until or asked.omit_from
        return not is_narrowed and any(job.rule.name == "all" for job in self._workflow.dag.jobs)

    def job_counts(self) -> dict[str, int]:
        """The jobs to run, by rule."""
        return dict(Counter(job.rule.name for job in self._workflow.dag.needrun_jobs()))

    def outputs(self, *, outdated_only: bool = False) -> list[str]:
        """The jobs' outputs, logs and benchmarks."""
        dag = self._workflow.dag
        jobs = dag.needrun_jobs() if outdated_only else dag.jobs
        return [str(file) for job in jobs for file in job.products()]

    def target_files(self) -> set[str]:
        """The files that were asked for, by their own name or by their rule's."""
        dag = self._workflow.dag
        by_rule = (job.output or job.input for job in dag.targetjobs if job.rule.name != "all")
        return set(map(str, dag.targetfiles or (file for files in by_rule for file in files)))

    def force(self, files: Iterable[str]) -> None:
        """Have these made again, if the run needs them. Call it as planning starts."""
        self._workflow.dag.forcefiles.update(files)

    def job_end_time(self, file: str) -> float | None:
        """Of the job that Snakemake has on record for this file."""
        from snakemake.io import IOFile

        record = self._workflow.persistence.metadata(IOFile(file))
        return record.endtime if record else None

    def forget_files(self) -> None:
        """After we delete a file that it has seen, it would take that file for a protected one."""
        self._workflow.iocache.deactivate()

    def forget_records(self) -> None:
        """It still remembers the last job's record from before that job."""
        self._workflow.persistence.deactivate_cache()

    # Hooks. Each takes a function that gives a context manager.

    def around_execution(self, hook: Callable[[], AbstractContextManager[None]]) -> None:
        """A run or a dry run, with its planning."""
        execute = self._workflow.execute

        def wrapped(*arguments: Any, **options: Any) -> Any:
            with hook():
                return execute(*arguments, **options)

        self._workflow.execute = wrapped

    def around_planning(self, hook: Callable[[], AbstractContextManager[None]]) -> None:
        """Working out the jobs, for whatever purpose."""
        workflow, build_dag = self._workflow, self._workflow._build_dag

        def wrapped() -> None:
            if self.executor and self.is_dry_run:
                # It would look for lock files by a pattern, which braces in a folder's name break.
                workflow.persistence.lock = workflow.persistence.noop
            with hook():
                build_dag()

        workflow._build_dag = wrapped

    def around_deletion(self, hook: Callable[[bool], AbstractContextManager[None]]) -> None:
        """`--delete-all-output`, with its planning. The hook is told whether it is a dry run."""
        delete_output = self._workflow.delete_output

        def wrapped(only_temp: bool = False, dryrun: bool = False) -> None:
            if only_temp:
                return delete_output(only_temp=True, dryrun=dryrun)
            with hook(dryrun):
                return delete_output(dryrun=dryrun)

        self._workflow.delete_output = wrapped


def run_scripts_in_workers() -> None:
    """A script that needs an environment or a folder of its own still gets a new process."""
    from snakemake.script import PythonScript

    in_new_process, pool = PythonScript.execute_script, WorkerPool()

    def execute_script(script: Any, file: str, edit: bool = False) -> None:
        if script.conda_env or script.container_img or script.env_modules or script.shadow_dir:
            in_new_process(script, file, edit)
            return
        worker = pool.take()
        with _benchmarked(worker.process.pid, script.bench_record):
            is_reusable = worker.run(file, script.resources.get("tmpdir"))
        if is_reusable:
            pool.put_back(worker)

    if os.name == "posix":
        PythonScript.execute_script = execute_script


@contextmanager
def _benchmarked(pid: int, record: Any) -> Iterator[None]:
    """Snakemake reads the process's totals, which hold its earlier jobs too."""
    if record is None:
        yield
        return
    from snakemake.benchmark import BenchmarkTimer, benchmarked

    # A reading of the memory stalls the worker, so the usual two per second are too many.
    with benchmarked(pid, record, interval=2):
        before = {total: getattr(record, total) for total in ("cpu_time", "io_in", "io_out")}
        last = BenchmarkTimer(pid, record)  # made now, since the worker may end with the job
        yield
        last.work()
    for total, earlier in before.items():
        if earlier and getattr(record, total):
            setattr(record, total, max(getattr(record, total) - earlier, 0))


def make_interpreter_shell_safe() -> None:
    """Snakemake pastes `sys.executable` into shell commands unquoted, so a space breaks jobs.

    If need be, a wrapper stands in for it, by a path relative to the folder that jobs run in.
    """
    quoted = shlex.quote(sys.executable)
    if quoted == sys.executable:
        return
    wrapper = f".snakemake/python-{hashlib.sha256(os.fsencode(quoted)).hexdigest()[:8]}"
    if not os.access(wrapper, os.X_OK):
        with atomic(wrapper) as scratch:
            scratch.write_bytes(os.fsencode(f'#!/bin/sh\nexec {quoted} "$@"\n'))
            scratch.chmod(0o755)
    sys.executable = wrapper
