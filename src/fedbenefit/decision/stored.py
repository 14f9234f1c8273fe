"""A dataset's decision as one file, and a site's model as another. Neither holds a pickle."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from fedbenefit.core.files import StrPath, read_arrays, write_arrays
from fedbenefit.core.findings import Finding, condensed
from fedbenefit.core.models import restore
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.tables import checks_table, decision_tables


@dataclass(frozen=True)
class Decision:
    dataset: str
    sites: dict[str, Assessment]
    largest: str
    """The member that contributes the most rows."""
    synthetic: bool = False
    findings: list[Finding] = field(default_factory=list)
    """Those that are no single site's own."""

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = decision_tables(self.dataset, self.sites, self.largest, self.synthetic)
        checks = checks_table(self.dataset, self.all_findings(), self.synthetic)
        return tables | {"data_checks": checks}

    def all_findings(self) -> list[Finding]:
        own = (finding for site in self.sites.values() for finding in site.findings)
        return condensed([*self.findings, *own])

    def findings_of(self, client: str) -> list[Finding]:
        """Those that concern this client, and name no other."""
        general = (finding for finding in self.findings if finding.client in ("", client))
        return condensed([*general, *self.sites[client].findings])

    def save(self, path: StrPath) -> None:
        arrays: dict[str, Any] = {}
        sites: dict[str, Any] = {}
        for i, (name, site) in enumerate(self.sites.items()):
            sites[name] = vars(site) | {"models": {}, "findings": list(map(asdict, site.findings))}
            for j, (side, (model, encoding)) in enumerate(site.models.items()):
                entry, own = model.stored(2 * i + j)
                sites[name]["models"][side] = entry, encoding
                arrays |= own
        findings = list(map(asdict, self.findings))
        write_arrays(path, vars(self) | {"sites": sites, "findings": findings}, arrays)

    @classmethod
    def load(cls, path: StrPath) -> "Decision":
        meta, arrays = read_arrays(path)
        for i, (name, site) in enumerate(meta["sites"].items()):
            for j, (side, (entry, encoding)) in enumerate(site["models"].items()):
                site["models"][side] = restore(entry, arrays, 2 * i + j), encoding
            meta["sites"][name] = Assessment(**site | {"findings": _findings(site)})
        return cls(**meta | {"findings": _findings(meta)})


def _findings(stored: Mapping[str, Any]) -> list[Finding]:
    return [
        Finding(**each | {"lines": tuple(each["lines"])}) for each in stored.get("findings", ())
    ]


def save_model(path: StrPath, site: Assessment, side: str, reading: Mapping[str, Any]) -> None:
    """`reading` has what `load_model` needs to read new rows as the study read its own."""
    model, encoding = site.models[side]
    entry, arrays = model.stored(0)
    write_arrays(path, {"model": entry, "encoding": encoding, "reading": reading}, arrays)
