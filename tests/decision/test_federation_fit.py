"""The federation's models against direct fits on the pooled rows."""

from dataclasses import replace

import builders
import numpy as np
import pandas as pd
import pytest
from decision_cases import CONFIG

from fedbenefit.data.columns import CLIENT, LABEL
from fedbenefit.data.encoding import encode
from fedbenefit.decision.families import Binomial
from fedbenefit.decision.federation import fit
from fedbenefit.pipeline import federate as stage
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.federate import federate, summary


@pytest.mark.parametrize(("sites", "widest"), [(3, 400), (12, 400), (3, 0)])
def test_the_federations_model_is_a_direct_fit_on_the_other_sites(monkeypatch, sites, widest):
    from sklearn.linear_model import LogisticRegression

    monkeypatch.setattr(fit, "MAX_NEWTON_WIDTH", widest)
    monkeypatch.setattr(stage, "MAX_NEWTON_WIDTH", widest)
    rows, config = builders.people(clients=sites, rows=150), replace(CONFIG, min_cell=1)
    clients = LocalTables("data", rows)
    summaries = clients.ask(summary, {name: {"config": config} for name in clients.names})
    model = federate(clients, config, Binomial(), summaries).models["c0"]
    folds = fit.balanced_sets(dict.fromkeys(clients.names, 150), fit.MAX_FOLDS)
    (group,) = (fold for fold in folds if "c0" in fold)
    others = rows[~rows[CLIENT].isin(group)]
    # Large indicators leave each site's own intercept all but unpenalised.
    x = np.hstack([encode(others, model.encoding).matrix(), 100 * pd.get_dummies(others[CLIENT])])
    oracle = LogisticRegression(C=1 / fit.L2_PENALTY, solver="newton-cholesky", tol=1e-8)
    expected = oracle.fit(x, others[LABEL]).coef_[0, : len(model.coefficients) - 1]
    np.testing.assert_allclose(model.coefficients[:-1], expected, atol=0.02)
