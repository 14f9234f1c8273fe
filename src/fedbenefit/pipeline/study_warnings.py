"""Warnings about a valid study: above all, the keys that have no effect in it.

A key counts only where it differs from its default, so a study that spells out every default, as
config.resolved.yaml does, raises none.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from fedbenefit.config.cells import cells_of
from fedbenefit.config.federation import Federation
from fedbenefit.config.loading import load_study
from fedbenefit.config.study import Settings, Study
from fedbenefit.core.space import is_grid
from fedbenefit.methods.base import BaseMethod, Method
from fedbenefit.methods.registry import unused_names
from fedbenefit.pipeline.grid import kind_of, space_of
from fedbenefit.training.federations import is_drawn

Unused = Iterator[tuple[list[str], str]]
"""Keys or whole sections, with the reason why they have no effect."""

_OF_FEDERATED = ["federations", "runtime", "tuning"]
_OF_GRID = [
    *("seeds", "test_share", "trainer", "hidden", "frontier", "verdicts", "figures", "acs.survey"),
    "fairness_library",
]
_OF_FILES = ["table.path", "table.download", "table.names", "table.encoding", "table.sheet"]


def study_warnings(study: Study, *, in_memory: bool = False) -> list[str]:
    """`in_memory` is for the Python API, which neither reads nor writes a file."""
    paper = load_study()
    studies = [cell.study for cell in cells_of(study)] or [study]
    if study.sweep and study.decision.fairness == study.fairness:  # It only follows that key.
        decision = study.decision.model_copy(update={"fairness": paper.decision.fairness})
        studies = [own.model_copy(update={"decision": decision}) for own in studies]
    return list(dict.fromkeys(text for own in studies for text in _warnings(own, paper, in_memory)))


def _warnings(study: Study, paper: Study, in_memory: bool) -> list[str]:
    left = list(_differences(study.model_dump(), paper.model_dump()))
    messages = list(_relabelled_states(study, paper))
    for unused, reason in _unused_keys(study, in_memory):
        found = [key for key in left if any(f"{key}.".startswith(f"{part}.") for part in unused)]
        left = [key for key in left if key not in found]
        if found:
            messages.append(_no_effect(found, reason))
    if study.source != "table":
        for task in (task for task in study.acs.tasks if task not in study.datasets):
            messages.append(_no_effect([f"acs.tasks.{task}"], f"{task} is not in `datasets`"))
    for name in study.settings:
        for keys, reason in _unused_settings(study, name):
            messages.append(_no_effect([f"settings.{name}{key}" for key in keys], reason))
    for name in study.methods:
        messages += unused_names(kind_of(study, name))
    return messages


def _relabelled_states(study: Study, paper: Study) -> Iterator[str]:
    """The release's rows are biased already, as the paper's groups have it."""
    if study.source != "release" or study.objective_from != "config":
        return
    moved = [
        state
        for group, states in study.acs.groups.items()
        for state in states
        if state not in paper.acs.groups.get(group, ())
        and any(
            study.acs.treatment(task, state).objective != paper.acs.treatment(task, state).objective
            for task in study.datasets
        )
    ]
    if moved:
        yield (
            f"`acs.groups` changes only the objective of {', '.join(moved)}: the release's rows "
            "keep the bias of the paper's group. To bias them anew, use `source: census`. To vary "
            "the share of each objective, sweep `sample.objectives`."
        )


def _no_effect(keys: list[str], reason: str) -> str:
    named = ", ".join(f"`{key}`" for key in keys)
    return f"{named} {'has' if len(keys) == 1 else 'have'} no effect, because {reason}."


def _differences(given: Mapping[str, Any], default: Mapping[str, Any]) -> Iterator[str]:
    for key, value in given.items():
        if isinstance(value, Mapping) and default.get(key):
            yield from (f"{key}.{inner}" for inner in _differences(value, default[key]))
        elif value != default.get(key):
            yield key


def _unused_keys(study: Study, in_memory: bool) -> Unused:
    if in_memory:
        yield ["output"], "the Python API writes only where `Results.save` is told to"
        yield _OF_FILES, "the rows come from a DataFrame"
    if study.sweep:
        others = ["decision", "frontier", "stable", "verdicts.margin", "acs.survey"]
        yield others, "a study with a `sweep` makes only the sweep's tables and figures"
    yield from _unused_for_source(study)
    if not study.attributes:
        limit = ["decision.limit"] if study.decision.limit else []
        own = ["decision.fairness"] if study.decision.fairness != study.fairness else []
        yield ["fairness", *own, *limit], "the study has no `attributes`"
        if study.source == "table":
            yield ["sensitive_inputs", "objective_from"], "the study has no `attributes`"
    if study.table.outcome == "number":
        yield ["fairness", "decision.fairness"], "a numeric outcome has no fairness limit"
    if not study.methods:
        yield _OF_GRID + _OF_FEDERATED, "`methods` is empty, so only the decision runs"
        if study.decision.fairness != study.fairness:
            yield ["fairness"], "only the decision runs, and `decision.fairness` is set"
    if not any(study.implementation_of(name).endswith("_aif360") for name in study.methods):
        yield ["fairness_library"], "`methods` has neither local_fair nor reweighing"
    if not study.frontier.methods:
        yield ["frontier.targets"], "`frontier.methods` is empty"
    federated = [name for name in study.methods if issubclass(kind_of(study, name), Method)]
    if not federated:
        yield _OF_FEDERATED, "no method in `methods` is federated"
    if all(is_grid(space_of(study, name)) for name in federated):
        yield ["tuning.trials"], "no method has a range to search"
    if any(map(is_drawn, study.federations)):
        if len(study.attributes) == 1:
            yield ["federations"], "with one attribute the only federation is `mixed`"
        if all(kind_of(study, name).intervenes != "each" for name in federated):
            yield ["federations"], "no method in `methods` has clusters"


def _unused_for_source(study: Study) -> Unused:
    because = f"the study has `source: {study.source}`"
    if study.source == "table":
        yield ["acs", *([] if study.table.download else ["mirror", "cache"])], because
        if study.table.download == "flamby_heart" and not study.sweep:
            yield ["test_share"], "FLamby has its own split"
        return
    yield ["table"], because
    yield ["mirror" if study.source == "synthetic" else "acs.synthetic_rows"], because
    for task in (task for task in study.acs.bias if task not in study.datasets):
        yield [f"acs.bias.{task}"], f"{task} is not in `datasets`"
    groups = [group for group, states in study.acs.groups.items() if states]
    for task, treatments in study.acs.bias.items():
        unused = [f"acs.bias.{task}.{group}" for group in treatments if group not in groups]
        yield unused, "`acs.groups` has no states under that name"
    if study.source == "release":
        steps = [f"acs.bias.{task}.{group}.steps" for task in study.datasets for group in groups]
        split = [] if study.sweep else ["test_share"]
        yield [*split, "acs.year", "acs.horizon", "acs.max_rows", *steps], because
    treated = [study.acs.treatment(t, state) for t in study.datasets for state in study.acs.states]
    if not any(step.cap for treatment in treated for step in treatment.steps):
        yield ["acs.max_rows"], "no step in `acs.bias` has `cap: true`"


def _is_tuned_on_own_models(kind: type[BaseMethod]) -> bool:
    return issubclass(kind, Method) and kind.is_personal() and not kind.tunes_shared_model


def _unused_settings(study: Study, name: str) -> Unused:
    settings, kind = study.settings_of(name), kind_of(study, name)
    own_target = settings.target not in (None, getattr(kind, "target", None))
    if name not in study.methods:
        plain = study.model_copy(update={"settings": {name: Settings(use=settings.use)}})
        others = settings.model_dump(exclude={"params", "target"}, exclude_defaults=True)
        if own_target or others or space_of(study, name) != space_of(plain, name):
            yield [""], f"{name} is not in `methods`"
        return
    tuning_keys = []
    if own_target and not getattr(kind, "reads_target", False):
        tuning_keys.append(".target")
    if settings.disparity:
        tuning_keys.append(".disparity")
    if isinstance(study, Federation):
        if unused := [*tuning_keys, ".trials"] if settings.trials else tuning_keys:
            yield unused, "nothing is tuned across nodes"
    elif kind.intervenes == "own" and _is_tuned_on_own_models(kind):
        if settings.disparity:
            yield [".disparity"], f"{name} is tuned on the mean of the clients' own disparities"
    elif tuning_keys and kind.intervenes != "each":
        yield tuning_keys, f"{name} is tuned for accuracy alone"
    if settings.trials and is_grid(space_of(study, name)) and not isinstance(study, Federation):
        yield [".trials"], f"{name} has no range to search, so all its choices are tried"
    for dataset in settings.swap_objective:
        if dataset not in study.datasets:
            yield [f".swap_objective: {dataset}"], "that is not in `datasets`"
    if len(study.attributes) == 1:
        if settings.swap_objective:
            yield [".swap_objective"], "the study has only one attribute"
        if any(map(is_drawn, settings.federations or ())):
            yield [".federations"], "with one attribute the only federation is `mixed`"
