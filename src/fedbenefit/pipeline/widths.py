"""Refuses a table that makes too many model inputs, before anything is trained."""

import pandas as pd

from fedbenefit.config.study import Study
from fedbenefit.data.columns import CLIENT, TEST
from fedbenefit.data.encoding import BINS, MAX_WIDTH, check_width, fit_encoding
from fedbenefit.data.inputs import decision_config, input_roles

# Quantiles and common values each give up to BINS cuts, beside the number and its missing mark.
_MOST_A_NUMBER = 2 * BINS + 3


def check_widths(study: Study, rows: pd.DataFrame) -> None:
    """Checks each encoding that the grid and the decision will make of these rows."""
    (dataset,) = study.datasets
    config = decision_config(study, dataset)
    encodings = {study.settings_of(name).encoding for name in study.methods}
    kinds = config.kinds.items()
    at_most = sum(_MOST_A_NUMBER if k == "number" else rows[name].nunique() for name, k in kinds)
    # Most tables are far from the limit, and fitting their encodings would only take time.
    if at_most <= MAX_WIDTH and "crossed" not in encodings:
        return
    from fedbenefit.decision.federation.disclosure import merged_encoding, summarise
    from fedbenefit.decision.training_data import own_encoding

    for encoding in sorted(encodings):
        check_width(fit_encoding(rows[~rows[TEST]], input_roles(study, dataset, encoding)))
    summaries = {}
    for client, own in rows.groupby(CLIENT, observed=True):
        check_width(own_encoding(own, config.kinds))
        summaries[str(client)] = summarise(own, config.kinds, config.min_cell)
    check_width(merged_encoding(summaries, config.kinds))
