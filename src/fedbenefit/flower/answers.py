"""Everything that a node answers. What these questions return is all that leaves it."""

import functools
import importlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fedbenefit.config.specs import RunSpec
from fedbenefit.core.errors import Refusal
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.wire import unpack
from fedbenefit.methods.registry import BUILT_IN
from fedbenefit.pipeline.clients import ClientData
from fedbenefit.runtimes.protocol import States, Training
from fedbenefit.training.runs import Run

# Those of training, with the stage that holds each. A node imports only what it is asked for.
QUESTIONS = {
    "description": "describe",
    "introduce": "train",
    "train_round": "train",
    "kept_states": "train",
    "count": "score",
}


def answer(
    node: NodeConfig, question: str, packed: bytes, states: dict[str, States] | None = None
) -> Any:
    """`states` is what the node's methods keep between questions. It is updated in place."""
    if question not in QUESTIONS:
        from fedbenefit.flower import deciding

        return deciding.answer(node, question, unpack(packed))
    if node.decide_only:
        raise Refusal("it was started with --decide-only, and answers only `flower decide`.")
    if node.private:
        raise Refusal("it keeps its answer to itself, which only `flower decide` allows for.")
    stage = importlib.import_module(f"fedbenefit.pipeline.{QUESTIONS[question]}")
    request = unpack(packed)
    for reference in _references(request):
        if reference not in BUILT_IN and reference not in node.methods:
            raise Refusal(
                f"it may not run the method {reference!r}. If its operator trusts that code, they "
                "can name it with `--allow-method`."
            )
    seeded = any(t.params.get("noise") == "seeded" for t in request.get("trainings", ()))
    if seeded and not node.encoded:
        raise Refusal("the server can undo `noise: seeded`, which is for simulations. Remove it.")
    if request.get("in_full"):
        raise Refusal("it gives no figures about its labels.")
    if question == "kept_states" and not node.encoded:
        raise Refusal("what its methods keep between rounds stays with it.")
    client = _client_data(node, request.pop("study", None))
    if states is not None:
        client.states = states
    return getattr(stage, question)(client, **request)


def _client_data(node: NodeConfig, study: Mapping[str, Any] | None) -> ClientData:
    if node.encoded:
        rows = unpack(Path(node.data).read_bytes())
        return ClientData(node.client, lambda encoding: (rows, rows.take(slice(0))))
    if study is None:
        raise Refusal("it holds a table, and the server sent no schema to encode it with.")
    # Imported here, because a node with encoded rows can do without pandas.
    from fedbenefit.config.federation import Federation
    from fedbenefit.flower.table import load_rows

    split = functools.partial(load_rows, node, Federation.model_validate(study))
    return ClientData(node.client, functools.cache(split), min_cell=node.cell)


def _references(value: Any) -> Iterator[str]:
    """The methods that a request names, wherever it names them."""
    if isinstance(value, Training):
        yield value.method
    elif isinstance(value, RunSpec):
        yield value.use
    elif isinstance(value, Run):
        yield from _references(vars(value))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _references(item)
