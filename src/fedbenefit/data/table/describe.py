"""What a study makes of a table, as text for a terminal."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fedbenefit.config.study import Study
from fedbenefit.core.names import counted, listed, shorten
from fedbenefit.core.rows import UNKNOWN
from fedbenefit.data.attributes import Groups
from fedbenefit.data.columns import CLIENT, CURRENT_SCORE, LABEL, PERSON, TIME, WEIGHT
from fedbenefit.data.table.reader import Reading
from fedbenefit.data.table.typed import as_labels
from fedbenefit.data.values import key_of


def describe(reading: Reading, groups: Groups, objectives: dict[str, str], study: Study) -> str:
    rows = reading.rows
    clients = rows[CLIENT].cat.categories
    mean = {"binary": "Positive", "number": "Mean", "survival": "Events"}[study.table.outcome_type]
    by_client = [("Client", "Rows", mean, "Objective"), *_clients(rows, objectives, study)]
    by_group = [("Attribute", "Group", "Rows", mean), *_groups(rows, groups)]
    sections = [
        [f"Read {len(rows):,} rows of {counted(len(clients), 'client')}."],
        aligned([("Column", "Role", "Type", "Values"), *_columns(reading, study)]),
        _unseen(reading.table.names, study),
        *([aligned(by_group)] if groups[0] else []),
        aligned([line if study.attributes else line[:-1] for line in by_client]),
    ]
    return "".join("\n".join(lines) + "\n\n" for lines in sections).removesuffix("\n")


def _unseen(columns: list[str], study: Study) -> list[str]:
    source, seen = study.table, study.decision_columns
    taken = set(map(key_of, [*seen, source.label]))
    names = [name for name in columns if key_of(name) not in taken]
    lines = [f"The models see {counted(len(seen), 'column')}."]
    if names:
        lines[0] += f" They don't see {listed(names, 30)}."
    if study.methods and (extra := [name for name in seen if name not in study.input_columns]):
        lines.append(f"Only the decision's models see {listed(extra, 30)}.")
    return list(map(printable, lines))


def printable(text: str) -> str:
    """With control characters spelt out, so that data cannot steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines of a table. The last column is never cut short."""
    from tabulate import tabulate

    cells = [[*(shorten(printable(c)) for c in row[:-1]), printable(row[-1])] for row in rows]
    return tabulate(cells, tablefmt="plain", disable_numparse=True).splitlines()


def _columns(reading: Reading, study: Study) -> list[tuple[str, ...]]:
    source, rows = study.table, reading.rows
    label = reading.table.column(reading.options.roles["label"])
    if source.outcome == "number":
        kind, values = "number", _values(rows[LABEL])
    else:
        _, yes, no = as_labels(reading.table, reading.options)
        first, second = ("event", "censored") if source.time else ("positive", "negative")
        kind = "category"
        values = f"{first}: {_some(yes)} ({_mean(rows[LABEL])}); {second}: {_some(no)}"
    made_from = "(partition)" if source.partition else "(file name)"
    lines: list[tuple[str, ...]] = [
        (source.client or made_from, "client", "category", _values(rows[CLIENT])),
        (label.name, "label", kind, values),
    ]
    if source.person:
        lines.append((source.person, "person", "", f"{rows[PERSON].nunique():,} people"))
    for role, column in (("time", TIME), ("weight", WEIGHT), ("current score", CURRENT_SCORE)):
        if column in rows:
            horizon = f"; horizon {source.horizon:g}" if column == TIME else ""
            lines.append((source.roles[role], role, "number", _values(rows[column]) + horizon))
    reported = {key_of(name) for name, _ in reading.options.reported_groupings}
    sensitive, seen = dict(study.attribute_columns), study.decision_columns
    with_role = set(map(key_of, source.roles.values()))
    others = [name for name in {*source.columns, *sensitive} if key_of(name) not in with_role]
    for name in sorted(others, key=lambda name: (name not in sensitive, key_of(name))):
        if name not in rows:
            lines.append((name, "ignored", "", ""))
            continue
        roles = [role for role, has in (("sensitive", sensitive), ("input", seen)) if name in has]
        roles += ["reported"] if key_of(name) in reported else []
        kind = "number" if rows[name].dtype.kind == "f" else "category"
        lines.append((name, ", ".join(roles), kind, _values(rows[name])))
    return lines


def _values(column: pd.Series) -> str:
    if column.dtype.kind == "f":
        text = f"{column.min():.10g} to {column.max():.10g}"
    else:
        text = f"{len(column.cat.categories):,}: {_some(list(column.cat.categories))}"
    missing = int(column.isna().sum())
    return f"{text}; {missing:,} missing" if missing else text


def _groups(rows: pd.DataFrame, groups: Groups) -> list[tuple[str, ...]]:
    lines: list[tuple[str, ...]] = []
    labels = rows[LABEL].to_numpy()
    for attribute, codes in groups[0].items():
        for i, name in [*enumerate(groups[1][attribute]), (UNKNOWN, "(missing: in no group)")]:
            own = labels[codes == i]
            if len(own) or i != UNKNOWN:
                share = _mean(own) if len(own) else ""
                lines.append((attribute if i == 0 else "", name, f"{len(own):,}", share))
    return lines


def _clients(rows: pd.DataFrame, objectives: dict[str, str], study: Study) -> list[tuple[str, ...]]:
    given = set(map(key_of, study.table.objectives))
    lines: list[tuple[str, ...]] = []
    for client, labels in rows.groupby(CLIENT, observed=True)[LABEL]:
        objective = objectives[client]
        if key_of(client) in given:
            objective += " (stated)"
        elif study.objective_from == "local_model":
            objective = "the attribute on which its own model is least fair"
        elif not study.methods and len(study.attributes) > 1:
            objective = "the attribute on which its labels differ most"
        elif not objective:
            objective = "none: no attribute has two groups"
        elif len(study.attributes) > 1:
            objective += " (largest label disparity)"
        lines.append((client, f"{len(labels):,}", _mean(labels), objective))
    return lines


def _mean(labels: np.ndarray | pd.Series) -> str:
    return format(labels.mean(), ".4g" if labels.dtype.kind == "f" else ".1%")


def _some(values: list[str]) -> str:
    return listed(values, 3, lambda value: shorten(value, 18))
