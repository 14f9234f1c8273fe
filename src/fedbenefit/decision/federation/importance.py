"""Each column's share of the performance of the federation's model.

It is the rise in the contributors' loss when the column's terms are set to zero and each client's
intercept is fitted again. So it needs only the sums that the fit needs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fedbenefit.core.rows import slots_of
from fedbenefit.data.encoding import Encoding
from fedbenefit.decision.federation.fit import Round
from fedbenefit.decision.federation.intercept import Intercepts
from fedbenefit.decision.results import Record

_MODELS_PER_ROUND = 32  # a client holds one prediction per model and row


@dataclass(frozen=True, kw_only=True)
class Importance(Record):
    """One row of importance.csv."""

    column: str
    share: float
    """Of the sum of all columns' rises. A fall counts as 0."""
    loss_increase: float
    """Per row."""


def column_importance(
    ask: Round, encoding: Encoding, coefficients: Mapping[str, np.ndarray], n_rows: int
) -> list[Importance]:
    """Rank the columns, with the most important first.

    Parameters
    ----------
    ask
        Runs one round.
    encoding
        That of the rounds.
    coefficients
        By contributor, without an intercept. A model that has not seen its rows gives a column of
        noise no credit.
    n_rows
        Of all contributors.

    Returns
    -------
    One entry per column that the model reads.
    """
    names = list(dict.fromkeys(name for entry in encoding for name in _columns_of(entry)))
    entries = sorted(encoding, key=lambda entry: entry["kind"] != "number")  # as the inputs are
    kept = [[name not in _columns_of(entry) for entry in entries] for name in [None, *names]]
    masks = np.repeat(kept, list(map(slots_of, entries)), axis=1)
    losses = []
    for start in range(0, len(masks), _MODELS_PER_ROUND):
        batch = masks[start : start + _MODELS_PER_ROUND]
        intercepts = Intercepts.initial(len(batch))
        points = {name: (batch * own, intercepts) for name, own in coefficients.items()}
        losses.append(np.sum([reply.loss for reply in ask(points, "none").values()], axis=0))
    whole, *without = np.concatenate(losses) / n_rows
    increases = np.array(without) - whole
    shares = increases.clip(0) / (increases.clip(0).sum() or 1)
    return [
        Importance(column=names[i], share=float(shares[i]), loss_increase=float(increases[i]))
        for i in np.argsort(-increases, kind="stable")
    ]


def _columns_of(entry: Mapping[str, Any]) -> list[str]:
    return [part["column"] for part in entry.get("of", [entry])]
