"""A sweep as the rules see it: its cells, and the rows and downloads that they share."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from fedbenefit.config.cells import as_label, in_cell
from fedbenefit.config.specs import RunSpec
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError
from fedbenefit.core.files import sha256
from fedbenefit.data.inputs import own_problems
from fedbenefit.data.table.folders import data_files
from fedbenefit.pipeline.grid import plan_runs
from fedbenefit.workflow.layout import Layout, download_request


class SweepLayout:
    """Every name here depends on its own cell alone, so a new value reruns no other cell."""

    def __init__(self, plan: Layout) -> None:
        self.plan, self.cells = plan, {cell.id: cell for cell in plan.cells}
        self.repeats = range(plan.study.sweep.repeats if plan.study.sweep else 0)
        self.sources: dict[str, dict[str, Any]] = {}
        """By name, all that a file of rows depends on."""
        self.receipts: dict[str, list[str]] = {}
        """By source, those of its downloads."""
        self.requests: dict[str, dict[str, Any]] = {}
        """By the folder of its receipts, what to download."""
        self.runs: dict[str, list[RunSpec]] = {}
        self.rows: dict[str, str] = {}
        """By cell, the file that it draws from."""
        self._checksum = cache(sha256)
        for name, cell in self.cells.items():
            try:
                self.runs[name] = plan_runs(cell.study)
            except UserError as error:
                raise in_cell(cell.values, error) from None
            source = self._add_source(cell.study, cell.dataset)
            self.rows[name] = plan.path(f"data/sweep/{source}.parquet")

    def source(self, name: str) -> dict[str, Any]:
        """With the checksums of a table's files, which are tracked in place of their times."""
        checksums = {file.name: self._checksum(file) for file in self._files(name)}
        return self.sources[name] | {"checksums": checksums}

    @property
    def downloads(self) -> list[str]:
        return sorted({file for files in self.receipts.values() for file in files})

    def cell(self, name: str) -> dict[str, Any]:
        """What a job of the cell is told."""
        return {"values": self.cells[name].values, "settings": self.cells[name].settings}

    def labels(self) -> list[dict[str, str]]:
        """For each cell, its entry in the column of each key."""
        return [{k: as_label(v) for k, v in cell.values.items()} for cell in self.cells.values()]

    def _files(self, source: str) -> list[Path]:
        table = self.sources[source].get("reading", {}).get("table")
        return data_files(table["path"]) if table and not table["download"] else []

    def _add_source(self, study: Study, dataset: str) -> str:
        source: dict[str, Any] = {"kind": study.source, "dataset": dataset}
        downloads: list[str] = []
        request = download_request(study)
        if study.source == "table":
            source["reading"] = _reading(study)
            downloads = [study.table.download] if study.table.download else []
        else:
            acs = study.acs
            source["states"] = sorted(acs.states)
            source["adjust_income"] = acs.applies_adjinc
            source["problems"] = [asdict(p) for p in own_problems(study) if p.name == dataset]
            if study.source == "synthetic":
                rows = acs.synthetic_rows
                source["generator"] = {"year": acs.year, "rows": rows, "seed": study.seed}
            else:
                downloads = source["states"]
        name, folder = f"{dataset}-{_digest([source, request])}", _folder_of(request)
        self.sources[name], self.requests[folder] = source, request
        self.receipts[name] = [self.plan.path(f"data/sources/{folder}/{n}.json") for n in downloads]
        return name


def _reading(study: Study) -> dict[str, Any]:
    """As `Layout.table_reading`. Each repeat replaces this partition and split."""
    partition = {"clients": 2} if study.table.partition else None
    table = study.table.model_dump() | {"objectives": {}, "partition": partition}
    return {"table": table, "attributes": study.attribute_entries, "test_share": 0.5, "seed": 0}


def _folder_of(request: Mapping[str, Any]) -> str:
    return "-".join(map(str, request.values()))


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:8]
