"""The `fedbenefit` command. Handlers import what they need, so that it starts quickly."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from fedbenefit.cli.diff import add_command as add_diff
from fedbenefit.cli.example import add_command as add_example
from fedbenefit.cli.flower import add_commands as add_flower_commands
from fedbenefit.cli.options import add_study_commands
from fedbenefit.cli.predict import add_command as add_predict
from fedbenefit.core.errors import UserError, print_warnings_plainly, warn


class _OneValue(argparse.Action):
    """Stores an option's value, and says when that replaces an earlier one."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if flag and getattr(namespace, self.dest, self.default) not in (self.default, value):
            warn(f"{flag} takes one value, so only the last one counts.")
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    """Each command's parser is of this class too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _OneValue)


def main(argv: Sequence[str] | None = None) -> int:
    with warnings.catch_warnings():
        print_warnings_plainly()
        return _handle(build_parser().parse_args(argv))


def _handle(arguments: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names may not fit the terminal's charset.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = arguments.handler(arguments) or 0
        sys.stdout.flush()
        return code
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`. Python flushes once more when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fedbenefit",
        description="Is each member of a federation better off, in accuracy and fairness, "
        "than alone?",
    )
    version = f"fedbenefit {metadata.version('fedbenefit')}"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    add_study_commands(commands)
    _add_run(commands)
    add_predict(commands)
    add_diff(commands)
    add_example(commands)
    add_flower_commands(commands)
    return parser


def _add_run(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run a study, or go on with one that was stopped",
        usage="%(prog)s STUDY [--cores N] [--mirror M] [Snakemake's targets and options]",
        description="Run a study in this folder, or go on with one that was stopped. "
        "The results go to results/<name>/.",
        epilog="It shows a progress bar, which displaces any `logger` in your profile. To see "
        "Snakemake's own output, pass an option such as `--dry-run`, `--verbose` or `--logger "
        "NAME`. It ends with each site's answer, or, of more than 50 sites, with the ten that gain "
        "most and least. The exit code is 0 on success, 1 for bad input or a failed job, and 2 for "
        "a malformed command.",
    )
    parser.add_argument(
        "study",
        metavar="STUDY",
        help="a study file, or the name of a built-in one: demo, paper, ...",
    )
    parser.add_argument("-c", "--cores", metavar="N", help="how many cores to use (default: all)")
    parser.add_argument("--mirror", metavar="M", help="a folder or URL to take downloads from")
    # Kept whole and in order: whether a word is a target depends on the option before it.
    parser.add_argument(
        "options",
        nargs=argparse.REMAINDER,
        metavar="...",
        help="for Snakemake, such as --dry-run, --verbose, --profile slurm or a file to make",
    )
    parser.set_defaults(handler=_run)


def _run(arguments: argparse.Namespace) -> int:
    from fedbenefit.workflow.launch import run_study

    if {"-h", "--help"} & set(arguments.options):
        return main(["run", "--help"])
    # After STUDY, the parser leaves these alone.
    flags = [word.partition("=")[0] for word in arguments.options]
    for key in ("cores", "mirror"):
        if flags.count(f"--{key}") + (vars(arguments)[key] is not None) > 1:
            warn(f"--{key} takes one value, so only the last one counts.")
    outcome = run_study(
        arguments.study, cores=arguments.cores, mirror=arguments.mirror, options=arguments.options
    )
    if outcome.code == 0 and outcome.run:
        from fedbenefit.cli.answers import print_made

        print_made(outcome.run)
    return outcome.code
