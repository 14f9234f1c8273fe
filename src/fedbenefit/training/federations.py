"""Who trains in a federation, also where its make-up is random."""

import math
from collections.abc import Mapping, Sequence

from fedbenefit.config.specs import RunSpec
from fedbenefit.core.seeds import generator

REPORTED = "reported_"
"""Followed by ε: clusters by objectives that clients report through randomised response."""


def training_clients(
    spec: RunSpec,
    clients: Sequence[str],
    objectives: Mapping[str, str],
    attributes: Sequence[str],
    draw: int,
) -> list[str]:
    """The clients that train. In a random federation, each `draw` gives another set."""
    if not is_drawn(spec.federation):
        return spec.clients_served(clients, objectives)
    placed = placements(spec, {client: objectives[client] for client in clients}, attributes, draw)
    # If chance leaves a cluster empty, everybody trains its model.
    return [client for client in clients if placed[client] == spec.intervention] or list(clients)


def placements(
    spec: RunSpec, objectives: Mapping[str, str], attributes: Sequence[str], draw: int
) -> dict[str, str]:
    """The cluster that each client trains in."""
    if spec.federation == "random":
        shuffled = generator(spec.seed, "random", spec.dataset, draw).permutation(len(objectives))
        names = sorted(objectives)
        return {name: objectives[names[i]] for name, i in zip(names, shuffled, strict=True)}
    if not spec.federation.startswith(REPORTED):
        return dict(objectives)
    honest = 1 / (1 + (len(attributes) - 1) * math.exp(-epsilon(spec.federation)))
    reports = {}
    for client, truth in objectives.items():
        # The same draws for every ε, so that a lower one only adds false reports.
        rng = generator(spec.seed, "report", spec.dataset, client, draw)
        others = [attribute for attribute in attributes if attribute != truth]
        reports[client] = (
            truth if truth and rng.random() < honest else others[rng.integers(len(others))]
        )
    return reports


def is_drawn(federation: str) -> bool:
    return federation == "random" or federation.startswith(REPORTED)


def epsilon(federation: str) -> float:
    """What a federation's make-up discloses about an objective."""
    if federation.startswith(REPORTED):
        return float(federation.removeprefix(REPORTED))
    return math.inf if federation == "cluster" else 0.0
