"""Using a stored model on new rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest, warn
from fedbenefit.core.files import StrPath, not_ours, read_arrays
from fedbenefit.core.models import Classifier, GroupThresholds, Model, restore
from fedbenefit.core.networks import logits, sigmoid
from fedbenefit.core.seeds import derive
from fedbenefit.data.attributes import groups_of, parts_of
from fedbenefit.data.encoding import Encoding, encode
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.reader import Reading, read
from fedbenefit.data.table.table import Table
from fedbenefit.data.values import key_of, positions
from fedbenefit.decision.model import SiteModel
from fedbenefit.predictor.checks import Checks
from fedbenefit.predictor.estimator import FittedEstimator
from fedbenefit.predictor.ranges import ranges_of
from fedbenefit.training.runs import Run


@dataclass(frozen=True, repr=False)
class Predictor(FittedEstimator):
    """A trained model that scores new rows. It comes from `load_model` or from `Results`.

    It reads columns by name, ignores any others, and gives a `DataWarning` for suspect rows.
    scikit-learn's `from_estimator` displays and `permutation_importance` take it as it is.

    Attributes
    ----------
    model
        The classifier, on encoded inputs.
    encoding
        How columns become those inputs.
    reading
        How the study read its rows: missing values, spellings, units and attributes.
    """

    model: Classifier
    encoding: Encoding
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """The columns that it needs."""
        return [entry["column"] for entry in self._needs()]

    @property
    def read_options(self) -> ReadOptions:
        """How it reads new rows: as its study read the rows that it was trained on."""
        needs, wanted = self._needs(), set(map(key_of, self.columns))
        by_column = {
            key: {n: value for n, value in self.reading.get(key, {}).items() if key_of(n) in wanted}
            for key in ("same", "units", "missing_by_column")
        }
        return ReadOptions(scope="new_rows", other_columns="ignore").replace(
            columns={
                e["column"]: "category" if e["kind"] == "category" else "number" for e in needs
            },
            levels={entry["column"]: list(map(str, entry["levels"])) for entry in needs},
            missing=self.reading.get("missing"),
            decimal=self.reading.get("decimal"),
            **by_column,
        )

    def risk(self, rows: pd.DataFrame) -> np.ndarray:
        """Estimate each row's probability of the positive label, before any fairness rule.

        Parameters
        ----------
        rows
            A table that has the model's `columns`.

        Returns
        -------
        numpy.ndarray
            One probability per row, which for a time to an event is that by the horizon. A model
            of a number gives the expected number.

        Raises
        ------
        UserError
            If the model is a random mixture, which has no risk.
        """
        risk = self._risk(self._clean(rows))
        if risk is None:
            raise UserError(
                "This model mixes decisions and has no risk. Use `decision_probability`."
            )
        return risk

    def decision_probability(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's probability of the decision 1.

        Parameters
        ----------
        rows
            A table that has the model's `columns`.

        Returns
        -------
        numpy.ndarray
            0 or 1 per row. Only a random mixture has values between.
        """
        if not self._is_classifier:
            raise UserError("A model of a number makes no decisions. Use `predict`.")
        return self._decide(self._clean(rows))

    def predict(self, rows: pd.DataFrame, *, seed: int = 0) -> np.ndarray:
        """Decide each row.

        Parameters
        ----------
        rows
            A table that has the model's `columns`.
        seed
            A random mixture, such as `local_fair`, draws from it and from the row's inputs.

        Returns
        -------
        numpy.ndarray
            Per row, 1 for the positive label and else 0. A model of a number gives that number.
        """
        if not self._is_classifier:
            return self.risk(rows)
        return self._draw(self._clean(rows), seed)

    def scores(self, rows: pd.DataFrame | Table) -> pd.DataFrame:
        """Each row's risk and decision.

        Parameters
        ----------
        rows
            A table that has the model's `columns`.

        Returns
        -------
        pandas.DataFrame
            The columns `risk` and `decision`, with the index of `rows`. A mixture's risk is NaN.
            A model of a number has the one column `prediction`.
        """
        cleaned, index = self._clean(rows), None if isinstance(rows, Table) else rows.index
        if not self._is_classifier:
            return pd.DataFrame({"prediction": self._risk(cleaned)}, index=index)
        risk, decision = self._risk(cleaned), self._draw(cleaned, 0)
        columns = {"risk": np.nan if risk is None else risk, "decision": decision}
        return pd.DataFrame(columns, index=index)

    def __repr__(self) -> str:
        return f"Predictor(columns={self.columns})"

    @property
    def _is_classifier(self) -> bool:
        return not isinstance(self.model, SiteModel) or self.model.family.has_decisions

    def _risk(self, cleaned: pd.DataFrame) -> np.ndarray | None:
        model, inputs = self.model, encode(cleaned, self.encoding)
        if isinstance(model, SiteModel | GroupThresholds):
            return model.risk(inputs)
        if isinstance(model, Model) and len(model.mix) == 1:
            return sigmoid(logits(model.weights[0], model.hidden, inputs))
        return None

    def _decide(self, cleaned: pd.DataFrame) -> np.ndarray:
        model, inputs = self.model, encode(cleaned, self.encoding)
        if not (isinstance(model, SiteModel | GroupThresholds) and model.attribute):
            return model.decide(inputs)
        codes, names = groups_of(cleaned, self.reading["attributes"], model.attribute)
        places = np.append(positions(pd.Series(names, dtype=object), model.groups), -1)
        return model.decide(inputs, places[np.where(codes < 0, -1, codes)])

    def _draw(self, cleaned: pd.DataFrame, seed: int) -> np.ndarray:
        """A row's draw comes from its inputs, so neither its place nor other rows change it."""
        probabilities = self._decide(cleaned)
        decisions = (probabilities >= 1).astype(int)
        if len(undecided := np.flatnonzero((probabilities > 0) & (probabilities < 1))):
            inputs = encode(cleaned.iloc[undecided], self.encoding)
            # Adding zero turns -0.0 into 0.0.
            contents = (np.hstack([inputs.dense, inputs.onehot]) + 0.0).astype("<f4")
            draws = [derive(int(seed), "decision", row.tobytes().hex()) / 2**63 for row in contents]
            decisions[undecided] = draws < probabilities[undecided]
        return decisions

    def _needs(self) -> Encoding:
        """One entry per column. A category has every level that some part of the model knows."""
        needs: dict[str, dict[str, Any]] = {}
        for entry in self.encoding:
            need = needs.setdefault(entry["column"], dict(entry, levels=[]))
            need["levels"] += entry.get("levels", [])
        if isinstance(self.model, SiteModel | GroupThresholds) and self.model.attribute:
            for part in parts_of(self.reading["attributes"], self.model.attribute):
                name, kind = part["column"], "number" if part.get("cuts") else "category"
                needs.setdefault(name, {"column": name, "kind": kind, "levels": []})
        return list(needs.values())

    def _clean(self, rows: pd.DataFrame | Table) -> pd.DataFrame:
        """The model's columns, with far-out numbers as missing. It warns of what is suspect."""
        reading = self._read(rows)
        table, cleaned = reading.table, reading.rows[self.columns]
        checks, ranges = Checks(table, cleaned, self._needs()), ranges_of(self.model, self.encoding)
        own = self.model.own_encoding if isinstance(self.model, SiteModel) else None
        findings = [
            *checks.whole_rows(),
            *checks.out_of_range(ranges),
            *checks.emptied_columns(own or self.encoding),
            *checks.unseen_categories(),
            *checks.new_units(self.reading.get("units", {})),
        ]
        for finding in findings:
            warn(str(finding), stacklevel=3)
        for name, known in ranges.items():
            cleaned[name] = cleaned[name].mask(known.is_far(cleaned[name].to_numpy()))
        return cleaned

    def _read(self, rows: pd.DataFrame | Table) -> Reading:
        if not isinstance(rows, pd.DataFrame | Table):
            raise UserError(f"The data must be a pandas DataFrame, not {type(rows).__name__}.")
        return read(rows, self.read_options)

    def _try_out(self) -> None:
        """Raises if the model, its encoding and its reading do not fit together."""
        cleaned = self._read(pd.DataFrame({name: [np.nan] for name in self.columns})).rows
        ranges_of(self.model, self.encoding)
        self._decide(cleaned)


def load_model(path: StrPath, *, client: str | None = None, seed: int | None = None) -> Predictor:
    """Load a saved model. It runs no code from the file.

    Parameters
    ----------
    path
        A site's alone.npz or joined.npz, or a file under `runs`.
    client
        For a run in which each client has its own model: whose to load.
    seed
        For a run: one of its seeds; by default the first.

    Returns
    -------
    Predictor
        The model, ready for new rows.

    Raises
    ------
    UserError
        If the file is missing, damaged or no model of fedbenefit.
    """
    meta, arrays = read_arrays(path)
    if "outcomes" not in meta:
        if "model" not in meta:
            raise UserError(f"{path} is not a model. Take a file under `sites` or `runs`.")
        if client is not None or seed is not None:
            raise UserError(
                f"{path} holds one site's one model. Leave out the client and the seed."
            )
    try:
        if "outcomes" in meta:
            predictor = predictor_of(Run.restored(meta, arrays), client, seed)
        else:
            model = restore(meta["model"], arrays, 0)
            predictor = Predictor(model, meta["encoding"], meta["reading"])
        predictor._try_out()
    except UserError:
        raise
    except Exception as error:  # a header can be wrong in any of its parts
        raise not_ours(path) from error
    return predictor


def predictor_of(run: Run, client: str | None, seed: int | None) -> Predictor:
    if not run.outcomes:
        raise UserError(f"The run {run.spec.id} had no clients, so it has no model.")
    if client is None:
        if len({tuple(map(id, outcome.models)) for outcome in run.outcomes.values()}) > 1:
            raise UserError(
                f"Each client has its own {run.spec.method} model. "
                f"Name one with `client=` or --client. {suggest('', run.outcomes)}"
            )
        client = next(iter(run.outcomes))
    if client not in run.outcomes:
        raise UserError(f"{client!r} is not in this run. {suggest(client, run.outcomes)}")
    outcome = run.outcomes[client]
    if not outcome.models:
        raise UserError(f"{client!r} has no {run.spec.method} model: {outcome.note}.")
    if seed is not None and seed not in run.seeds:
        raise UserError(f"This run has no seed {seed}. Its seeds are {run.seeds}.")
    model = outcome.models[0 if seed is None else run.seeds.index(seed)]
    return Predictor(model, run.encoding, run.reading)
