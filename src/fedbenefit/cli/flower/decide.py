"""`fedbenefit flower decide`: should each site join? No row leaves a site."""

import argparse
import csv
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

from fedbenefit.cli.flower.common import add_subcommand, add_wait_options, check_options, run_task
from fedbenefit.cli.options import add_question_options, whole_number
from fedbenefit.cli.study_keys import objectives_of, study_keys
from fedbenefit.core.errors import UserError, suggest


def add_command(commands: Any) -> None:
    about = "on the server: tell each site whether it should join"
    parser = add_subcommand(commands, "decide", _decide, about)
    add = parser.add_argument
    add("--clients", metavar="A,B,C", required=True, help="the nodes' names")
    add("--label", metavar="COL", required=True, help="the column to predict")
    add("--out", metavar="DIR", type=Path, required=True, help="for report.html and tables/")
    add(
        "--client", metavar="COL", help="a column that names the site, which the model must not see"
    )
    add(
        "--min-cell",
        metavar="N",
        type=whole_number,
        help="raise every site's minimum cell size to N people (default: 10)",
    )
    add(
        "--levels",
        metavar="COL=A,B",
        action="append",
        default=[],
        help="names of a category's levels, for those that no site has often enough to name. "
        "One that is too rare in every group is still left out",
    )
    add_wait_options(parser)
    add_question_options(parser)


def task_of(options: argparse.Namespace) -> tuple[list[str], Any]:
    """The sites' names, and what the ServerApp is to do with them."""
    from fedbenefit.flower.draft import draft
    from fedbenefit.flower.jobs import Decide
    from fedbenefit.flower.node_config import READ_FLAGS

    names = [name.strip() for name in options.clients.split(",") if name.strip()]
    if len(names) < 2 or len(set(names)) < len(names):
        raise UserError("--clients needs two or more different names, as in north,south.")
    objectives = objectives_of(_objective(text, names) for text in options.objective or ())
    if options.partners:
        raise UserError(
            "--partners would show each partner's part of the model, so it needs all rows on one "
            "machine. Use `fedbenefit decide`."
        )
    keys = study_keys(options, "decide")
    if options.min_cell:
        keys["decision"] = keys.get("decision", {}) | {"min_cell": options.min_cell}
    flags = {key: vars(options)[key] for key in READ_FLAGS}
    out, levels = str(options.out.resolve()), _levels(options.levels)
    task = Decide(flags=flags, keys=keys, objectives=objectives, out=out, levels=levels)
    draft(task)
    return names, task


def _objective(text: str, names: list[str]) -> tuple[str, str]:
    client, _, attribute = text.partition("=")
    if client not in names or not attribute:
        known = suggest(client, names)
        raise UserError(f"--objective takes CLIENT=ATTRIBUTE, not {text!r}. {known}")
    return client, attribute


def _levels(texts: list[str]) -> dict[str, list[str]]:
    levels: dict[str, list[str]] = {}
    for text in texts:
        column, _, listed = " ".join(text.splitlines()).partition("=")
        # As in a header line, a name with a comma stands in double quotes.
        names = [name.strip() for name in next(csv.reader([listed], skipinitialspace=True))]
        if not (column.strip() and any(names)):
            raise UserError(f"--levels takes COLUMN=A,B, as in ward=eyes,lung, not {text!r}.")
        levels.setdefault(column.strip(), []).extend(names)
    return levels


def _decide(options: argparse.Namespace) -> int:
    from fedbenefit.core.manifest import Manifest
    from fedbenefit.flower.draft import FILES

    check_options(options)
    names, task = task_of(options)
    Manifest(options.out).check(FILES)
    with ThreadPoolExecutor(1) as pool:  # It takes a second to import, while Flower starts.
        answers = pool.submit(import_module, "fedbenefit.cli.answers")
        run_task(options, names, task)
    answers.result().print_decision(options.out)
    print(f"\nReport: {options.out / 'report.html'}")
    return 0
