"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fedbenefit.core.charsets import decode
from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import Finding, note
from fedbenefit.data.table import limits
from fedbenefit.data.table.layout import (
    HEAD,
    Cells,
    Grid,
    find_first_row,
    find_header,
    is_filled,
    titles_note,
)
from fedbenefit.data.table.options import ReadOptions

_DELIMITERS = ",;\t|"
_BATCH = 20_000
_COMMENT = re.compile(r"\s*#")
_SUSPECT_LINES = {
    "short_line": ("lines lack their last cells, which count as missing.", "Check the export."),
    "rows_in_a_cell": ("a quoted cell's lines look like rows.", "If they are, remove the quotes."),
}


@contextmanager
def _long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(limits.CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_long_cells()
def read_delimited(data: bytes, name: str, options: ReadOptions) -> Grid:
    text, encoding = decode(data, name, options.encoding)
    data = text.encode("utf-8", "replace")
    del text
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    heads = {delimiter: _head(data, delimiter) for delimiter in _DELIMITERS}
    if options.names:
        delimiter, at = _without_header(heads, name, options.names)
        first, header = at, options.names
    else:
        delimiter, at = _with_header(heads, name, options.header_names)
        first, header = at + 1, heads[delimiter][at]
    findings = titles_note(heads[delimiter][:at], name)
    if encoding == "cp1252" and not options.encoding:
        problem = f"{name} is not UTF-8, so it was read as Windows-1252."
        remedy = "If accents look wrong, give the encoding."
        findings.append(note("encoding", problem, remedy, "encoding"))
    has_row_names = not options.names and _has_row_names(heads[delimiter][first:], len(header))
    if has_row_names:
        header = ["", *header]
        problem = f"The header of {name} is one cell short, so each first cell is R's row name."
        findings.append(note("row_names", problem, "If it is none, name every column."))
    line = _n_lines(data, delimiter, first)
    start = sum(map(len, islice(io.BytesIO(data), line)))
    n_lines = data.count(b"\n", start) + (start < len(data) and not data.endswith(b"\n"))
    limits.check_shape(n_lines, len(header), name)
    cells, lines = _read_regular(data, start, delimiter, len(header)), np.arange(n_lines) + line + 1
    if cells is None or len(cells) != n_lines:
        cells, lines, found = _read_irregular(data[start:], delimiter, len(header), name, line)
        findings += found
    frame = cells.to_pandas(use_threads=False).set_axis(pd.Index(header), axis=1)
    frame = frame.iloc[:, 1:] if has_row_names else frame
    applicable = ("encoding", "decimal", "extra_headers")
    return Grid(frame, name, findings, applicable, lines, "line", "." if delimiter == "," else None)


def _has_row_names(head: Cells, width: int) -> bool:
    rows = [row for row in head if sum(map(is_filled, row)) > 1 and not _COMMENT.match(row[0])]
    return (
        {len(cells) for cells in rows} == {width + 1}
        and len({cells[0] for cells in rows}) == len(rows) > 1
        and any(is_filled(cells[-1]) for cells in rows)
    )


def _with_header(heads: Mapping[str, Cells], name: str, wanted: Sequence[str]) -> tuple[str, int]:
    """The delimiter, and the header's place among the records."""
    found = {delimiter: find_header(head, wanted) for delimiter, head in heads.items()}
    delimiter = max(found, key=lambda d: found[d][1])
    at, (_, n_names) = found[delimiter]
    if n_names < 2:
        raise UserError(
            f"{name} is empty, or has no header with names set apart by commas, semicolons, tabs "
            "or bars. Save it as CSV, with one column for each variable."
        )
    return delimiter, at


def _without_header(heads: Mapping[str, Cells], name: str, names: list[str]) -> tuple[str, int]:
    """The delimiter, and the first row's place among the records."""

    def fit(delimiter: str) -> tuple[int, int, bool]:
        widths = list(map(len, heads[delimiter]))
        # In a tie, the commas are decimal marks.
        return widths.count(len(names)), sum(widths), delimiter != ","

    delimiter = max(heads, key=fit)
    return delimiter, find_first_row(heads[delimiter], names, name)


def _reader(data: bytes, delimiter: str) -> Any:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")
    return csv.reader(text, delimiter=delimiter, skipinitialspace=True)


def _head(data: bytes, delimiter: str) -> list[list[str]]:
    head: list[list[str]] = []
    with suppress(csv.Error):  # the wrong delimiter, or a fault that the full reading reports
        head.extend(islice(_reader(data, delimiter), HEAD))
    return head


def _n_lines(data: bytes, delimiter: str, n_records: int) -> int:
    """Of the first records. A quoted cell can have several."""
    reader = _reader(data, delimiter)
    return max((reader.line_num for _ in islice(reader, n_records)), default=0)


def _read_regular(data: bytes, start: int, delimiter: str, width: int) -> pa.Table | None:
    """The quick way, for a full row on every line."""
    if f'{delimiter} "'.encode() in data or b'\n "' in data or b'  "' in data:
        return None
    names = list(map(str, range(width)))
    try:
        return arrow_csv.read_csv(
            pa.py_buffer(data)[start:],
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None


def _read_irregular(
    data: bytes, delimiter: str, width: int, name: str, before: int
) -> tuple[pa.Table, np.ndarray, list[Finding]]:
    """The cells, the line on which each record starts, and the findings."""
    schema = pa.schema([(str(i), pa.large_string()) for i in range(width)])
    records = _records(data, delimiter, width, name, before)
    batches, lines = [], []
    suspects: dict[str, list[int]] = {check: [] for check in _SUSPECT_LINES}
    while batch := list(islice(records, _BATCH)):
        for line, cells, looks_like_rows in batch:
            if looks_like_rows:
                suspects["rows_in_a_cell"].append(line)
            if len(cells) != width and cells and _COMMENT.match(cells[0]):
                cells[:] = [delimiter.join(cells)]
            if len(cells) > width and any(map(is_filled, cells[width:])):
                raise UserError(
                    f"Line {line} of {name} has {len(cells)} cells, but the header has {width}. "
                    f"Put quotes around values that contain {delimiter!r}, or name every column."
                )
            if len(cells) < width and sum(map(is_filled, cells)) > 1:
                suspects["short_line"].append(line)
            cells[:] = (cells + [""] * (width - len(cells)))[:width]
            lines.append(line)
        columns = zip(*(cells for _, cells, _ in batch), strict=True)
        batches.append(pa.record_batch(list(columns), schema=schema))
    findings = [
        Finding(check=check, problem=f"In {name}, {problem}", remedy=remedy).at(suspects[check])
        for check, (problem, remedy) in _SUSPECT_LINES.items()
        if suspects[check]
    ]
    return pa.Table.from_batches(batches, schema), np.array(lines, int), findings


def _records(
    data: bytes, delimiter: str, width: int, name: str, before: int
) -> Iterator[tuple[int, list[str], bool]]:
    """Each record's first line, its cells, and whether it looks like several rows."""
    reader, last, lines = _reader(data, delimiter), before, io.BytesIO(data)
    try:
        for cells in reader:
            first, last = last + 1, before + reader.line_num
            written = list(islice(lines, last - first + 1))
            looks_like_rows = last > first and _swallows_rows(cells, delimiter, width)
            if looks_like_rows and not (
                len(cells) == width and _is_well_quoted(written, delimiter)
            ):
                raise UserError(
                    f'Line {first} of {name} opens a quote (") that runs over later rows. '
                    "Close or remove it."
                )
            yield first, cells, looks_like_rows
    except csv.Error:
        raise UserError(
            f"Line {last + 1} of {name} has a cell of over {limits.CELL_CHARACTERS:,} characters, "
            'which is the limit. Shorten it, or close the quote (") that it opens.'
        ) from None


def _is_well_quoted(lines: list[bytes], delimiter: str) -> bool:
    """Whether each quoted cell is closed where it ends, as RFC 4180 demands."""
    try:
        list(csv.reader(map(bytes.decode, lines), delimiter=delimiter, strict=True))
    except csv.Error:
        return False
    return True


def _swallows_rows(cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a record of several lines looks like several rows."""
    first, *later = (line.count(delimiter) + 1 for line in delimiter.join(cells).split("\n"))
    if len(cells) != width:
        return max(later, default=0) >= width
    return first >= width and width in later
