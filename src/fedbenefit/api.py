"""A study on a DataFrame, in this process: the workflow's stages without Snakemake."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import pandas as pd
from pandas.api.types import is_list_like

from fedbenefit.config.loading import load_study, merge, validate
from fedbenefit.config.specs import NONE, POOLED
from fedbenefit.core.errors import UserError, suggest, warn
from fedbenefit.core.files import StrPath
from fedbenefit.data.table.describe import printable
from fedbenefit.data.table.study import draft_study
from fedbenefit.data.values import as_text, key_of
from fedbenefit.decision.stored import Decision
from fedbenefit.methods.base import BaseMethod
from fedbenefit.methods.registry import register
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.publish import publish
from fedbenefit.pipeline.study import run_locally
from fedbenefit.pipeline.study_warnings import study_warnings
from fedbenefit.pipeline.widths import check_widths
from fedbenefit.predictor import Predictor, predictor_of
from fedbenefit.training.runs import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Sensitive = str | Sequence[str | Mapping[str, Any]]


@dataclass(frozen=True, repr=False)
class Results:
    """What `compare` and `decide` return. A notebook shows its verdicts and their picture.

    Attributes
    ----------
    tables
        By name, as the workflow writes them.
    description
        How the data were read.
    """

    tables: dict[str, pd.DataFrame]
    description: str
    _plan: Plan
    _runs: list[Run]
    _decision: Decision

    @property
    def figures(self) -> dict[str, str]:
        """The title of each figure, by name."""
        of_grid = {name: spec.title for name, spec in self._plan.figures.items()}
        return {"gains": "Each site's gain from joining", **of_grid}

    def figure(self, name: str) -> "Figure":
        """Draw one figure.

        Parameters
        ----------
        name
            A key of `figures`, such as "gains" or "fig04".

        Returns
        -------
        matplotlib.figure.Figure
            It is not registered with pyplot.
        """
        from fedbenefit.report import figures, notebook

        if name == "gains":
            return notebook.gains_figure(self.tables, self._plan.resolved())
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
        """The model of one run of the grid.

        Parameters
        ----------
        method
            The method's name in the study.
        intervention
            The attribute, for a method that has a run for each.
        federation
            Such as "mixed" or "cluster".
        client
            Needed where each client has its own model.
        seed
            One of the study's `seeds`; by default the first.

        Returns
        -------
        Predictor
            The model, ready for new rows.
        """
        if not self._runs:
            raise UserError("This study has only the decision. Its models come from `site_model`.")
        for run in self._runs:
            spec = run.spec
            is_placed = spec.federation in (federation, NONE, POOLED)
            if spec.method == method and is_placed and spec.attribute in (intervention, None):
                return predictor_of(run, client, seed)
        known = (f"{r.spec.method}/{r.spec.federation}/{r.spec.intervention}" for r in self._runs)
        raise UserError(
            f"There is no run of {method!r} on {intervention!r} in the federation {federation!r}. "
            f"The runs are: {', '.join(known)}."
        )

    def site_model(self, client: Any, side: str = "joined") -> Predictor:
        """The model that a client would use, fitted on all its rows.

        Parameters
        ----------
        client
            Its name.
        side
            "alone" or "joined".

        Returns
        -------
        Predictor
            The model, ready for new rows.
        """
        sites = self._decision.clients
        site = next((sites[name] for name in sites if key_of(name) == key_of(client)), None)
        if site is None:
            raise UserError(f"{client!r} is not a client. {suggest(str(client), sites)}")
        if side not in ("alone", "joined"):
            raise UserError(f'`side` is "alone" or "joined", not {side!r}.')
        if side not in site.models:
            raise UserError(f"{client!r} has no {side} model. {site.result.text}")
        return Predictor(site.models[side].model, site.models[side].encoding, self._plan.reading)

    def save(self, folder: StrPath) -> Path:
        """Write the tables, figures, runs, sites' folders and the report.

        Parameters
        ----------
        folder
            Results that fedbenefit wrote there before are replaced. Other files stay.

        Returns
        -------
        pathlib.Path
            The report.
        """
        return publish(self._plan, self.tables, self._runs, [self._decision], Path(folder))

    def __repr__(self) -> str:
        return f"Results(tables={list(self.tables)}, figures={list(self.figures)})"

    def _repr_html_(self) -> str:
        from fedbenefit.report.notebook import summary_html

        return summary_html(self.tables, self._plan.resolved(), list(self.figures))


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
    """Tell each client whether a federation beats training alone, for a grid of methods.

    It gives the tables of `fedbenefit compare`.

    Parameters
    ----------
    data
        One row per person or visit, of all clients.
    client
        The column that names each row's client.
    label
        The column to predict.
    sensitive
        The sensitive attributes: column names, or entries of a study's `attributes`.
    positive
        The label's positive value, or a list of them.
    objectives
        By client, the attribute that it cares about.
    columns
        By column, its role: "number", "category" or "ignore".
    own_methods
        Subclasses of `Method` or `LocalMethod` to add to the grid, by name.
    cores
        How many clients are worked on at once. It changes no result.
    **study_keys
        Keys of a study file, such as `seeds=[0, 1]`.

    Returns
    -------
    Results
        The tables, figures and models of the grid and of the decision.

    Raises
    ------
    UserError
        If the data or a setting cannot be used. Doubts come as a `DataWarning`.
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
    label: str | None = None,
    sensitive: Sensitive | None = None,
    positive: Any = None,
    person: str | None = None,
    outcome: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    weight: str | None = None,
    current_score: str | None = None,
    report_groups: Sensitive | None = None,
    fairness: str | None = None,
    limit: float | str | EllipsisType | None = ...,
    measure: str | None = None,
    miss_cost: float | None = None,
    threshold: float | None = None,
    attribute_at_decision: bool = False,
    save_predictions: bool = False,
    partners: bool = False,
    federation: StrPath | None = None,
    title: str | None = None,
    outcome_name: str | None = None,
    good_outcome: bool = False,
    unit: str | None = None,
    column_names: Mapping[str, str] | None = None,
    group_names: Mapping[str, Mapping[Any, str]] | None = None,
    seed: int | None = None,
    cores: int = 1,
    objectives: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    **study_keys: Any,
) -> Results:
    """Tell each client whether to join the federation, as `fedbenefit decide` does.

    Parameters
    ----------
    data
        One row per person or visit, of all clients.
    client
        The column that names each row's client.
    label
        The column to predict.
    sensitive
        The sensitive attributes, as for `compare`. Without any, there is no fairness limit.
    positive
        The label's positive value, or a list of them.
    person
        A column whose equal values mark one person's rows.
    outcome
        What the label holds: "binary" (the default) or "number", which may be an ordered grade.
    time
        The column with the time to the event in `label`, or to the end of follow-up without one.
    horizon
        With `time`: the time at which risks are judged, in that column's unit.
    weight
        The column with sampling weights.
    current_score
        The column with the score in use today. It is no input, and the models are set against it.
    report_groups
        Groups to report on, written as `sensitive` is. Their columns stay inputs.
    fairness
        "demographic_parity" (the default), "equal_opportunity" or "equalised_odds".
    limit
        The largest gap between groups that a model may have: 0.05 by default. None lifts it.
    measure
        "accuracy", "balanced_accuracy" or "brier". By default it is chosen from the data.
    miss_cost
        How many false alarms a missed case is worth. It replaces `measure`.
    threshold
        The risk at which the net benefit is measured. It replaces `measure`.
    attribute_at_decision
        Whether a model may read the attribute of the row that it decides.
    save_predictions
        Whether to keep each client's out-of-fold predictions, which are personal data.
    partners
        Whether to measure what each of the ten largest contributors is worth to the others.
    federation
        A consortium's federation.npz. `data` then holds one site that had no part in it, and the
        label and the other settings default to the consortium's.
    title
        The study's title, for its pages.
    outcome_name
        What the pages call the outcome, such as "death within 14 days".
    good_outcome
        Whether the outcome is a success, such as passing an exam.
    unit
        What the pages call the rows, in the plural, such as "patients".
    column_names
        By column, what the pages call it.
    group_names
        By column and value, what the pages call that group.
    seed
        Draws the cross-validation folds.
    cores
        How many clients are worked on at once. It changes no result.
    objectives
        By client, the attribute that it cares about.
    columns
        By column, its role: "number", "category" or "ignore".
    **study_keys
        Further keys of a study file.

    Returns
    -------
    Results
        The decision's tables, and each client's models alone and joined.

    Raises
    ------
    UserError
        If the data or a setting cannot be used. Doubts come as a `DataWarning`.
    """
    if label is None and not federation:
        raise UserError("Name the column to predict with `label`.")
    if not (sensitive or federation) and (fairness or limit not in (..., None, "none")):
        raise UserError("`fairness` and `limit` need an attribute. Name one with `sensitive`.")
    if outcome == "number" and (fairness or limit not in (..., None, "none")):
        raise UserError("`fairness` and `limit` need a binary outcome, not a number.")
    decision = _given(
        fairness=fairness,
        measure=measure,
        miss_cost=miss_cost,
        threshold=threshold,
        save_predictions=save_predictions,
        partners=partners,
        attribute_at_decision=attribute_at_decision,
        federation=str(Path(federation).expanduser().absolute()) if federation else None,
    )
    if limit is not ...:
        decision["limit"] = limit
    table = _given(
        outcome=outcome,
        time=time,
        horizon=horizon,
        weight=weight,
        person=person,
        current_score=current_score,
        report_groups=report_groups,
    )
    pages = _given(
        title=title,
        outcome_name=outcome_name,
        unit=unit,
        good_outcome=good_outcome,
        column_names=column_names,
        group_names=group_names,
    )
    keywords = _given(decision=decision, seed=seed, table=table, pages=pages)
    reading = {"positive": positive, "objectives": objectives, "columns": columns}
    for warning in _given_twice(keywords, study_keys):
        warn(warning, stacklevel=2)
    keys = merge({"name": "decide", "methods": [], **keywords}, study_keys)
    return _results(data, sensitive or [], keys, cores, client=client, label=label, **reading)


def _given(**keywords: Any) -> dict[str, Any]:
    """Without those that are at their default. A seed of 0 is not."""
    return {key: v for key, v in keywords.items() if v is not None and v is not False}


def _results(
    data: pd.DataFrame, sensitive: Sensitive, keys: dict[str, Any], cores: int, **reading: Any
) -> Results:
    if not isinstance(data, pd.DataFrame):
        raise UserError("`data` must be a pandas DataFrame. For a file, use the command.")
    if not (isinstance(cores, int) and cores > 0):
        raise UserError(f"`cores` must be a whole number above 0, not {cores!r}.")
    listed = [sensitive] if isinstance(sensitive, str) else list(sensitive)
    if not isinstance(keys.get("table", {}), Mapping):
        raise UserError("`table` must be a dict of the keys of a study's `table`.")
    objectives = {as_text(name): z for name, z in (reading["objectives"] or {}).items()}
    draft = draft_study(data, listed, merge({"table": _table_keys(reading)}, keys), objectives)
    study = validate(draft.overlay)
    if study.runtime != "inprocess":
        raise UserError("The Python API trains in this process. For Flower, use `fedbenefit run`.")
    if study.sweep:
        raise UserError("The Python API runs one study. For a `sweep`, use `fedbenefit run`.")
    plan = Plan(study)
    twice = list(_given_twice({"table": reading}, keys))
    if listed and "attributes" in keys:
        twice.append("`sensitive` has no effect, because `attributes` replaces it.")
    for warning in [*twice, *study_warnings(study, in_memory=True)]:
        warn(warning, stacklevel=3)
    for finding in draft.findings:
        warn(printable(finding.worded("keyword")), stacklevel=3)
    check_widths(study, draft.rows)
    tables, runs, decision = run_locally(plan, draft.rows, cores, draft.data_findings)
    for finding in decision.all_findings():
        if finding not in draft.findings:
            warn(str(finding), stacklevel=3)
    return Results(tables, draft.describe("keyword"), plan, runs, decision)


def _table_keys(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """As text, since a DataFrame's names and labels may be numbers or truth values."""
    client, positive = keywords["client"], keywords["positive"]
    if positive is not None:
        positive = list(map(as_text, positive if is_list_like(positive) else [positive]))
    return {
        "path": None,
        "client": None if client is None else as_text(client),
        "label": as_text(keywords["label"]),
        "positive": positive or None,
        "columns": {as_text(name): kind for name, kind in (keywords["columns"] or {}).items()},
    }


def _given_twice(keywords: Mapping[str, Any], keys: Any, within: str = "") -> Iterator[str]:
    """Warnings for what both a keyword and a study's key set, each to another value."""
    for key in (key for key in keywords if isinstance(keys, Mapping) and key in keys):
        if isinstance(keywords[key], Mapping):
            yield from _given_twice(keywords[key], keys[key], f"{within}{key}.")
        elif keywords[key] is not None and str(keywords[key]) != str(keys[key]):
            yield f"`{within}{key}` is also set by a keyword, and only one value counts. Keep one."
