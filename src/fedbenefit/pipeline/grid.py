"""The runs that a study asks for: every dataset × method × federation × intervention."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fedbenefit.config.loading import merge
from fedbenefit.config.specs import NONE, OWN, POOLED, RunSpec
from fedbenefit.config.study import Study
from fedbenefit.core.errors import UserError, require_extra, suggest
from fedbenefit.core.space import normalise
from fedbenefit.methods.base import BaseMethod, LocalMethod, Method
from fedbenefit.methods.registry import method_class

# For the paper's methods, a study's range changes only the ends that it names.
_RANGES_MERGE = ("fedavg", "puffle", "reweighing")


def plan_runs(study: Study) -> list[RunSpec]:
    """In the order of the tables: for each dataset, local methods, federated ones, ceilings."""
    if study.trainer == "torch":
        require_extra("torch", "torch", "`trainer: torch`")
    if study.runtime == "flower":
        require_extra("flwr", "flower", "`runtime: flower`")
    # Entries that this study does not run are checked too: a misspelt one would pass unseen.
    for name in study.settings:
        space_of(study, name)
        _check_applicable(study, name)
    methods = sorted(study.methods, key=lambda name: _rank(kind_of(study, name)))
    for name in methods:
        _check_runnable(study, name)
    runs = [run for data in study.datasets for name in methods for run in _runs(study, data, name)]
    return runs + [point for run in runs for point in _frontier(study, run)]


def _rank(kind: type[BaseMethod]) -> tuple[bool, bool]:
    return _is_ceiling(kind), issubclass(kind, Method)


def _is_ceiling(kind: type[BaseMethod]) -> bool:
    return issubclass(kind, LocalMethod) and kind.pools_rows


def _runs(study: Study, dataset: str, name: str) -> Iterator[RunSpec]:
    settings, kind = study.settings_of(name), kind_of(study, name)
    interventions = {"each": study.attribute_names, "own": [OWN], "none": [NONE]}[kind.intervenes]
    run = RunSpec(
        dataset=dataset,
        method=name,
        use=study.implementation_of(name),
        federation=NONE,
        intervention=NONE,
        space=space_of(study, name),
        seed=study.seed,
        encoding=settings.encoding,
        hidden=study.hidden or (),
        fairness=study.fairness,
        swap_objective=dataset in settings.swap_objective,
    )
    federations = [POOLED if _is_ceiling(kind) else NONE]
    if issubclass(kind, Method):
        target = settings.target if "target" in settings.model_fields_set else kind.target
        run = replace(run, trainer=study.trainer, hidden=study.hidden, target=target)
        # With one attribute, the only cluster is the mixed federation.
        divides = kind.intervenes == "each" and len(interventions) > 1
        federations = list(settings.federations or study.federations) if divides else ["mixed"]
    for federation in federations:
        for intervention in interventions:
            yield replace(run, federation=federation, intervention=intervention)


def _frontier(study: Study, run: RunSpec) -> Iterator[RunSpec]:
    if run.method not in study.frontier.methods or run.federation not in (NONE, POOLED, "mixed"):
        return
    if "bound" not in run.space and (run.attribute is None or not run.is_federated):
        raise UserError(f"{run.method} has no fairness target. Take it out of `frontier.methods`.")
    for target in study.frontier.targets:
        point = replace(run, method=f"{run.method} at {target:g}", sweep=run.method)
        if "bound" in run.space:
            meaning = {"bounds": "disparity"} if "bounds" in run.space else {}
            yield replace(point, space={**run.space, "bound": target, **meaning})
        else:
            yield replace(point, target=target)


def _check_runnable(study: Study, name: str) -> None:
    kind = kind_of(study, name)
    if kind.linear_only and study.hidden:
        on_aif360 = study.implementation_of(name).endswith("_aif360")
        other = "`fairness_library: builtin`" if on_aif360 else "leave it out"
        raise UserError(f"{name} needs logistic regression. Set `hidden: []`, or {other}.")
    if not _follows_notion(study, name):
        unable = [other for other in study.methods if not _follows_notion(study, other)]
        raise UserError(
            f"{name} cannot aim at `fairness: {study.fairness}`, only at "
            f"{' or '.join(kind.notions)}. Take {', '.join(unable)} out of `methods`, or change "
            "`fairness`. For the decision alone, set `decision.fairness`."
        )
    if _is_ceiling(kind) and kind.intervenes == "own":
        raise UserError(f"{name} pools all clients' rows, so `intervenes` cannot be 'own'.")
    if kind.extra:
        modules, _, extra = kind.extra.partition(":")
        for module in modules.split(","):
            require_extra(module, extra, name)


def _follows_notion(study: Study, name: str) -> bool:
    kind = kind_of(study, name)
    return kind.intervenes == "none" or study.fairness in kind.notions


def space_of(study: Study, name: str) -> dict[str, Any]:
    kind, space = kind_of(study, name), {}
    # Every federated method has the parameters of local training, whether or not it lists them.
    base = Method if issubclass(kind, Method) else BaseMethod
    defaults, allowed = {**base.space, **kind.space}, {**base.allowed, **kind.allowed}
    given = study.settings_of(name).params
    whole = merge(defaults, given) if name in _RANGES_MERGE else {**defaults, **given}
    for key, dimension in whole.items():
        where = f"The study's `settings.{name}.params.{key}`"
        if key not in defaults:
            raise UserError(f"{where} is not a parameter of {name}. {suggest(key, defaults)}")
        try:
            space[key] = normalise(dimension, allowed.get(key))
        except ValueError as error:
            raise UserError(f"{where} {error}.") from None
        if isinstance(space[key], list | dict) and (base is not Method or key in kind.untuned):
            raise UserError(f"{where} must be one value, because it is not tuned.")
    return space


def _check_applicable(study: Study, name: str) -> None:
    """A setting that a method would ignore is an error, as an unknown key is."""
    settings, kind = study.settings_of(name), kind_of(study, name)
    for key in ("target", "trials", "disparity"):
        if getattr(settings, key) is not None and not issubclass(kind, Method):
            raise UserError(
                f"The study's `settings.{name}.{key}` has no effect, because {name} is not tuned. "
                f"Remove it. Its `params` are {', '.join(kind.space)}."
            )
    if name == "local" and settings.encoding != "default":
        raise UserError(
            "`local` keeps the default encoding, because objectives rest on it. For another, add a "
            "method with `use: local`."
        )
    if settings.federations and not (issubclass(kind, Method) and kind.intervenes == "each"):
        raise UserError(
            f"The study's `settings.{name}.federations` has no effect, because {name} has no "
            "clusters. Remove it."
        )
    if settings.swap_objective and kind.intervenes != "own":
        raise UserError(
            f"The study's `settings.{name}.swap_objective` has no effect, because {name} does not "
            "mitigate each client's own objective. Remove it."
        )


def kind_of(study: Study, name: str) -> type[BaseMethod]:
    return method_class(study.implementation_of(name))
