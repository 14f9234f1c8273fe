"""Each client's benefit from each federation, as LaTeX tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from fedbenefit.config.specs import NONE, OWN
from fedbenefit.report import options
from fedbenefit.report.latex import escape, line

# What fits one page of an article, with the intervals.
_MOST_COLUMNS, _MOST_CLIENTS = 2, 40
_DOUBTS = ("target_missed", "drifted", "degenerate")


def benefit_latex(tables: options.Tables) -> str:
    """Set each client's federations against its fair local model.

    Parameters
    ----------
    tables
        By name, at least `data`, `runs`, `clients` and `benefit`.

    Returns
    -------
    str
        `table*` floats, each with up to 2 federations and 40 clients of one dataset.
    """
    lines = [r"% Needs \usepackage{booktabs}."]
    runs = options.named_runs(tables)
    if not options.joinable(runs).any():
        return "% The study has no federation that a client could join.\n"
    baseline, label = next(iter(options.baselines(runs).items()))
    judged = options.judge(tables, runs)
    judged = judged[options.joinable(judged) & (judged["baseline"] == baseline)].join(
        runs[["method", "label", "intervention", *_DOUBTS]], on="run"
    )
    for dataset, data in tables["data"].groupby("dataset", sort=False):
        clients = data[["client", "objective"]]
        rows = judged[judged["dataset"] == dataset].merge(clients, on="client")
        rows = rows[
            rows["intervention"].isin([NONE, OWN]) | (rows["intervention"] == rows["objective"])
        ]
        columns = [
            c for _, c in rows.sort_values("run").groupby(["method", "federation"], sort=False)
        ]
        caption = _caption(tables, str(dataset), label, bool(data["synthetic"].any()))
        for left in range(0, len(columns), _MOST_COLUMNS):
            for top in range(0, len(clients), _MOST_CLIENTS):
                shown = clients.iloc[top : top + _MOST_CLIENTS]
                lines += _float(shown, columns[left : left + _MOST_COLUMNS], caption)
    return "\n".join([*lines, ""])


def _caption(tables: options.Tables, dataset: str, baseline: str, synthetic: bool) -> str:
    notion = options.notion_of(tables["runs"])
    level = next(iter(tables["benefit"].get("level", ())), 0.95)
    return (
        f"{escape(dataset)}{' (synthetic data)' if synthetic else ''}: each client's test "
        f"accuracy, and its {notion.name.replace('_', ' ')} gap on its own objective, minus those "
        f"of ``{escape(baseline)}''. Differences are in points, with paired "
        rf"{100 * level:g}\% intervals. A fair method mitigates the client's objective. "
        "Bold is a clear benefit, and underlined a clear harm."
    )


def _float(clients: pd.DataFrame, columns: Sequence[pd.DataFrame], caption: str) -> Iterator[str]:
    yield from (r"\begin{table*}", r"\centering\footnotesize\setlength{\tabcolsep}{3pt}")
    yield from (
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{@{{}}ll{'rr' * len(columns)}@{{}}}}",
    )
    yield r"\toprule"
    names = (f"{column['label'].iloc[0]} ({column['federation'].iloc[0]})" for column in columns)
    yield line(["", "", *(rf"\multicolumn{{2}}{{c}}{{{escape(name)}}}" for name in names)])
    yield "".join(rf"\cmidrule(l){{{3 + 2 * i}-{4 + 2 * i}}}" for i in range(len(columns)))
    yield line(["Client", "Objective", *["Accuracy", "Gap"] * len(columns)])
    yield r"\midrule"
    by_client = [column.set_index("client").to_dict("index") for column in columns]
    notes: list[str] = []
    for client, objective in clients.to_numpy():
        cells = [cell for column in by_client for cell in _cells(column.get(client), notes)]
        yield line([escape(client), escape(objective) or "--", *cells])
    yield r"\bottomrule\addlinespace"
    for number, note in enumerate(notes):
        text = f"$^{{{number + 1}}}$ {note}"
        yield line([rf"\multicolumn{{{2 + 2 * len(columns)}}}{{@{{}}l}}{{{text}}}"])
    yield from (r"\end{tabular}", r"\end{table*}")


def _cells(row: dict[Any, Any] | None, notes: list[str]) -> list[str]:
    """Accuracy and gap. A footnote that they need joins `notes`."""
    if row is None:
        return ["--", "--"]
    doubts = [options.FLAGS[flag] for flag in _DOUBTS if row[flag]]
    if row["one_answer"] is True:
        doubts.append("nearly everybody gets the same answer")
    is_void = row["degenerate"] or row["one_answer"] is True
    accuracy, gap = (_cell(row, metric, is_void) for metric in ("accuracy", "disparity"))
    if doubts and accuracy != "--":
        if (note := "; ".join(doubts)) not in notes:
            notes.append(note)
        gap += f"$^{{{notes.index(note) + 1}}}$"
    return [accuracy, gap]


def _cell(row: dict[Any, Any], metric: str, is_void: bool) -> str:
    value, low, high = (100 * row[f"{metric}_{part}"] for part in ("difference", "low", "high"))
    if pd.isna(value):
        return "--"
    text = f"{value:+.1f}"
    if row[f"{metric}_verdict"] == "better" and not is_void:
        text = rf"\mathbf{{{text}}}"
    elif row[f"{metric}_verdict"] == "worse":
        text = rf"\underline{{{text}}}"
    interval = "" if pd.isna(low) else rf" {{\scriptsize [${low:.1f}$, ${high:.1f}$]}}"
    return f"${text}${interval}"
