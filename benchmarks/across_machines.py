"""Time `flower decide` over TLS on loopback, and count the bytes that the nodes send and receive.

The sites are hospitals of the stroke trial: the three largest, and then small ones too. The nodes
are connected before the clock starts. The bytes include TLS and Flower's polling. The table goes
to results/benchmark_across_machines.csv.
"""

import argparse
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from fedbenefit.core.csvfiles import write_table
from fedbenefit.flower.processes import LoggedProcess, Processes, free_ports, is_listening
from fedbenefit.flower.programs import CONNECTED, LOOPBACK

ASKED = "--label OCCODE --positive 1,2 --sensitive SEX --limit none"
CERTIFY = """
openssl req -x509 -newkey rsa:3072 -nodes -subj /CN=CA -addext keyUsage=critical,keyCertSign \
  -keyout ca.key -out ca.crt
openssl req -x509 -newkey rsa:3072 -nodes -subj /CN=localhost -CA ca.crt -CAkey ca.key \
  -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1 \
  -keyout link.key -out link.crt
"""


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a loopback port, and counts their bytes."""

    daemon_threads = True

    def __init__(self, target: int) -> None:
        super().__init__((LOOPBACK, 0), socketserver.BaseRequestHandler)
        self.target = target
        self.sizes: dict[str, list[int]] = {"sent": [], "received": []}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with socket.create_connection((LOOPBACK, self.target)) as link:
            back = (link, request, "received")
            threading.Thread(target=self._copy, args=back, daemon=True).start()
            self._copy(request, link, "sent")

    def _copy(self, source: socket.socket, target: socket.socket, direction: str) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while content := source.recv(1 << 16):
                target.sendall(content)
                self.sizes[direction].append(len(content))
            target.shutdown(socket.SHUT_WR)


def hospitals(file: Path, count: int) -> dict[str, pd.DataFrame]:
    """The three largest. Of any further ones, two thirds have under 30 patients."""
    rows = pd.read_csv(file, dtype=str).query("OCCODE not in ('0', '9')")
    sizes = rows["HOSPNUM"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    n_small = 2 * max(count - 3, 0) // 3
    chosen = [*sizes.index[: count - n_small], *sizes[sizes < 30].index[:n_small]]
    unused = ["COUNTRY", "HOSPNUM", "ID14"]
    return {f"h{code}": rows[rows["HOSPNUM"] == code].drop(columns=unused) for code in chosen}


def measure(sites: dict[str, pd.DataFrame], source: Path | None, repeats: int) -> dict[str, float]:
    """The medians of some decisions, by the fedbenefit in `source` or else by this one."""
    program = [sys.executable, "-m", "fedbenefit", "flower"]
    if source:
        program = ["env", f"PYTHONPATH={source.resolve()}", *program]
    with tempfile.TemporaryDirectory() as name, Processes() as processes:
        folder, (port,) = Path(name), free_ports(1)
        ca = ["--ca", str(folder / "ca.crt")]
        server = ["--superlink", f"{LOOPBACK}:{port}", *ca]

        def run(*command: str) -> None:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stdout + done.stderr)

        run("sh", "-ec", CERTIFY)
        tls = [*ca, "--cert", str(folder / "link.crt"), "--key", str(folder / "link.key")]
        link = processes.start("link", [*program, "link", "--port", str(port), *tls])
        _wait(link, lambda: is_listening(port))
        with Relay(port) as relay:
            for site, rows in sites.items():
                file, key = folder / f"{site}.csv", str(folder / f"{site}.key")
                rows.to_csv(file, index=False)
                run("ssh-keygen", "-q", "-t", "ecdsa", "-b", "384", "-N", "", "-f", key)
                run(*program, "admit", f"{key}.pub", *server)
                command = [*program, "node", str(file), "--client", site, "--key", key, *ca]
                command += ["--superlink", f"{LOOPBACK}:{relay.server_address[1]}"]
                node = processes.start(site, [*command, "--out", str(folder / site)])
                _wait(node, lambda node=node: node.log_contains(CONNECTED))
            command = [*program, "decide", "--clients", ",".join(sites), *ASKED.split(), *server]
            found = [_timed(lambda: run(*command, "--out=answer"), relay) for _ in range(repeats)]
            relay.shutdown()
        log = folder / next(iter(sites)) / "sent.jsonl"
        lines = log.read_text(encoding="utf-8").splitlines()
        rounds = sum('"question": "hello"' not in line for line in lines) / repeats
        return {**pd.DataFrame(found).median().to_dict(), "rounds_of_largest": rounds}


def _timed(decide: Callable[[], None], relay: Relay) -> dict[str, float]:
    time.sleep(10)  # Real nodes have long been idle, and so look for messages seldom.
    before = {direction: len(sizes) for direction, sizes in relay.sizes.items()}
    start = time.monotonic()
    decide()
    found = {"seconds": time.monotonic() - start, "load": os.getloadavg()[0]}
    for direction, sizes in relay.sizes.items():
        found[f"megabytes_{direction}"] = sum(sizes[before[direction] :]) / 1e6
    return found


def _wait(program: LoggedProcess, is_ready: Callable[..., bool]) -> None:
    while not is_ready():
        if program.stopped:
            sys.exit(program.log_tail())
        time.sleep(0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="stroke_trial.csv")
    parser.add_argument("--nodes", type=int, nargs="+", default=[3, 20])
    parser.add_argument(
        "--baseline", type=Path, metavar="SRC", help="another version's src/, for the first size"
    )
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    cases = [(count, None) for count in options.nodes]
    if options.baseline:
        cases.insert(0, (options.nodes[0], options.baseline))
    rows = []
    for count, source in cases:
        found = measure(hospitals(options.file, count), source, options.repeats)
        rows.append({"version": "baseline" if source else "this", "nodes": count, **found})
        print(rows[-1], flush=True)
    write_table(pd.DataFrame(rows).round(2), Path("results/benchmark_across_machines.csv"))
    if options.baseline:
        print(f"This version takes {rows[1]['seconds'] / rows[0]['seconds']:.2f} of the time.")


if __name__ == "__main__":
    main()
