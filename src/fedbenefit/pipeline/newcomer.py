"""A federation that comes from federation.npz, for one client that had no part in it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.config.attributes import TableOptions
from fedbenefit.config.loading import validate
from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import UserError
from fedbenefit.core.files import not_ours
from fedbenefit.core.findings import Finding
from fedbenefit.data.table.newcomer import VERSION, keys_to_pass_on, read_for_newcomer
from fedbenefit.data.values import is_filled, key_of, numbers, positions
from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.families import Family
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.model import SavedModel
from fedbenefit.decision.newcomer import ConsortiumEvidence, described
from fedbenefit.decision.stored import CONSORTIUM, Decision, restored, save_model
from fedbenefit.pipeline.clients import Clients, LocalTables
from fedbenefit.pipeline.federate import FittedFederation

_ONLY_FOR_OUTSIDERS = Finding(
    check="newcomer",
    problem="This answer holds only if none of the site's rows went into the federation's model. "
    "A model that has seen them would flatter joining.",
    remedy="A site that contributed should use its answer from the consortium's own run.",
)
_NO_ATTRIBUTE = Finding(
    check="no_attribute",
    problem="The consortium compared groups, and this answer does not: it has no fairness limit.",
    remedy="Add the columns of the consortium's sensitive attributes, or name your own.",
)
_MOST_UNKNOWN = 0.25
_FARTHEST_MEDIAN = 3  # in the consortium's standard deviations


@dataclass(frozen=True)
class SavedFederation:
    saved: SavedModel
    """With the columns spelt as the newcomer spells them."""
    evidence: ConsortiumEvidence
    lacks_attributes: bool

    @property
    def family(self) -> Family:
        return self.saved.model.family

    def offered_to(self, clients: Clients) -> FittedFederation:
        """In place of a fit. The rows must be in this process."""
        if not isinstance(clients, LocalTables):
            raise UserError("A new site answers itself. Use `fedbenefit decide --federation`.")
        model, (name,) = self.evidence.federation_model(self.saved), clients.names
        findings = list(self._findings(clients.by_name[name].table()))
        return FittedFederation([], "", models={name: model}, findings=findings)

    def borrowed(self, goal: Goal) -> Borrowed:
        """A learning curve says nothing about another measure."""
        if described(goal.measure) == self.evidence.measure:
            return self.evidence.borrowed
        return replace(self.evidence.borrowed, curve=None)

    def _findings(self, rows: pd.DataFrame) -> Iterator[Finding]:
        """Where the newcomer seems to record a column in another way."""
        yield _ONLY_FOR_OUTSIDERS
        if self.lacks_attributes:
            yield _NO_ATTRIBUTE
        for entry in self.saved.encoding:
            if entry["kind"] in ("category", "number") and (problem := _mismatch(rows, entry)):
                yield Finding(
                    check="unlike_federation",
                    column=entry["column"],
                    problem=f"{problem} That makes joining look worse.",
                    remedy="Use the spellings and units of the consortium's coefficients.csv.",
                )


def save_federation(
    path: Path, decision: Decision, study: Mapping[str, Any], reading: Mapping[str, Any]
) -> None:
    """The model of all contributors. After a study of a table, it can answer newcomers too."""
    assert decision.federation
    further = {}
    if decision.consortium and study["source"] == "table":
        keys = keys_to_pass_on(validate(study), decision.consortium.measure["name"])
        evidence = asdict(decision.consortium)
        further["newcomers"] = {"version": VERSION, "evidence": evidence, "study": keys}
    save_model(path, decision.federation, reading, **further)


def load_federation(path: str, config: DecisionConfig) -> SavedFederation:
    """Raises `UserError` if the study's outcome or columns do not fit that federation's."""
    header, arrays = read_for_newcomer(path)
    try:
        saved = restored((header["model"], header["encoding"]), arrays, 0)
        evidence = CONSORTIUM.validate_python(header["newcomers"]["evidence"])
        theirs = TableOptions(**header["newcomers"]["study"]["table"])
    except Exception as error:  # a header can be wrong in any of its parts
        raise not_ours(path) from error
    if (config.outcome, config.horizon) != (theirs.outcome_type, theirs.horizon):
        horizon = f", with the horizon {theirs.horizon:g}" if theirs.horizon else ""
        raise UserError(
            f"The outcome of {path} is of the type {theirs.outcome_type}{horizon}, and the study's "
            "is another. Leave out the outcome's type, time and horizon."
        )
    own = {key_of(name): name for name in config.kinds}
    for entry in (entry for entry in saved.encoding if entry["kind"] in ("number", "category")):
        if config.kinds.get(own.get(key_of(entry["column"]), "")) != entry["kind"]:
            raise UserError(
                f"The federation's model reads {entry['column']!r} as a {entry['kind']}. Keep it "
                "as such an input: do not ignore it, retype it or name it as sensitive."
            )
    encoding = [_respelt(entry, own) for entry in saved.encoding]
    lacks_attributes = bool(header["newcomers"]["study"]["attributes"] and not config.attributes)
    return SavedFederation(replace(saved, encoding=encoding), evidence, lacks_attributes)


def _respelt(entry: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    parts = {"of": [_respelt(part, names) for part in entry["of"]]} if "of" in entry else {}
    return {**entry, "column": names[key_of(entry["column"])], **parts}


def _mismatch(rows: pd.DataFrame, entry: Mapping[str, Any]) -> str:
    column = rows[entry["column"]]
    if not (filled := is_filled(column)).any():
        return "It is empty, so the federation's model does without it."
    if entry["kind"] == "category":
        unknown = np.mean(positions(column, entry["levels"])[filled] < 0)
        if unknown > _MOST_UNKNOWN:
            return f"The federation's model does not know {unknown:.0%} of its values."
    elif abs(np.nanmedian(numbers(column)) - entry["offset"]) > _FARTHEST_MEDIAN * entry["scale"]:
        return f"Its values are far from the federation's mean of {entry['offset']:.4g}."
    return ""
