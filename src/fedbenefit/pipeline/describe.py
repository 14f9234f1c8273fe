"""The stage in which clients describe themselves: their size, and the attribute they care about."""

from collections.abc import Mapping
from typing import Any

from fedbenefit.core.errors import Refusal, UserError, suggest
from fedbenefit.core.names import fold
from fedbenefit.core.notions import DEMOGRAPHIC_PARITY, NOTIONS
from fedbenefit.core.rates import label_disparity
from fedbenefit.data.objectives import objective_by_rule
from fedbenefit.pipeline.clients import ClientData, Clients, LocalClients
from fedbenefit.pipeline.train import outcome
from fedbenefit.training.runs import Run


def describe(
    clients: Clients, rule: str, stated: Mapping[str, str], plain: Run | None
) -> list[dict[str, Any]]:
    """The rows of data.csv. `plain` is the run of `local`, which the rule `local_model` needs."""
    stated = {fold(client): objective for client, objective in stated.items()}
    for client in sorted(stated.keys() - set(map(fold, clients.names))):
        raise UserError(
            f"An objective is stated for {client!r}, which is not a client. "
            f"{suggest(client, clients.names)}"
        )
    request = {"rule": rule, "plain": plain, "in_full": isinstance(clients, LocalClients)}
    requests = {name: request | {"stated": stated.get(fold(name), "")} for name in clients.names}
    return [
        {"dataset": clients.dataset, "client": name, **facts, "synthetic": clients.synthetic}
        for name, facts in clients.ask(description, requests).items()
    ]


def objectives_of(described: list[dict[str, Any]]) -> dict[str, str]:
    return {row["client"]: row["objective"] for row in described}


def description(
    client: ClientData, rule: str, stated: str, plain: Run | None, in_full: bool
) -> dict[str, Any]:
    train, test = client.split("default")
    if client.min_cell and min(train.n_people, test.n_people) < client.min_cell:
        raise Refusal(
            "its training or test rows are of fewer people than its minimum cell size. Change "
            "`test_share`, or take it out of `clients`."
        )
    needs_model = in_full or rule == "local_model"
    models = outcome(client, plain, "").models if plain and needs_model else []
    notion = NOTIONS[plain.spec.fairness] if plain else DEMOGRAPHIC_PARITY
    by_rule = objective_by_rule(train, stated, next(iter(models), None), notion)
    facts = {"objective": by_rule[rule], "n_train": len(train), "n_test": len(test)}
    if in_full:
        facts |= {f"disparity_{z}": label_disparity(train.counts(z)) for z in train.groups}
        facts |= {f"objective_{name}": objective for name, objective in by_rule.items()}
    return facts
