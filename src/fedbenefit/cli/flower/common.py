"""What the `fedbenefit flower` commands share."""

import argparse
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from fedbenefit.core.errors import UserError, require_extra

if TYPE_CHECKING:
    from fedbenefit.flower.jobs import Compare, Decide

LINK_PORT = 8000


def add_subcommand(
    commands: Any, name: str, handler: Callable[[argparse.Namespace], int], about: str
) -> argparse.ArgumentParser:
    """Add one of the commands, with the options that say how to reach the SuperLink."""
    parser = commands.add_parser(name, help=about, description=about)
    parser.set_defaults(handler=handler)
    # A node's dry run connects to nothing, so `node` asks for these itself.
    required = name != "node"
    tls = parser.add_mutually_exclusive_group(required=required)
    tls.add_argument("--ca", type=Path, help="the certificate of the SuperLink's authority")
    tls.add_argument("--insecure", action="store_true", help="no TLS and no keys, for a trial")
    if name != "link":
        where = "where the SuperLink, or its proxy, listens"
        parser.add_argument("--superlink", metavar="HOST:PORT", required=required, help=where)
    return parser


def add_wait_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `run_task` reads."""
    for name, default, what in (("wait", 300, "clients to connect"), ("timeout", 3600, "a reply")):
        about = f"how long to wait for {what} (default: {default})"
        parser.add_argument(
            f"--{name}", type=_seconds, default=default, metavar="SECONDS", help=about
        )
    about = "after --wait, go on without the sites that have not connected, if two have"
    parser.add_argument("--allow-absent", action="store_true", help=about)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def check_options(options: argparse.Namespace, with_tls: tuple[str, ...] = ()) -> None:
    """Check the connection's options. Those named in `with_tls` go with --ca, and only with it."""
    require_extra("flwr", "flower", "`fedbenefit flower`")
    for name in with_tls:
        if options.ca and not getattr(options, name):
            raise UserError(f"With --ca, this command needs --{name} too.")
        if options.insecure and getattr(options, name):
            raise UserError(f"--{name} needs TLS. Give --ca in place of --insecure.")
    for name in ("ca", "cert", "key", "data"):
        if (file := getattr(options, name, None)) and not file.is_file():
            raise UserError(f"There is no file {file}. Check the path.")
    host, _, port = getattr(options, "superlink", "host:0").rpartition(":")
    if not host or "/" in host or not port.isdigit():
        raise UserError(f"--superlink must be HOST:PORT, such as 127.0.0.1:{LINK_PORT}.")


def run_task(options: argparse.Namespace, clients: Sequence[str], task: "Compare | Decide") -> None:
    """Run a task on the SuperLink that the options name, and print its progress."""
    from fedbenefit.flower.jobs import Job, WaitPolicy
    from fedbenefit.flower.processes import Processes
    from fedbenefit.flower.programs import Address
    from fedbenefit.flower.submit import submit

    try:
        Path(task.out, "tables").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write to {options.out}: {error.strerror}. Change --out.") from None
    policy = WaitPolicy(
        connect_timeout=options.wait,
        reply_timeout=options.timeout,
        allow_absent=options.allow_absent,
    )
    job = Job(
        clients=clients, task=task, cwd=str(Path.cwd()), policy=policy, has_keys=bool(options.ca)
    )
    with Processes() as processes:
        address = Address(options.superlink, options.ca)
        submit(job, address, processes, progress=lambda line: print(line, flush=True))


def exec_program(command: list[str], name: str) -> NoReturn:
    """Replace this process, so that signals and the exit status are the program's own."""
    from fedbenefit.flower.programs import environment

    os.execvpe(command[0], command, environment(flower_home(name)))


def flower_home(name: str) -> Path:
    """The working folder of the program with that name, which lasts over its restarts."""
    import platformdirs

    home = os.environ.get("FLWR_HOME") or platformdirs.user_cache_path("fedbenefit") / "flower"
    return Path(home, name).absolute()
