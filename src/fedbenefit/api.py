"""A study on a DataFrame, in this process: the workflow's stages without Snakemake."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import pandas as pd

from fedbenefit.config.loading import load_study, merge, validate
from fedbenefit.config.specs import NONE, POOLED
from fedbenefit.core.errors import UserError, suggest, warn
from fedbenefit.core.files import StrPath
from fedbenefit.data.table.understand import understand
from fedbenefit.data.values import key_of
from fedbenefit.decision.stored import Decision
from fedbenefit.methods.base import BaseMethod
from fedbenefit.methods.registry import register
from fedbenefit.pipeline.cautions import study_cautions
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.publish import publish
from fedbenefit.pipeline.study import run_locally
from fedbenefit.pipeline.widths import check_widths
from fedbenefit.predictor import Predictor, predictor_of
from fedbenefit.training.runs import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Sensitive = str | Sequence[str | Mapping[str, Any]]


@dataclass(frozen=True, repr=False)
class Results:
    tables: dict[str, pd.DataFrame]
    """By name, as the workflow writes them."""
    description: str
    """How the data were understood."""
    _plan: Plan
    _runs: list[Run]
    _decision: Decision

    @property
    def figures(self) -> dict[str, str]:
        """The title of each figure, by name."""
        return {name: spec.title for name, spec in self._plan.figures.items()}

    def figure(self, name: str) -> "Figure":
        from fedbenefit.report import figures

        if name not in self.figures:
            reason = self._plan.left_out.get(name) or suggest(name, self.figures)
            raise UserError(f"There is no {name}. {reason}")
        return figures.draw(self._plan.figures[name], self.tables)

    def model(
        self,
        method: str,
        intervention: str | None = None,
        *,
        federation: str = "mixed",
        client: str | None = None,
        seed: int | None = None,
    ) -> Predictor:
        """A run's model. `intervention` is needed for a method that runs on each attribute."""
        if not self._runs:
            raise UserError("This study has only the decision. Its models come from `site_model`.")
        for run in self._runs:
            spec = run.spec
            placed = spec.federation in (federation, NONE, POOLED) and spec.attribute in (
                intervention,
                None,
            )
            if spec.method == method and placed:
                return predictor_of(run, client, seed)
        known = (f"{r.spec.method}/{r.spec.federation}/{r.spec.intervention}" for r in self._runs)
        raise UserError(
            f"There is no run of {method!r} on {intervention!r} in the federation {federation!r}. "
            f"The runs are: {', '.join(known)}."
        )

    def site_model(self, client: Any, side: str = "joined") -> Predictor:
        """The model that a site would use: `side` is "alone" or "joined"."""
        sites = self._decision.sites
        site = next((sites[name] for name in sites if key_of(name) == key_of(client)), None)
        if site is None:
            raise UserError(f"{client!r} is not a client. {suggest(str(client), sites)}")
        if side not in ("alone", "joined"):
            raise UserError(f'`side` is "alone" or "joined", not {side!r}.')
        if side not in site.models:
            raise UserError(f"{client!r} has no {side} model. {site.row['text']}")
        return Predictor(*site.models[side], self._plan.reading)

    def save(self, folder: StrPath) -> Path:
        """Write tables, figures, runs, sites and the report, which it returns."""
        return publish(self._plan, self.tables, self._runs, [self._decision], Path(folder))

    def __repr__(self) -> str:
        return f"Results(tables={list(self.tables)}, figures={list(self.figures)})"


def compare(
    data: pd.DataFrame,
    *,
    client: str | None = None,
    label: str,
    sensitive: Sensitive,
    positive: Any = None,
    objectives: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    own_methods: Mapping[str, type[BaseMethod]] | None = None,
    cores: int = 1,
    **study_keys: Any,
) -> Results:
    """Tell each client whether a federation beats training alone, as `fedbenefit compare` does.

    `sensitive` names the attributes. `objectives` gives a client's own attribute, `columns` marks a
    column as "number", "category" or "ignore", and `own_methods` adds classes by name. Any other
    keyword is a key of a study file, such as `seeds=[0, 1]`.
    """
    reading = {"positive": positive, "objectives": objectives, "columns": columns}
    if own_methods:
        uses = {name: {"use": register(kind)} for name, kind in own_methods.items()}
        listed = study_keys.get("methods") or load_study().methods
        added = {"methods": list(dict.fromkeys([*listed, *uses])), "settings": uses}
        study_keys = merge(study_keys, added)
    return _results(data, sensitive, study_keys, cores, client=client, label=label, **reading)


def decide(
    data: pd.DataFrame,
    *,
    client: str | None = None,
    label: str,
    sensitive: Sensitive | None = None,
    positive: Any = None,
    person: str | None = None,
    fairness: str | None = None,
    limit: float | str | EllipsisType | None = ...,
    measure: str | None = None,
    miss_cost: float | None = None,
    attribute_at_decision: bool = False,
    seed: int | None = None,
    cores: int = 1,
    objectives: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    **study_keys: Any,
) -> Results:
    """Tell each site whether to join, as `fedbenefit decide` does.

    With `sensitive`, the default is demographic parity at 0.05, and `limit=None` lifts the limit.
    `person` names a column whose equal values mark one person's rows. The rest is as in `compare`.
    """
    if not sensitive and (fairness or limit not in (..., None, "none")):
        raise UserError("`fairness` and `limit` need an attribute. Name one with `sensitive`.")
    given = {"fairness": fairness, "measure": measure, "miss_cost": miss_cost}
    decision: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    decision |= {} if limit is ... else {"limit": limit}
    decision |= {"attribute_at_decision": attribute_at_decision} if attribute_at_decision else {}
    keys: dict[str, Any] = {"name": "decide", "methods": [], "decision": decision}
    keys |= {} if seed is None else {"seed": seed}
    keys |= {} if person is None else {"table": {"person": person}}
    reading = {"positive": positive, "objectives": objectives, "columns": columns}
    for warning in _given_twice(
        {k: keys[k] for k in keys if k not in ("name", "methods")}, study_keys
    ):
        warn(warning, stacklevel=2)
    keys = merge(keys, study_keys)
    return _results(data, sensitive or [], keys, cores, client=client, label=label, **reading)


def _results(
    data: pd.DataFrame, sensitive: Sensitive, keys: dict[str, Any], cores: int, **reading: Any
) -> Results:
    if not isinstance(data, pd.DataFrame):
        raise UserError("`data` must be a pandas DataFrame. For a file, use the command.")
    if not (isinstance(cores, int) and cores > 0):
        raise UserError(f"`cores` must be a whole number above 0, not {cores!r}.")
    listed = [sensitive] if isinstance(sensitive, str) else list(sensitive)
    understood = understand(data, sensitive=listed, study_keys=keys, **reading)
    study = validate(understood.overlay)
    if study.runtime != "inprocess":
        raise UserError("The Python API trains in this process. For Flower, use `fedbenefit run`.")
    plan = Plan(study)
    twice = list(_given_twice({"table": reading}, keys))
    if listed and "attributes" in keys:
        twice.append("`sensitive` has no effect, because `attributes` replaces it.")
    for warning in [*understood.warnings, *twice, *study_cautions(study, in_memory=True)]:
        warn(warning, stacklevel=3)
    check_widths(study, understood.rows)
    tables, runs, decision = run_locally(plan, understood.rows, cores)
    for finding in decision.all_findings():
        warn(str(finding), stacklevel=3)
    return Results(tables, understood.describe(), plan, runs, decision)


def _given_twice(keywords: Mapping[str, Any], keys: Any, within: str = "") -> Iterator[str]:
    """Warnings for what both a keyword and a study's key set, each to another value."""
    for key in (key for key in keywords if isinstance(keys, Mapping) and key in keys):
        if isinstance(keywords[key], Mapping):
            yield from _given_twice(keywords[key], keys[key], f"{within}{key}.")
        elif keywords[key] is not None and str(keywords[key]) != str(keys[key]):
            yield f"`{within}{key}` is also set by a keyword, and only one value counts. Keep one."
