"""Excel workbooks."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from fedbenefit.core.errors import UserError, suggest
from fedbenefit.core.names import fold
from fedbenefit.data.table import limits
from fedbenefit.data.table.layout import HEAD, Grid, find_first_row, find_header, titles_note

_TRUE = ("1", "true")


@dataclass
class _Markup:
    """What a sheet's XML says beside its values. openpyxl's quick reading leaves it out."""

    merged: list[str] = field(default_factory=list)
    hidden_rows: int = 0
    uncalculated: list[str] = field(default_factory=list)
    """Cells with a formula but no result."""


def read_workbook(
    data: bytes, name: str, wanted: Sequence[str], sheet: str | None, names: list[str] | None
) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions
            size = sum(member.file_size for member in archive.infolist())
            limits.check(size, limits.BYTES, name, "bytes when unpacked", "Save it as CSV.")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            page = _choose(book.worksheets, name, None if names else wanted, sheet)
            source = f"sheet {page.title!r} in {name}"
            return _read(page, _markup(archive, page._worksheet_path), source, wanted, names)
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        LookupError,
        ValueError,
        TypeError,
        SyntaxError,
    ):
        raise UserError(
            f"{name} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from None


def _choose(pages: list[Any], name: str, wanted: Sequence[str] | None, sheet: str | None) -> Any:
    for page in pages:
        page.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    if sheet is not None:
        for page in pages:
            if fold(page.title) == fold(sheet):
                return page
        titles = [page.title for page in pages]
        raise UserError(f"{name} has no sheet {sheet!r}. {suggest(sheet, titles)}")
    scores = [find_header(list(islice(page.values, HEAD)), wanted or ())[1] for page in pages]
    best = max(scores)
    # Without a header, any sheet with two columns may be the one.
    fits = [cells > 1 if wanted is None else found == best[0] > 0 for found, cells in scores]
    fitting = list(compress(pages, fits))
    fitting = [page for page in fitting if page.sheet_state == "visible"] or fitting
    if len(fitting) > 1:
        raise UserError(
            f"{name} has data on several sheets: {', '.join(repr(p.title) for p in fitting)}. "
            "Choose one (--sheet, `table.sheet`), or save each client's sheet as a file."
        )
    return fitting[0] if fitting else pages[scores.index(best)]


def _markup(archive: zipfile.ZipFile, path: str) -> _Markup:
    found, xml = _Markup(), archive.read(path)
    if not any(sign in xml for sign in (b"mergeCell", b"hidden", b"<f", b":f")):
        return found
    zeros: dict[str, str] = {}  # by column, the first formula whose result is 0
    calculated = set()
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            found.merged.append(element.attrib["ref"])
        elif tag == "row":
            found.hidden_rows += element.get("hidden") in _TRUE
            element.clear()
        elif tag == "c" and len(element) and element[0].tag.rpartition("}")[2] == "f":
            cell, result = element.get("r", "?"), element.findtext("{*}v")
            column = cell.rstrip("0123456789")
            if result == "0":
                zeros.setdefault(column, cell)
            elif result or element.get("t") == "str":
                calculated.add(column)
            else:
                found.uncalculated.append(cell)
    # A program that cannot calculate stores 0, and asks for a calculation on opening.
    if zeros and _awaits_calculation(archive):
        found.uncalculated += [cell for column, cell in zeros.items() if column not in calculated]
    return found


def _awaits_calculation(archive: zipfile.ZipFile) -> bool:
    # openpyxl says yes where the file says nothing.
    parts = (name for name in archive.namelist() if name.endswith("workbook.xml"))
    settings = (ElementTree.fromstring(archive.read(name)).find("{*}calcPr") for name in parts)
    return any(each is not None and each.get("fullCalcOnLoad") in _TRUE for each in settings)


def _read(
    page: Any, markup: _Markup, source: str, wanted: Sequence[str], names: list[str] | None
) -> Grid:
    from openpyxl.utils import range_boundaries

    if markup.uncalculated:
        raise UserError(
            f"Cell {markup.uncalculated[0]} of {source} is a formula without a stored result. "
            "Open the file in a spreadsheet program, recalculate it and save it."
        )
    rows, widest = [], 0
    for row in page.values:
        end = len(row)
        while end and row[end - 1] is None:
            end -= 1
        rows.append(row[:end])
        widest = max(widest, end)
        limits.check_shape(len(rows), widest, source)
    if names:
        at = find_first_row(rows, names, f"The {source}")
    else:
        at, (_, n_names) = find_header(rows[:HEAD], wanted)
        if n_names < 2:
            raise UserError(f"The {source} has no header of two or more columns. Check the file.")
    notes = titles_note(rows[:at], source, "data" if names else "header")
    while not rows[-1]:
        rows.pop()
    cells = pd.DataFrame(rows, dtype=object)
    for area in markup.merged:
        left, top, right, bottom = range_boundaries(area)
        # A value merged down a column, such as a client's name, holds for each of its rows.
        if left == right <= widest and top <= len(rows):
            cells.iloc[top - 1 : bottom, left - 1] = cells.iat[top - 1, left - 1]
    if hidden := markup.hidden_rows:
        notes.append(f"Hidden or filtered rows of {source} were read like the others: {hidden:,}.")
    first, header = (at, names) if names else (at + 1, cells.iloc[at])
    frame = cells.iloc[first:].set_axis(pd.Index(header, dtype=object), axis=1)
    lines, takes = np.arange(first + 1, len(rows) + 1), frozenset({"sheet", "extra_headers"})
    return Grid(frame, f"row {{}} of {source}", lines, ".", notes, takes)
