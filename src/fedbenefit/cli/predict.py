"""`fedbenefit predict`: a saved model's risk and decision for each row of a file."""

import argparse
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedbenefit.cli.options import whole_number
from fedbenefit.core.errors import UserError
from fedbenefit.core.findings import log_findings

if TYPE_CHECKING:
    from fedbenefit.data.table.options import ReadOptions
    from fedbenefit.predictor import Predictor


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="score a file with a saved model",
        description="Write a CSV file with one row for each row of DATA, in the same order: "
        "its line in DATA, its risk, and the decision (1 for the positive label, else 0). "
        "A model of a number writes its prediction instead.",
        epilog="DATA needs the model's columns. `--missing` and `--same` add to those of the "
        "model's study.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a site's alone.npz or joined.npz, or a file under runs/")
    add("data", metavar="DATA", help="a table in any format that `decide` reads; it needs no label")
    add("--out", metavar="FILE", required=True, help="the CSV file to write")
    add("--client", metavar="NAME", help="for a run in which each client has its own model")
    add("--seed", metavar="N", type=int, help="for a run: which of its seeds (default: the first)")
    add("--names", metavar="COL,COL", action="append", help="the columns of a file with no header")
    add(
        "--missing",
        metavar="[COL=]WORD",
        action="append",
        help="a further word for a missing value, everywhere or in one column",
    )
    add(
        "--same",
        metavar="COL=KEPT:OTHER",
        action="append",
        help="merge spellings, as in sex=male:M",
    )
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the text's encoding, if not Unicode or Windows-1252")
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--extra-headers", metavar="N", type=whole_number, help="skip N rows below the header")
    parser.set_defaults(handler=_predict)


def _holds_scores(file: Path) -> bool:
    """Whether it is empty, or has the header that this command writes."""
    if not file.is_file():
        return False
    with suppress(OSError), file.open("rb") as stream:
        return stream.readline(100) in (b"", b"line,risk,decision\n", b"line,prediction\n")
    return False


def _is_same(file: Path, other: Path) -> bool:
    with suppress(OSError):
        return file.samefile(other)
    return False


def _with_flags(predictor: "Predictor", given: "ReadOptions") -> "Predictor":
    """With --missing and --same on top of what the model's study said."""
    reading = dict(predictor.reading)
    if given.missing:
        reading["missing"] = [*(reading.get("missing") or ()), *given.missing]
    for key in ("missing_by_column", "same"):
        reading[key] = _merged(reading.get(key, {}), getattr(given, key))
    return replace(predictor, reading=reading)


def _merged(stored: Any, given: Any) -> Any:
    """Lists are joined, and so are mappings of them, whatever the spelling of their keys."""
    from fedbenefit.data.values import key_of

    if not isinstance(stored, Mapping):
        return [*stored, *given]
    merged, spelt = dict(stored), {key_of(key): key for key in stored}
    for key, value in given.items():
        key = spelt.get(key_of(key), key)
        merged[key] = _merged(merged[key], value) if key in merged else value
    return merged


def _predict(arguments: argparse.Namespace) -> int:
    from fedbenefit.core.csvfiles import write_table
    from fedbenefit.data.table.flags import ReadFlags
    from fedbenefit.predictor import load_model

    model, data, out = (Path(getattr(arguments, k)).expanduser() for k in ("model", "data", "out"))
    # Resolved first: a path through a folder that does not exist yet can lead to one that does.
    target = Path(os.path.realpath(out))
    for given in (model, data):
        if _is_same(target, given):
            raise UserError(f"--out would overwrite {given}. Name another file.")
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv", ".npz"):
        raise UserError(f"--out is written as CSV. Name it {out.with_suffix('.csv').name}.")
    if os.path.lexists(target) and not _holds_scores(target):
        raise UserError(f"--out would replace {out}, which holds no scores. Name another file.")
    if data.is_dir():
        raise UserError(f"{data} is a folder. Score one file at a time.")
    predictor = load_model(model, client=arguments.client, seed=arguments.seed)
    flags = replace(ReadFlags.of(vars(arguments)), client=None)  # here, --client names a model
    start = predictor.read_options.replace(missing=None, missing_by_column={}, same={})
    table, options = flags.load(data, start)
    predictor = _with_flags(predictor, options)
    log_findings(table.findings)
    scores = predictor.scores(table)
    scores.insert(0, "line", table.lines)
    try:
        write_table(scores, target)
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}. Name another file.") from None
    flagged = f" The decision is 1 in {scores['decision'].sum():,}." if "decision" in scores else ""
    print(f"Wrote {len(scores):,} rows to {out}.{flagged}")
    return 0
