from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.models import Model
from fedbenefit.core.rows import UNKNOWN, Rows
from fedbenefit.methods.aif360_import import import_aif360
from fedbenefit.methods.local_fair import LocalFair


class LocalFairAif360(LocalFair):
    """`local_fair` on AIF360's Exponentiated Gradient, around scikit-learn's lbfgs."""

    label = "Local fair"
    linear_only = True
    extra = "aif360,fairlearn:aif360"

    def fit(self, rows: Rows, attribute: str | None) -> Model:
        from sklearn.linear_model import LogisticRegression

        assert attribute is not None
        x = pd.DataFrame(rows.inputs.matrix()).rename(columns=str)
        learner = LogisticRegression(C=self.params["C"], max_iter=1000)
        reduction = import_aif360("inprocessing").ExponentiatedGradientReduction(
            "group", learner, self._constraint(rows, attribute)
        )
        mixture = reduction.fit(x.assign(group=rows.groups[attribute]), rows.labels).model_
        shares = mixture.weights_[mixture.weights_ > 0]
        weights = [_weights(mixture.predictors_[i], rows.inputs.width) for i in shares.index]
        return Model(np.array(weights), mix=tuple((shares / shares.sum()).tolist()))

    def _constraint(self, rows: Rows, attribute: str) -> Any:
        """fairlearn's form of the notion. A row of unknown group is in no event."""
        from fairlearn.reductions import UtilityParity

        from fedbenefit.methods.reduction import ParityConstraints

        labels = pd.Series(rows.labels.astype(int))
        names = {label: str(event) for event in self.notion.events for label in event}
        events = labels.map(names).where(rows.groups[attribute] != UNKNOWN)

        class Parity(UtilityParity):
            def load_data(self, x: Any, y: Any, *, sensitive_features: Any) -> None:
                super().load_data(x, labels, sensitive_features=sensitive_features, event=events)

            def signed_weights(self, lambda_vec: Any) -> Any:
                # At a tiny client every cost can cancel, and fairlearn divides by their sum.
                return super().signed_weights(lambda_vec) + 1e-12

        return Parity(difference_bound=self._bound(ParityConstraints(rows, attribute, self.notion)))


def _weights(classifier: Any, width: int) -> np.ndarray:
    if hasattr(classifier, "coef_"):
        return np.append(classifier.coef_, classifier.intercept_)
    # Where the costs favour one label on every row, fairlearn fits a constant.
    return np.append(np.zeros(width), 1.0 if classifier.constant else -1.0)
