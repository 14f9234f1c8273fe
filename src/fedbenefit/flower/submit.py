"""Handing a job to a SuperLink on this machine, and waiting for its result."""

import time
from collections.abc import Callable
from typing import Any

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import write_text
from fedbenefit.flower.jobs import ERROR, JOB, PROGRESS, RESULT, Job
from fedbenefit.flower.processes import Processes
from fedbenefit.flower.programs import CONNECTION, PYPROJECT, Address, toml_string
from fedbenefit.flower.wire import pack, unpack


def submit(
    job: Job,
    address: Address,
    processes: Processes,
    *,
    check: Callable[[], None] = lambda: None,
    progress: Callable[[str], None] = lambda line: None,
) -> Any:
    """Run a job as a Flower run, and wait for its end.

    Parameters
    ----------
    job
        What the ServerApp is to do.
    address
        A SuperLink on this machine, which reads the job from a file.
    processes
        Starts `flwr run`. Its folder holds the job and the result.
    check
        Called while waiting. It may raise to end the wait.
    progress
        Gets each line of progress.

    Returns
    -------
    Any
        The task's result.

    Raises
    ------
    UserError
        With the ServerApp's error, or with Flower's output if it left none.
    """
    folder = processes.folder
    (folder / JOB).write_bytes(pack(job))
    (folder / PROGRESS).touch()
    write_text(folder / "app" / "pyproject.toml", PYPROJECT)
    write_text(folder / "job.toml", f"job = {toml_string(str(folder))}\n")
    address.save(folder / "run")
    # With --stream it lasts as long as the run, so its end shows that the ServerApp has died.
    command = ["flwr", "run", str(folder / "app"), CONNECTION, "--stream"]
    run = processes.start("run", [*command, "--run-config", str(folder / "job.toml")])
    with (folder / PROGRESS).open(encoding="utf-8") as stream:
        while True:
            ended = run.stopped
            for line in stream.read().splitlines():
                progress(line)
            if (folder / RESULT).exists():
                return unpack((folder / RESULT).read_bytes())
            check()
            if (folder / ERROR).exists():
                raise UserError((folder / ERROR).read_text(encoding="utf-8"))
            if ended:
                raise UserError(
                    f"The run on {address.host_and_port} ended without a result. Check that the "
                    "SuperLink runs on this machine, as this user, and that its address and "
                    f"certificate are right. Flower said:\n{run.log_tail()}"
                )
            time.sleep(0.1)
