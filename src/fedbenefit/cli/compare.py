"""`fedbenefit decide` and `compare`: read the data, save the study, run it, and answer."""

import gc
import shlex
from argparse import Namespace
from pathlib import Path

import pyarrow as pa

from fedbenefit.cli.answers import print_results, print_sweep
from fedbenefit.cli.study_keys import flag_of, given_options, objectives_of, study_keys
from fedbenefit.config.loading import merge, validate
from fedbenefit.config.studyfile import read_overlay
from fedbenefit.core.errors import UserError, warn
from fedbenefit.core.lock import hold
from fedbenefit.data.table.describe import printable
from fedbenefit.data.table.flags import ReadFlags
from fedbenefit.data.table.newcomer import check_federation_untouched, read_for_newcomer
from fedbenefit.data.table.options import ReadOptions
from fedbenefit.data.table.saving import check_replaceable, save_study
from fedbenefit.data.table.study import draft_study, open_study
from fedbenefit.data.table.table import Table
from fedbenefit.pipeline.widths import check_widths
from fedbenefit.workflow.inprocess import decide_in_process
from fedbenefit.workflow.launch import run_study
from fedbenefit.workflow.layout import Layout

_FOR_ANY_RUN = ("data", "handler", "command", "cores", "dry_run")
_NEEDED = {"decide": ("label", "out"), "compare": ("label", "sensitive", "out")}


def run_command(arguments: Namespace) -> int:
    is_study = Path(arguments.data).suffix.lower() in (".yaml", ".yml")
    try:
        file = _reopen(arguments) if is_study else _start(arguments)
    except UserError as error:  # it may quote the data
        raise UserError("\n".join(map(printable, str(error).split("\n")))) from None
    again = printable(shlex.quote(f"./{file}" if str(file).startswith("-") else str(file)))
    command = f"fedbenefit {arguments.command} {again}"
    print(f"\nTo change the study, edit {again} and run: {command}", flush=True)
    if arguments.dry_run:
        if is_study:  # A run does this itself.
            _warn_of_study(file)
        return 0
    # The stages need the memory that the table took.
    gc.collect()
    pa.default_memory_pool().release_unused()
    # The folder is locked only later, and the study must not be replaced meanwhile.
    with hold(file.parent, file.name):
        plan = Layout(read_overlay(file))
        if not plan.has_grid:
            decide_in_process(plan, file.parent, arguments.cores)
        elif code := _run_workflow(file, arguments.cores):
            return code
    if plan.cells:
        print_sweep(file.parent / plan.study.folder)
    else:
        print_results(file.parent / plan.study.folder, has_grid=plan.has_grid)
    return 0


def _run_workflow(file: Path, cores: int | None) -> int:
    outcome = run_study(file, cores=cores, directory=file.parent)
    if outcome.code == 0 and not (outcome.run and outcome.run.is_whole):
        raise UserError(
            "Your Snakemake profile kept the study from running in full, so any answers in "
            f"{printable(str(file.parent))} may be stale. Unset SNAKEMAKE_PROFILE, and run again."
        )
    return outcome.code


def _start(arguments: Namespace) -> Path:
    command = arguments.command
    saved = vars(arguments).get("federation")
    needed = ("out",) if saved else _NEEDED[command]
    if lacking := [flag_of(key) for key in needed if not vars(arguments)[key]]:
        raise UserError(f"{command} needs {', '.join(lacking)}. See `fedbenefit {command} --help`.")
    keys = study_keys(arguments, command)
    data, folder = Path(arguments.data).expanduser(), Path(arguments.out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--out must be a folder, but {str(folder)!r} is a file. Choose another.")
    file = folder / "study.yaml"
    if not arguments.overwrite:
        check_replaceable(file, command)
    flags = ReadFlags.of(vars(arguments))
    start = ReadOptions()
    if saved:
        check_federation_untouched(saved, folder)
        label = read_for_newcomer(saved)[0]["newcomers"]["study"]["table"]["label"]
        start = start.replace(label=label, site=data.stem)
    table, options = flags.load(data, start)
    first = {"path": None, "client": None, "label": None, "positive": None}
    given = options.replace(columns=flags.kinds(table)).model_dump(exclude_defaults=True)
    given |= {"report_groups": flags.report_groups} if flags.report_groups else {}
    objectives = objectives_of(_objective(text, table) for text in arguments.objective or ())
    found = draft_study(table, flags.sensitive, merge({"table": first | given}, keys), objectives)
    check_widths(validate(found.overlay), found.rows)
    print(found.describe("flag"))
    overlay = found.overlay
    if command == "decide":  # spelt out, so that they are there to edit
        study = validate(overlay)
        decision = study.decision.model_dump() | ({} if study.attributes else {"limit": None})
        overlay |= {"seed": study.seed, "decision": decision}
    save_study(overlay, data, file, command)
    return file


def _reopen(arguments: Namespace) -> Path:
    file = Path(arguments.data).expanduser()
    for key in (key for key in given_options(arguments) if key not in _FOR_ANY_RUN):
        raise UserError(f"{flag_of(key)} does not go with a study file. Edit {file} instead.")
    overlay = read_overlay(file)
    study = validate(overlay)
    if study.source != "table":
        raise UserError(f"{file} has no `source: table`. Run it with `fedbenefit run`.")
    if study.table.download:
        raise UserError(f"{file} downloads its data. Run it with `fedbenefit run`.")
    found = open_study(study.table.path or "", overlay)
    check_widths(study, found.rows)
    print(found.describe("key"))
    return file


def _warn_of_study(file: Path) -> None:
    from fedbenefit.pipeline.plan import Plan
    from fedbenefit.pipeline.study_warnings import study_warnings

    for warning in study_warnings(Plan(validate(read_overlay(file))).study):
        warn(warning)


def _objective(text: str, table: Table) -> tuple[str, str]:
    signs = [i for i, sign in enumerate(text) if sign == "=" and 0 < i < len(text) - 1]
    if not signs:
        raise UserError(f"--objective takes CLIENT=ATTRIBUTE, as in north=sex, not {text!r}.")
    at = next((i for i in signs if text[i + 1 :] in table), signs[-1])
    return text[:at], text[at + 1 :]
