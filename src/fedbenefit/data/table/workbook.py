"""Excel workbooks."""

import io
import warnings
import zipfile
import zlib
from itertools import chain, compress, islice
from typing import Any

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.findings import Finding
from fedbenefit.core.names import counted, fold
from fedbenefit.data.table import limits
from fedbenefit.data.table.layout import HEAD, Grid, find_first_row, find_header, titles_note
from fedbenefit.data.table.options import ReadOptions

_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, LookupError, ValueError, TypeError, SyntaxError)


def read_workbook(data: bytes, name: str, options: ReadOptions) -> Grid:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions
            size = sum(member.file_size for member in archive.infolist())
            limits.check(size, limits.BYTES, name, "bytes when unpacked", "Save it as CSV.")
            return _read(data, archive, name, options)
    except _DAMAGE:
        raise UserError(
            f"{name} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from None


def _read(data: bytes, archive: zipfile.ZipFile, name: str, options: ReadOptions) -> Grid:
    from openpyxl import load_workbook

    def mentions(part: str, *words: bytes) -> bool:
        """Each further load is slow, so only a file that may need it gets it."""
        texts = (archive.read(member) for member in archive.namelist() if part in member)
        return any(word in text for text in texts for word in words)

    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    page = _choose(book.worksheets, name, options)
    source, rows, widest = f"sheet {page.title!r} in {name}", [], 0
    for row in page.values:
        end = len(row)
        while end and row[end - 1] is None:
            end -= 1
        rows.append(row[:end])
        widest = max(widest, end)
        limits.check_shape(len(rows), widest, source)
    if mentions("worksheets/", b"<f", b":f"):
        formulas = load_workbook(io.BytesIO(data), read_only=True)[page.title]
        # openpyxl's `fullCalcOnLoad` says yes where the file says nothing.
        is_pending = mentions("workbook.xml", b'CalcOnLoad="1"', b'CalcOnLoad="true"')
        _check_calculated(page, formulas, is_pending, source)
    if options.names:
        at = find_first_row(rows, options.names, f"The {source}")
    else:
        at, (_, n_names) = find_header(rows[:HEAD], options.header_names)
        if n_names < 2:
            raise UserError(f"The {source} has no header of two or more columns. Check the file.")
    while not rows[-1]:
        rows.pop()
    cells, findings = pd.DataFrame(rows, dtype=object), titles_note(rows[:at], source)
    if mentions("worksheets/", b"mergeCell", b'hidden="1"', b'hidden="true"'):
        whole = load_workbook(io.BytesIO(data))[page.title]
        for left, top, right, bottom in (area.bounds for area in whole.merged_cells.ranges):
            # A value merged down a column, such as a client's name, holds for each of its rows.
            if left == right <= widest and top <= len(rows):
                cells.iloc[top - 1 : bottom, left - 1] = cells.iat[top - 1, left - 1]
        if n := sum(row.hidden for row in whole.row_dimensions.values()):
            problem = f"Read {counted(n, 'hidden or filtered row')} of {source} like the others."
            remedy = "Delete rows that should not count."
            findings.append(Finding(check="hidden_rows", problem=problem, remedy=remedy, rows=n))
    first, header = (at, options.names) if options.names else (at + 1, cells.iloc[at])
    frame = cells.iloc[first:].set_axis(pd.Index(header, dtype=object), axis=1)
    lines = np.arange(first + 1, len(rows) + 1)
    return Grid(frame, source, findings, ("sheet", "extra_headers"), lines)


def _choose(pages: list[Any], name: str, options: ReadOptions) -> Any:
    for page in pages:
        page.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    if (sheet := options.sheet) is not None:
        for page in pages:
            if fold(page.title) == fold(sheet):
                return page
        titles = [page.title for page in pages]
        raise UserError(f"{name} has no sheet {sheet!r}. {suggest(sheet, titles)}")
    wanted = [] if options.names else options.header_names
    scores = [find_header(list(islice(page.values, HEAD)), wanted)[1] for page in pages]
    best = max(scores)
    # Without a header, any sheet with two columns may be the one.
    fits = [cells > 1 if options.names else found == best[0] > 0 for found, cells in scores]
    fitting = list(compress(pages, fits))
    fitting = [page for page in fitting if page.sheet_state == "visible"] or fitting
    if len(fitting) > 1:
        raise UserError(
            f"{name} has data on several sheets: {', '.join(repr(p.title) for p in fitting)}. "
            "Choose one (--sheet, `table.sheet`), or save each client's sheet as a file."
        )
    return fitting[0] if fitting else pages[scores.index(best)]


def _check_calculated(results: Any, formulas: Any, is_pending: bool, source: str) -> None:
    """A program that cannot calculate stores no result, or 0 and a request to calculate."""
    formulas.reset_dimensions()
    by_column: dict[int, list[Any]] = {}
    for result, cell in zip(
        chain.from_iterable(results), chain.from_iterable(formulas), strict=True
    ):
        if cell.data_type == "f":
            by_column.setdefault(cell.column, []).append(result)
    for cells in by_column.values():
        lacking = [cell for cell in cells if cell.value is None and cell.data_type != "str"]
        if lacking or (
            is_pending and all(cell.value == 0 and cell.data_type == "n" for cell in cells)
        ):
            raise UserError(
                f"Cell {(lacking or cells)[0].coordinate} of {source} is a formula without a "
                "stored result. Open the file in a spreadsheet program, recalculate it and save it."
            )
