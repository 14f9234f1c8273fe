"""The summary as LaTeX, in which users' text stays text."""

import unicodedata
from typing import Any

import pandas as pd

from fedbenefit.config.specs import NONE
from fedbenefit.report.summary import MEASURES

# pdfLaTeX stops at these characters, and labels such as "FedProx, μ = 0.1" have them.
_MATHS = {c: unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυφχψω"}
_MATHS |= {"ε": "varepsilon", "λ": "lambda", "Δ": "Delta", "≤": "leq", "≥": "geq", "∞": "infty"}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"$\\{name}$" for character, name in _MATHS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # First in a row, these would be read as part of the line break before them.
        "[": "{[}",
        "*": "{*}",
    }
)
_HEADINGS = ["Method", "Federation", "Intervention", *MEASURES.values()]
# With the usual padding, the table is wider than a two-column article's page.
_COLUMNS = r"@{}l*{6}{@{\hspace{6pt}}l}@{}"


def escape(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).translate(
        _ESCAPES
    )


def summary_latex(summary: pd.DataFrame) -> str:
    """One `tabular`, with a block of rows for each dataset and attribute."""
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{_COLUMNS}}}", r"\toprule"]
    lines.append(line(_HEADINGS))
    notes = list(dict.fromkeys(filter(None, summary["note"])))
    for (dataset, attribute), block in summary.groupby(["dataset", "attribute"], sort=False):
        heading = f"{dataset}: {block['fairness'].iloc[0].replace('_', ' ')} by {attribute}"
        if block["synthetic"].any():
            heading += " (synthetic data)"
        lines += [r"\midrule", _across(rf"\textit{{{escape(heading)}}}")]
        lines += [_row(row, notes) for row in block.to_dict("records")]
    lines.append(r"\bottomrule\addlinespace")
    footnotes = [f"$^{{{n}}}$ {escape(note)}" for n, note in enumerate(notes, start=1)]
    if summary["accuracy_low"].notna().any():
        level = f"{100 * summary['level'].iloc[0]:g}"
        footnotes.insert(0, rf"Means over seeds, with {level}\% intervals in brackets.")
    lines += [_across(rf"\footnotesize {note}") for note in footnotes]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _row(row: dict[Any, Any], notes: list[str]) -> str:
    superscript = f"$^{{{notes.index(row['note']) + 1}}}$" if row["note"] else ""
    federation = "alone" if row["federation"] == NONE else row["federation"]
    names = [escape(row["label"]) + superscript, escape(federation), escape(row["intervention"])]
    return line([*names, *(_cell(row, name) for name in MEASURES)])


def _cell(row: dict[Any, Any], name: str) -> str:
    mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if pd.isna(mean):
        return "--"
    return f"{mean:.3f}" + ("" if pd.isna(low) else rf" {{\scriptsize [{low:.3f}, {high:.3f}]}}")


def _across(text: str) -> str:
    return line([rf"\multicolumn{{{len(_HEADINGS)}}}{{@{{}}l}}{{{text}}}"])


def line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
