"""Small sites from one population: is the joined model as good as it can be, and the AUC right?

    python benchmarks/one_population.py FOLDER [--sites 60]

Sites of 60 to 150 rows are drawn at random from all rows of the stroke trial, and of the head
injury studies. FOLDER has those in `consortia/`. The truth is on 4,000 further rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sites import read
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fedbenefit.data.columns import CLIENT, LABEL
from fedbenefit.data.encoding import encode
from fedbenefit.pipeline.clients import LocalTables
from fedbenefit.pipeline.decide import decide


def compare(folder: Path, name: str, n_sites: int) -> pd.Series:
    table, config = read(folder, name)
    table, sizes = table.sample(frac=1, random_state=0), np.resize([60, 150], n_sites)
    held, rows = table[:4000], table[4000:][: sizes.sum()]
    rows = rows.assign(**{CLIENT: np.arange(n_sites).repeat(sizes).astype(str)})
    kinds, records = pd.Series(config.kinds), []
    for client, assessed in decide(LocalTables(name, rows), config, {}).clients.items():
        others, record = rows[rows[CLIENT] != client], {}
        columns = make_column_transformer(
            (StandardScaler(), kinds.index[kinds == "number"]),
            (OneHotEncoder(handle_unknown="ignore"), kinds.index[kinds == "category"]),
        )
        plain = make_pipeline(columns, LogisticRegression(max_iter=500)).fit(others, others[LABEL])
        record["Brier, plain"] = brier_score_loss(held[LABEL], plain.predict_proba(held)[:, 1])
        for side, saved in assessed.models.items():
            risk = saved.model.risk(encode(held, saved.encoding))
            record[f"Brier, {side}"] = brier_score_loss(held[LABEL], risk)
            record[f"true AUC, {side}"] = roc_auc_score(held[LABEL], risk)
            record[f"reported AUC, {side}"] = assessed.result.sides[side].auc
        records.append(record)
    return pd.DataFrame(records).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sites", type=int, default=60)
    options = parser.parse_args()
    names = "stroke", "head injury"
    print(pd.DataFrame({n: compare(options.folder, n, options.sites) for n in names}).round(4))


if __name__ == "__main__":
    main()
