"""A node's side of the decision. It holds to its operator's rules, whatever the server asks."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fedbenefit.config.loading import validate
from fedbenefit.config.specs import DecisionConfig
from fedbenefit.core.errors import Refusal, warn
from fedbenefit.core.findings import log_findings
from fedbenefit.core.parallel import one_thread
from fedbenefit.data.table import naming
from fedbenefit.data.table.kinds import units_of
from fedbenefit.data.table.reader import Reading
from fedbenefit.data.table.table import Table
from fedbenefit.decision.assessment import Assessment
from fedbenefit.decision.borrowing import Borrowed
from fedbenefit.decision.federation.disclosure import ClientSummary
from fedbenefit.decision.outcome import persons_of
from fedbenefit.decision.results import WITHHELD, ClientResult
from fedbenefit.decision.stored import Decision
from fedbenefit.flower import sums
from fedbenefit.flower.absent import Declined
from fedbenefit.flower.draft import study_of
from fedbenefit.flower.history import Fingerprint, admit_rows
from fedbenefit.flower.limits import check_model, singles_out
from fedbenefit.flower.memory import RunMemory, spend_round
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile
from fedbenefit.flower.own_rows import Flags, own_rows
from fedbenefit.pipeline import decide, federate
from fedbenefit.pipeline.checked import checked_rows
from fedbenefit.pipeline.clients import ClientData
from fedbenefit.report.terms import VERDICTS

_PENDING = ".pending.npz"
# They say nothing of the rows that the node is asked about.
_NOT_OF_THE_QUESTION = ("run", "round", "group", "shares")


def answer(node: NodeConfig, question: str, request: Mapping[str, Any]) -> Any:
    """Answer a question of the decision, if the node's budget allows for it."""
    asked = sorted(item for item in request.items() if item[0] not in _NOT_OF_THE_QUESTION)
    spend_round(node, [question, asked])
    if question in sums.QUESTIONS:
        found = sums.sums(node, question, **request)
        if isinstance(found, Declined):
            warn(f"This site sent no sums: it {found.reason}.")
        return found
    others: list[Callable] = [survey, summary, sums.mask_key, assessment, conclusion]
    return {each.__name__: each for each in others}[question](node, **request)


def survey(node: NodeConfig, flags: Flags, cell: int) -> dict[str, Any]:
    """Its columns' names and types, from which the server settles one type for each."""
    file = OwnFile(node, flags)
    reading = file.read()
    admit_rows(node, Fingerprint.of(node, reading, with_values=False))
    return survey_of(node, file, reading.table, max(cell, node.cell))


def survey_of(node: NodeConfig, file: OwnFile, table: Table, cell: int) -> dict[str, Any]:
    """The answer to `survey`, which the node does not remember."""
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


def summary(node: NodeConfig, flags: Flags, config: DecisionConfig, run: str) -> ClientSummary:
    return federate.summary(own_rows(node, flags, config).client, config)


@one_thread()
def assessment(
    node: NodeConfig, flags: Flags, config: DecisionConfig, run: str, **request: Any
) -> Assessment:
    """The whole assessment waits on disk for the last message, in case the node restarts."""
    client, memory = own_rows(node, flags, config).client, RunMemory.load(node, run)
    memory.fix("the models to test", [flags, config, sorted(request.items())])
    rows = checked_rows(client, config)[0]
    for model in filter(None, (request["federation"], request["without_largest"])):
        check_model(model.encoding, config.kinds)
        memory.withholds |= singles_out(model.raw_predictions(rows), persons_of(rows))
    memory.private_key = ""  # The sums are over, and nobody is to unmask them later.
    memory.save(node)
    # Its operator may name a score that the other sites lack.
    own = replace(config, current_score=node.options.get("current_score") or config.current_score)
    assessed = decide.assessment(client, config=own, **request)
    Decision(run, {node.client: assessed}, "").save(Path(node.folder, _PENDING))
    return _disclosed(node, config, assessed, memory)


def conclusion(
    node: NodeConfig,
    flags: Flags,
    config: DecisionConfig,
    run: str,
    borrowed: Borrowed,
    pages: Mapping[str, Any] | None = None,
    **_: Any,
) -> Assessment:
    """Concludes from its own whole assessment, and writes the site's answer."""
    pending = Path(node.folder, _PENDING)
    if not pending.is_file() or (decision := Decision.load(pending)).dataset != run:
        raise Refusal("another run has asked it in between. Run one at a time.")
    concluded = decide.conclusion(ClientData(node.client), decision.clients[node.client], borrowed)
    rows = own_rows(node, flags, config)
    own = rows.reading
    concluded = replace(concluded, findings=[*concluded.findings, *own.findings])
    if node.out:
        _publish(node, rows.file, own, config, concluded, pages or {})
    elif config.save_predictions:
        warn("The predictions are not saved, since this node has no --out.")
    pending.unlink()
    log_findings(each for each in concluded.findings if each not in own.table.findings)
    print(f"{node.client}: {concluded.result.text}", flush=True)
    return _disclosed(node, config, concluded, RunMemory.load(node, run))


def _publish(
    node: NodeConfig,
    file: OwnFile,
    own: Reading,
    config: DecisionConfig,
    found: Assessment,
    pages: Mapping[str, Any],
) -> None:
    # Imported here, because only the last message needs the pages.
    from fedbenefit.pipeline.publish import publish_site

    attributes = list(config.attributes)
    study = study_of(file.merged, attributes, config.kinds, config.reported_groups)
    named = validate(study | {"pages": pages})
    for message in naming.unknown_groups(named, own.rows):
        warn(message)
    study["pages"] = naming.with_labels(pages, named, own.table)
    shown = ("attribute_at_decision", "miss_cost", "threshold")
    study["decision"] = {key: getattr(config, key) for key in shown}
    reading = own.options.model_dump(include={"missing", "missing_by_column", "same", "decimal"})
    reading["units"] = units_of(own.table, config.kinds)
    decision = Decision("data", {node.client: found}, "")
    publish_site(decision, study, reading | {"attributes": attributes}, Path(node.out))


def _disclosed(
    node: NodeConfig, config: DecisionConfig, assessed: Assessment, memory: RunMemory
) -> Assessment:
    """The site's own sentences stay here, since they can name a small group."""
    result = assessed.result
    if node.private or memory.withholds or (result.n or 0) < max(node.cell, config.min_cell):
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
