"""`fedbenefit example`: write a made-up table to try the other commands on."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from fedbenefit.core.errors import UserError

QUESTION = "--client hospital --label readmitted --sensitive sex --out answer"


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "example",
        help="write a made-up table to try `decide` on",
        description="Write a CSV file of made-up patients at six hospitals, to try `decide` on.",
    )
    parser.add_argument("file", metavar="FILE", help="the file to write, such as patients.csv")
    parser.set_defaults(handler=_example)


def _example(arguments: argparse.Namespace) -> int:
    from fedbenefit.core.files import write_text
    from fedbenefit.data.example import example_patients

    file = Path(arguments.file).expanduser()
    if file.suffix.lower() != ".csv":
        raise UserError(f"The example is a CSV file, so end the name in .csv, not {file.name!r}.")
    patients = example_patients()
    text = patients.to_csv(index=False, lineterminator="\n")
    try:
        if file.exists() and file.read_bytes() != text.encode():
            raise UserError(f"{file} exists, and is not the example. Choose another name.")
        write_text(file, text)
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Choose another name.") from None
    hospitals = patients["hospital"].nunique()
    print(f"Wrote {len(patients):,} made-up patients of {hospitals} hospitals to {file}. Now try:")
    print(f"fedbenefit decide {shlex.quote(str(file))} {QUESTION}")
    return 0
