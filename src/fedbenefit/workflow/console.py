"""What the user sees of a run of Snakemake: a progress bar, warnings, and a failure's cause.

The state of the run comes from events. Snakemake's output is shown as it comes until jobs start,
and then goes to the log. So a dry run, a listing and an early error need no case of their own.
"""

import re
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from fedbenefit.workflow import events
from fedbenefit.workflow.failures import STOPPED, describe_failure, relative_to_cwd
from fedbenefit.workflow.job import RUN_LOG, unfinished_logs
from fedbenefit.workflow.progress import Progress, StageLines, display
from fedbenefit.workflow.slurm_adapter import RUN_ID_MESSAGE
from fedbenefit.workflow.snakemake_adapter import BANNER

UP_TO_DATE = "Everything is up to date."
# Our own warnings. A download's counter leaves its line open, with a bracket last.
_WARNING = re.compile(r"(?:^|\]\s*)(Warning: .*)")
# A URL's user, password and query, and the encoded options in a cluster's command.
_SECRET = re.compile(r"(://)\S*@|(base64//)\S+")
_QUERY = re.compile(r"(://[^\s?]*)\?\S+")


class Console:
    def __init__(self) -> None:
        self.run: events.RunStarted | None = None
        self._output: deque[str] = deque(maxlen=2000)
        self._failures: list[str] = []
        self._warnings: set[str] = set()
        self._display: StageLines | None = None
        self._log: TextIO | None = None
        self._is_stopped = False

    @property
    def _hides_output(self) -> bool:
        return self.run is not None and not self.run.shows_output

    @property
    def _was_stopped_early(self) -> bool:
        return self._is_stopped and self.run is None

    def handle(self, event: events.Event) -> None:
        match event:
            case events.RunStarted() if self.run is None:
                self._begin(event)
            case events.Failure(text):
                self._failures.append(_without_secrets(text))
            case events.Info(text) if self._display and text.startswith(RUN_ID_MESSAGE):
                self._display.print(text)
            case events.JobStarted(rule) if self._display:
                self._display.progress.start(rule)
            case events.JobProgress(rule, job, done) if self._display:
                self._display.progress.advance(rule, job, done)
            case events.JobFinished(rule) if self._display:
                self._display.progress.finish(rule)
        self.refresh()

    def write(self, line: str) -> None:
        """Take a line that Snakemake or a job has printed."""
        self._keep(line)
        warning = _WARNING.search(line)
        if not self._hides_output:
            if not (self._was_stopped_early or line.startswith(BANNER)):
                print(line, end="", file=sys.stderr, flush=True)
        elif warning and warning[1] not in self._warnings:
            if self._display:
                self._display.print(warning[1])
            else:
                print(warning[1], file=sys.stderr)
        if warning:
            self._warnings.add(warning[1])

    def refresh(self) -> None:
        if self._display:
            if self._is_stopped:
                self._display.progress.stage = "Stopping"
            self._display.refresh()

    def stop(self) -> None:
        """After a signal, the errors of the jobs that it ends are no news."""
        self._is_stopped = True

    def close(self, code: int) -> None:
        """Sum up a run that has ended with this exit code."""
        if self._display:
            self._display.close()
        if self._log:
            with suppress(OSError):
                self._log.close()
        if code and self._was_stopped_early:
            print(STOPPED, file=sys.stderr)
        elif self.run and self._hides_output:
            if code:
                print(*self._why_it_ended(self.run, code), sep="\n", file=sys.stderr)
            elif not self.run.job_counts:
                print(UP_TO_DATE, file=sys.stderr)

    def _why_it_ended(self, run: events.RunStarted, code: int) -> list[str]:
        folder, lines = Path(run.folder), [STOPPED]
        if not self._is_stopped:
            logs = unfinished_logs(folder / "logs", run.start_time)
            lines = describe_failure(code, logs, self._failures, self._output)
        if self._log:
            lines.append(f"The run's log: {relative_to_cwd(folder / RUN_LOG)}")
        return lines

    def _begin(self, run: events.RunStarted) -> None:
        self.run, file = run, Path(run.folder, RUN_LOG)
        with suppress(OSError):  # The jobs will find out what is wrong with the folder.
            file.parent.mkdir(exist_ok=True)
            file.unlink(missing_ok=True)
            self._log = file.open("x", encoding="utf-8", buffering=1)
            self._log.writelines(self._output)
        if self._hides_output and run.job_counts:
            self._display = display(Progress(run.job_counts))

    def _keep(self, line: str) -> None:
        line = _without_secrets(line).rstrip("\r\n") + "\n"
        self._output.append(line)
        if self._log:
            with suppress(OSError):
                self._log.write(line)


def _without_secrets(text: str) -> str:
    return _QUERY.sub(r"\1", _SECRET.sub(r"\1\2", text))
