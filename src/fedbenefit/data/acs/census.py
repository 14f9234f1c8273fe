"""The person files of the American Community Survey (ACS PUMS), from the Census site."""

import filecmp
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fedbenefit.config.states import PAPER_TASKS, archive_name
from fedbenefit.data.acs import pums
from fedbenefit.data.acs.problems import Problem
from fedbenefit.data.acs.tasks import TASKS
from fedbenefit.data.columns import LABEL
from fedbenefit.data.download import fetch, local_folder, locked, mirror_key

ORIGIN = "https://www2.census.gov/programs-surveys/acs/data/pums/"
_WIDE = dict.fromkeys(("PINCP", "PUMA", "POWPUMA"), np.int32)


def download(state: str, *, year: int, horizon: str, mirror: str | None, cache: Path) -> Path:
    """A state's validated zip in the cache. A mirror's files never pass for those of the site."""
    relative = archive_name(state, year=year, horizon=horizon)
    own = Path(cache) / "census" / (mirror_key(mirror) if mirror else "site")
    # A folder is cheap to look into, and its files may have been replaced.
    if mirror and (folder := local_folder(mirror)):
        offered, cached = folder / relative, own / relative
        if offered.is_file() and cached.is_file():
            with locked(own, relative):
                if cached.is_file() and not filecmp.cmp(offered, cached, shallow=False):
                    cached.unlink()
    validate = partial(pums.validate, state=state, year=year, horizon=horizon)
    return fetch(relative, origin=ORIGIN, mirror=mirror, cache=own, validate=validate)


def is_synthetic(path: Path) -> bool:
    """Whether the zip carries the mark of this package's generator."""
    try:
        with zipfile.ZipFile(path) as archive:
            return pums.SYNTHETIC_MARK in archive.namelist()
    except zipfile.BadZipFile:
        return False


def extract(
    path: Path,
    tasks: Sequence[str] = PAPER_TASKS,
    *,
    adjust_income: bool = False,
    problems: Sequence[Problem] = (),
) -> dict[str, pd.DataFrame]:
    """Each task's features (ACS codes, 0 where missing) and label, in one pass over the zip.

    `adjust_income` puts all incomes in the dollars of the survey's last year. `problems` defines
    the tasks that are not built in, for which a second pass reads every column.
    """
    own = {problem.name: problem for problem in problems if problem.name in tasks}
    built_in = [name for name in tasks if name not in own]
    tables = _extract_built_in(path, built_in, adjust_income) if built_in else {}
    if own:
        people = pums.read_whole(path, adjust_income=adjust_income)
        tables |= {name: problem.extract(people) for name, problem in own.items()}
    return tables


def _extract_built_in(
    path: Path, tasks: Sequence[str], adjust_income: bool
) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in tasks}
    for people in pums.read(path, tasks, adjust_income=adjust_income):
        for name in tasks:
            task = TASKS[name]
            rows = task.eligible(people)
            part = {c: people[c][rows].astype(_WIDE.get(c, np.int16)) for c in task.columns}
            part[LABEL] = task.label(people)[rows].astype(np.int8)
            parts[name].append(pd.DataFrame(part))
    return {name: pd.concat(blocks, ignore_index=True) for name, blocks in parts.items()}
