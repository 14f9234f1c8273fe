"""A study as the rules see it: which files exist, and the parameters of each job."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from fedbenefit.config.loading import validate, workflow_folder
from fedbenefit.config.specs import RunSpec
from fedbenefit.config.study import Study
from fedbenefit.core.errors import warn
from fedbenefit.core.files import sha256
from fedbenefit.core.user_code import file_of
from fedbenefit.data.table.folders import data_files
from fedbenefit.data.table.newcomer import read_for_newcomer
from fedbenefit.pipeline.plan import Plan
from fedbenefit.workflow.fingerprints import fingerprint
from fedbenefit.workflow.receipts import synthetic_states
from fedbenefit.workflow.runtimes import MODULES

# For one job. Each core has a process, with its own memory.
MOST_CORES = 8
_DRAWING = ("draw_figure", "write_sites", "write_report")


def download_request(study: Study) -> dict[str, Any]:
    """What to download for each state, or for the table."""
    if study.source == "census":
        return {"source": "census", "year": study.acs.year, "horizon": study.acs.horizon}
    return {"source": study.source}


class Layout(Plan):
    def __init__(self, config: Mapping[str, Any]) -> None:
        self.started = time.time()
        study = validate(config)
        super().__init__(study)
        self.folder = study.folder.as_posix()
        studies = [cell.study for cell in self.cells] or [study]
        paths = [s.table.path for s in studies if s.source == "table" and not s.table.download]
        self.table_files = [file for path in dict.fromkeys(paths) for file in data_files(path)]
        saved = study.decision.federation
        self.federation_files = [Path(saved)] if saved else []

    def warn_if_synthetic(self) -> None:
        """Changing the mirror reruns nothing, so a trial run could pass for the real study."""
        if self.study.source != "census" or self.cells:  # A sweep's figures say so.
            return
        receipts = self.study.folder / "data" / "sources"
        if states := synthetic_states(receipts, {*self.study.acs.states, *self.surveyed}):
            warn(
                f"{self.folder} rests on synthetic files for {len(states)} of its states. "
                "To switch to real files, run once with `--forcerun download_state`, "
                "without `mirror` or with a mirror of real files."
            )

    @cached_property
    def table_checksums(self) -> dict[str, str]:
        for file in self.federation_files:
            read_for_newcomer(file)
        return {file.name: sha256(file) for file in (*self.table_files, *self.federation_files)}

    @property
    def keeps_rows(self) -> bool:
        """Only a grid needs a copy of a table's rows. The decision alone reads the table itself."""
        return self.has_grid or self.study.source != "table"

    def table_reading(self) -> dict[str, Any]:
        """All that the rows of a table study depend on, for `read_table_rows`."""
        study = self.study
        return {
            "checksums": self.table_checksums,
            # Objectives are left out, so that changing one retrains only what depends on it.
            "table": study.table.model_dump() | {"objectives": {}},
            "attributes": self.attributes,
            "test_share": study.test_share,
            "seed": study.seed,
        }

    @property
    def request(self) -> dict[str, Any]:
        return download_request(self.study)

    def path(self, relative: str) -> str:
        return relative if self.folder == "." else f"{self.folder}/{relative}"

    def run(self, wildcards: Any) -> RunSpec:
        return self.runs[wildcards.dataset, wildcards.run]

    def search_for(self, wildcards: Any) -> dict[str, Any]:
        return asdict(self.search(self.run(wildcards)))

    def run_ids(self, *, federated: bool) -> list[str]:
        ids = (run.id for run in self.runs.values() if run.is_federated == federated)
        return list(dict.fromkeys(ids))

    def run_files(
        self, pattern: str, table: str = "", *, federated_only: bool = False
    ) -> list[str]:
        """A file for each run that is part of the table."""
        wanted = (
            run
            for run in self.runs.values()
            if run.is_in(table) and (run.is_federated or not federated_only)
        )
        return [self.path(pattern.format(dataset=run.dataset, run=run.id)) for run in wanted]

    def run_inputs(self, wildcards: Any) -> dict[str, str]:
        run = self.run(wildcards)
        inputs = {"data": self.path(f"data/{run.dataset}/{run.encoding}.npz")}
        if run.needs_objectives:
            inputs["objectives"] = self.path(f"data/{run.dataset}/objectives.json")
        return inputs

    def spec(self, wildcards: Any) -> dict[str, Any]:
        return asdict(self.run(wildcards))

    def code(self, script: str, wildcards: Any = None, runs: Sequence[RunSpec] = ()) -> str:
        """The fingerprint of a script, the packages and, for a run, its method and trainer."""
        # Our own code has its fingerprint, and Snakemake computes nothing.
        unused = {"fedbenefit", "snakemake", "torch", "aif360", "fairlearn", "folktables"}
        unused |= set() if script in _DRAWING else {"matplotlib"}
        modules: list[Path | str] = []
        for run in runs if wildcards is None else [self.run(wildcards)]:
            modules.append(file_of(run.use) or f"fedbenefit.methods.{run.use}")
            if run.use.endswith("_aif360"):
                unused -= {"aif360", "fairlearn"}
            if run.is_federated:
                modules.append(f"fedbenefit.trainers.{run.trainer}")
                unused.discard(run.trainer)
        if script in ("extract_state", "gather_rows"):
            unused.discard("folktables")
        if script == "train_together":
            modules += MODULES[self.study.runtime]
        own = fingerprint(workflow_folder() / "scripts" / f"{script}.py", *dict.fromkeys(modules))
        packages = [pair for pair in self._versions.items() if pair[0] not in unused]
        return hashlib.sha256(f"{own}{packages}".encode()).hexdigest()[:16]

    @cached_property
    def _versions(self) -> dict[str, str]:
        return self.versions()
