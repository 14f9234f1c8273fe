"""A finished run and its file: models and test predictions, so that nothing later retrains."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from fedbenefit.config.specs import RunSpec
from fedbenefit.core.files import StrPath, read_arrays
from fedbenefit.core.models import Classifier, restore
from fedbenefit.core.private import write_private_arrays
from fedbenefit.core.rows import Rows


@dataclass(frozen=True)
class Outcome:
    """One client's part of a run. If it has no models, the note says why."""

    intervention: str
    models: Sequence[Classifier] = field(default_factory=list)
    """One per seed."""
    predictions: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """[seed, test row]: the probability of the decision 1."""
    note: str = ""

    @classmethod
    def of(cls, intervention: str, models: Sequence[Classifier], test: Rows) -> "Outcome":
        if any(model.diverged for model in models):
            return cls(intervention, note="training diverged")
        return cls(intervention, models, np.array([model.decide_rows(test) for model in models]))


@dataclass(frozen=True)
class Run:
    spec: RunSpec
    seeds: list[int]
    params: dict[str, Any]
    encoding: list[dict[str, Any]]
    outcomes: dict[str, Outcome]
    """For the clients that took part."""
    convergence: list[dict[str, float]] = field(default_factory=list)
    """By seed and round, on the pooled training rows."""
    reading: dict[str, Any] = field(default_factory=dict)
    """How the study read its rows, so that a predictor reads new ones in the same way."""

    def save(self, path: StrPath) -> None:
        # A federation's clients share their models, which are stored once.
        models = {id(model): model for o in self.outcomes.values() for model in o.models}
        number = {key: i for i, key in enumerate(models)}
        stored = [model.stored(i) for i, model in enumerate(models.values())]
        meta = {
            **{key: getattr(self, key) for key in ("seeds", "params", "encoding", "convergence")},
            "reading": self.reading,
            "spec": asdict(self.spec),
            "models": [entry for entry, _ in stored],
            "outcomes": {
                client: {
                    "intervention": outcome.intervention,
                    "models": [number[id(model)] for model in outcome.models],
                    "note": outcome.note,
                }
                for client, outcome in self.outcomes.items()
            },
        }
        arrays = {name: array for _, own in stored for name, array in own.items()}
        arrays |= {f"predictions{i}": o.predictions for i, o in enumerate(self.outcomes.values())}
        write_private_arrays(path, meta, arrays)

    @classmethod
    def load(cls, path: StrPath) -> "Run":
        return cls.restored(*read_arrays(path))

    @classmethod
    def restored(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Run":
        models = [restore(entry, arrays, i) for i, entry in enumerate(meta.pop("models"))]
        outcomes = {
            client: Outcome(
                o["intervention"],
                [models[number] for number in o["models"]],
                arrays[f"predictions{i}"],
                o["note"],
            )
            for i, (client, o) in enumerate(meta.pop("outcomes").items())
        }
        return cls(spec=RunSpec(**meta.pop("spec")), outcomes=outcomes, **meta)
