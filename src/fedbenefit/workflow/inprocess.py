"""A decision on the user's own table, made in this process. It needs no Snakemake.

It writes the files that the workflow would, under the names of the workflow's rules. Its record of
a file is a hash of all that the file depends on, kept in the folder's manifest.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fedbenefit.core.boosting import lightgbm
from fedbenefit.core.csvfiles import read_table
from fedbenefit.core.errors import warn
from fedbenefit.core.files import read_json, write_text
from fedbenefit.core.lock import hold
from fedbenefit.core.parallel import watched
from fedbenefit.data.inputs import decision_config
from fedbenefit.decision.stored import Decision
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide
from fedbenefit.pipeline.plan import LISTED, SITE_LISTING
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.workflow.console import UP_TO_DATE
from fedbenefit.workflow.failures import STOPPED
from fedbenefit.workflow.folder import ResultFolder
from fedbenefit.workflow.job import RUN_LOG, as_user_error
from fedbenefit.workflow.layout import MOST_CORES, Layout
from fedbenefit.workflow.progress import Progress, StageLines, display
from fedbenefit.workflow.provenance import PROVENANCE, RESOLVED_STUDY, write_provenance
from fedbenefit.workflow.sites import write_decision_files
from fedbenefit.workflow.table import read_table_rows

_REPORT = "report.html"


@dataclass(frozen=True)
class _Step:
    rule: str
    outputs: list[str]
    record: str
    run: Callable[[], None]


def decide_in_process(plan: Layout, directory: Path, cores: int | None) -> None:
    """Bring the results of a table study without a grid up to date.

    Parameters
    ----------
    plan
        The study.
    directory
        The folder that the study's `output` starts from.
    cores
        How many processes may assess sites at once. None takes all cores.
    """
    for warning in study_warnings(plan.study):
        warn(warning)
    folder = ResultFolder(plan, directory)
    with _explaining_errors(), hold(folder.path):
        steps = _steps(plan, folder.path, min(cores or _available_cores(), MOST_CORES))
        outputs = [name for step in steps for name in step.outputs]
        folder.check_writable(outputs)
        folder.clean_before_run(outputs)
        if outdated := _outdated(steps, folder):
            _run(outdated, folder)
        else:
            print(UP_TO_DATE, file=sys.stderr)
        folder.remove_leftovers(outputs)


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _steps(plan: Layout, folder: Path, cores: int) -> list[_Step]:
    (dataset,) = plan.study.datasets
    stored, study = f"decision/{dataset}.npz", plan.resolved()
    table, config = plan.table_reading(), decision_config(plan.study, dataset)
    stated = plan.stated(dataset)

    def decide_dataset() -> None:
        rows, findings = read_table_rows(table, [], {})
        clients = LocalTables(dataset, rows, cores=cores, findings=findings)
        lightgbm()  # once, before the processes fork
        decide(clients, config, stated).save(folder / stored)

    def write_sites() -> None:
        write_decision_files([Decision.load(folder / stored)], study, plan.reading, folder)

    def write_report() -> None:
        from fedbenefit.report.html import render

        write_provenance(folder, study, plan.versions(), plan.table_checksums)
        tables = {n: read_table(folder / "tables" / f"{n}.csv") for n in plan.decision_tables}
        write_text(folder / _REPORT, render(tables, [], {}, read_json(folder / PROVENANCE)))

    decided = _hash(table, asdict(config), stated, plan.code("decide_dataset"))
    written = _hash(decided, study, plan.code("write_sites"))
    reported = _hash(written, plan.versions(), plan.code("write_report"))
    return [
        _Step("decide_dataset", [stored], decided, decide_dataset),
        _Step("write_sites", [*plan.decision_files, SITE_LISTING], written, write_sites),
        _Step("write_report", [PROVENANCE, RESOLVED_STUDY, _REPORT], reported, write_report),
    ]


def _hash(*dependencies: Any) -> str:
    return hashlib.sha256(json.dumps(dependencies, default=str).encode()).hexdigest()[:16]


def _outdated(steps: Sequence[_Step], folder: ResultFolder) -> Sequence[_Step]:
    """The first step whose files are missing, changed or from other inputs, and all after it."""
    manifest = folder.manifest
    for position, step in enumerate(steps):
        if not all(manifest.is_sealed_with(name, step.record) for name in step.outputs):
            return steps[position:]
        names = list(step.outputs)
        if SITE_LISTING in names:
            names += [name for name in manifest.entries if name.startswith(LISTED)]
        if changed := list(filter(manifest.is_changed, names)):
            folder.warn_of_remaking(dict.fromkeys(changed, "is missing or changed"))
            return steps[position:]
    return []


def _run(steps: Sequence[_Step], folder: ResultFolder) -> None:
    manifest = folder.manifest
    # The report and the log of an earlier run must not pass for this one's, should it fail.
    manifest.delete(name for name in (_REPORT, RUN_LOG) if name in manifest.entries)
    for step in steps:
        manifest.claim(step.outputs, step.record)
    progress = Progress({step.rule: 1 for step in steps})
    with display(progress) as shown:
        for step in steps:
            progress.start(step.rule)
            shown.refresh()
            with watched(partial(_advance, shown, step.rule)):
                step.run()
            folder.manifest.seal(step.outputs, dict.fromkeys(step.outputs, step.record).get)
            progress.finish(step.rule)


def _advance(shown: StageLines, rule: str, done: float) -> None:
    shown.progress.advance(rule, rule, done)
    shown.refresh()


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(STOPPED, file=sys.stderr)
        raise
    except Exception as error:
        if (cause := as_user_error(error)) is None:
            raise
        raise cause from None
