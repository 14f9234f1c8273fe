"""A node's side of the decision. It holds to its operator's rules, whatever the server asks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import Refusal, warn
from fedbenefit.core.findings import log_findings
from fedbenefit.core.parallel import one_thread
from fedbenefit.data.encoding import Encoding
from fedbenefit.data.table.kinds import units_of
from fedbenefit.data.table.reader import Reading
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.federation.disclosure import ClientSummary
from fedbenefit.decision.federation.statistics import Statistics
from fedbenefit.decision.results import WITHHELD, ClientResult
from fedbenefit.decision.stored import Decision
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile, study_of
from fedbenefit.pipeline import decide, federate
from fedbenefit.pipeline.clients import Client
from fedbenefit.report.terms import VERDICTS

Flags = Mapping[str, Any]
"""The options of the server's command that say how to read a file."""
_PENDING = ".pending.npz"
_READS = {"number": "number", "bins": "number", "category": "category"}


def survey(node: NodeConfig, flags: Flags, cell: int) -> dict[str, Any]:
    """Its columns' names and types, from which the server settles one type for each."""
    file, cell = OwnFile(node, flags), max(cell, node.cell)
    table = file.read().table
    log_findings(table.findings)
    kinds, attributes = file.columns(table)
    n, columns = len(table), {name: table.column(name) for name in kinds}
    for value in (value for value, occurs in file.named_values(1).items() if not occurs):
        warn(f"No row of this file has the value of {value}.")
    # The operator's own values are none of the server's business.
    own = any(node.options.get(key) for key in ("positive", "drop", "same"))
    return {
        "n": n if n >= cell else None,
        "kinds": kinds,
        "constant": [name for name, c in columns.items() if c.n_distinct(table.present(c)) < 2],
        "attributes": attributes,
        "reported": file.reported_groups(table),
        "lacks": file.lacking,
        "has": None if own else file.named_values(cell),
    }


def summary(node: NodeConfig, flags: Flags, config: DecisionConfig) -> ClientSummary:
    return federate.summary(_client(node, flags, config), config)


@one_thread()
def local_statistics(
    node: NodeConfig, flags: Flags, config: DecisionConfig, encoding: Encoding, **request: Any
) -> Statistics:
    client = _client(node, flags, config)
    if not federate.summary(client, config).contributes:
        raise Refusal("it has too few rows to send sums of them.")
    if any(_READS.get(e["kind"], "") != config.kinds.get(e["column"]) for e in encoding):
        raise Refusal("the server's encoding does not fit the columns that it summarised.")
    # A group's counts would take the place of its own.
    request["counts"] = None
    return federate.local_statistics(client, config, encoding=encoding, **request)


@one_thread()
def assessment(
    node: NodeConfig, flags: Flags, config: DecisionConfig, run: str, **request: Any
) -> Assessment:
    """The whole assessment waits on disk for the last message, in case the node restarts."""
    # Its operator may name a score that the other sites lack.
    own = replace(config, current_score=node.options.get("current_score") or config.current_score)
    assessed = decide.assessment(_client(node, flags, config), config=own, **request)
    Decision(run, {node.client: assessed}, "").save(Path(node.folder, _PENDING))
    return _disclosed(node, config, assessed)


def conclusion(
    node: NodeConfig, flags: Flags, config: DecisionConfig, run: str, borrowed: Borrowed, **_: Any
) -> Assessment:
    """Concludes from its own whole assessment, and writes the site's answer."""
    pending = Path(node.folder, _PENDING)
    if not pending.is_file() or (decision := Decision.load(pending)).dataset != run:
        raise Refusal("another run has asked it in between. Run one at a time.")
    concluded = decide.conclusion(Client(node.client), decision.clients[node.client], borrowed)
    file = OwnFile(node, flags)
    own = file.read_for(config)
    concluded = replace(concluded, findings=[*concluded.findings, *own.findings])
    if node.out:
        _publish(node, file, own, config, concluded)
    elif config.save_predictions:
        warn("The predictions are not saved, since this node has no --out.")
    pending.unlink()
    log_findings(each for each in concluded.findings if each not in own.table.findings)
    print(f"{node.client}: {concluded.result.text}", flush=True)
    return _disclosed(node, config, concluded)


def _publish(
    node: NodeConfig, file: OwnFile, own: Reading, config: DecisionConfig, found: Assessment
) -> None:
    # Imported here, because only the last message needs the pages.
    from fedbenefit.pipeline.publish import publish_site

    attributes = list(config.attributes)
    study = study_of(file.merged, attributes, config.kinds, config.reported_groups)
    study["decision"] = {"attribute_at_decision": config.attribute_at_decision}
    reading = own.options.model_dump(include={"missing", "missing_by_column", "same", "decimal"})
    reading["units"] = units_of(own.table, config.kinds)
    decision = Decision("data", {node.client: found}, "")
    publish_site(decision, study, reading | {"attributes": attributes}, Path(node.out))


def _disclosed(node: NodeConfig, config: DecisionConfig, assessed: Assessment) -> Assessment:
    """The site's own sentences stay here, since they can name a small group."""
    result = assessed.result
    if node.private or (result.n or 0) < max(node.cell, config.min_cell):
        withheld = ClientResult(
            client=result.client,
            fairness=result.fairness,
            limit=result.limit,
            measure=result.measure,
            margin=result.margin,
            contributed=result.contributed,
            verdict=WITHHELD,
            obstacle=WITHHELD,
            text="Withheld. The site keeps its answer to itself.",
        )
        return Assessment(withheld)
    text = ""
    if result.verdict:
        text = f"{VERDICTS[result.verdict].words}. The site's own page gives the reasons."
    sent = replace(result.as_sent(), text=text)
    validation = assessed.validation.as_sent(max(node.cell, config.min_cell))
    return Assessment(sent, shared=assessed.shared, validation=validation)


def _client(node: NodeConfig, flags: Flags, config: DecisionConfig) -> Client:
    rows = OwnFile(node, flags).read_for(config).rows
    return Client(node.client, table=lambda: rows, min_cell=node.cell)
