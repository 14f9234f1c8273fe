"""Finds a method's class: by a built-in name, or as `file.py:ClassName`."""

import difflib
import importlib
import inspect
from collections.abc import Iterator

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.user_code import file_of, load_object
from fedbenefit.methods.base import BaseMethod, LocalMethod, Method

# Imported on demand, so that editing one method reruns only its jobs.
BUILT_IN = {
    "local": "Local",
    "local_fair": "LocalFair",
    "fedavg": "FedAvg",
    "puffle": "Puffle",
    "reweighing": "Reweighing",
    "fedminmax": "FedMinMax",
    "fedsgd": "FedSgd",
    "fedprox": "FedProx",
    "fedyogi": "FedYogi",
    "scaffold": "Scaffold",
    "ditto": "Ditto",
    "finetune": "FineTune",
    "global_reweighing": "GlobalReweighing",
    "fairfed": "FairFed",
    "fedfb": "FedFB",
    "fairgrad": "FairGrad",
    "fedfact": "FedFact",
    "puffle_tunable": "TunablePuffle",
    "puffle_private": "PrivatePuffle",
    "personal_fair": "PersonalFair",
    "personal_fair_alone": "PersonalFairAlone",
    "central": "Central",
    "local_fair_aif360": "LocalFairAif360",
    "reweighing_aif360": "ReweighingAif360",
}


_REGISTERED: dict[str, type[BaseMethod]] = {}


def method_class(reference: str) -> type[BaseMethod]:
    if reference in _REGISTERED:
        return _REGISTERED[reference]
    if reference in BUILT_IN:
        module = importlib.import_module(f"{__package__}.{reference}")
        return _REGISTERED.setdefault(reference, getattr(module, BUILT_IN[reference]))
    file = file_of(reference)
    if file is None:
        raise UserError(
            f"There is no method {reference!r}. {suggest(reference, BUILT_IN)} "
            "For a method of your own, set `settings.NAME.use` to `file.py:ClassName`."
        )
    if not file.is_file():
        raise UserError(f"There is no method file {file}. Correct the path in `use`.")
    return _checked(load_object(file, reference.rpartition(":")[2], "class"))


def register(kind: type[BaseMethod]) -> str:
    """A reference, good in this process only, to a class that has no file, as in a notebook."""
    reference = f"<{getattr(kind, '__name__', kind)}@{id(kind):x}>"
    _REGISTERED[reference] = _checked(kind)
    return reference


def _checked(kind: type[BaseMethod]) -> type[BaseMethod]:
    if not (isinstance(kind, type) and issubclass(kind, Method | LocalMethod)):
        raise UserError(f"{kind!r} must be a subclass of fedbenefit.Method or LocalMethod.")
    if inspect.isabstract(kind):
        raise UserError(f"{kind.__name__} is a LocalMethod, so it must define `fit`.")
    if kind.intervenes not in ("each", "own", "none"):
        raise UserError(f"{kind.__name__}.intervenes must be 'each', 'own' or 'none'.")
    if hasattr(kind, "objective"):  # Left unused, it would pass plain FedAvg off as the method.
        raise UserError(
            f"{kind.__name__} defines `objective`, but the hook for a client's loss is "
            "`training_loss`. Rename it."
        )
    return kind


def unused_names(kind: type[BaseMethod]) -> Iterator[str]:
    """Warnings for the public names of a user's class that fedbenefit never looks up."""
    ours = [c for c in kind.__mro__ if c.__module__.startswith(f"{__package__}.")]
    known = sorted({name for c in ours for name in vars(c) if not name.startswith("_")})
    own = {name: value for c in kind.__mro__ if c not in ours for name, value in vars(c).items()}
    for name, value in own.items():
        if name.startswith("_") or name in known:
            continue
        if inspect.isfunction(value) or difflib.get_close_matches(name, known, cutoff=0.8):
            yield (
                f"`{kind.__name__}.{name}` is no hook or attribute of a method. "
                f"{suggest(name, known)} If it is a helper of your own, start its name with _."
            )
    if "personalise" in own and "personalise" in known and kind.intervenes != "own":
        yield f"`{kind.__name__}.personalise` has no effect without `intervenes = 'own'`."
