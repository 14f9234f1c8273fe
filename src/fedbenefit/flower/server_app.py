"""The ServerApp. It carries out the job in the folder that its run config names."""

import os
import traceback
import warnings
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedbenefit.core.errors import UserError, print_warnings_plainly, warn
from fedbenefit.core.files import atomic, write_text
from fedbenefit.flower.adapter import NonBlockingGrid
from fedbenefit.flower.jobs import ERROR, JOB, PROGRESS, RESULT, Decide, Job, Train
from fedbenefit.flower.nodes import ConnectedNodes
from fedbenefit.flower.wire import pack, unpack
from fedbenefit.pipeline.clients import Requests
from fedbenefit.pipeline.train import QuestionTransport, kept_states, train_round
from fedbenefit.runtimes.server import run_rounds

app = ServerApp()
_PROGRESS = {
    "survey": "Reading the sites' files",
    "mask_key": "Forming groups of the small sites",
    "pair_scores": "Looking for interactions",
    "local_statistics": "Training the shared models",
    "assessment": "Each site is working out its answer",
    "description": "Reading the clients' files",
    "count": "Training the local baselines, and evaluating",
}


@app.main()
def main(grid: Grid, context: Context) -> None:
    folder = Path(str(context.run_config["job"]))
    job = unpack((folder / JOB).read_bytes())
    try:
        result = _work(job, NonBlockingGrid(grid), folder)
    except Exception as error:
        if (folder / JOB).exists():
            expected = isinstance(error, UserError)
            write_text(folder / ERROR, str(error) if expected else traceback.format_exc())
        raise
    with atomic(folder / RESULT) as scratch:
        scratch.write_bytes(pack(result))


def _work(job: Job, grid: NonBlockingGrid, folder: Path) -> Any:
    def progress(line: str) -> None:
        with (folder / PROGRESS).open("a", encoding="utf-8") as stream:
            print(line, file=stream)

    # The user sees the progress file, and not this process's stderr.
    with warnings.catch_warnings():
        print_warnings_plainly(progress)
        return _run_task(job, grid, folder, progress)


def _run_task(
    job: Job, grid: NonBlockingGrid, folder: Path, progress: Callable[[str], None]
) -> Any:
    def check() -> None:
        if not (folder / JOB).exists():
            raise UserError("The command that started this run has stopped.")

    def ask(
        question: Callable, requests: Requests, optional: Collection[str] = ()
    ) -> dict[str, Any]:
        if question is train_round:
            progress(f"Round {next(iter(requests.values()))['round'] + 1}")
        elif question.__name__ in _PROGRESS.keys() - announced:
            announced.add(question.__name__)
            progress(_PROGRESS[question.__name__])
        return nodes.ask(question, requests, optional)

    announced: set[str] = set()
    os.chdir(job.cwd)
    if isinstance(job.task, Decide):  # It takes as long as the nodes take to say hello.
        Thread(target=import_module, args=["fedbenefit.flower.decision"]).start()
    progress(f"Waiting for {', '.join(job.clients)}")
    nodes = ConnectedNodes(grid, job.clients, job.policy, check, job.has_keys)
    if isinstance(job.task, Train):
        trainings = job.task.trainings
        histories = run_rounds(trainings, QuestionTransport(ask, "default"), job.task.width)
        if not any(training.overrides("personal_weights") for training in trainings):
            return histories, {}
        return histories, ask(kept_states, {c: {"encoding": "default"} for c in job.clients})

    # Imported here, because they cost seconds that plain training can do without.
    if isinstance(job.task, Decide):
        from fedbenefit.flower.decision import decide

        present = [name for name in job.clients if name not in nodes.absent]
        return decide(job.task, present, ask, nodes.absent)

    from fedbenefit.config.federation import Federation
    from fedbenefit.flower.comparison import compare

    for name in nodes.absent:
        warn(f"The site {name!r} never connected. The study goes on without it.")
    study = Federation.model_validate(job.task.study).without(nodes.absent)
    return compare(study, ask, Path(job.task.out))
