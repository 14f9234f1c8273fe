"""Running `fedbenefit run` as a user does, on the smallest study that has every kind of job."""

import functools
import subprocess
import sys

import yaml

FEDBENEFIT = [sys.executable, "-m", "fedbenefit"]
SMALLEST = {
    "name": "smallest",
    "source": "synthetic",
    "seeds": [0, 1],
    "datasets": ["income"],
    "acs": {"groups": {"A": ["WY"], "B": ["VT"]}, "survey": "clients", "synthetic_rows": 1000},
    "methods": ["local", "local_fair", "puffle"],
    "federations": ["mixed"],
    "tuning": {"trials": 40},
}
RESULTS = "results/smallest"
TABLES = [f"{RESULTS}/tables/{name}.csv" for name in ("data", "tuning", "benefit", "findings")]
RUN = [*FEDBENEFIT, "run", "study.yaml", *TABLES]


def with_study(folder, study=SMALLEST):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder


def call(command, folder, *, check=True, **options):
    """The finished process, with both streams in `stdout`."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=folder, timeout=1800, **streams, **options)
    assert done.returncode == 0 or not check, done.stdout[-6000:]
    return done


def tables(folder):
    return {file.name: file.read_bytes() for file in (folder / RESULTS).glob("tables/*.csv")}


def unbroken_tables(tmp_path_factory):
    """Those of a plain local run, which is made once for all test files."""
    return _run_once(tmp_path_factory.getbasetemp() / "unbroken")


@functools.cache
def _run_once(folder):
    with_study(folder)
    call([*RUN, "--cores", "2"], folder)
    assert len(tables(folder)) >= len(TABLES)
    return tables(folder)
