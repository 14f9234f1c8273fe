"""`fedbenefit flower admit`: let a node's key connect."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from fedbenefit.cli.flower.common import add_subcommand, check_options


def add_command(commands: Any) -> None:
    admit = add_subcommand(
        commands, "admit", _admit, "on the server: let the node with this public key connect"
    )
    admit.add_argument("key", type=Path, metavar="KEY.pub", help="the node's public key")
    admit.add_argument(
        "--client",
        metavar="NAME",
        help="the only site that the key may speak for (default: north for north.key.pub)",
    )


def _admit(options: argparse.Namespace) -> int:
    from fedbenefit.flower.keys import name_of_key_file
    from fedbenefit.flower.programs import CONNECTION, Address, environment

    check_options(options)
    name = options.client or name_of_key_file(options.key)
    print(f"Admitting the key of the site {name!r}", flush=True)
    with tempfile.TemporaryDirectory() as home:
        Address(options.superlink, options.ca).save(Path(home))
        command = ["flwr", "supernode", "register", str(options.key), CONNECTION, f"--name={name}"]
        return subprocess.run(command, env=environment(Path(home))).returncode
