"""What a study makes of a table, as text for a terminal."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fedbenefit.data.attributes import Groups
from fedbenefit.data.columns import CLIENT, LABEL, TEST
from fedbenefit.data.values import key_of
from fedbenefit.intake.table import Table
from fedbenefit.intake.typed import as_labels
from fedbenefit.objectives import objective_by_rule
from fedbenefit.rows import UNKNOWN, Inputs, Rows
from fedbenefit.study import Study


def describe(table: Table, rows: pd.DataFrame, groups: Groups, study: Study) -> str:
    clients = rows[CLIENT].cat.categories
    sections = [
        [f"Read {len(rows):,} rows of {len(clients):,} clients."],
        aligned([("Column", "Role", "Type", "Values"), *_columns(table, rows, study)]),
        aligned([("Attribute", "Group", "Rows", "Positive"), *_groups(rows, groups)]),
        aligned([("Client", "Rows", "Positive", "Objective"), *_clients(rows, groups, study)]),
    ]
    return "".join("\n".join(lines) + "\n\n" for lines in sections).removesuffix("\n")


def printable(text: str) -> str:
    """With control characters spelt out, so that data cannot steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines of a table. The last column is never cut short."""
    cells = [[*(_short(printable(c), 48) for c in row[:-1]), printable(row[-1])] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    padded = ((c + " " * (w - _width(c)) for c, w in zip(r, widths, strict=True)) for r in cells)
    return ["  ".join(row).rstrip() for row in padded]


def _columns(table: Table, rows: pd.DataFrame, study: Study) -> list[tuple[str, ...]]:
    source = study.table
    label = table.column(source.label or "", "the label")
    _, yes, no = as_labels(table, label, source.positive)
    classes = f"positive: {_some(yes)} ({rows[LABEL].mean():.1%}); negative: {_some(no)}"
    lines: list[tuple[str, ...]] = [
        (source.client or "(file name)", "client", "category", _values(rows[CLIENT])),
        (label.name, "label", "category", classes),
    ]
    sensitive = dict(study.attribute_columns)
    for name in sorted(
        {*source.columns, *sensitive}, key=lambda n: (n not in sensitive, key_of(n))
    ):
        if name not in rows:
            lines.append((name, "ignored", "", ""))
            continue
        roles = ["sensitive"] * (name in sensitive) + ["input"] * (name in study.input_columns)
        kind = "number" if rows[name].dtype.kind == "f" else "category"
        lines.append((name, ", ".join(roles), kind, _values(rows[name])))
    return lines


def _values(column: pd.Series) -> str:
    if column.dtype.kind == "f":
        text = f"{column.min():.10g} to {column.max():.10g}"
    else:
        text = f"{len(column.cat.categories):,}: {_some(list(column.cat.categories))}"
    missing = int(column.isna().sum())
    return text + f"; {missing:,} missing" * (missing > 0)


def _groups(rows: pd.DataFrame, groups: Groups) -> list[tuple[str, ...]]:
    lines: list[tuple[str, ...]] = []
    labels = rows[LABEL].to_numpy()
    for attribute, codes in groups[0].items():
        for i, name in [*enumerate(groups[1][attribute]), (UNKNOWN, "(missing: in no group)")]:
            own = labels[codes == i]
            if len(own) or i != UNKNOWN:
                share = f"{own.mean():.1%}" if len(own) else ""
                lines.append((attribute * (i == 0), name, f"{len(own):,}", share))
    return lines


def _clients(rows: pd.DataFrame, groups: Groups, study: Study) -> list[tuple[str, ...]]:
    stated = {key_of(client): name for client, name in study.table.objectives.items()}
    nothing = np.empty((len(rows), 0))
    n_groups = {attribute: len(names) for attribute, names in groups[1].items()}
    every = Rows(Inputs(nothing, nothing, 0), rows[LABEL].to_numpy(), groups[0], n_groups)
    is_test = rows[TEST].to_numpy()
    lines: list[tuple[str, ...]] = []
    for client, index in rows.groupby(CLIENT, observed=True).indices.items():
        objective = objective_by_rule(every.take(index[~is_test[index]]), "", None)["labels"]
        if study.objective_from == "config" and key_of(client) in stated:
            objective = f"{stated[key_of(client)]} (stated)"
        elif study.objective_from == "local_model":
            objective = "the attribute on which its own model is least fair"
        elif not objective:
            objective = "none: no attribute has two groups"
        elif len(n_groups) > 1:
            objective += " (largest label disparity)"
        lines.append((client, f"{len(index):,}", f"{every.labels[index].mean():.1%}", objective))
    return lines


def _some(values: list[str]) -> str:
    return ", ".join(_short(value, 18) for value in values[:3]) + ", …" * (len(values) > 3)


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)
