"""The files of Stata, SPSS and SAS, with their value labels and declared missing values."""

import io
import re

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import Finding, note
from fedbenefit.data.table import limits
from fedbenefit.data.table.dates import as_dates
from fedbenefit.data.table.layout import Grid, Labels
from fedbenefit.data.values import as_text, key_of

# By pyreadstat's name for a format: its program, and how its files start.
_FORMATS = {
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "sav": ("SPSS", rb"\$FL[23]"),
    "por": ("SPSS", rb".{0,160}ASCII SPSS PORT FILE"),
    "sas7bdat": ("SAS", rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
}


def package_format(data: bytes) -> str | None:
    found = (kind for kind, (_, start) in _FORMATS.items() if re.match(start, data, re.DOTALL))
    return next(found, None)


def read_package(data: bytes, name: str, kind: str, encoding: str | None) -> Grid:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    if kind == "xport" and len(re.findall(rb"HEADER RECORD\*{7}MEMB(?:ER|V8) ", data)) > 1:
        raise UserError(f"{name} holds two or more tables. Export each to a file of its own.")
    options = {} if kind == "por" else {"encoding": encoding}
    try:
        about = read(io.BytesIO(data), metadataonly=True, **options)[1]
        limits.check_shape(about.number_rows or 0, about.number_columns, name)
        # Declared missing values come as NaN.
        frame, about = read(io.BytesIO(data), disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as why:
        raise UserError(
            f"{name} cannot be read as a file of {_FORMATS[kind][0]} ({why}). Save it again, or "
            "state the encoding of its text (--encoding, `table.encoding`)."
        ) from None
    findings = _apply_labels(frame, about.variable_value_labels, name)
    for column in frame.select_dtypes("number"):
        stored_as = about.original_variable_types.get(column) or ""
        if (dates := as_dates(frame[column], _FORMATS[kind][0], stored_as)) is not None:
            frame[column] = dates
        elif about.readstat_variable_types[column] == "float":
            frame[column] = frame[column].astype(np.float32)  # so that 99.9 is spelt 99.9
    labels, with_codes = {}, {finding.column for finding in findings}
    for column, label in about.column_names_to_labels.items():
        words = about.variable_value_labels[column] if column in with_codes else {}
        values = {as_text(value): text for value, text in words.items() if text.strip()}
        labels[key_of(column)] = Labels((label or "").strip(), values)
    return Grid(frame, name, findings, tuple(options), labels=labels)


def _apply_labels(frame: pd.DataFrame, labels: dict[str, dict], name: str) -> list[Finding]:
    """Where labels only name a scale's ends or a refusal, the column keeps its codes."""
    findings = []
    for column, words in labels.items():
        values = [value for value in frame[column].dropna().unique() if value != ""]
        labelled = [value for value in values if words.get(value)]
        if len(labelled) == len(values) or _has_stray_codes(frame[column], labelled):
            frame[column] = frame[column].map({v: words.get(v) or as_text(v) for v in values})
        elif labelled:
            example = f"{as_text(max(labelled))} is {words[max(labelled)]!r}"
            problem = f"{name} labels only some values ({example}), so the codes were kept."
            remedy = "If one means no answer, declare it missing."
            findings.append(note("partly_labelled", problem, remedy, "missing_by_column", column))
    return findings


def _has_stray_codes(codes: pd.Series, labelled: list) -> bool:
    """Whether labels name the categories, and the other codes are exceptions, as 9 is to 1, 2."""
    codes = codes[codes.notna() & (codes != "")]
    others = codes[~codes.isin(labelled)]
    if others.nunique() >= len(labelled) or 2 * len(others) >= len(codes):
        return False
    on_the_scale = others.between(min(labelled), max(labelled))
    return bool(on_the_scale.sum() < 0.05 * len(codes))
