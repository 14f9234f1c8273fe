"""Starting Snakemake on a study, from any folder."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile
from pathlib import Path

from fedbenefit.config.loading import merge, parse_overrides, study_file, validate, workflow_folder
from fedbenefit.config.studyfile import read_overlay
from fedbenefit.core.errors import UserError, require_extra
from fedbenefit.core.files import StrPath
from fedbenefit.workflow.console import Console
from fedbenefit.workflow.events import COMMAND_PID, EVENTS_FILE, RunStarted, receive
from fedbenefit.workflow.snakemake_adapter import LOGGER_PLUGIN

_SETS_CORES = re.compile(r"--(cores|jobs)$|-[a-zA-Z]*[cj](\d*|all)$")
_CONFIG, _CONFIG_FILE = ("--config", "-C"), ("--configfile", "--configfiles")
_REWRITTEN = ("--mirror", "--profile", "--cores", "--jobs", *_CONFIG, *_CONFIG_FILE)
# A flag that is on anyway keeps a list before its place from swallowing a target after it.
_PLACEHOLDER = "--rerun-incomplete"


@dataclass(frozen=True)
class Exit:
    code: int
    run: RunStarted | None = None
    """What the run set out to make. A dry run or a listing has none."""


def run_study(
    study: StrPath,
    *,
    cores: int | str | None,
    mirror: str | None = None,
    directory: StrPath | None = None,
    options: Sequence[str] = (),
) -> Exit:
    """Run a study with Snakemake, and show its progress.

    Parameters
    ----------
    study
        A study file, or the name of a built-in study.
    cores
        None leaves the number to `options` or their profile, or else takes all.
    mirror
        A folder or URL to take downloads from.
    directory
        Snakemake's working folder. By default the current one.
    options
        Snakemake's targets and options.

    Returns
    -------
    Exit
        The exit code, and what the run set out to make.
    """
    words = _split(options)
    mirror = _take_mirror(words) or mirror
    if mirror and "://" not in mirror:
        mirror = str(Path(mirror).expanduser().absolute())
    own = read_overlay(study_file(study))
    overlays = [own, {"mirror": mirror} if mirror else {}]
    overlays += [read_overlay(Path(file)) for file in _take_lists(words, _CONFIG_FILE)]
    if entries := _take_lists(words, _CONFIG):
        overlays.append(parse_overrides(entries))
        words = ["--config", _PLACEHOLDER, *words]  # As usual, it replaces that of a profile.
    checked = validate(reduce(merge, overlays))
    if directory is None and own.get("source") == "table" and own.get("output") == ".":
        directory = Path(study).parent  # as `compare` saved it, beside its results
        words = [_absolute_if_result(word, directory) for word in words]
    folder = Path(directory or ".").absolute()
    with _config_file(checked.model_dump(mode="json", exclude_unset=True), folder) as config:
        return _call(_command(config, cores, words), folder)


def _split(options: Sequence[str]) -> list[str]:
    """`--profile=x` as two words, for the options that are looked at here."""
    pairs = (word.split("=", 1) for word in map(str, options))
    return [w for pair in pairs for w in (pair if pair[0] in _REWRITTEN else ["=".join(pair)])]


def _absolute_if_result(word: str, results: Path) -> str:
    """A path from here to a result, as Snakemake needs it when it starts among the results."""
    file, top = Path(word), results.resolve()
    is_file = file.suffix in (".pdf", ".png", ".svg", ".csv", ".tex", ".html")
    if (
        is_file
        and word[0] != "-"
        and file.parent.resolve() in (top, top / "figures", top / "tables")
    ):
        return str(file.absolute())
    return word


def _take_mirror(words: list[str]) -> str | None:
    mirror = None
    while "--mirror" in words:
        at = words.index("--mirror")
        if at + 1 == len(words) or words[at + 1].startswith("-"):
            raise UserError("--mirror needs a folder or URL after it.")
        mirror = words[at + 1]
        words[at : at + 2] = [_PLACEHOLDER]
    return mirror


def _take_lists(words: list[str], flags: Sequence[str]) -> list[str]:
    """Remove these options from `words`, and return their values."""
    taken = []
    for at, word in enumerate(words):
        if word in flags:
            values = list(takewhile(lambda value: not value.startswith("-"), words[at + 1 :]))
            if not values:
                raise UserError(f"{word} needs a value after it.")
            words[at : at + 1 + len(values)] = [_PLACEHOLDER]
            taken += values
    return taken


@contextmanager
def _config_file(content: dict, folder: Path) -> Iterator[str]:
    """JSON, because Snakemake runs YAML as a template. In `folder`, which cluster nodes see."""
    with ExitStack() as stack:
        try:
            (folder / ".snakemake").mkdir(parents=True, exist_ok=True)
            # Only its owner can read it, since a mirror's URL may hold a password.
            file = stack.enter_context(
                tempfile.NamedTemporaryFile(
                    "w", prefix="study-", suffix=".json", dir=folder / ".snakemake"
                )
            )
            Path(file.name).write_text(json.dumps(content), encoding="utf-8")
        except OSError as error:
            raise UserError(
                f"Cannot write in {folder}: {error.strerror}. Use another folder."
            ) from None
        yield file.name


def _command(config: str, cores: int | str | None, words: list[str]) -> list[str]:
    bundle = workflow_folder()
    # -P keeps the user's own Python files from shadowing modules.
    command = [sys.executable, "-P", "-m", "snakemake", "--configfile", config]
    command += ["--logger", LOGGER_PLUGIN]
    command += ["--snakefile", str(bundle / "Snakefile")]
    command += ["--workflow-profile", str(bundle / "profiles" / "default")]
    given, on_cluster = [], False
    for before, word in zip(["", *words], words, strict=False):
        if before == "--profile" and word in ("slurm", "profiles/slurm"):
            require_extra("snakemake_executor_plugin_slurm", "slurm", "`--profile slurm`")
            on_cluster = True
            word = str(Path(word).absolute() if _is_profile(word) else bundle / "profiles/slurm")
        given.append(word)
    if cores is None and not on_cluster and not any(map(_SETS_CORES.match, words)):
        cores = None if "--profile" in words else "all"
    return [*command, *([] if cores is None else ["--cores", str(cores)]), *given]


def _is_profile(folder: str) -> bool:
    return any(Path(folder).glob("config*.yaml")) or any(Path(folder).glob("profile*.yaml"))


def _call(command: list[str], folder: Path) -> Exit:
    console = Console()

    def stop(number: int, _: object) -> None:
        console.stop()
        # Ctrl-C reaches Snakemake by itself, and it needs time to stop its jobs.
        if number == signal.SIGTERM:
            process.terminate()

    with tempfile.NamedTemporaryFile(prefix="fedbenefit-events-") as event_file:
        env = os.environ | {EVENTS_FILE: event_file.name, COMMAND_PID: str(os.getpid())}
        with (
            subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE) as process,
            _handling(signal.SIGINT, stop),
            _handling(signal.SIGTERM, stop),
        ):
            for lines in _output_of(process):
                # Events first, so that no line from after the start of the jobs is shown.
                for event in receive(event_file):
                    console.handle(event)
                for line in lines:
                    console.write(line.decode(errors="replace"))
                console.refresh()
    code = process.returncode
    console.close(code)
    return Exit(code if code >= 0 else 128 - code, console.run)


def _output_of(process: subprocess.Popen[bytes]) -> Iterator[list[bytes]]:
    """The new lines on its stderr, at least four times per second and once after it has ended.

    A job may outlive Snakemake and keep the pipe open, so this does not wait for the pipe to close.
    """
    assert process.stderr
    pipe, rest = process.stderr.fileno(), b""
    while True:
        has_ended, lines = process.poll() is not None, []
        if select.select([pipe], [], [], 0 if has_ended else 0.25)[0]:
            if not (chunk := os.read(pipe, 1 << 16)):
                break
            lines = (rest + chunk).splitlines(keepends=True)
            rest = b"" if chunk.endswith((b"\n", b"\r")) else lines.pop()
        elif has_ended:
            break
        yield lines
    process.wait()
    yield rest.splitlines()


@contextmanager
def _handling(number: int, handle: Callable[[int, object], None]) -> Iterator[None]:
    try:
        before = signal.signal(number, handle)
    except ValueError:  # Only the main thread handles signals.
        yield
        return
    try:
        yield
    finally:
        signal.signal(number, before)
