"""What scikit-learn's displays and inspection tools ask of a fitted estimator."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError

if TYPE_CHECKING:
    from sklearn.utils import Tags


class FittedEstimator(ABC):
    """It does without scikit-learn's base classes, whose import would slow every prediction."""

    @property
    @abstractmethod
    def _is_classifier(self) -> bool: ...

    @abstractmethod
    def risk(self, rows: pd.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def predict(self, rows: pd.DataFrame) -> np.ndarray: ...

    @property
    def classes_(self) -> np.ndarray:
        """0, and 1 for the positive label. A model of a number has none."""
        if not self._is_classifier:
            raise AttributeError("A model of a number has no classes.")
        return np.array([0, 1])

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's probability of each class, before any fairness rule.

        Parameters
        ----------
        rows
            A table that has the model's `columns`.

        Returns
        -------
        numpy.ndarray
            By [row, class]. The second column is `risk`.
        """
        if not self._is_classifier:
            raise UserError("A model of a number has no probabilities. Use `predict`.")
        risk = self.risk(rows)
        return np.column_stack([1 - risk, risk])

    def score(self, rows: pd.DataFrame, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`, or R² for a number.

        Parameters
        ----------
        rows
            A table that has the model's `columns`.
        y
            Per row, 1 or True for the positive label and else 0 or False. Or else the number.
        sample_weight
            Per row.

        Returns
        -------
        float
        """
        from sklearn.metrics import accuracy_score, r2_score

        if self._is_classifier and not pd.Series(np.ravel(y)).isin([0, 1, False, True]).all():
            raise UserError('`y` must be 1 for the positive label and else 0, as `y == "yes"` is.')
        metric = accuracy_score if self._is_classifier else r2_score
        return float(metric(y, self.predict(rows), sample_weight=sample_weight))

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        """Raise `UserError`. scikit-learn takes only what has this method for an estimator."""
        raise UserError("A saved model cannot be fitted again. Run `fedbenefit.decide` instead.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_classifier = self._is_classifier
        return Tags(
            estimator_type="classifier" if is_classifier else "regressor",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False) if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
            input_tags=InputTags(allow_nan=True, categorical=True, string=True),
        )
