"""Snakemake in a fork of a server that has imported it, which is most of a short run's time.

Such a fork keeps the server's hash seed and runs no exit handlers. This module must not import
fedbenefit, because the fork takes that from the PYTHONPATH of its run.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path


def run(arguments, folder, env, timeout):
    """The exit code, and both streams as one text."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["snakemake.cli"])
    with tempfile.NamedTemporaryFile("r") as output:
        process = context.Process(target=_main, args=(arguments, folder, env, output.name))
        process.start()
        try:
            process.join(timeout)
        finally:
            process.kill()
            process.join()
        return process.exitcode, output.read()


def _main(arguments, folder, env, output):
    from snakemake.cli import main

    with Path(output).open("a") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = env["PYTHONPATH"].split(os.pathsep)
    sys.argv = ["snakemake", *map(str, arguments)]
    main()
