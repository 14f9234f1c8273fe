"""The server's side of a study whose rows stay on the nodes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fedbenefit.config.federation import Federation
from fedbenefit.config.specs import NONE, POOLED, RunSpec
from fedbenefit.core.errors import UserError, warn
from fedbenefit.core.files import read_json
from fedbenefit.pipeline.clients import Answer, Ask, Clients, Requests
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.publish import publish
from fedbenefit.pipeline.study import run_grid
from fedbenefit.training.tuning import chosen_params


class RemoteClients(Clients):
    """Clients whose rows are on their nodes.

    Parameters
    ----------
    study
        The federation's file.
    ask
        Puts a question to the nodes, as `ConnectedNodes.ask` does.
    """

    def __init__(self, study: Federation, ask: Ask) -> None:
        (self.dataset,), self.names, self.encodings = study.datasets, study.clients, study.encodings
        self.groups = {each.name: list(each.groups or ()) for each in study.attributes}
        # Nodes keep nothing between messages, so each message says how to read the file.
        self._ask, self._study = ask, study.model_dump(mode="json", exclude_unset=True)
        self._study["tuned"] = None

    def ask(self, question: Callable[..., Answer], requests: Requests) -> dict[str, Answer]:
        return self._ask(question, {c: {**requests[c], "study": self._study} for c in requests})


def compare(study: Federation, ask: Ask, out: Path) -> None:
    """Run a study across nodes, and write its tables, figures and report.

    Parameters
    ----------
    study
        The federation's file.
    ask
        Puts a question to the nodes, as `ConnectedNodes.ask` does.
    out
        The folder to write to.
    """
    plan = Plan(study)
    tables, _ = run_grid(plan, RemoteClients(study, ask), given_params(study))
    # No run is saved, because the clients' models and predictions stay on the nodes.
    publish(plan, tables, [], [], out)


def given_params(study: Federation) -> dict[str, Mapping[str, Any]]:
    """The hyperparameters that the study fixes, or takes from an earlier study's tuning.

    Parameters
    ----------
    study
        The federation's file.

    Returns
    -------
    dict
        Each run's hyperparameters, by its id.

    Raises
    ------
    UserError
        If the study needs tuning, or all rows in one place.
    """
    plan = Plan(study)
    if plan.sweeps:
        raise UserError(
            "The study asks for a frontier or for reported clusters. Both are simulations that "
            "need all rows in one place: remove them here, or use `fedbenefit run`."
        )
    if pooled := [run.method for run in plan.runs.values() if run.federation == POOLED]:
        raise UserError(
            f"{pooled[0]} trains on all clients' rows in one place, and these stay on the nodes. "
            "Take it out of `methods`, or use `fedbenefit run`."
        )
    return {run.id: _params(run, study) for run in plan.runs.values()}


def check_study(study: Federation) -> None:
    """Raise as `given_params` does, and warn if `tuned` comes from another split."""
    given_params(study)
    runs = Plan(study).runs.values()
    if study.tuned and any(_params(run, study) is not run.space for run in runs):
        _check_split(study, Path(study.tuned))


def _check_split(study: Federation, tuned: Path) -> None:
    """Tuning saw its study's training rows. Under another split, some are test rows here.

    It only warns, because tuning on other people's rows is sound under any split.
    """
    risk = "If it was tuned on the nodes' rows, it saw test rows and flatters the federations."
    file = tuned.parent.parent / "provenance.json"
    if not file.is_file():
        warn(f"There is no {file}, so the split behind `tuned` cannot be checked. {risk}")
        return
    other = read_json(file)["study"]
    if (aim := other.get("fairness", "demographic_parity")) != study.fairness:
        warn(f"The study in `tuned` was tuned for {aim}, but this one has {study.fairness}.")
    ours = {"seed": study.seed, "test_share": study.test_share}
    if keys := [f"`{key}: {other[key]}`" for key in ours if other[key] != ours[key]]:
        warn(f"The study in `tuned` split its rows differently. {risk} Set {' and '.join(keys)}.")
    elif other["source"] != "table" or other["table"].get("person") or study.table.person:
        warn(f"The study in `tuned` split its rows in a way that nodes cannot repeat. {risk}")


def _params(run: RunSpec, study: Federation) -> Mapping[str, Any]:
    searched = [key for key, value in run.space.items() if isinstance(value, list | dict)]
    if run.federation == NONE or not searched:
        return run.space
    fix = f"Give one value each for {', '.join(searched)} in `settings.{run.method}.params`"
    if (tuned := study.tuned) is None:
        raise UserError(
            f"Nothing is tuned across nodes. {fix}, or name a finished study's `tuned`."
        )
    if not (file := Path(tuned, f"{run.id}.json")).is_file():
        raise UserError(f"There is no file {file}. {fix}, or set `tuned` to a tuning/<dataset>.")
    # A value that the federation's file fixes, such as a privacy budget, is not tuning's to change.
    given = study.settings_of(run.method).params
    fixed = {key: run.space[key] for key in given if key not in searched}
    chosen = chosen_params(read_json(file))
    return chosen | fixed if chosen else chosen
