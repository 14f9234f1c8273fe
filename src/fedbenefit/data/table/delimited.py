"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fedbenefit.core.charsets import to_utf8
from fedbenefit.core.errors import UserError
from fedbenefit.data.table import limits
from fedbenefit.data.table.layout import (
    HEAD,
    Grid,
    find_first_row,
    find_header,
    is_filled,
    titles_note,
)

_DELIMITERS = ",;\t|"
_BATCH = 20_000
_COMMENT = re.compile(r"\s*#")
_Heads = dict[str, list[tuple[int, list[str]]]]
_Start = tuple[str, int, list[str], list[str]]
"""The delimiter, the number of lines above the data, the columns' names, and notes."""


@contextmanager
def _long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(limits.CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_long_cells()
def read_delimited(
    data: bytes, name: str, wanted: Sequence[str], encoding: str | None, names: list[str] | None
) -> Grid:
    data, guessed = to_utf8(data, name, encoding)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    heads = {delimiter: _head(data, delimiter) for delimiter in _DELIMITERS}
    delimiter, line, header, notes = (
        _without_header(heads, name, names) if names else _with_header(heads, name, wanted, data)
    )
    if guessed:
        notes.append(
            f"{name} is not UTF-8, so it was read as Windows-1252. If accents look wrong, "
            "state the encoding (--encoding, `table.encoding`)."
        )
    has_row_names = not names and _has_row_names(heads[delimiter], line, len(header))
    if has_row_names:
        header = ["", *header]
        notes.append(
            f"Each row of {name} has one cell more than the header, so the first was left out "
            "as a row name, which R writes. If it is none, name every column."
        )
    start = sum(map(len, islice(io.BytesIO(data), line)))
    n_lines = data.count(b"\n", start) + (start < len(data) and not data.endswith(b"\n"))
    limits.check_shape(n_lines, len(header), name)
    cells = _read_regular(data, start, delimiter, len(header))
    if cells is not None and len(cells) == n_lines:
        lines = np.arange(n_lines) + line + 1
    else:
        records = _records(data[start:], delimiter, len(header), name, line, notes)
        cells, lines = _read_irregular(records, delimiter, len(header), name, notes)
    frame = cells.to_pandas(use_threads=False).set_axis(pd.Index(header), axis=1)
    frame = frame.iloc[:, 1:] if has_row_names else frame
    usual_decimal = "." if delimiter == "," else None
    takes = frozenset({"encoding", "decimal", "extra_headers"})
    return Grid(frame, f"line {{}} of {name}", lines, usual_decimal, notes, takes)


def _has_row_names(head: list[tuple[int, list[str]]], header_line: int, width: int) -> bool:
    rows = [cells for line, cells in head if line > header_line and sum(map(is_filled, cells)) > 1]
    rows = [cells for cells in rows if not _COMMENT.match(cells[0])]
    return (
        {len(cells) for cells in rows} == {width + 1}
        and len({cells[0] for cells in rows}) == len(rows) > 1
        and any(is_filled(cells[-1]) for cells in rows)
    )


def _with_header(heads: _Heads, name: str, wanted: Sequence[str], data: bytes) -> _Start:
    found = {d: find_header([cells for _, cells in head], wanted) for d, head in heads.items()}
    delimiter = max(found, key=lambda d: found[d][1])
    at, (_, n_names) = found[delimiter]
    if n_names < 2:
        raise UserError(
            f"{name} is empty. Check the file."
            if not data.strip()
            else f"{name} has no header with names set apart by commas, semicolons, tabs or bars. "
            "Save it as CSV, with one column a variable."
        )
    line, header = heads[delimiter][at]
    return delimiter, line, header, titles_note([row for _, row in heads[delimiter][:at]], name)


def _without_header(heads: _Heads, name: str, names: list[str]) -> _Start:
    def fit(delimiter: str) -> tuple[int, int, bool]:
        widths = [len(cells) for _, cells in heads[delimiter]]
        # In a tie, the commas are decimal marks.
        return widths.count(len(names)), sum(widths), delimiter != ","

    delimiter = max(heads, key=fit)
    rows = [cells for _, cells in heads[delimiter]]
    at = find_first_row(rows, names, name)
    line = heads[delimiter][at - 1][0] if at else 0
    return delimiter, line, names, titles_note(rows[:at], name, "data")


def _reader(data: bytes, delimiter: str) -> Any:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")
    return csv.reader(text, delimiter=delimiter, skipinitialspace=True)


def _head(data: bytes, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first records, each with the line on which it ends."""
    reader, head = _reader(data, delimiter), []
    try:
        for cells in islice(reader, HEAD):
            head.append((reader.line_num, cells))
    except csv.Error:
        pass  # the wrong delimiter, or a fault that the full reading reports
    return head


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


def _records(
    data: bytes, delimiter: str, width: int, name: str, before: int, notes: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line on which it starts."""
    reader, last = _reader(data, delimiter), before
    lines, row_like = io.BytesIO(data), []
    try:
        for cells in reader:
            first, last = last + 1, before + reader.line_num
            written = list(islice(lines, last - first + 1))
            if last > first and _swallows_rows(cells, delimiter, width):
                if len(cells) != width or not _is_well_quoted(written, delimiter):
                    raise UserError(
                        f'Line {first} of {name} opens a quote (") that runs over later rows. '
                        "Close or remove it."
                    )
                row_like.append(first)
            yield first, cells
    except csv.Error:
        raise UserError(
            f"Line {last + 1} of {name} has a cell of over {limits.CELL_CHARACTERS:,} characters, "
            'which is the limit. Shorten it, or close the quote (") that it opens.'
        ) from None
    if row_like:
        notes.append(
            f"Line {row_like[0]} of {name} has a quoted cell of several lines that look like "
            "rows. It was read as one cell. If they are rows, remove the quotes."
        )


def _is_well_quoted(lines: list[bytes], delimiter: str) -> bool:
    """Whether each quoted cell is closed where it ends, as RFC 4180 demands."""
    try:
        list(csv.reader(map(bytes.decode, lines), delimiter=delimiter, strict=True))
    except csv.Error:
        return False
    return True


def _read_irregular(
    records: Iterator[tuple[int, list[str]]],
    delimiter: str,
    width: int,
    name: str,
    notes: list[str],
) -> tuple[pa.Table, np.ndarray]:
    schema = pa.schema([(str(i), pa.large_string()) for i in range(width)])
    batches, lines, short = [], [], []
    while batch := list(islice(records, _BATCH)):
        for first, cells in batch:
            if len(cells) != width and cells and _COMMENT.match(cells[0]):
                cells[:] = [delimiter.join(cells)]
            if len(cells) > width and any(map(is_filled, cells[width:])):
                raise UserError(
                    f"Line {first} of {name} has {len(cells)} cells, but the header has {width}. "
                    f"Put quotes around values that contain {delimiter!r}, or name every column."
                )
            if len(cells) != width:
                if len(cells) < width and sum(map(is_filled, cells)) > 1:
                    short.append(first)
                cells[:] = (cells + [""] * width)[:width]
            lines.append(first)
        columns = zip(*(cells for _, cells in batch), strict=True)
        batches.append(pa.record_batch(list(columns), schema=schema))
    if short:
        notes.append(
            f"Lines with fewer cells than the header: {len(short):,}, first line {short[0]} of "
            f"{name}. Their last columns were read as missing; check that none was cut off."
        )
    return pa.Table.from_batches(batches, schema), np.array(lines, int)


def _swallows_rows(cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a record of several lines looks like several rows."""
    first, *later = (line.count(delimiter) + 1 for line in delimiter.join(cells).split("\n"))
    if len(cells) != width:
        return max(later, default=0) >= width
    return first >= width and width in later
