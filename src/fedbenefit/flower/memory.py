"""What a node remembers of its runs and its budget. It is on disk, to outlast a restart."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from fedbenefit.core.errors import Refusal
from fedbenefit.core.files import read_json, write_json
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.wire import digest

_RUNS_KEPT = 8
_DAY = 24 * 3600


def folder_of(node: NodeConfig) -> Path:
    """For the node's owner only, since it holds keys and hashes of the rows."""
    folder = Path(node.state) if node.state else Path(node.folder, ".memory")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@dataclass
class RunMemory:
    """One run at one node. Save it before a reply leaves."""

    run: str
    private_key: str = ""
    """For this run's masks, and no other's."""
    round: int = 0
    """The last round of sums."""
    fixed: dict[str, str] = field(default_factory=dict)
    """Digests of what the server may not change during the run."""
    withholds: bool = False
    """Whether the site's answer would single out a few people."""

    @classmethod
    def load(cls, node: NodeConfig, run: str) -> Self:
        file = _run_file(node, run)
        return cls(**read_json(file)) if file.exists() else cls(run)

    def save(self, node: NodeConfig) -> None:
        write_json(_run_file(node, self.run), asdict(self))
        forget_old_runs(folder_of(node).glob("run-*.json"))

    def fix(self, what: str, value: Any) -> None:
        """Remember a value, or refuse it if it is not the one that is remembered."""
        if self.fixed.setdefault(what, own := digest(value)) != own:
            raise Refusal(f"the server changed {what} during the run.")

    def start_round(self, number: int, question: Any) -> None:
        """A round has one question, and so a mask hides one answer."""
        if number < self.round:
            raise Refusal(f"the server went back to round {number}.")
        if number > self.round:
            self.fixed.pop(f"the question of round {self.round}", None)
        self.round = number
        self.fix(f"the question of round {number}", question)


def forget_old_runs(files: Iterable[Path]) -> None:
    """Keep the latest runs' files. A node is not told when a run ends, and a few may overlap."""
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns)[:-_RUNS_KEPT]:
        file.unlink()


def spend_round(node: NodeConfig, question: Any) -> None:
    """Count a question against the day's budget. One that it has had already reveals no more."""
    file, now = folder_of(node) / "budget.json", time.time()
    times = read_json(file)["times"] if file.exists() else {}
    times = {key: when for key, when in times.items() if now - when < _DAY}
    if (key := digest(question)) in times:
        return
    if len(times) >= node.max_rounds:
        raise Refusal(
            f"it has answered {node.max_rounds} questions in 24 hours, which is its budget. Run "
            "again later, or ask its operator to raise --max-rounds."
        )
    write_json(file, {"times": times | {key: now}})


def _run_file(node: NodeConfig, run: str) -> Path:
    return folder_of(node) / f"run-{digest(run)[:32]}.json"
