"""Why a run of Snakemake failed, in a few lines."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fedbenefit.workflow.job import DISK_FULL, ERROR_PREFIX

STOPPED = "Stopped. Run the same command again to go on."
_NO_SPACE = re.compile(f"No space left on device|(Disk|Disc) quota exceeded|{DISK_FULL}")
_MOST_LINES = 8


def describe_failure(
    code: int, logs: Mapping[Path, str], failures: Sequence[str], output: Sequence[str]
) -> list[str]:
    """The most specific cause that is known.

    Parameters
    ----------
    code
        Snakemake's exit code, which is negative if it was killed.
    logs
        The logs of the jobs that did not finish, with their text.
    failures
        The errors that Snakemake reported.
    output
        The last lines that Snakemake and the jobs printed.

    Returns
    -------
    list of str
        The lines to show.
    """
    if any(map(_NO_SPACE.search, [*logs.values(), *failures, *output])):
        return [f"{ERROR_PREFIX}{DISK_FULL}"]
    texts = [*logs.values(), *failures]
    if user_errors := [text for text in texts if text.startswith(ERROR_PREFIX)]:
        return list(dict.fromkeys(user_errors))[:3]
    for log, text in logs.items():
        if "Traceback (most recent call last)" in text:
            return [
                f"Error: The step {_job_name(log)} failed:",
                *(f"  {line}" for line in text.splitlines()[-_MOST_LINES:]),
                f"Its log: {relative_to_cwd(log)}",
            ]
    heading = "Error: The workflow failed:"
    if logs or code < 0:
        what = "Snakemake" if code < 0 else f"The step {_job_name(next(iter(logs)))}"
        heading = f"Error: {what} was cut short. It may have run out of memory or time."
    details = list(dict.fromkeys(line for text in failures for line in text.splitlines()))
    if not details and code > 0:
        details = list(output)[-_MOST_LINES:]
    return [heading, *(f"  {line.strip():.300}" for line in details[:_MOST_LINES])]


def _job_name(log: Path) -> str:
    """Its rule and wildcards, which name its log."""
    return log.with_suffix("").as_posix().rpartition("/logs/")[2]


def relative_to_cwd(path: Path) -> Path:
    """The path as it is, if it lies outside the current folder."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path
