"""What happens to a result folder before and after Snakemake's jobs.

Snakemake's hooks come too late to change its plan, and `--no-hooks` turns them off. So this wraps
two methods of its workflow object.
"""

import atexit
import gc
import os
import sys
import zipfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from fedbenefit.core.errors import UserError, warn
from fedbenefit.core.lock import hold
from fedbenefit.core.manifest import Manifest
from fedbenefit.core.private import OWNER_ONLY
from fedbenefit.workflow.job import DISK_FULL, is_disk_full
from fedbenefit.workflow.layout import SITE_LISTING, Layout
from fedbenefit.workflow.notices import LOG, announce, is_heard
from fedbenefit.workflow.slurm import correct_slurm_plugin
from fedbenefit.workflow.targets import as_the_rules_name

_WRITTEN = ("data", "decision", "tuning", "runs", "tables", "figures", "sites")
# As `files.atomic` names them.
_SCRATCH = f".*.{'[0-9a-f]' * 8}.part"


def stale(manifest: Manifest, record: Callable[[str], Any]) -> dict[str, str]:
    """The outputs that Snakemake would trust but must not, each with the reason."""
    found = {}
    for name, entry in manifest.entries.items():
        file = manifest.folder / name
        if name.startswith("sites/"):
            # Snakemake knows only their listing.
            if manifest.is_changed(name):
                found[SITE_LISTING] = "lists a file that is missing or changed"
        elif name.startswith(("logs/", "benchmarks/")) or not file.is_file():
            continue
        elif record(name) is None or entry.get("record", record(name)) != record(name):
            found[name] = "has no record in .snakemake/ of the data and settings behind it"
        elif manifest.is_changed(name) or (not entry and _is_broken(file)):
            found[name] = "is damaged or changed"
    return found


def _is_broken(file: Path) -> bool:
    """For a file that a killed run left without a checksum."""
    return not file.stat().st_size or (file.suffix == ".npz" and not zipfile.is_zipfile(file))


def check_spares(data: Iterable[Path], outputs: Iterable[Path]) -> None:
    """The data may even be a table of ours. `data` has the files, and their folder if given."""
    given = {path.resolve() for path in data}
    for output in map(Path.resolve, outputs):
        if output in given or (output.parent in given and output.suffix in (".csv", ".parquet")):
            raise UserError(
                f"The results would write {output}, where the study's data are. "
                "Move the data, or write the results to another folder."
            )


def is_copy_of_rows(name: str) -> bool:
    return name.startswith("data/") and name.endswith((".parquet", ".npz"))


def is_row_level(name: str) -> bool:
    """A run holds a prediction for each test row."""
    return is_copy_of_rows(name) or name.startswith("runs/")


def delete(folder: Path, name: str) -> None:
    """A file, and the folders within `folder` that this leaves empty."""
    (folder / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()


def _lift_default_rate_limit(workflow: Any) -> None:
    """It is meant for clusters, and its timer holds up Snakemake's exit by a second."""
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if workflow.local_exec and limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduling_settings.max_jobs_per_timespan = None


class Guard:
    def __init__(self, workflow: Any, plan: Layout, io_file: Callable[[str], Any]) -> None:
        self._io_file = io_file
        self.workflow, self.plan, self.folder = workflow, plan, plan.study.folder
        self.held, self.claimed = ExitStack(), False
        self.products: set[str] = set()
        self.is_deleting = False
        self._data = {file.resolve() for file in plan.table_files}

    def install(self) -> None:
        atexit.register(gc.freeze)  # Python would walk every object once more, only to exit.
        self._execute, self.workflow.execute = self.workflow.execute, self.execute
        self._delete_output = self.workflow.delete_output
        self.workflow.delete_output = self.delete_output
        self._build_dag, self.workflow._build_dag = self.workflow._build_dag, self.build_dag

    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            self._respell_targets()
            if "PARAMS" not in {trigger.name for trigger in self.workflow.rerun_triggers}:
                warn("--rerun-triggers lacks params, so changed data and settings rerun nothing.")
            if options["executor_plugin"].name == "slurm":
                correct_slurm_plugin(self.plan.started)
            with self.held:
                try:
                    result = self._execute(*arguments, **options)
                finally:
                    if self.claimed:
                        # It still remembers the last job's record from before that job.
                        self.workflow.persistence.deactivate_cache()
                        Manifest(self.folder).seal(self.products, self._record)
                if self.claimed and self._is_whole_study():
                    self._remove_leftovers()
                return result
        except UserError as error:
            sys.exit(f"Error: {error}")
        except OSError as error:
            if is_disk_full(error):
                sys.exit(f"Error: {DISK_FULL}")
            raise

    def _respell_targets(self) -> None:
        asked = self.workflow.dag_settings
        asked.targets = {as_the_rules_name(str(name), self.plan) for name in asked.targets}
        asked.forcerun = {as_the_rules_name(str(name), self.plan) for name in asked.forcerun}

    def delete_output(self, only_temp: bool = False, dryrun: bool = False) -> None:
        """`--delete-all-output`, with the files that Snakemake does not know as outputs."""
        if only_temp or not self.folder.is_dir():
            return self._delete_output(only_temp=only_temp, dryrun=dryrun)
        self.is_deleting = True
        try:
            self._respell_targets()
            with ExitStack() if dryrun else hold(self.folder):
                self._delete_output(dryrun=dryrun)
                manifest = Manifest(self.folder)
                for name in self._unknown_outputs(manifest):
                    print("Would delete" if dryrun else "Deleting", self.plan.path(name))
                    if not dryrun:
                        delete(self.folder, name)
                if not dryrun:
                    manifest.seal([n for n in manifest.entries if not (self.folder / n).exists()])
        except UserError as error:
            sys.exit(f"Error: {error}")
        return None

    def _unknown_outputs(self, manifest: Manifest) -> list[str]:
        """The sites' files, the trials of a stopped search, and what earlier settings left."""
        names = [f"{name}.journal" for name in self.products if name.startswith("tuning/")]
        if SITE_LISTING in self.products:
            names += [name for name in manifest.entries if name.startswith("sites/")]
        if self._is_whole_study():
            names += [
                name
                for name, entry in manifest.entries.items()
                if (entry or is_copy_of_rows(name))
                and not (name in self.products or name.startswith(("logs/", "benchmarks/")))
                and not manifest.is_changed(name)
            ]
        files = {name: self.folder / name for name in sorted(names)}
        return [name for name, file in files.items() if file.is_file() and not self._is_data(name)]

    def _check_products(self, manifest: Manifest) -> None:
        """Refuse to replace or delete the study's data, or a file that is not ours."""
        self.products = self._names(self.workflow.dag.jobs)
        if self.plan.table_files:
            data = [*self.plan.table_files, Path(self.plan.study.table.path or "").expanduser()]
            check_spares(data, (self.folder / name for name in self.products))
        manifest.check(self.products)

    def build_dag(self) -> None:
        workflow = self.workflow
        if workflow.executor_plugin is None:  # --summary, --report and the like
            self._build_dag()
            if self.is_deleting:
                self._check_products(Manifest(self.folder))
            return None
        if workflow.dryrun:
            # It would look for lock files by a pattern, which braces in the folder's name break.
            workflow.persistence.lock = workflow.persistence.noop
        else:
            self.held.enter_context(hold(self.folder))
        manifest = Manifest(self.folder)
        reasons = stale(manifest, self._record)
        workflow.dag.forcefiles.update(map(self.plan.path, reasons))
        self._build_dag()

        self._check_products(manifest)
        if remade := sorted(self.products.intersection(reasons)):
            more = f" So are {len(remade) - 1} more files." if len(remade) > 1 else ""
            warn(f"{self.plan.path(remade[0])} {reasons[remade[0]]}, and is made again.{more}")
        if not workflow.dryrun:
            self._prepare(manifest, self._names(workflow.dag.needrun_jobs()), reasons)
            _lift_default_rate_limit(workflow)
        if is_heard(workflow):
            manifest.claim([LOG])  # and never sealed, since the command writes it to the last
            whole = self._is_whole_study()
            announce(workflow, self.folder, is_whole=whole, has_grid=self.plan.has_grid)
        return None

    def _prepare(self, manifest: Manifest, due: set[str], doubted: Iterable[str]) -> None:
        manifest.claim(due)
        self.claimed = True
        # A run that fails must leave neither a doubted file, to be sealed as good, nor a report of
        # tables that are gone.
        if not self.workflow.touch:
            for name in due & {"report.html", *doubted}:
                (self.folder / name).unlink(missing_ok=True)
            # Snakemake would take a file that it remembers but cannot open for a protected one.
            self.workflow.iocache.deactivate()
        for pattern in (_SCRATCH, *(f"{name}/**/{_SCRATCH}" for name in _WRITTEN)):
            for scratch in self.folder.glob(pattern):
                scratch.unlink(missing_ok=True)
        self._protect_rows(manifest)

    def _protect_rows(self, manifest: Manifest) -> None:
        """Before any job, so that it holds even if the run fails. Earlier releases left these."""
        for name in [name for name in manifest.entries if is_row_level(name)]:
            file = self.folder / name
            if self._is_data(name) or not file.is_file():
                continue
            is_needed = self.plan.keeps_rows or name in self.products
            if is_copy_of_rows(name) and not is_needed and not manifest.is_changed(name):
                delete(self.folder, name)
                manifest.seal([name])
            else:
                with suppress(PermissionError):  # It is a colleague's, in a shared folder.
                    file.chmod(OWNER_ONLY)

    def _is_data(self, name: str) -> bool:
        return (self.folder / name).resolve() in self._data

    def _is_whole_study(self) -> bool:
        asked = self.workflow.dag_settings
        narrowed = asked.allowed_rules or asked.batch or asked.until or asked.omit_from
        return not narrowed and any(job.rule.name == "all" for job in self.workflow.dag.jobs)

    def _remove_leftovers(self) -> None:
        manifest = Manifest(self.folder)
        spared = [n for n in manifest.entries if n.startswith("sites/") or self._is_data(n)]
        manifest.keep_only([*self.products, *spared])

    def _names(self, jobs: Iterable[Any]) -> set[str]:
        """The jobs' outputs, logs and benchmarks within the folder."""
        names = (
            Path(os.path.relpath(file, self.folder)) for job in jobs for file in job.products()
        )
        return {name.as_posix() for name in names if name.parts[0] != ".."}

    def _record(self, name: str) -> float | None:
        """When the job ended that Snakemake has on record for a file."""
        record = self.workflow.persistence.metadata(self._io_file(self.plan.path(name)))
        return record.endtime if record else None
