"""`runtime: flower`: a SuperLink and one SuperNode per client, on loopback, for one call."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fedbenefit.core.errors import UserError, require_extra
from fedbenefit.core.rows import Rows
from fedbenefit.flower.jobs import Job, Train, WaitPolicy
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.processes import LoggedProcess, Processes, free_ports, is_listening
from fedbenefit.flower.programs import CONNECTED, LOOPBACK, Address, supernode_command
from fedbenefit.flower.submit import submit
from fedbenefit.flower.wire import pack
from fedbenefit.runtimes.protocol import States, Training

_START_SECONDS = 300


class Managed:
    """Takes the place of `InProcess`, and starts and stops Flower's processes itself.

    Parameters
    ----------
    clients
        Each client's training rows, by its name.
    """

    def __init__(self, clients: Mapping[str, Rows]) -> None:
        require_extra("flwr", "flower", "`runtime: flower`")
        self.clients = clients
        self.link: LoggedProcess | None = None
        self.nodes: dict[str, LoggedProcess] = {}

    def run(
        self, trainings: Sequence[Training], states: Mapping[str, States] | None = None
    ) -> list[np.ndarray]:
        """Train on these clients.

        Parameters
        ----------
        trainings
            They advance side by side, in one Flower run.
        states
            By client. Each gains what its node kept, if a method has personal weights.

        Returns
        -------
        list of ndarray
            For each training, the weights after each round. See `runtimes.server.run_rounds`.
        """
        names = list(dict.fromkeys(name for training in trainings for name in training.clients))
        # With too many nodes at work on a core, they miss Flower's heartbeats.
        max_concurrent = max(4, 2 * _cores())
        job = Job(
            clients=names,
            task=Train(trainings=list(trainings), width=self.clients[names[0]].inputs.width),
            cwd=str(Path.cwd()),
            policy=WaitPolicy(
                connect_timeout=_START_SECONDS + 30 * len(names), max_concurrent=max_concurrent
            ),
        )
        with Processes() as processes:
            address = self._start(processes, names, {t.method for t in trainings}, max_concurrent)
            try:
                histories, kept = submit(job, address, processes, check=self._check)
            except UserError as error:
                # These nodes are the user's own, so what they keep from a server may be shown.
                for name, node in self.nodes.items():
                    if str(error).startswith(f"Client {name!r}"):
                        raise UserError(f"{error}\nIts log ends:\n{node.log_tail()}") from None
                raise
        for name, own in (states or {}).items():
            own.update(kept.get(name, {}))
        return histories

    def _start(
        self, processes: Processes, names: Sequence[str], methods: set[str], max_concurrent: int
    ) -> Address:
        (port,) = free_ports(1)
        address = Address(f"{LOOPBACK}:{port}")
        self.nodes = {}
        self.link = processes.start(
            "link", ["flower-superlink", "--insecure", "--host", LOOPBACK, "--port", str(port)]
        )
        self._wait_until(partial(is_listening, port))
        for i, name in enumerate(names):
            if i >= max_concurrent:
                self._wait_until(
                    partial(self.nodes[names[i - max_concurrent]].log_contains, CONNECTED)
                )
            file = processes.folder / f"rows{i}.npz"
            file.write_bytes(pack(self.clients[name]))
            node = NodeConfig(client=name, data=str(file), encoded=True, methods=sorted(methods))
            command = supernode_command(address, node.to_json())
            self.nodes[name] = processes.start(f"node{i}", command)
        return address

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            self._check()
            if time.monotonic() > deadline:
                raise UserError(
                    f"Flower did not start in {_START_SECONDS} s. Run again when the machine is "
                    "less busy, or set `runtime: inprocess`."
                )
            time.sleep(0.1)

    def _check(self) -> None:
        if self.link and self.link.stopped:
            raise UserError(f"The SuperLink died. Run again. It said:\n{self.link.log_tail()}")
        for name, node in self.nodes.items():
            if node.stopped:
                raise UserError(
                    f"Client {name!r} lost its SuperNode, which ended with status "
                    f"{node.process.returncode}. If memory ran out, give the job more. Run again."
                )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
