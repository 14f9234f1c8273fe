"""A Snakemake logger plugin that passes jobs and errors on to the `fedbenefit` command.

Snakemake finds a plugin by its package's name, and imports it for every workflow. So this imports
fedbenefit only once `--logger fedbenefit` has chosen it.
"""

import logging
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent


class LogHandler(LogHandlerBase):
    writes_to_stream = False  # Snakemake's own output goes on as usual.
    writes_to_file = False
    has_filter = True  # It takes every record, whatever `--quiet` says.
    has_formatter = True
    needs_rulegraph = False

    def __post_init__(self) -> None:
        self._rule_of_job: dict[int, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        from fedbenefit.workflow import events

        fields: dict[str, Any] = vars(record)
        match fields.get("event"):
            case LogEvent.JOB_INFO:
                self._rule_of_job[fields["jobid"]] = fields["rule_name"]
                events.send(events.JobStarted(fields["rule_name"]))
            case LogEvent.JOB_FINISHED if fields["job_id"] in self._rule_of_job:
                events.send(events.JobFinished(self._rule_of_job[fields["job_id"]]))
            case LogEvent.JOB_ERROR if fields["rule_msg"]:  # such as a cluster's status
                events.send(events.Failure(fields["rule_msg"]))
            case LogEvent.ERROR:
                events.send(events.Failure(record.getMessage()))
            case None if record.levelno == logging.INFO:
                events.send(events.Info(record.getMessage()))
