"""Reading a file, or a folder with one file a client, into one table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fedbenefit.config.attributes import TableSource
from fedbenefit.config.loading import load_study
from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.table import limits
from fedbenefit.data.table.column import Column
from fedbenefit.data.table.delimited import read_delimited
from fedbenefit.data.table.folders import client_names, data_files, entries
from fedbenefit.data.table.layout import Grid
from fedbenefit.data.table.packages import package_format, read_package
from fedbenefit.data.table.table import MISSING, Table
from fedbenefit.data.table.workbook import read_workbook
from fedbenefit.data.values import as_text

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


def read_source(source: TableSource) -> Table:
    files = data_files(source.path)
    size = sum(file.stat().st_size for file in files)
    limits.check(size, limits.BYTES, "The data", "bytes", "Use fewer columns, or a sample.")
    given = Path(source.path or "").expanduser().absolute()
    if not given.is_dir():
        table, taken = _read_file(files[0], source)
        return replace(table, notes=[*table.notes, *_unused(source, taken, given.name)])
    tables, n_rows, taken = [], 0, set()
    stems: dict[str, Path] = {}
    for file, client in zip(files, client_names(files), strict=True):
        table, takes = _read_file(file, source)
        taken |= takes
        n_rows += len(table)
        limits.check_shape(n_rows, len(table.columns), "The data")
        if source.client is None or source.client not in table:
            if (other := stems.setdefault(fold(client), file)) != file:
                raise UserError(f"{other.name} and {file.name} name the same client. Keep one.")
            table = table.of_one_client(client, source.client or CLIENT)
        tables.append(table)
    notes = [note for table in tables for note in table.notes]
    if len(notes) > 6:
        notes[5:] = [f"There are {len(notes) - 5} more such notes on the other files."]
    notes += _unused(source, taken, f"any file in {given.name}")
    if stems and source.client:
        notes.append(f"Files without the column {source.client!r} gave their name as the client.")
    if unread := [entry.name for entry in entries(given) if entry not in files]:
        notes.append(f"Not read from the folder: {', '.join(unread[:10])}.")
    return replace(_stack(tables, files, source), notes=notes)


def read_every_row(file: Path, wanted: Sequence[str], **options: Any) -> Table:
    """A file to score, with its empty rows. `options` are keys of a study's `table`."""
    source = load_study().table.model_copy(update=options)
    grid = _read_grid(file, source, wanted)
    # The decimal mark is the saved model's, which the user cannot take back.
    unused = _unused(source, {"decimal", *grid.takes}, file.name)
    return _as_table(grid, source, grid.notes + unused)


def _as_table(grid: Grid, source: TableSource, notes: list[str]) -> Table:
    table = Table.of(
        grid.frame,
        place=grid.place,
        lines=grid.lines,
        decimal=source.decimal,
        usual_decimal=grid.usual_decimal,
    )
    return replace(table, notes=notes)


def _unused(source: TableSource, taken: Collection[str], name: str) -> list[str]:
    return [
        f"--{key.replace('_', '-')} (`table.{key}`) has no effect on {name}: it is for {use}."
        for key, use in _USES.items()
        if getattr(source, key) and key not in taken
    ]


def _read_file(file: Path, source: TableSource) -> tuple[Table, set[str]]:
    """The table, and the keys of `_USES` that apply to it."""
    grid, label = _read_grid(file, source), source.label or ""
    names = list(filter(None, map(as_text, grid.frame.columns)))
    if label and fold(label) not in map(fold, names):
        if source.names:
            raise UserError(f"The label {label!r} is not among the names. {suggest(label, names)}")
        raise UserError(
            f"{file.name} has no header with the label column {label!r}. {suggest(label, names)} "
            "If the file has no header, name its columns (--names, `table.names`)."
        )
    table = _as_table(grid, source, grid.notes).only_data(_commented(grid))
    if not len(table):
        raise UserError(f"{file.name} has a header, but no rows of data. Check the file.")
    takes = set(grid.takes)
    if source.decimal and "decimal" not in takes and _has_marks_in_text(grid.frame):
        takes.add("decimal")
    return table, takes


def _commented(grid: Grid) -> np.ndarray | bool:
    """The rows that start with #. Where most do, it is part of a name or number."""
    if not grid.is_laid_out:
        return False
    first = Column.of("the first", grid.frame.iloc[:, 0])[0]
    values = ~first.among(MISSING)
    rows = (first.like("^#") & values)[first.codes]
    return rows if 2 * rows.sum() < first.counts[values].sum() else False


def _has_marks_in_text(frame: pd.DataFrame) -> bool:
    cells = (cell for _, column in frame.select_dtypes(exclude="number").items() for cell in column)
    return any(isinstance(cell, str) and re.search(r"[.,]\d", cell) for cell in cells)


def _read_grid(file: Path, source: TableSource, wanted: Sequence[str] = ()) -> Grid:
    wanted = wanted or [name for name in (source.client, source.label) if name]
    return _read_by_content(file, source, wanted).below(source.extra_headers, file.name)


def _read_by_content(file: Path, source: TableSource, wanted: Sequence[str]) -> Grid:
    """A file's suffix is often wrong."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from None
    for start, kind in _OTHER_KINDS.items():
        if data.startswith(start):
            raise UserError(f"{file.name} is {kind}.")
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, file.name, wanted, source.sheet, source.names)
    if (package := package_format(data)) or data.startswith(b"PAR1"):
        if source.names:
            raise UserError(f"{file.name} names its own columns. Remove --names (`table.names`).")
        if package:
            return read_package(data, file.name, package, source.encoding)
        return _read_parquet(data, file.name)
    return read_delimited(data, file.name, wanted, source.encoding, source.names)


def _read_parquet(data: bytes, name: str) -> Grid:
    try:
        stored = parquet.ParquetFile(pa.BufferReader(data))
        limits.check_shape(stored.metadata.num_rows, stored.metadata.num_columns, name)
        cells = stored.read(use_threads=False)
        # Without its metadata, an index that pandas stored is a column like any other.
        frame = cells.to_pandas(ignore_metadata=True, use_threads=False, types_mapper=_whole_type)
    except (pa.ArrowException, OSError):
        raise UserError(f"{name} is a damaged Parquet file. Export it again.") from None
    frame = frame.drop(columns=[c for c in frame if c.startswith("__index_level_")])
    return Grid(frame, f"row {{}} of {name}", np.arange(1, len(frame) + 1))


def _whole_type(stored: pa.DataType) -> pd.ArrowDtype | None:
    """NumPy would turn whole numbers with a gap into floats, which round long identifiers."""
    return pd.ArrowDtype(stored) if pa.types.is_integer(stored) else None


def _stack(tables: list[Table], files: list[Path], source: TableSource) -> Table:
    ignored = {fold(name) for name, kind in source.columns.items() if kind == "ignore"}
    columns = {}
    for key in sorted({key for table in tables for key in table.columns}):
        parts = [table.columns.get(key) for table in tables]
        having = [part for part in parts if part is not None]
        if len(having) == len(parts):
            columns[key] = Column.stack(having)
        elif key not in ignored:
            lacks = [part is None for part in parts]
            raise UserError(
                f"{files[lacks.index(False)].name} has the column {having[0].name!r}, but "
                f"{files[lacks.index(True)].name} does not. Give all files the same columns, "
                "or leave that one out (--ignore, `table.columns`)."
            )
    return Table(
        columns,
        [table.places[0] for table in tables],
        np.repeat(np.arange(len(tables), dtype=np.int16), [len(table) for table in tables]),
        np.concatenate([table.lines for table in tables]),
    )
