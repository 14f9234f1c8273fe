"""`fedbenefit flower link`: start a SuperLink."""

import argparse
from pathlib import Path
from typing import Any

from fedbenefit.cli.flower.common import LINK_PORT, add_subcommand, check_options, exec_program


def add_command(commands: Any) -> None:
    link = add_subcommand(commands, "link", _link, "on the server: start a SuperLink")
    link.add_argument("--host", default="127.0.0.1", help="where to listen (default: %(default)s)")
    link.add_argument("--port", type=int, default=LINK_PORT, help="its port (default: %(default)s)")
    link.add_argument("--cert", type=Path, help="its TLS certificate")
    link.add_argument("--key", type=Path, help="the certificate's private key")
    link.add_argument("--database", type=Path, help="keeps the admitted keys over a restart")


def _link(options: argparse.Namespace) -> int:
    check_options(options, with_tls=("cert", "key"))
    command = ["flower-superlink", "--host", options.host, "--port", str(options.port)]
    if options.insecure:
        command += ["--insecure"]
    else:
        command += ["--enable-supernode-auth", "--ssl-ca-certfile", str(options.ca)]
        command += ["--ssl-certfile", str(options.cert), "--ssl-keyfile", str(options.key)]
    if options.database:
        command += ["--database", str(options.database)]
    exec_program(command, f"link-{options.port}")
