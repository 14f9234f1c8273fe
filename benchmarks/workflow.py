"""Time whole commands on two cores, and write results/benchmark_workflow.csv.

Each case starts in a new folder, with no kernel compiled.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from cases import income_rows

from fedbenefit.config.loading import load_study, workflow_folder
from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.errors import UserError
from fedbenefit.data.columns import CLIENT, LABEL
from fedbenefit.pipeline.plan import Plan

Row = dict[str, Any]


def timed(folder: Path, *words: Any, memory: bool = False) -> Row:
    """Memory is the peak over all its processes together, with shared pages counted once.

    Reading it slows the command, so it is read only where it is the point.
    """
    folder.mkdir(exist_ok=True)
    own = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    command = [sys.executable, "-m", *map(str, words), "--cores", "2"]
    start, peak, log = time.perf_counter(), 0, folder / "output.txt"
    with log.open("wb") as output:
        streams: Any = {"stdout": output, "stderr": subprocess.STDOUT}
        process = psutil.Popen(command, cwd=folder, env=os.environ | own, **streams)
        while memory and process.poll() is None:
            peak = max(peak, sum(map(_memory, [process, *process.children(recursive=True)])))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        process.wait()
    seconds, text = time.perf_counter() - start, log.read_text()
    if process.wait():
        raise UserError(f"A command failed:\n{text[-3000:]}")
    peak_mb = round(peak / 1e6) if memory else None
    return {"seconds": round(seconds, 1), "peak_mb": peak_mb, "lines": text.count("\n")}


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        found = process.memory_full_info()
        return getattr(found, "pss", found.rss)
    return 0


def corrected(scratch: Path, _: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    files = ["--snakefile", workflow_folder() / "Snakefile"]
    files += ["--configfile", workflow_folder() / "studies" / "corrected.yaml"]

    def snakemake(*targets: str) -> Row:
        return timed(scratch, "snakemake", *targets, *files)

    figures = [f"results/corrected/figures/{n}.pdf" for n in Plan(load_study("corrected")).figures]
    yield "the grid", snakemake("results/corrected/tables/findings.csv", *figures)
    yield "then the decision and the report", snakemake()
    yield "nothing to do", snakemake()
    (scratch / figures[1]).unlink()
    yield "one figure", snakemake(figures[1])


def demo(scratch: Path, _: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    yield "with the decision", timed(scratch, "fedbenefit", "run", "demo")


def stroke(scratch: Path, options: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    words = [Path(options.stroke).absolute(), "--client", "COUNTRY", "--sensitive", "SEX"]
    words += ["--label", "OCCODE", "--positive", "1,2", "--drop", "OCCODE=0,9"]
    words += ["--ignore", "HOSPNUM,ID14", "--out", "out"]
    yield "decide", timed(scratch, "fedbenefit", "decide", *words)


def scale(scratch: Path, options: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    """Each site draws 5,000 of one state's Income rows. Codes are text, so about 750 inputs."""
    rows, rng = income_rows(options.mirror or None), np.random.default_rng(0)
    codes = ["COW", "SCHL", "OCCP", "POBP", "RELP", "SEX"]
    table = ("c" + rows[codes].astype(str)).assign(**rows[["AGEP", "WKHP"]], rich=rows[LABEL])
    states = list(rows.groupby(CLIENT, observed=True).indices.values())
    for sites in (20, 200):
        drawn = [rng.choice(states[i % len(states)], 5000) for i in range(sites)]
        names = np.repeat([f"site {i}" for i in range(sites)], 5000)
        file = scratch / f"{sites}.csv"
        table.take(np.concatenate(drawn)).assign(site=names).to_csv(file, index=False)
        words = [file, "--client", "site", "--label", "rich", "--sensitive", "SEX", "--out", "out"]
        found = timed(scratch / str(sites), "fedbenefit", "decide", *words, memory=True)
        yield f"decide on {5000 * sites:,} rows and {sites} sites", found


CASES = {"corrected": corrected, "demo": demo, "stroke": stroke, "scale": scale}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", help="a folder or URL that holds the authors' release")
    parser.add_argument("--stroke", help="stroke_trial.csv, without which that case is left out")
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--keep", type=Path, help="a new folder to run in and leave behind")
    options, found = parser.parse_args(), []
    if "stroke" in (options.case or ()) and not options.stroke:
        raise UserError("The case stroke needs --stroke FILE.")
    if options.keep and options.keep.exists():
        raise UserError(f"{options.keep} exists already. Give --keep a new folder.")
    income_rows(options.mirror or None)  # Downloads are not timed.
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(options.keep or scratch).absolute()
        for case in options.case or (c for c in CASES if options.stroke or c != "stroke"):
            (top / case).mkdir(parents=True)
            for command, row in CASES[case](top / case, options):
                found.append({"case": case, "command": command, **row})
                print(*found[-1].values(), sep="\t", flush=True)
    table = pd.DataFrame(found)
    write_table(table, "results/benchmark_workflow.csv")
    print(table.to_string(index=False))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"Error: {error}")
