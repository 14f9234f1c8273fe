"""Time the decision on the authors' Income rows beside a plain script, each on one core.

The script makes the same fits on the same folds and sparse inputs, one at a time. It leaves out the
stacking, the fairness rule and the intervals, which our time includes. The table goes to
results/benchmark_decision.csv.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from cases import income_rows
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fedbenefit.config.loading import load_study
from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import UserError
from fedbenefit.core.parallel import one_thread
from fedbenefit.data.columns import CLIENT, LABEL
from fedbenefit.data.encoding import encode
from fedbenefit.data.inputs import decision_config, stated_objectives
from fedbenefit.decision import trees
from fedbenefit.decision.cross_validation import CrossValidation
from fedbenefit.decision.fairness import group_model
from fedbenefit.decision.fairness.groups import choose_attribute
from fedbenefit.decision.federation import disclosure, fit
from fedbenefit.decision.goal import Goal
from fedbenefit.decision.training_data import L2_PENALTIES
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def ours(rows: pd.DataFrame, config: DecisionConfig, objectives: dict[str, str]) -> float:
    """Each gives the mean AUC of the federation's model, to show that the fits agree."""
    sites = decide(LocalTables("income", rows), config, objectives).clients
    return float(np.mean([site.result.federation_auc for site in sites.values()]))


def plain(rows: pd.DataFrame, config: DecisionConfig, objectives: dict[str, str]) -> float:
    aucs = []
    for name, offsets in _federations(rows, config):
        own = rows[rows[CLIENT] == name]
        goal = Goal()
        outcome = goal.family.outcome(own)
        groups = choose_attribute(own, config.attributes, objectives[name], outcome, goal.notion)
        client = CrossValidation(name, own, config.kinds, goal.family, groups, config.seed)
        _local_fits(client, offsets)
        aucs.append(roc_auc_score(own[LABEL], offsets[0]))
    return float(np.mean(aucs))


def _federations(
    rows: pd.DataFrame, config: DecisionConfig
) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each site's logits from the others' model, and from that without the largest site."""
    sites = dict(list(rows.groupby(CLIENT, observed=True)))
    summaries = {
        c: disclosure.summarise(own, config.kinds, config.min_cell) for c, own in sites.items()
    }
    x = encode(rows, disclosure.merged_encoding(summaries, config.kinds)).sparse()
    with_sites = sparse.hstack([x, pd.get_dummies(rows[CLIENT], dtype=float)], format="csr")
    sizes = {name: len(own) for name, own in sites.items()}
    largest = min(sizes, key=lambda name: (-sizes[name], name))
    for group in fit.balanced_sets(sizes, fit.MAX_FOLDS):
        logits = []
        for absent in [group] if largest in group else [group, {*group, largest}]:
            used = ~rows[CLIENT].isin(absent).to_numpy()
            model = _ridge(fit.L2_PENALTY).fit(with_sites[used], rows[LABEL][used])
            logits.append(x @ model.coef_[0, : x.shape[1]] + model.intercept_)
        for name in group:
            yield name, [each[(rows[CLIENT] == name).to_numpy()] for each in logits]


def _local_fits(site: CrossValidation, offsets: list[np.ndarray]) -> None:
    inputs, y = site.data.inputs, site.outcome.values
    for_trees = trees.tree_inputs(inputs, site.data.encoding)
    x, matrix, unordered = inputs.sparse(), for_trees.matrix, for_trees.categorical
    with_label = sparse.hstack([y[:, None], x], format="csr")
    params, rounds = trees.hyperparameters(site.family, len(y))
    for train in site.data.folds.train.T:
        test = ~train if (~train).any() else np.arange(1)
        for penalty in L2_PENALTIES:
            _ridge(penalty).fit(x[train], y[train]).decision_function(x[test])
            for offset in offsets:
                x[test] @ _from_offset(x[train], y[train], offset[train], penalty)[:-1]
        if not train.all():
            groups = site.membership.codes[train]
            _ridge(group_model.L2_PENALTY).fit(with_label[train], groups).predict(with_label[test])
        data = lightgbm.Dataset(matrix[train], y[train], categorical_feature=unordered)
        lightgbm.train(params, data, rounds).predict(matrix[test], num_threads=1)


def _ridge(penalty: float) -> LogisticRegression:
    return LogisticRegression(C=1 / penalty, max_iter=1000)


def _from_offset(x: Any, y: np.ndarray, offset: np.ndarray, penalty: float) -> np.ndarray:
    """scikit-learn takes no offset, so this calls its solver with its default tolerances."""
    penalties = np.append(np.full(x.shape[1], penalty), 2)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        logits = x @ w[:-1] + w[-1] + offset
        errors = expit(logits) - y
        total = np.sum(np.logaddexp(0, logits) - y * logits) + penalties @ w**2 / 2
        return total / len(y), (np.append(x.T @ errors, errors.sum()) + penalties * w) / len(y)

    options = {"gtol": 1e-4, "ftol": 64 * np.finfo(float).eps, "maxiter": 1000}
    return minimize(loss, 0 * penalties, jac=True, method="L-BFGS-B", options=options).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--mirror", help="a folder or URL that holds the authors' release")
    rows, study = income_rows(parser.parse_args().mirror or None), load_study("corrected")
    config, objectives = decision_config(study, "income"), stated_objectives(study, "income")
    found = []
    for implementation in (ours, plain) * 3:  # in turns, since a machine's speed drifts
        start = time.process_time()
        with one_thread():
            auc = implementation(rows, config, objectives)
        found.append([implementation.__name__, round(time.process_time() - start, 1), auc])
    runs = pd.DataFrame(found, columns=["implementation", "cpu_seconds", "federation_auc"])
    table = runs.groupby("implementation", as_index=False).median()
    table.insert(2, "ratio", (table["cpu_seconds"] / table["cpu_seconds"][0]).round(2))
    write_table(table, "results/benchmark_decision.csv")
    print(table.to_string(index=False))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"Error: {error}")
