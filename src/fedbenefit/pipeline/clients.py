"""All that a stage knows of the clients: it can put a question to each.

A question is a function of one `ClientData` and a request. It runs where that client's rows are,
and only its result comes back.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from fedbenefit.core.findings import Finding
from fedbenefit.core.parallel import in_parallel
from fedbenefit.core.rows import Rows
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.dataset import Dataset
from fedbenefit.runtimes.client import TrainingClient
from fedbenefit.runtimes.protocol import States

if TYPE_CHECKING:
    import pandas as pd

    from fedbenefit.config.specs import DecisionConfig

Answer = TypeVar("Answer")
Requests = Mapping[str, Mapping[str, Any]]
"""By client: a question's keyword arguments."""
Ask = Callable[..., dict[str, Any]]
"""Puts a question to clients, as `Clients.ask` does."""
Contributors = Mapping[str, tuple[str, ...]]
"""Each contributor's clients. A large client is a contributor under its own name."""


def _absent(*_: object) -> NoReturn:
    raise NotImplementedError("This client does not hold its rows in that form.")


@dataclass
class ClientData:
    """One client's side. The grid asks for its encoded rows, and the decision for its table."""

    name: str
    split: Callable[[str], tuple[Rows, Rows]] = _absent
    """Its training and test rows, in the encoding of that name."""
    table: Callable[[], "pd.DataFrame"] = _absent
    min_cell: int = 0
    """Its operator's own minimum cell size."""
    states: dict[str, States] = field(default_factory=dict)
    """By encoding: what its methods keep between rounds. A node stores it between questions."""
    cache: dict[str, Any] = field(default_factory=dict)
    """Saves work between questions. No answer may depend on it."""

    def training_client(self, encoding: str) -> TrainingClient:
        if (key := f"training {encoding}") not in self.cache:
            states = self.states.setdefault(encoding, {})
            self.cache[key] = TrainingClient(self.name, self.split(encoding)[0], states)
        return self.cache[key]


class Clients(ABC):
    """The clients of one dataset."""

    dataset: str
    names: list[str]
    groups: dict[str, list[str]]
    encodings: Mapping[str, list[dict[str, Any]]]
    synthetic = False
    findings: Sequence[Finding] = ()
    dropped: Collection[str] = ()
    """The contributors that were lost or have declined. `sum` gives no total for them."""

    @abstractmethod
    def ask(self, question: Callable[..., Answer], requests: Requests) -> dict[str, Answer]:
        """The answer of each client that has a request, in the same order."""

    def ask_in_parallel(
        self, question: Callable[..., Answer], requests: Requests
    ) -> dict[str, Answer]:
        """For a question that is worth a process of its own."""
        return self.ask(question, requests)

    def sum(
        self, question: Callable[..., Answer], requests: Requests, contributors: Contributors
    ) -> dict[str, Answer]:
        """One total for each contributor that has a request. An answer is a dataclass of arrays."""
        totals: dict[str, Any] = {}
        owners = {client: name for name in requests for client in contributors[name]}
        answers = self.ask(question, {client: requests[name] for client, name in owners.items()})
        for client, answer in answers.items():
            if (name := owners[client]) in totals:
                parts = zip(vars(totals[name]).values(), vars(answer).values(), strict=True)
                answer = type(answer)(*(total + part for total, part in parts))
            totals[name] = answer
        return totals

    def level_names(self, members: Sequence[str], config: "DecisionConfig") -> dict[str, list[str]]:
        """By column, the levels that may be common in a group. Names cannot be summed."""
        return {}


class _InThisProcess(Clients):
    by_name: dict[str, ClientData]
    cores: int

    def ask(self, question: Callable[..., Answer], requests: Requests) -> dict[str, Answer]:
        return {name: question(self.by_name[name], **asked) for name, asked in requests.items()}

    def ask_in_parallel(
        self, question: Callable[..., Answer], requests: Requests
    ) -> dict[str, Answer]:
        calls = [partial(question, self.by_name[name], **asked) for name, asked in requests.items()]
        return dict(zip(requests, in_parallel(calls, self.cores), strict=True))


class LocalTables(_InThisProcess):
    """The clients of one table that has the column CLIENT."""

    def __init__(
        self,
        dataset: str,
        rows: "pd.DataFrame",
        *,
        cores: int = 1,
        synthetic: bool = False,
        findings: Sequence[Finding] = (),
    ) -> None:
        from fedbenefit.data.values import with_plain_labels

        rows = with_plain_labels(rows)
        self._rows, self.findings = rows, findings
        self.dataset, self.cores, self.synthetic = dataset, cores, synthetic
        places = rows.groupby(CLIENT, sort=False, observed=True).indices
        self.by_name = {
            str(c): ClientData(str(c), table=partial(rows.take, places[c])) for c in places
        }
        self.names = list(self.by_name)

    def level_names(self, members: Sequence[str], config: "DecisionConfig") -> dict[str, list[str]]:
        # Imported here, because training can do without pandas.
        from fedbenefit.data.facts import facts_of

        rows = self._rows[self._rows[CLIENT].isin(members)]
        return {
            name: facts_of(rows[name], kind, config.min_cell)["levels"]
            for name, kind in config.kinds.items()
            if kind == "category"
        }


class LocalClients(_InThisProcess):
    """Clients whose rows are all in this process, so nothing about them needs hiding."""

    def __init__(self, encoded: Mapping[str, Dataset], cores: int = 1) -> None:
        self.cores = cores
        self.encoded, first = encoded, next(iter(encoded.values()))
        self.dataset, self.names = first.name, list(first.train)
        self.groups, self.synthetic = first.groups, first.synthetic
        self.encodings = {name: data.encoding for name, data in encoded.items()}
        self.by_name = {name: ClientData(name, partial(self._split, name)) for name in self.names}

    def _split(self, client: str, encoding: str) -> tuple[Rows, Rows]:
        return self.encoded[encoding].train[client], self.encoded[encoding].test[client]
