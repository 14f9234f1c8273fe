"""The stage that sets grid methods against each client's best alone: decision_methods.csv."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from fedbenefit.config.specs import NONE, OWN, DecisionConfig
from fedbenefit.data.columns import TEST
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness.groups import choose_attribute
from fedbenefit.decision.goal import Goal, choose_goal
from fedbenefit.decision.method_comparison import HoldoutComparison, MethodResult, TrainedMethod
from fedbenefit.pipeline.checked import checked_rows
from fedbenefit.pipeline.clients import ClientData, LocalTables
from fedbenefit.pipeline.federate import summary
from fedbenefit.training.runs import Run


def compare_methods(
    clients: LocalTables, config: DecisionConfig, objectives: Mapping[str, str], runs: Sequence[Run]
) -> pd.DataFrame:
    """Of a method's `runs`, a client takes the one for its own objective."""
    summaries = clients.ask(summary, {name: {"config": config} for name in clients.names})
    request, requests = {"config": config, "goal": choose_goal(config, summaries.values())}, {}
    for name in clients.names:
        methods = {}
        for run in runs:
            if run.spec.intervention in (NONE, OWN, objectives[name]) and name in run.outcomes:
                trained = run.outcomes[name]
                methods[run.spec.method] = TrainedMethod(
                    run.spec.method, trained.models, run.encoding, trained.predictions
                )
        requests[name] = request | {"objective": objectives[name], "methods": [*methods.values()]}
    answers = clients.ask_in_parallel(method_results, requests)
    records = [vars(result) for results in answers.values() for result in results]
    table = pd.DataFrame(records, columns=MethodResult.columns())
    table.insert(0, "dataset", clients.dataset)
    return table.assign(synthetic=clients.synthetic)


def method_results(
    client: ClientData,
    config: DecisionConfig,
    goal: Goal,
    objective: str,
    methods: Sequence[TrainedMethod],
) -> list[MethodResult]:
    """Question: how does each method compare with the client's best model alone?"""
    rows, family = checked_rows(client, config)[0], goal.family
    groups = choose_attribute(rows, config.attributes, objective, family.outcome(rows), goal.notion)
    test = rows[TEST].to_numpy(bool)
    training = CrossValidation(
        client.name, rows[~test], config.kinds, family, groups.take(~test), config.seed
    )
    comparisons: dict[Goal, HoldoutComparison] = {}
    results = []
    for method in methods:
        # A method that reads the attribute meets a client that may read it too.
        reads_attribute = any(getattr(model, "attribute", "") for model in method.models)
        matched = replace(goal, attribute_at_decision=True) if reads_attribute else goal
        if matched not in comparisons:
            comparisons[matched] = HoldoutComparison(
                training, rows[test], groups.take(test), matched
            )
        results.append(comparisons[matched].compare(method, len(methods), config.margin))
    return results
