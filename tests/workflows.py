"""Running the workflow as a user does, in a temporary folder with a tiny study."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import forked_snakemake
import pandas as pd
import psutil
import yaml

from fedbenefit.config.loading import merge

ROOT = Path(__file__).parents[1]
STARTUP = ROOT / "tests" / "startup"
TIMEOUT = 1200
FEDBENEFIT = [sys.executable, "-m", "fedbenefit"]
# Every job costs seconds of imports, so this has just enough for each kind of job.
TINY = {
    "name": "tiny",
    "source": "synthetic",
    "seeds": [0, 1],
    "datasets": ["income"],
    "acs": {
        "groups": {"A": ["WY"], "B": ["VT"]},
        "survey": "clients",
        "synthetic_rows": 1000,
    },
    "methods": ["local", "local_fair", "puffle", "fedminmax"],
    "federations": ["mixed"],
    "tuning": {"trials": 20},
    "settings": {
        "fedminmax": {"params": {"rounds": 5, "learning_rate": [0.1, 0.5], "adversary_rate": 0.1}}
    },
}


def tiny(**changes):
    return merge(TINY, changes)


@dataclass(frozen=True)
class Outcome:
    code: int
    output: str
    """Both streams, in the order that a terminal shows them."""

    @property
    def jobs(self):
        """The jobs that ran or would run, named as their logs: `tune_run/income/<run>`."""
        return set(re.findall(r"^ +log: .*?logs/(\S+)\.log$", self.output, re.MULTILINE))

    @property
    def rules(self):
        return {job.partition("/")[0] for job in self.jobs}

    @property
    def last_line(self):
        return self.output.strip().splitlines()[-1]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def call(command, folder, *, check=True, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=folder, timeout=TIMEOUT, **streams, **options)
    assert done.returncode == 0 or not check, done.stdout[-6000:]
    return Outcome(done.returncode, done.stdout)


def with_study(folder, study=TINY):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return folder


@dataclass(frozen=True)
class Workspace:
    """A working folder with its own results and download cache."""

    folder: Path
    checkout: Path = ROOT

    @property
    def cache(self):
        return self.folder / "cache"

    def results(self, name="tiny"):
        return self.folder / "results" / name

    def tables(self, name="tiny"):
        return {file.stem: pd.read_csv(file) for file in self.results(name).glob("tables/*.csv")}

    def contents(self, paths):
        return {path: (self.folder / path).read_bytes() for path in paths}

    def run(self, *arguments, study=TINY, mirror=None, cores=2, env=None, check=True):
        """Run snakemake. `study` is an overlay, the name of a built-in one, or None for the paper.

        With no `mirror`, downloads look in a folder that does not exist, never on the real sites.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [*arguments, "--cores", str(cores)]
        command += ["--snakefile", str(self.checkout / "Snakefile")]
        command += ["--config", f"cache={self.cache}", f"mirror={mirror or 'no-mirror'}"]
        if isinstance(study, str):
            command += ["--configfile", str(self.checkout / "studies" / f"{study}.yaml")]
        elif study is not None:
            with_study(self.folder, study)
            command += ["--configfile", "study.yaml"]
        path = f"{self.checkout / 'src'}{os.pathsep}{STARTUP}"
        usual = os.environ | {"PYTHONPATH": path, "no_proxy": "127.0.0.1"}
        # A new interpreter reads `env` as it starts, and prints a failure's cause as it exits.
        if env or not check:
            command = [sys.executable, "-m", "snakemake", *command]
            return call(command, self.folder, check=check, env=usual | (env or {}))
        outcome = Outcome(*forked_snakemake.run(command, self.folder, usual, TIMEOUT))
        assert outcome.code == 0, outcome.output[-6000:]
        return outcome

    def dry_run(self, *arguments, **options):
        return self.run(*arguments, "--dry-run", **options)

    def copy(self, folder):
        """The same results, with their times and Snakemake's records, to change freely."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return replace(self, folder=folder)

    def with_own_checkout(self):
        """For dry runs on edited code. A real run would compile the kernels again."""
        checkout = self.folder / "checkout"
        for name in ("src", "rules", "scripts", "studies", "profiles", "envs"):
            shutil.copytree(self.checkout / name, checkout / name)
        for name in ("Snakefile", "config.yaml"):
            shutil.copy2(self.checkout / name, checkout)
        return replace(self, checkout=checkout)
