"""A dataset's decision as one file, and a client's model as another. Neither holds a pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from fedbenefit.core.files import StrPath, read_arrays, write_arrays
from fedbenefit.core.findings import Finding, condensed
from fedbenefit.core.models import restore
from fedbenefit.core.private import write_private_arrays
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.coefficients import coefficients_table
from fedbenefit.decision.evidence import Evidence
from fedbenefit.decision.federation.importance import Importance
from fedbenefit.decision.model import SavedModel, SiteModel
from fedbenefit.decision.newcomer import ConsortiumEvidence
from fedbenefit.decision.partners import PartnerWorth
from fedbenefit.decision.results import SIDES, ClientResult, CurvePoint, Estimate, GroupRates
from fedbenefit.decision.tables import checks_table, decision_tables, records_table
from fedbenefit.decision.validation.records import Validation
from fedbenefit.decision.validation.tables import validation_tables

_EVIDENCE: TypeAdapter[Evidence | None] = TypeAdapter(Evidence | None)
_VALIDATION = TypeAdapter(Validation)
CONSORTIUM = TypeAdapter(ConsortiumEvidence)
_LAYOUT = 2
"""The version of a stored result's columns. A file without one has layout 1."""
_ERRORS_OF_LAYOUT_1 = {
    "gain_without_largest": "error_without_largest",
    "borrowed_gain": "borrowed_gain_error",
    "borrowed_brier_gain": "borrowed_brier_error",
}


@dataclass(frozen=True)
class Decision:
    dataset: str
    clients: dict[str, Assessment]
    largest: str
    """The client that contributes the most rows."""
    synthetic: bool = False
    findings: list[Finding] = field(default_factory=list)
    """Those that are no single client's own."""
    federation: SavedModel | None = None
    """The model of all contributors."""
    importance: list[Importance] = field(default_factory=list)
    consortium: ConsortiumEvidence | None = None
    """What a newcomer needs beside the federation's model."""
    partners: list[PartnerWorth] | None = None
    """If they were asked for."""

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = decision_tables(list(self.clients.values()), self.largest)
        tables["data_checks"] = checks_table(self.all_findings())
        tables["coefficients"] = coefficients_table(self.federation)
        tables["importance"] = records_table(self.importance, Importance)
        tables |= validation_tables({name: each.validation for name, each in self.clients.items()})
        if self.partners is not None:
            tables["partners"] = records_table(self.partners, PartnerWorth)
        for table in tables.values():
            table.insert(0, "dataset", self.dataset)
            table["synthetic"] = self.synthetic
        return tables

    def all_findings(self) -> list[Finding]:
        own = (finding for client in self.clients.values() for finding in client.findings)
        return condensed([*self.findings, *own])

    def findings_of(self, client: str) -> list[Finding]:
        """Those that concern this client, and name no other."""
        general = (f for f in self.findings if f.client in ("", client) and not f.names_clients)
        return condensed([*general, *self.clients[client].findings])

    def save(self, path: StrPath) -> None:
        arrays: dict[str, np.ndarray] = {}
        clients = {}
        for i, (name, assessment) in enumerate(self.clients.items()):
            models = {}
            for j, (side, saved) in enumerate(assessment.models.items()):
                entry, of_model = saved.model.stored(len(SIDES) * i + j)
                models[side] = entry, saved.encoding
                arrays |= of_model
            arrays |= {f"predictions/{i}/{k}": v for k, v in assessment.predictions.items()}
            clients[name] = {
                "predictions": list(assessment.predictions),
                "row": assessment.result.to_record(),
                "groups": list(map(asdict, assessment.groups)),
                "curves": list(map(asdict, assessment.curves)),
                "findings": list(map(asdict, assessment.findings)),
                "models": models,
                "evidence": asdict(assessment.evidence) if assessment.evidence else None,
                "validation": _VALIDATION.dump_python(assessment.validation),
            }
        header: dict[str, Any] = {
            "layout": _LAYOUT,
            "dataset": self.dataset,
            "largest": self.largest,
        }
        header |= {"synthetic": self.synthetic, "findings": list(map(asdict, self.findings))}
        header["importance"] = list(map(asdict, self.importance))
        if self.consortium:
            header["consortium"] = asdict(self.consortium)
        if self.partners is not None:
            header["partners"] = list(map(asdict, self.partners))
        if self.federation:
            entry, of_model = self.federation.model.stored(len(SIDES) * len(clients))
            header["federation"] = entry, self.federation.encoding
            arrays |= of_model
        is_personal = any(assessment.predictions for assessment in self.clients.values())
        write = write_private_arrays if is_personal else write_arrays
        write(path, header | {"sites": clients}, arrays)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        header, arrays = read_arrays(path)
        clients = {}
        for i, (name, stored) in enumerate(header["sites"].items()):
            models = {}
            for j, (side, entry) in enumerate(stored["models"].items()):
                models[side] = restored(entry, arrays, len(SIDES) * i + j)
            record = stored["row"] if "layout" in header else _migrated(stored["row"])
            clients[name] = Assessment(
                ClientResult.from_record(record | {"client": name}),
                list(map(GroupRates.from_record, stored["groups"])),
                list(map(CurvePoint.from_record, stored["curves"])),
                models,
                _findings(stored),
                _EVIDENCE.validate_python(stored.get("evidence")),
                validation=_VALIDATION.validate_python(stored.get("validation", {})),
                predictions={
                    k: arrays[f"predictions/{i}/{k}"] for k in stored.get("predictions", ())
                },
            )
        dataset, largest, synthetic = header["dataset"], header["largest"], header["synthetic"]
        federation = None
        if "federation" in header:
            federation = restored(header["federation"], arrays, len(SIDES) * len(clients))
        importance = [Importance(**each) for each in header.get("importance", ())]
        further: dict[str, Any] = {"importance": importance}
        if "consortium" in header:
            further["consortium"] = CONSORTIUM.validate_python(header["consortium"])
        if "partners" in header:
            further["partners"] = [PartnerWorth(**each) for each in header["partners"]]
        return cls(dataset, clients, largest, synthetic, _findings(header), federation, **further)


def restored(stored: Sequence[Any], arrays: Mapping[str, np.ndarray], number: int) -> SavedModel:
    entry, encoding = stored
    model = restore(entry, arrays, number)
    assert isinstance(model, SiteModel)
    return SavedModel(model, encoding)


def _migrated(record: Mapping[str, Any]) -> dict[str, Any]:
    """Layout 1 has standard errors where layout 2 has intervals."""
    migrated = dict(record)
    for name, error in _ERRORS_OF_LAYOUT_1.items():
        if pd.notna(record.get(name)):
            estimate = Estimate.normal(record[name], record[error])
            migrated |= {f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return migrated


def _findings(stored: Mapping[str, Any]) -> list[Finding]:
    return [
        Finding(**each | {"lines": tuple(each["lines"])}) for each in stored.get("findings", ())
    ]


def save_model(
    path: StrPath, saved: SavedModel, reading: Mapping[str, Any], **further: Any
) -> None:
    """`reading` has what `load_model` needs to read new rows as the study read its own."""
    entry, arrays = saved.model.stored(0)
    header = {"model": entry, "encoding": saved.encoding, "reading": reading}
    write_arrays(path, header | further, arrays)
