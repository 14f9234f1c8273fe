"""A node's side of the rounds of sums: its own if it is large, or else its share of a group's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fedbenefit.core.errors import Refusal
from fedbenefit.core.parallel import one_thread
from fedbenefit.core.rows import width_of
from fedbenefit.decision.federation.disclosure import MIN_MEMBERS
from fedbenefit.flower import keys, limits, masking
from fedbenefit.flower.absent import Declined
from fedbenefit.flower.history import admit_group
from fedbenefit.flower.masking import Share
from fedbenefit.flower.memory import RunMemory
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.own_rows import Flags, own_rows
from fedbenefit.flower.wire import digest
from fedbenefit.pipeline import federate, groups, interactions
from fedbenefit.pipeline.clients import ClientData

# In the order in which a group is asked. A member wants the totals of all earlier ones.
_COUNTING = {
    question.__name__: question
    for question in (
        groups.member_count,
        groups.group_size,
        groups.column_counts,
        groups.column_moments,
        groups.group_counts,
        interactions.group_pair_counts,
    )
}
QUESTIONS = {
    **_COUNTING,
    "pair_scores": interactions.pair_scores,
    "local_statistics": federate.local_statistics,
}
TOTALS = {
    "size": "group_size",
    "columns": "column_counts",
    "counts": "group_counts",
    "pair_counts": "group_pair_counts",
}
"""The arguments that are totals of earlier questions. A member adds those up by itself."""
CHECKED = ("member_count", *TOTALS.values())
"""The questions whose shares go back to the members."""


@dataclass(frozen=True)
class MaskKey:
    """A member's public key for one run."""

    public_key: str
    signature: str
    """By the node's own key. It is empty without TLS."""


def mask_key(node: NodeConfig, run: str) -> MaskKey:
    """Question: the key from which the other members derive their masks with this one."""
    memory = RunMemory.load(node, run)
    memory.private_key = memory.private_key or masking.new_private_key()
    memory.save(node)
    public = masking.public_key_of(memory.private_key)
    signature = keys.sign(Path(node.key), _signed(run, node.client, public)) if node.key else b""
    return MaskKey(public, signature.hex())


@one_thread()
def sums(
    node: NodeConfig,
    question: str,
    flags: Flags,
    run: str,
    round: int,
    group: Mapping[str, MaskKey] | None = None,
    shares: Mapping[str, Mapping[str, Share]] | None = None,
    **request: Any,
) -> Any:
    """Answer one of `QUESTIONS`.

    Parameters
    ----------
    node
        The node's settings.
    question
        The question's name.
    flags
        How to read the file.
    run, round
        Which run, and which of its rounds. No two questions share both.
    group
        Each member's key, if the answer is to be masked.
    shares
        By earlier question and member, what the group sent.
    **request
        The question's own arguments.

    Returns
    -------
    A large site's sums, a member's `Share`, or `Declined`.
    """
    memory, rows = RunMemory.load(node, run), own_rows(node, flags, request["config"])
    # Neither a large site nor a member takes the server's word for a group's counts.
    request |= dict.fromkeys(TOTALS.keys() & request.keys())
    context = digest([run, round, question, flags, group, sorted(request.items())])
    memory.start_round(round, [context, rows.name])
    memory.fix("its group", group)
    if "encoding" in request:
        limits.check_encoding(request["encoding"], request["config"].kinds)
        memory.fix("the encoding", request["encoding"])
    if pairs := request.get("pairs"):
        limits.check_pairs(pairs, request["encoding"])
    if pairs or "n_cuts" in request:
        # The cells of two sets of cuts could differ by one row.
        memory.fix("the cuts of the pairs", pairs.n_cuts if pairs else request["n_cuts"])

    if group:
        if question == "pair_scores":
            raise Refusal("only a large site sends scores of pairs.")
        if not memory.private_key:
            return Declined("has lost its key for this run")
        member = _member(node, memory, group, request["config"].min_cell)
        request |= _checked_totals(member, question, flags, shares or {}, request)
    elif question in _COUNTING or not _is_large(rows.client, request):
        raise Refusal("it has too few rows to send sums of them, unless they are masked.")
    if not admit_group(node, rows.name, list(group or [node.client])):
        return Declined(
            "has sent sums of these rows in other company before, and the difference would reveal "
            "a site's part. Its operator can agree with --allow-new-group"
        )
    if "point" in request and (reason := _against_point(rows.client, request, bool(group))):
        return Declined(reason)

    memory.save(node)
    answer = QUESTIONS[question](rows.client, **request)
    return member.share(answer, context, _subject(question, flags, request)) if group else answer


def _is_large(client: ClientData, request: Mapping[str, Any]) -> bool:
    if (key := f"is large at {request['config'].min_cell}") not in client.cache:
        client.cache[key] = federate.summary(client, request["config"]).contributes
    return client.cache[key]


def _member(
    node: NodeConfig, memory: RunMemory, group: Mapping[str, MaskKey], min_cell: int
) -> masking.Member:
    public_keys = {name: key.public_key for name, key in group.items()}
    if public_keys.get(node.client) != masking.public_key_of(memory.private_key):
        raise Refusal("the server's list of its group lacks its own key.")
    if len(set(public_keys.values())) < max(len(group), MIN_MEMBERS):
        raise Refusal(f"a group needs {MIN_MEMBERS} members with a key each.")
    if min_cell < node.cell:
        raise Refusal(f"its group must keep to its minimum cell size of {node.cell}.")
    for name in sorted(group.keys() - {node.client}) if node.peers else ():
        if name not in node.peers:
            raise Refusal(f"its operator's --peers has no key of {name!r}, which is in its group.")
        content = _signed(memory.run, name, public_keys[name])
        if not keys.is_signed(node.peers[name], content, bytes.fromhex(group[name].signature)):
            raise Refusal(f"the key that it got for {name!r} is not signed by the one in --peers.")
    return masking.Member(node.client, memory.private_key, public_keys)


def _checked_totals(
    member: masking.Member,
    question: str,
    flags: Flags,
    shares: Mapping[str, Mapping[str, Share]],
    request: Mapping[str, Any],
) -> dict[str, Any]:
    """The totals that the question takes. The group must have passed each rule so far."""

    def total(earlier: str) -> Any:
        return member.verified_total(shares.get(earlier, {}), _subject(earlier, flags, request))

    min_cell, width = request["config"].min_cell, width_of(request.get("encoding", []))
    if question != "member_count" and not (
        total("member_count").is_enough()
        and (question == "group_size" or total("group_size").is_enough(min_cell, width))
    ):
        raise Refusal("its group is too small to send sums.")
    return {name: total(earlier) for name, earlier in TOTALS.items() if name in request}


def _subject(question: str, flags: Flags, request: Mapping[str, Any]) -> str:
    """Counts hold only for the rows and the inputs that were counted."""
    depends_on = {"group_counts": ["encoding"], "group_pair_counts": ["encoding", "pairs"]}
    inputs = [request.get(name) for name in depends_on.get(question, ())]
    return digest([question, flags, request["config"], request["family"], inputs])


def _against_point(client: ClientData, request: Mapping[str, Any], is_member: bool) -> str:
    """Why the node takes no sums at these weights, if it does not."""
    coefficients, encoding = request["point"][0], request["encoding"]
    if len(coefficients) > limits.MAX_MODELS:
        raise Refusal(f"the server asked about more than {limits.MAX_MODELS} models at once.")
    bound = limits.MAX_MEMBER_NORM if is_member else limits.MAX_NORM
    if not limits.weight_norm(coefficients, encoding) <= bound:
        return "was asked for sums at weights so large that they could single out a row"
    if is_member:  # A few rows are all that it has.
        return ""
    own = interactions.contribution_of(client, request["config"], request["family"], encoding, None)
    objective = own.objective(request.get("pairs"))
    if limits.share_of_few(*objective.information(coefficients)) > limits.MAX_SHARE:
        return "was asked for sums at weights at which a few rows dominate"
    return ""


def _signed(run: str, name: str, public_key: str) -> bytes:
    return json.dumps(["fedbenefit mask key", run, name, public_key]).encode()
