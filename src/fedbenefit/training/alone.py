"""Training a local method: on each client, or as a ceiling on all their rows."""

from collections.abc import Mapping, Sequence
from importlib import import_module

import numpy as np

from fedbenefit.config.specs import NONE, OWN, RunSpec
from fedbenefit.core.notions import NOTIONS
from fedbenefit.core.rows import Inputs, Rows
from fedbenefit.methods.base import LocalMethod
from fedbenefit.methods.registry import method_class
from fedbenefit.training.runs import Outcome


def is_slow(spec: RunSpec) -> bool:
    """Whether a client's fit is worth a process. A user's method may not survive in another."""
    is_network = spec.use == "local" and bool(spec.hidden)
    return is_network or spec.use in ("local_fair", "local_fair_aif360")


def load_solver(spec: RunSpec) -> None:
    """For a slow run, so that forked processes share the import."""
    import_module("sklearn.neural_network" if spec.hidden else "scipy.optimize")


def fit_alone(spec: RunSpec, train: Rows, test: Rows, objective: str) -> Outcome:
    attribute, obstacle = mitigated(spec, train, objective)
    if obstacle:
        return Outcome(attribute or NONE, note=obstacle)
    method = method_class(spec.use)(spec.space)
    assert isinstance(method, LocalMethod)
    method.hidden, method.notion = tuple(spec.hidden), NOTIONS[spec.fairness]
    return Outcome.of(attribute or NONE, [method.fit(train, attribute)], test)


def fit_pooled(spec: RunSpec, clients: Mapping[str, tuple[Rows, Rows]]) -> dict[str, Outcome]:
    """One model for all, from each client's training and test rows."""
    train = _stacked([clients[name][0] for name in sorted(clients)])
    fitted = fit_alone(spec, train, train.take(slice(0, 1)), "")
    if not fitted.models:
        return dict.fromkeys(clients, fitted)
    return {
        name: Outcome.of(fitted.intervention, fitted.models, test)
        for name, (_, test) in clients.items()
    }


def _stacked(parts: Sequence[Rows]) -> Rows:
    first = parts[0]
    dense = np.concatenate([part.inputs.dense for part in parts])
    onehot = np.concatenate([part.inputs.onehot for part in parts])
    labels = np.concatenate([part.labels for part in parts])
    groups = {name: np.concatenate([part.groups[name] for part in parts]) for name in first.groups}
    return Rows(Inputs(dense, onehot, first.inputs.slots), labels, groups, first.n_groups)


def mitigated(spec: RunSpec, train: Rows, objective: str) -> tuple[str | None, str]:
    """The attribute that a client's own model mitigates, and why it can fit none, if it cannot."""
    attribute = spec.attribute
    if spec.intervention == OWN:
        if not objective:
            return None, "no attribute has two groups in its training rows"
        names = list(train.groups)
        attribute = names[(names.index(objective) + spec.swap_objective) % len(names)]
    counts = train.counts(attribute)
    if not counts.sum(0).all():
        return attribute, "its training rows have only one class"
    if attribute and np.count_nonzero(counts[:-1].sum(1)) < 2:
        return attribute, f"its training rows have only one group of {attribute}"
    by_event = NOTIONS[spec.fairness].by_event(counts[:-1])
    if attribute and min(map(np.count_nonzero, by_event)) < 2:
        return attribute, f"one class of its training rows has only one group of {attribute}"
    return attribute, ""
