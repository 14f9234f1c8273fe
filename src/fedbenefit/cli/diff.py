"""`fedbenefit diff`: two result folders side by side."""

import argparse
from pathlib import Path
from typing import Any

from fedbenefit.core.errors import UserError


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "diff",
        help="set two result folders side by side",
        description="Show the settings that differ, the summary by method and each site's "
        "decision, for two result folders. Nothing is trained.",
        epilog="Rows are matched by dataset, run and site. Two folders with one dataset each match "
        "whatever its name. `B - A` has no interval, because two studies need not share their test "
        "rows, and is empty where they use different fairness notions or measures. A note says "
        "what a folder lacks: one saved from Python or by Flower has no settings to compare.",
    )
    parser.add_argument("first", metavar="FOLDER", help="a result folder, shown as A")
    parser.add_argument("second", metavar="FOLDER", help="another, shown as B")
    parser.add_argument("--out", metavar="FILE", help="write it to a .csv, .html or .txt file")
    parser.set_defaults(handler=_diff)


def _diff(arguments: argparse.Namespace) -> int:
    from fedbenefit.core.csvfiles import write_table
    from fedbenefit.core.files import write_text
    from fedbenefit.report import diff, diff_forms

    out = None if arguments.out is None else Path(arguments.out).expanduser()
    if out and out.suffix.lower() not in diff_forms.STARTS:
        raise UserError(
            f"Can't write the comparison to {out}. End the name in .csv, .html or .txt."
        )
    found = diff.compare(Path(arguments.first).expanduser(), Path(arguments.second).expanduser())
    if out is None:
        print(diff_forms.as_text(found), end="")
        return 0
    kind = out.suffix.lower()
    try:
        if out.exists() and not _starts_with(out, diff_forms.STARTS[kind]):
            raise UserError(
                f"--out would replace {out}, which is no comparison. Name another file."
            )
        if kind == ".csv":
            write_table(found.rows, out)
        else:
            write_text(out, (diff_forms.as_html if kind == ".html" else diff_forms.as_text)(found))
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}. Name another file.") from None
    print(*found.notes, f"Wrote {out}.", sep="\n")
    return 0


def _starts_with(file: Path, start: str) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(start)) in (b"", start.encode())
