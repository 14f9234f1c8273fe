"""What happens to a result folder before and after Snakemake's jobs."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fedbenefit.core.errors import warn
from fedbenefit.core.lifetime import end_with
from fedbenefit.core.lock import hold
from fedbenefit.workflow import events
from fedbenefit.workflow.folder import ResultFolder, stale_outputs
from fedbenefit.workflow.job import ERROR_PREFIX, RUN_LOG, as_user_error
from fedbenefit.workflow.layout import Layout
from fedbenefit.workflow.slurm_adapter import correct_slurm_plugin
from fedbenefit.workflow.snakemake_adapter import Snakemake
from fedbenefit.workflow.targets import normalise_target


class Guard:
    """Locks the folder, has stale files made again, and keeps the manifest."""

    def __init__(self, snakemake: Snakemake, plan: Layout) -> None:
        self.snakemake, self.plan, self.folder = snakemake, plan, ResultFolder(plan)
        self._outputs: set[str] = set()
        self._lock = ExitStack()
        self._has_claimed = False
        self._is_deleting = False

    def install(self) -> None:
        self.snakemake.around_execution(self._execution)
        self.snakemake.around_planning(self._planning)
        self.snakemake.around_deletion(self._deletion)

    @contextmanager
    def _execution(self) -> Iterator[None]:
        with _exiting_on_user_errors(), self._lock:
            self._normalise_targets()
            if not self.snakemake.reruns_on_params:
                warn("--rerun-triggers lacks params, so changed data and settings rerun nothing.")
            try:
                yield
            finally:
                if self._has_claimed:
                    self.snakemake.forget_records()
                    self.folder.manifest.seal(self._outputs, self._record_of)
            if self._has_claimed and self.snakemake.makes_whole_study:
                self.folder.remove_leftovers(self._outputs)

    @contextmanager
    def _planning(self) -> Iterator[None]:
        snakemake = self.snakemake
        if snakemake.executor is None:
            yield
            if self._is_deleting:
                self._check_outputs()
            return
        if snakemake.executor == "slurm":
            correct_slurm_plugin(self.plan.started)
        if not snakemake.is_dry_run:
            self._lock.enter_context(hold(self.folder.path))
        snakemake.lift_default_rate_limit()
        stale = stale_outputs(self.folder.manifest, self._record_of)
        snakemake.force(map(self.plan.path, stale))
        yield
        self._check_outputs()
        self.folder.warn_of_remaking({n: why for n, why in stale.items() if n in self._outputs})
        if not snakemake.is_dry_run:
            self._claim_outputs(stale)
        if events.has_listener() and snakemake.waits_for_jobs:
            self._announce_run()

    @contextmanager
    def _deletion(self, is_dry_run: bool) -> Iterator[None]:
        if not self.folder.path.is_dir():
            yield
            return
        self._is_deleting = True
        with _exiting_on_user_errors(), self._lock:
            self._normalise_targets()
            if not is_dry_run:
                self._lock.enter_context(hold(self.folder.path))
            yield
            is_whole = self.snakemake.makes_whole_study
            names = self.folder.undeclared_outputs(self._outputs, is_whole=is_whole)
            for name in names:
                print("Would delete" if is_dry_run else "Deleting", self.plan.path(name))
            if not is_dry_run:
                manifest = self.folder.manifest
                gone = [n for n in manifest.entries if not (self.folder.path / n).exists()]
                manifest.delete([*names, *gone])

    def _normalise_targets(self) -> None:
        self.snakemake.rename_targets(lambda target: normalise_target(target, self.plan))

    def _check_outputs(self) -> None:
        self._outputs = self._within_folder(self.snakemake.outputs())
        self.folder.check_writable(self._outputs)

    def _claim_outputs(self, stale: Iterable[str]) -> None:
        outdated = self._within_folder(self.snakemake.outputs(outdated_only=True))
        self.folder.manifest.claim(outdated)
        self._has_claimed = True
        # A run that fails must leave neither a stale file, to be sealed as good, nor a report of
        # tables that are gone.
        if not self.snakemake.only_touches:
            for name in outdated & {"report.html", *stale}:
                (self.folder.path / name).unlink(missing_ok=True)
            self.snakemake.forget_files()
        self.folder.clean_before_run(self._outputs)

    def _announce_run(self) -> None:
        end_with(int(os.environ[events.COMMAND_PID]))
        snakemake, manifest = self.snakemake, self.folder.manifest
        manifest.claim([RUN_LOG])  # and never sealed, since the command writes it to the last
        run = events.RunStarted(
            folder=str(self.folder.path.absolute()),
            start_time=manifest.file.stat().st_mtime,
            job_counts=snakemake.job_counts(),
            is_whole=snakemake.makes_whole_study,
            has_grid=self.plan.has_grid,
            targets=sorted(str(Path(file).absolute()) for file in snakemake.target_files()),
            shows_output=snakemake.has_output_options,
            has_sweep=bool(self.plan.cells),
        )
        events.send(run)
        if not run.shows_output:  # What jobs print belongs in the log too.
            sys.stdout.flush()
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def _within_folder(self, files: Iterable[str]) -> set[str]:
        names = (Path(os.path.relpath(file, self.folder.path)) for file in files)
        return {name.as_posix() for name in names if name.parts[0] != ".."}

    def _record_of(self, name: str) -> float | None:
        return self.snakemake.job_end_time(self.plan.path(name))


@contextmanager
def _exiting_on_user_errors() -> Iterator[None]:
    """Snakemake would print a traceback."""
    try:
        yield
    except Exception as error:
        if (cause := as_user_error(error)) is None:
            raise
        events.send(events.Failure(f"{ERROR_PREFIX}{cause}"))
        sys.exit(f"{ERROR_PREFIX}{cause}")
