"""A study's stages in order, for a driver that runs them all in one process."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fedbenefit.config.specs import RunSpec
from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import Finding
from fedbenefit.data.inputs import decision_config, stated_objectives
from fedbenefit.decision.stored import Decision
from fedbenefit.evaluation.overview import tuning_table
from fedbenefit.evaluation.sweeps import sweep_table
from fedbenefit.pipeline.clients import Clients, LocalClients, LocalTables
from fedbenefit.pipeline.compare_methods import compare_methods
from fedbenefit.pipeline.decide import decide
from fedbenefit.pipeline.describe import describe, objectives_of
from fedbenefit.pipeline.encode import local_clients
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.score import score
from fedbenefit.pipeline.stable import stable_federations
from fedbenefit.pipeline.train import train
from fedbenefit.report.answers import client_answers
from fedbenefit.report.summary import summary_table
from fedbenefit.training.runs import Run
from fedbenefit.training.tuning import chosen_params, tune


def run_locally(
    plan: Plan, rows: pd.DataFrame, cores: int = 1, findings: Sequence[Finding] = ()
) -> tuple[dict[str, pd.DataFrame], list[Run], Decision]:
    """The grid, if the study has one, and the decision."""
    (dataset,) = plan.study.datasets
    tables, runs = run_grid(plan, local_clients(plan, rows, cores)) if plan.has_grid else ({}, [])
    objectives = (
        objectives_of(tables["data"].to_dict("records")) if tables else plan.stated(dataset)
    )
    clients = LocalTables(dataset, rows, cores=cores, findings=findings)
    config = decision_config(plan.study, dataset)
    decision = decide(clients, config, objectives)
    if plan.compared_runs:
        chosen = [run for run in runs if run.spec in plan.compared_runs]
        tables["decision_methods"] = compare_methods(clients, config, objectives, chosen)
    return decision.tables() | tables, runs, decision


def run_grid(
    plan: Plan, clients: Clients, given: Mapping[str, Mapping[str, Any]] | None = None
) -> tuple[dict[str, pd.DataFrame], list[Run]]:
    """The tables and runs of one dataset.

    Remote clients tune nothing, so they need the hyperparameters `given`, by run id.
    """
    study, specs = plan.study, list(plan.runs.values())
    (plain,) = train(clients, [spec for spec in specs if spec.method == "local"], {}, {}, [])
    stated = stated_objectives(study, clients.dataset)
    described = describe(clients, study.objective_from, stated, plain)
    objectives = objectives_of(described)

    tuned: list[dict[str, Any]] = []
    if isinstance(clients, LocalClients):
        runs = []
        for spec in specs:
            params = {}
            if spec.is_federated:
                data = clients.encoded[spec.encoding]
                tuned.append(tune(spec, plan.search(spec), data, objectives))
                params[spec.id] = chosen_params(tuned[-1])
            is_plain = spec is plain.spec
            runs += [plain] if is_plain else train(clients, [spec], objectives, params, study.seeds)
    else:
        for spec in (spec for spec in specs if spec.clients_served(clients.names, objectives)):
            _check_given(spec, given or {})
        runs = train(clients, specs, objectives, given or {}, study.seeds)

    results = (runs, objectives, tuned, plan.labels)
    tables = score(clients, *results, study.verdicts.model_dump())
    if isinstance(clients, LocalClients):
        rules = study.verdicts.level, study.verdicts.min_group_rows
        for sweep in plan.sweeps:
            tables[sweep] = sweep_table(sweep, clients.encoded, *results, *rules)
        if chosen := [run for run in runs if run.spec in plan.stable_runs]:
            share, verdicts = study.tuning.validation_share, study.verdicts.model_dump()
            tables["stable"] = stable_federations(clients, chosen, objectives, share, verdicts)
    tables["data"] = pd.DataFrame(described)
    tables["tuning"] = tuning_table(search for search in tuned if search["method"] in plan.labels)
    tables["summary"] = summary_table(tables, study.verdicts.level)
    runs = [replace(run, reading=plan.reading) for run in runs]
    return tables | {"answers": client_answers(tables)}, runs


def _check_given(spec: RunSpec, given: Mapping[str, Mapping[str, Any]]) -> None:
    if spec.is_federated and not given.get(spec.id):
        raise UserError(
            f"The study in `tuned` had no clients in {spec.id}, so it chose no hyperparameters. "
            f"Give single values in `settings.{spec.method}.params`, or set `federations: [mixed]`."
        )
