"""The options of `decide` and `compare`, in groups that other commands can take too."""

import argparse
import math
import re
from contextlib import suppress
from typing import Any

from fedbenefit.cli.naming import add_naming_options

_DATA = "a table (text, xlsx, Parquet, Stata, SPSS, SAS), or a folder with one file per client"


def add_study_commands(commands: Any) -> None:
    _add_command(
        commands,
        "decide",
        about="tell each site whether it should join the federation",
        needs="--label COL",
        does="Set the best that each site can do alone against its best in the federation.",
        writes="DIR/report.html and a folder for each site in DIR/sites/",
    )
    _add_command(
        commands,
        "compare",
        about="the decision, and the paper's study of methods, on your own data",
        needs="--label COL --sensitive COL,COL",
        does="Find out whether each client is better off in a federation than alone.",
        writes="DIR/tables/ and DIR/report.html",
    )


def _add_command(commands: Any, name: str, about: str, needs: str, does: str, writes: str) -> None:
    parser = commands.add_parser(
        name,
        help=about,
        usage=f"%(prog)s DATA --client COL {needs} --out DIR [options]\n"
        "       %(prog)s DIR/study.yaml [--cores N] [--dry-run]",
        description=f"{does} Prints what it made of the data, saves that as "
        f"DIR/study.yaml, and writes {writes}.",
    )
    add = parser.add_argument
    add("data", metavar="DATA", help=_DATA)
    add("--client", metavar="COL", help="the column that names the client; not needed for a folder")
    add(
        "--partition",
        metavar="N[:COL[:ALPHA]]",
        type=_partition,
        help="in place of --client, divide the rows into N clients: evenly, or by a Dirichlet "
        "draw on the label or an attribute (default ALPHA: 0.5)",
    )
    add("--label", metavar="COL", help="the column to predict")
    add("--out", metavar="DIR", help="the folder for the results")
    add("-c", "--cores", metavar="N", type=_count, help="how many cores to use (default: all)")
    add("-n", "--dry-run", action="store_true", help="save the study, but train nothing")
    add("--overwrite", action="store_true", help="replace a study.yaml that you have edited")
    add(
        "--recode-label",
        metavar="SITE:OLD=NEW",
        action="append",
        help="replace the label's values at one site, as in South:1=0,2=1",
    )
    if name == "decide":
        add(
            "--federation",
            metavar="FILE",
            help="a consortium's federation.npz: answer one site that had no part in it, from that "
            "site's own DATA. The label and the other options then come from FILE",
        )
    add_question_options(parser)
    parser.set_defaults(handler=_study, command=name)


def add_question_options(parser: argparse.ArgumentParser) -> None:
    """What `decide` takes, wherever the rows are."""
    add_column_options(parser)
    add = parser.add_argument
    add(
        "--objective",
        metavar="CLIENT=ATTR",
        action="append",
        help="the attribute that a client cares about (default: where its labels differ most)",
    )
    add("--seed", metavar="N", type=int, help="the seed of the random splits (default: 2025)")
    _add_decision_options(parser)
    add_naming_options(parser)


def add_column_options(parser: argparse.ArgumentParser) -> None:
    """How a file is read, and what its columns are for."""
    add = parser.add_argument
    add("--positive", metavar="A,B", action="append", help="the label's positive values")
    add("--person", metavar="COL", help="the column that tells whose row it is")
    add("--outcome", choices=["binary", "number"], help="what the label holds (default: binary)")
    add("--time", metavar="COL", help="the time to the event in --label, or to the last follow-up")
    add("--horizon", metavar="H", type=_positive, help="with --time: when the risks are judged")
    add("--weight", metavar="COL", help="the column of sampling weights")
    add("--current-score", metavar="COL", help="the score in use today, to set the models against")
    add(
        "--report-groups",
        metavar="COL,COL",
        action="append",
        help="groups to report on, written as for --sensitive; their columns stay inputs",
    )
    add(
        "--sensitive",
        metavar="COL,COL",
        action="append",
        help="the attributes: age:30:50 cuts numbers, and 'sex*race' is an intersection",
    )
    add_reading_options(parser)
    add = parser.add_argument_group("corrections to the columns' types").add_argument
    add("--ignore", metavar="COL,COL", action="append", help="do not use these columns as inputs")
    add("--category", metavar="COL,COL", action="append", help="read columns as categories")
    add("--number", metavar="COL,COL", action="append", help="read columns as numbers")


def _add_decision_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the decision")
    group.add_argument(
        "--fairness",
        choices=["demographic_parity", "equal_opportunity", "equalised_odds"],
        help="which gap between groups is limited (default: demographic_parity)",
    )
    group.add_argument(
        "--limit",
        metavar="GAP",
        type=_limit,
        help="the largest gap to accept, or none (default: 0.05)",
    )
    group.add_argument(
        "--attribute-at-decision",
        action="store_true",
        help="let the models and the rule read the sensitive attributes",
    )
    either = group.add_mutually_exclusive_group()
    either.add_argument(
        "--measure",
        choices=["accuracy", "balanced_accuracy", "brier"],
        help="the score (default: accuracy, or balanced_accuracy for a class under 20%%)",
    )
    either.add_argument(
        "--miss-cost", metavar="C", type=float, help="the false alarms that a missed case is worth"
    )
    either.add_argument(
        "--threshold", metavar="P", type=_risk, help="measure the net benefit at this risk"
    )
    group.add_argument(
        "--save-predictions",
        action="store_true",
        help="write each site's out-of-fold predictions, which are personal data",
    )
    group.add_argument(
        "--partners",
        action="store_true",
        help="measure what each of the ten largest contributors is worth to the others",
    )


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The options that `data.table.flags.ReadFlags` holds."""
    add = parser.add_argument_group("reading the data").add_argument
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
        help="merge spellings, as in sex=male:M,female:F",
    )
    add("--drop", metavar="COL=A,B", action="append", help="leave out the rows with these values")
    add("--drop-incomplete", action="store_true", help="skip rows without a client or label")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the text's encoding, if not Unicode or Windows-1252")
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--extra-headers", metavar="N", type=whole_number, help="skip N rows below the header")


def _count(text: str) -> int | str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0, or all")
    return text if text == "all" else int(text)


def whole_number(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _number_below(text: str, high: float, expected: str) -> float:
    """For an option's `type`: a number above 0 and under `high`."""
    with suppress(ValueError):
        if 0 < float(text) < high:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not {expected}")


def _positive(text: str) -> float:
    return _number_below(text, math.inf, "a number above 0")


def _risk(text: str) -> float:
    return _number_below(text, 1, "a risk between 0 and 1, such as 0.1")


def _partition(text: str) -> dict[str, Any]:
    if not (found := re.fullmatch(r"(\d+)(?::(.+?)(?::([-+.\deE]+))?)?", text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 5, 5:sex or 5:sex:0.5")
    partition: dict[str, Any] = {"clients": int(found[1])}
    if found[2]:
        partition |= {"by": found[2], "alpha": float(found[3] or 0.5)}
    return partition


def _limit(text: str) -> float | str:
    if text.lower() == "none":
        return "none"
    return _number_below(text, 1, "a number between 0 and 1, or none")


def _study(arguments: argparse.Namespace) -> int:
    from fedbenefit.cli.compare import run_command

    return run_command(arguments)
