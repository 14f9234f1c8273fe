"""What every script does around its work: keep a log, and show bad input without a traceback."""

import atexit
import errno
import sys
import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fedbenefit.core.errors import UserError, print_warnings_plainly
from fedbenefit.core.files import StrPath
from fedbenefit.core.parallel import watched
from fedbenefit.workflow.events import JobProgress, send

RUN_LOG = "logs/last_run.log"
ERROR_PREFIX = "Error: "
DISK_FULL = "The disk is full, or your quota is used up. Make room, and run the same command again."
_KILLED = "A process was cut short. It may have run out of memory: try fewer cores with --cores."


def as_user_error(error: BaseException) -> UserError | None:
    """The error in the user's terms, if it needs no traceback."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return UserError(DISK_FULL)
    if isinstance(error, BrokenExecutor):
        return UserError(_KILLED)
    return error if isinstance(error, UserError) else None


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    log = Path(snakemake.log[0])
    try:
        log.write_text(f"Started {snakemake.rule}.\n", encoding="utf-8")
        with (
            warnings.catch_warnings(),
            watched(lambda done: send(JobProgress(snakemake.rule, str(log), done))),
        ):
            print_warnings_plainly()
            yield
        log.write_text(f"Finished {snakemake.rule}.\n", encoding="utf-8")
    except Exception as error:
        cause = as_user_error(error)
        message = f"{ERROR_PREFIX}{cause}\n" if cause else traceback.format_exc()
        with suppress(OSError):
            log.write_text(message, encoding="utf-8")
        sys.stderr.write(message)
        raise SystemExit(1) from None


def failed_on_bad_input(log: StrPath, started: float) -> bool:
    """Whether the job of this log failed in a way that more memory or time would not mend."""
    try:
        if Path(log).stat().st_mtime < started:  # It is from an earlier run.
            return False
        text = Path(log).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return False
    return text.startswith(ERROR_PREFIX) and _KILLED not in text


def repeat_errors_at_exit(folder: Path, started: float) -> None:
    """Snakemake goes on printing after `onerror`, and the cause should be the last thing seen."""
    texts = unfinished_logs(folder, started).values()
    errors = (text for text in texts if text.startswith(ERROR_PREFIX))
    if distinct := list(dict.fromkeys(errors))[:3]:
        atexit.register(print, "", *distinct, sep="\n", file=sys.stderr)


def unfinished_logs(folder: Path, started: float) -> dict[Path, str]:
    """What this run's jobs logged, if they failed or were killed."""
    logs = (log for log in sorted(folder.rglob("*.log")) if log != folder.parent / RUN_LOG)
    recent = (log for log in logs if log.is_file() and log.stat().st_mtime >= started)
    texts = {log: log.read_text(encoding="utf-8", errors="replace").strip() for log in recent}
    return {log: text for log, text in texts.items() if not text.startswith("Finished ")}
