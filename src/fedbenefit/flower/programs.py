"""Starting Flower's programs so that they report nothing, fetch nothing and install nothing."""

import json
import os
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from fedbenefit.core.files import write_text

LOOPBACK = "127.0.0.1"
CONNECTION = "fedbenefit"
"""The SuperLink's name in the configuration of the `flwr` command."""
CONNECTED = "Connected. SuperNode ID:"
"""What a node prints once it has connected."""

# The one app bundle that a node answers. It holds no code, and points at each machine's own
# fedbenefit. It is the same for every run, whose run config names the job's folder.
PYPROJECT = """\
[project]
name = "fedbenefit-app"
version = "1.0.0"
description = "Runs the installed fedbenefit"
license = "MIT"

[tool.flwr.app]
publisher = "fedbenefit"

[tool.flwr.app.components]
serverapp = "fedbenefit.flower.server_app:app"
clientapp = "fedbenefit.flower.client_app:app"

[tool.flwr.app.config]
job = ""
"""


@dataclass(frozen=True)
class Address:
    """A SuperLink. Without the certificate of its authority, there is no TLS."""

    host_and_port: str
    ca: Path | None = None

    def save(self, home: Path) -> None:
        """The `flwr` command takes a SuperLink only from the config in its home folder."""
        if self.ca:
            tls = f"root-certificates = {toml_string(str(self.ca.resolve()))}"
        else:
            tls = "insecure = true"
        write_text(
            home / "config.toml",
            f'[superlink]\ndefault = "{CONNECTION}"\n\n'
            f"[superlink.{CONNECTION}]\naddress = {toml_string(self.host_and_port)}\n{tls}\n",
        )


def supernode_command(address: Address, config: str, key: Path | None = None) -> list[str]:
    """The command that starts fedbenefit's SuperNode.

    Parameters
    ----------
    address
        The SuperLink to connect to.
    config
        The node's settings, as JSON.
    key
        The file with its private key, if the SuperLink has TLS.

    Returns
    -------
    list of str
        The program and its arguments.
    """
    # With -P, a file in the working folder is never taken for a module.
    command = [sys.executable, "-P", "-m", "fedbenefit.flower.supernode"]
    command += ["--superlink", address.host_and_port, "--config", config]
    if address.ca:
        command += ["--ca", str(address.ca)]
    if key:
        command += ["--key", str(key)]
    return command


def environment(home: Path) -> dict[str, str]:
    """The environment of one of Flower's programs.

    Parameters
    ----------
    home
        The folder that stands in for ~/.flwr.

    Returns
    -------
    dict
        This process's variables, with Flower's telemetry, update check and installs turned off.
    """
    # Flower's programs start each other by name, and the environment may not be activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return {
        "FLWR_SUPEREXEC_TASK_POLL_INTERVAL": "0.25",
        **os.environ,
        **dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, [direct, LOOPBACK]))),
        "PATH": path,
        "PYTHONUNBUFFERED": "1",
        "FLWR_HOME": str(home),
        "FLWR_TELEMETRY_ENABLED": "0",
        "FLWR_DISABLE_UPDATE_CHECK": "1",
        "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
    }


def toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
