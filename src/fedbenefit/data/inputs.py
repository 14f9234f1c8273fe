"""What a study asks of its data: model inputs, biasing steps, objectives and states."""

from typing import Any

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.config.states import PAPER_TASKS, SURVEY_STATES
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.files import sha256
from fedbenefit.core.user_code import file_of
from fedbenefit.data.acs.problems import Problem, load_problem
from fedbenefit.data.acs.tasks import AMOUNTS, FURTHER_AMOUNTS, RACE_FLAGS, TASKS

# As the release codes them: MAR marks the married, and Income's SEX is 0 or 1.
_SENSITIVE: dict[str, dict[str, Any]] = {
    "income": {"MAR": ["1"], "SEX": ["2"], "RAC1P": "code"},
    "employment": {"MAR": ["1"], "SEX": "code", "RAC1P": "code"},
}


def _kinds(study: Study, dataset: str) -> dict[str, str]:
    """For each feature of an ACS task: `number` or `category`."""
    if own := study.acs.tasks.get(dataset):
        features, amounts = load_problem(own.use).features, {*FURTHER_AMOUNTS, *own.numbers}
    else:
        features, amounts = TASKS[dataset].features, set()
    return {name: "number" if name in {*AMOUNTS, *amounts} else "category" for name in features}


def own_problems(study: Study) -> list[Problem]:
    """Those of `acs.tasks` that the study runs. Raises for one that cannot be loaded."""
    problems = []
    for name, task in study.acs.tasks.items():
        if name not in study.datasets or study.source == "table":
            continue
        kinds = _kinds(study, name)
        for column in (column for column in task.numbers if column not in kinds):
            raise UserError(
                f"The study's `acs.tasks.{name}.numbers` has {column!r}, which is no feature of "
                f"that task. {suggest(column, kinds)}"
            )
        treatments = study.acs.bias.get(name, {}).values()
        matched = {column for each in treatments for step in each.steps for column in step.where}
        file = file_of(task.use)
        problems.append(
            Problem(
                name=name,
                use=task.use,
                numbers=[column for column, kind in kinds.items() if kind == "number"],
                also_keeps=sorted({*dict(study.attribute_columns), *matched} - {"label"}),
                checksum=sha256(file) if file else "",
            )
        )
    return problems


def _sensitive(study: Study, dataset: str) -> dict[str, Any]:
    """The roles of the features that the models see only with `sensitive_inputs`."""
    names = (
        name for name in _kinds(study, dataset) if name in ("MAR", "SEX", "RAC1P", *RACE_FLAGS)
    )
    return _SENSITIVE.get(dataset) or dict.fromkeys(names, "category")


def input_roles(study: Study, dataset: str, encoding: str = "default") -> dict[str, Any]:
    """Roles for `fit_encoding`. In the ACS: the authors' encoding, or a slot for every value."""
    number = {"default": "standard", "onehot": "bins", "crossed": "crossed"}[encoding]
    if study.source == "table":
        return {name: number if k == "number" else k for name, k in study.input_columns.items()}
    kinds = _kinds(study, dataset)
    roles: dict[str, Any] = {name: number if k == "number" else k for name, k in kinds.items()}
    if encoding == "default" and dataset in PAPER_TASKS:
        task = TASKS[dataset]
        roles = dict.fromkeys(task.features, "code")
        roles |= dict.fromkeys(task.scaled, "minmax") | dict.fromkeys(task.onehot, "category")
    if study.sensitive_inputs:
        return roles | _sensitive(study, dataset)
    return _without_attributes(roles, study, dataset)


def _without_attributes(columns: dict[str, Any], study: Study, dataset: str) -> dict[str, Any]:
    hidden = {*_sensitive(study, dataset), *dict(study.attribute_columns)}
    return {name: value for name, value in columns.items() if name not in hidden}


def decision_config(study: Study, dataset: str) -> DecisionConfig:
    if study.source == "table":
        kinds = study.decision_columns
    elif study.decision_sees_attributes:
        kinds = _kinds(study, dataset)
    else:
        kinds = _without_attributes(_kinds(study, dataset), study, dataset)
    return DecisionConfig(
        kinds=kinds,
        attributes=study.attribute_entries,
        seed=study.seed,
        outcome=study.table.outcome_type,
        horizon=study.table.horizon,
        current_score=study.table.current_score or "",
        reported_groups=study.table.reported_entries,
        **study.decision.model_dump(exclude={"methods"}),
    )


def bias_steps(study: Study, dataset: str, state: str) -> list[dict[str, Any]]:
    return [
        {"cap": study.acs.max_rows} if step.cap else {"remove": step.remove, "where": step.where}
        for step in study.acs.treatment(dataset, state).steps
    ]


def stated_objectives(study: Study, dataset: str) -> dict[str, str]:
    """By client. A client of a table, or of a further ACS task, need not state one."""
    if study.source == "table":
        return dict(study.table.objectives)
    stated = {state: study.acs.treatment(dataset, state).objective for state in study.acs.states}
    return {state: objective for state, objective in stated.items() if objective}


def surveyed_states(study: Study) -> list[str]:
    """The states of figure 1. The release has no unbiased rows, and a table no states."""
    if study.source in ("release", "table") or study.acs.survey == "none":
        return []
    return sorted({*study.acs.states, *(SURVEY_STATES if study.acs.survey == "all" else ())})
