"""`flower node --dry-run`: the messages that a site would send, made as in a real run."""

from collections.abc import Iterator
from dataclasses import replace

from fedbenefit.core.rows import width_of
from fedbenefit.data.inputs import decision_config
from fedbenefit.decision.federation.disclosure import MIN_MEMBERS, merged_encoding
from fedbenefit.decision.results import sent_fields
from fedbenefit.decision.validation.records import MIN_POOLED
from fedbenefit.flower import deciding
from fedbenefit.flower.decision import settled
from fedbenefit.flower.jobs import Decide
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_file import OwnFile
from fedbenefit.flower.sent import as_json
from fedbenefit.pipeline import federate
from fedbenefit.pipeline.clients import ClientData

_INTERCEPT = (
    "With them go sums for the intercept, among which are its rows and its outcomes' total."
)


def preview(node: NodeConfig) -> Iterator[str]:
    """Describe what `flower decide` would get from a node.

    Parameters
    ----------
    node
        The node's settings. Its reading options stand in for the server's.

    Yields
    ------
    str
        The lines to print.
    """
    # As if the server had asked with these options, but for those that it may not set.
    flags = node.options
    own = {key: flags.get(key) for key in ("extra_headers", "weight", "time", "names")}
    node = replace(node, options=own)
    yield f"Nothing is sent now. With a minimum cell size of {node.cell}, this would leave:"
    yield f"\n1. The name {node.client!r}, and the version of fedbenefit."
    file = OwnFile(node, flags)
    survey = deciding.survey_of(node, file, file.read().table, node.cell)
    yield "\n2. The columns' names and types:"
    yield from (f"   {key}: {as_json(value)}" for key, value in survey.items())
    task = Decide(flags=flags, keys={"decision": {"min_cell": node.cell}}, objectives={}, out="")
    config = decision_config(settled(task, {node.client: survey}, lambda text: None), "data")
    rows = file.read_for(config).rows
    summary = federate.summary(ClientData(node.client, table=lambda: rows), config)
    yield "\n3. The counts, levels and scales that are not too small to give:"
    yield f"   rows: {as_json(summary.n)}, positive: {as_json(summary.positives)}"
    yield from (f"   {name}: {as_json(facts)}" for name, facts in summary.columns.items())
    if summary.outcome:
        yield f"   the outcome: {as_json(summary.outcome)}"
    yield f"   its minimum cell size: {summary.min_cell}"
    if summary.contributes:
        width = width_of(merged_encoding({node.client: summary}, config.kinds))
        yield (
            "\n4. In each round of training, for each shared model, sums over all rows: a loss, a "
            f"gradient of about {width} numbers, and a Hessian of that size squared. They have no "
            f"entry for a level or bin under the cell size. {_INTERCEPT}"
        )
        yield (
            "   Once, for pairs of two columns' levels: how far the outcomes there differ from the "
            "site's own additive model (a score), and its variance. Small cells do not count."
        )
    else:
        yield (
            "\n4. No sums of its own, as the site has too few rows. In a group of "
            f"{MIN_MEMBERS} or more such sites: a public key, and masked sums, of which the server "
            "can read only the group's total. They are counts of its people by outcome, level and "
            "bin, each number's sum and sum of squares, and in each round of training a loss, a "
            f"gradient and a Hessian. {_INTERCEPT} If the model has pairs of two columns, the "
            "counts are also by both columns' levels."
        )
    if node.private or summary.n is None:
        yield "\n5. Nothing of its answer: the server sees the verdict 'withheld'."
    else:
        names = ", ".join(sent_fields())
        yield f"\n5. Of its answer, with estimates rounded: {names}. --private keeps these here."
        yield (
            "   For the other sites' expected gains: a rounded z of how well their model predicts "
            "here, and a rounded estimate of how far to trust it over the site's own (β). If it "
            "is among the largest sites, also its mean gains on small samples (a learning curve)."
        )
        yield (
            f"   With {max(node.cell, MIN_POOLED)} people or more in its rarer class: their "
            "number, and how the other sites' model does here (AUC or R², and calibration)."
        )
