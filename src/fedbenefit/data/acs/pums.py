"""Reading the zip of a Census person file, in the layout of any year from 2014 on."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fedbenefit.config.states import FIPS, PAPER_TASKS
from fedbenefit.core.errors import UserError
from fedbenefit.data.acs.tasks import JWTR_OF_JWTRNS, RELP_OF_RELSHIPP, TASKS

SYNTHETIC_MARK = "SYNTHETIC.txt"  # a member of every generated zip
BLOCK_BYTES = 1 << 22
# The 2014 files are reported to fill a missing value with spaces.
_MISSING = [*(" " * width for width in range(13)), "N.A."]
# What stands in for a column in some years. A 5-Year file that spans the change of code lists in
# 2012 has one column for each list, and N.A. or -9 in the one that does not apply to a row.
_STAND_INS = {"RELP": ["RELSHIPP"], "OCCP": ["OCCP10", "OCCP12"], "POBP": ["POBP05", "POBP12"]}
_STAND_INS |= {"ST": ["STATE"], "JWTR": ["JWTRNS"]}
_AGAIN = "Download it again, or take it from another mirror."


def validate(path: Path, *, state: str, year: int, horizon: str) -> None:
    """Raise UserError unless the zip is whole, has the paper's columns, and is the one named."""
    first_year = year - 4 if horizon == "5-Year" else year
    # Reading to the end checks the CRC.
    for block, header, sources, member in _blocks(path, [*_needed(PAPER_TASKS), "ST"]):
        (place,) = sources["ST"]
        types = {place: pa.int32()} | ({"SERIALNO": pa.string()} if "SERIALNO" in header else {})
        table = _table(block, header, types, member)
        for code in table[place].unique().to_pylist():
            if code != int(FIPS[state]):
                other = next((s for s in FIPS if int(FIPS[s]) == code), "no known state")
                raise UserError(f"{member} holds people of {other}, not of {state}. {_AGAIN}")
        for found in _years(table["SERIALNO"]) if "SERIALNO" in types else ():
            if not first_year <= found <= year:
                raise UserError(
                    f"{member} holds people surveyed in {found}, so it is not the {horizon} "
                    f"file of {year}. {_AGAIN}"
                )


def _years(serial_numbers: pa.ChunkedArray) -> list[int]:
    """Those of 13 characters start with the year. Early 1-Year files have shorter ones."""
    dated = serial_numbers.filter(pc.match_substring_regex(serial_numbers, r"^20\d\d\w{9}$"))
    return [int(year) for year in pc.utf8_slice_codeunits(dated, 0, 4).unique().to_pylist()]


def read(
    path: Path, tasks: Sequence[str] = PAPER_TASKS, *, adjust_income: bool = False
) -> Iterator[dict[str, np.ndarray]]:
    """Yield the tasks' columns block by block, with 0 where missing and the codes of 2018."""
    needed = _needed(tasks)
    if adjust_income and "PINCP" in needed:
        needed.append("ADJINC")
    try:
        for block in _blocks(path, needed):
            yield _parse(*block)
    except UserError as error:
        raise UserError(f"Cannot read {path}. {error}") from None


def read_whole(path: Path, *, adjust_income: bool = False) -> pd.DataFrame:
    """Every column as the file has it, with NaN where missing. This is what folktables reads."""
    text = dict.fromkeys(("RT", "SERIALNO", "SOCP", "NAICSP"), str)
    try:
        blocks = [
            pd.read_csv(
                io.BytesIO(block), names=header, dtype=text, na_values=_MISSING, low_memory=False
            )
            for block, header, _, _ in _blocks(path, [])
        ]
    except (UserError, pd.errors.ParserError) as error:
        raise UserError(f"Cannot read {path}. {error}") from None
    people = pd.concat(blocks, ignore_index=True)
    if adjust_income and "ADJINC" in people:
        income = people["PINCP"]
        adjusted = _adjusted(income.fillna(0).to_numpy(), people["ADJINC"].to_numpy(), path.name)
        people["PINCP"] = income.where(income.isna(), adjusted)
    return people


def _needed(tasks: Sequence[str]) -> list[str]:
    return [name for task in tasks for name in (*TASKS[task].columns, *TASKS[task].also_reads)]


def _blocks(
    path: Path, needed: Sequence[str]
) -> Iterator[tuple[bytes, list[str], dict[str, list[str]], str]]:
    """Runs of whole lines, each with the header, `_sources` and name of its CSV file."""
    has_rows = False
    try:
        with zipfile.ZipFile(path) as archive:
            for member in _members(archive):
                with archive.open(member) as stream:
                    header = _header(stream)
                    if SYNTHETIC_MARK in archive.namelist() and "ADJINC" not in header:
                        # Generated incomes are in one year's dollars already.
                        needed = [name for name in needed if name != "ADJINC"]
                    sources = _sources(header, member, needed)
                    # Cutting the blocks here keeps Arrow from reading ahead on another thread.
                    while block := stream.read(BLOCK_BYTES) + stream.readline():
                        if not block.isspace():
                            has_rows = True
                            yield block, header, sources, member
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise UserError(f"The file is truncated, damaged or no zip ({error}). {_AGAIN}") from None
    if not has_rows:
        raise UserError(f"The zip holds no rows. {_AGAIN}")


def _members(archive: zipfile.ZipFile) -> list[str]:
    # A large area comes in parts a, b, ... Zipping on macOS adds a hidden twin of each file.
    names = sorted(
        name
        for name in archive.namelist()
        if name.lower().endswith(".csv") and not Path(name).name.startswith(".")
    )
    if not names:
        raise UserError(f"The zip holds no CSV file. {_AGAIN}")
    return names


def _header(stream: IO[bytes]) -> list[str]:
    line = stream.readline(1 << 16).decode("utf-8-sig", errors="replace")
    return [name.strip().upper() for name in next(csv.reader(line.splitlines()), [])]


def _sources(header: list[str], member: str, needed: Sequence[str]) -> dict[str, list[str]]:
    """The file's columns that hold each needed one."""
    sources = {name: [name] if name in header else _STAND_INS.get(name, [name]) for name in needed}
    missing = [name for name, columns in sources.items() if not set(columns) <= set(header)]
    if "PUMA" in missing and "PUMA10" in header:
        raise UserError(
            f"{member} spans two maps of the areas in PUMA, which `travel_time` reads. "
            "Choose another `acs.year`, or `acs.horizon: 1-Year`."
        )
    if missing:
        raise UserError(
            f"{member} is missing the column{'s' * (len(missing) > 1)} {', '.join(missing)}. "
            "Use an unmodified person file of the Census (csv_p*.zip)."
        )
    return sources


def _table(
    block: bytes, header: list[str], types: Mapping[str, pa.DataType], member: str
) -> pa.Table:
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=header, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(
                include_columns=list(types), column_types=types, null_values=_MISSING
            ),
        )
    except pa.ArrowInvalid as error:
        raise UserError(f"{member} has a malformed row ({str(error)[:160]}). {_AGAIN}") from None


def _parse(
    block: bytes, header: list[str], sources: dict[str, list[str]], member: str
) -> dict[str, np.ndarray]:
    wanted = [column for columns in sources.values() for column in columns]
    table = _table(block, header, dict.fromkeys(wanted, pa.int32()), member)
    people = {}
    for name, columns in sources.items():
        values = [table[column].fill_null(0).to_numpy() for column in columns]
        people[name] = values[0] if len(values) == 1 else np.max(values, axis=0, initial=0)
    for name in sources.keys() & {"PINCP", "POVPIP"}:
        people[f"has_{name}"] = table[name].is_valid().to_numpy()
    if "ADJINC" in people:
        people["PINCP"] = _adjusted(people["PINCP"], people.pop("ADJINC"), member)
    if sources.get("JWTR") == ["JWTRNS"]:
        was = [people["JWTR"] == code for code in JWTR_OF_JWTRNS]
        people["JWTR"] = np.select(was, list(JWTR_OF_JWTRNS.values()), people["JWTR"])
    if sources.get("RELP") == ["RELSHIPP"]:
        people["RELP"] = _as_relp(people["RELP"], member)
    return people


def _adjusted(income: np.ndarray, factor: np.ndarray, member: str) -> np.ndarray:
    """In whole dollars. ADJINC has six implied decimals."""
    if (factor < 500_000).any():
        raise UserError(f"{member} has an ADJINC of {factor.min()}, which is no factor. {_AGAIN}")
    return np.rint(income * (factor / 1e6)).astype(np.int32)


def _as_relp(relshipp: np.ndarray, member: str) -> np.ndarray:
    codes, positions = np.unique(relshipp, return_inverse=True)
    try:
        return np.array([RELP_OF_RELSHIPP[code] for code in codes.tolist()])[positions]
    except KeyError as error:
        raise UserError(
            f"{member} has the unknown RELSHIPP code {error}. The Census may have changed its "
            "code list: choose an earlier year."
        ) from None
