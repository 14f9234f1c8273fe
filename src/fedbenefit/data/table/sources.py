"""Loading the cells of a DataFrame, a file, or a folder with one file for each client."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.findings import Finding, note
from fedbenefit.core.names import fold, listed
from fedbenefit.data.table import limits
from fedbenefit.data.table.column import Column, constant
from fedbenefit.data.table.delimited import read_delimited
from fedbenefit.data.table.folders import client_names, data_files, entries
from fedbenefit.data.table.layout import Grid
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.packages import package_format, read_package
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.table.workbook import read_workbook

Source: TypeAlias = str | Path | pd.DataFrame | Table
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF": "a PDF. Export the data as CSV",
}
_USES = {
    "sheet": "workbooks",
    "encoding": "files that can leave their encoding open",
    "decimal": "numbers that are stored as text",
    "extra_headers": "text files and workbooks",
}


def load(source: Source, options: ReadOptions) -> Table:
    """The first step of `read`, for a caller that needs the cells to settle its options."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _as_table(Grid(source, "the table (counted from 1)"), options)
    path, files = Path(source).expanduser().absolute(), data_files(str(source))
    size = sum(file.stat().st_size for file in files)
    limits.check(size, limits.BYTES, "The data", "bytes", "Use fewer columns, or a sample.")
    tables: list[Table] = []
    # New rows take their decimal mark from the saved model, and the user cannot take it back.
    applicable = {"decimal"} if options.scope == "new_rows" else set()
    for file in files:
        grid = _read_file(file, options)
        tables.append(table := _as_table(grid, options))
        limits.check_shape(sum(map(len, tables)), len(table.columns), "The data")
        applicable.update(grid.applicable)
        if options.decimal and "decimal" not in applicable and _has_decimals_in_text(grid.frame):
            applicable.add("decimal")
    table = _stack(tables, files, options) if path.is_dir() else tables[0]
    for key, use in _USES.items():
        if getattr(options, key) and key not in applicable:
            problem, remedy = f"`{key}` has no effect on {path.name}.", f"It is for {use}."
            table = table.with_findings(Finding(check="no_effect", problem=problem, remedy=remedy))
    return table


def _has_decimals_in_text(frame: pd.DataFrame) -> bool:
    cells = (cell for _, column in frame.select_dtypes(exclude="number").items() for cell in column)
    return any(isinstance(cell, str) and re.search(r"[.,]\d", cell) for cell in cells)


def _read_file(file: Path, options: ReadOptions) -> Grid:
    """By its content, since a file's suffix is often wrong."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from None
    for start, kind in _OTHER_KINDS.items():
        if data.startswith(start):
            raise UserError(f"{file.name} is {kind}.")
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, file.name, options)
    if (package := package_format(data)) is None and not data.startswith(b"PAR1"):
        return read_delimited(data, file.name, options)
    if options.names:
        raise UserError(f"{file.name} names its own columns. Remove --names (`table.names`).")
    if package:
        return read_package(data, file.name, package, options.encoding)
    return _read_parquet(data, file.name)


def _read_parquet(data: bytes, name: str) -> Grid:
    def exact(stored: pa.DataType) -> pd.ArrowDtype | None:
        """NumPy would turn whole numbers with a gap into floats, which round long identifiers."""
        return pd.ArrowDtype(stored) if pa.types.is_integer(stored) else None

    try:
        stored = parquet.ParquetFile(pa.BufferReader(data))
        limits.check_shape(stored.metadata.num_rows, stored.metadata.num_columns, name)
        cells = stored.read(use_threads=False)
        # Without its metadata, an index that pandas stored is a column like any other.
        frame = cells.to_pandas(ignore_metadata=True, use_threads=False, types_mapper=exact)
    except (pa.ArrowException, OSError):
        raise UserError(f"{name} is a damaged Parquet file. Export it again.") from None
    return Grid(frame.drop(columns=[c for c in frame if c.startswith("__index_level_")]), name)


def _as_table(grid: Grid, options: ReadOptions) -> Table:
    if (n := options.extra_headers) and grid.lines is not None:
        skipped = note("extra_headers", f"Skipped {n} more at the top of {grid.name}, as headers.")
        findings = [*grid.findings, skipped]
        grid = replace(grid, frame=grid.frame.iloc[n:], lines=grid.lines[n:], findings=findings)
    table = Table.of(grid, options.decimal)
    if options.scope == "new_rows":
        return table
    if (label := options.label) and label not in table:
        problem = f"{grid.name} has no label column {label!r}. {suggest(label, table.names)}"
        if grid.lines is not None and not options.names:
            problem += " If the file has no header, name its columns (--names, `table.names`)."
        raise UserError(f"The header of {problem}")
    table = table.only_data(commented=_commented(grid))
    if not len(table):
        raise UserError(f"There are no rows of data in {grid.name}, only a header. Check it.")
    return table


def _commented(grid: Grid) -> np.ndarray | bool:
    """The rows that start with #. Where most do, it is part of a name or number."""
    if grid.lines is None:
        return False
    first = Column.of("the first", grid.frame.iloc[:, 0])
    values = ~first.among(MISSING)
    rows = (first.like("^#") & values)[first.codes]
    return rows if 2 * rows.sum() < first.counts[values].sum() else False


def _stack(tables: list[Table], files: list[Path], options: ReadOptions) -> Table:
    """A folder's files as one table. A file without the client column is the client of its name."""
    findings, client = list[Finding](), options.client_column
    named: dict[str, Path] = {}
    for i, (table, file, name) in enumerate(zip(tables, files, client_names(files), strict=True)):
        if client in table:
            findings += table.findings
            continue
        if (other := named.setdefault(fold(name), file)) != file:
            raise UserError(f"{other.name} and {file.name} name the same client. Keep one.")
        tables[i] = table.with_column(constant(client, name, len(table)))
        findings += [replace(finding, client=name) for finding in table.findings]
    if named and options.client:
        problem = f"Files without the column {client!r} gave their name to their site."
        findings.append(note("client_from_file", problem))
    if unread := [entry.name for entry in entries(files[0].parent) if entry not in files]:
        findings.append(note("unread_files", f"Not read from the folder: {listed(unread, 10)}."))
    ignored = {fold(name) for name, kind in options.columns.items() if kind == "ignore"}
    columns = {}
    for key in sorted({key for table in tables for key in table.columns}):
        has = [key in table.columns for table in tables]
        name = tables[has.index(True)].columns[key].name
        if not all(has) and key not in ignored:
            raise UserError(
                f"{files[has.index(True)].name} has the column {name!r}, but "
                f"{files[has.index(False)].name} does not. Give all files the same columns, "
                "or leave that one out (--ignore, `table.columns`)."
            )
        parts = [table.columns.get(key) or constant(name, "", len(table)) for table in tables]
        columns[key] = Column.stack(parts)
    file_of_row = np.repeat(np.arange(len(tables), dtype=np.int16), list(map(len, tables)))
    lines = np.concatenate([table.lines for table in tables])
    labels = {key: each for table in reversed(tables) for key, each in table.labels.items()}
    names = [table.files[0] for table in tables]
    return Table(columns, names, file_of_row, lines, findings, labels=labels)
