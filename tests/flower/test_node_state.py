"""What a method keeps on a node that remembers nothing but its files, without a SuperLink."""

import json

import builders
import numpy as np
import pandas as pd
import pytest
from flower_page import EXAMPLE, write_federation
from flwr.supercore.task_identity import TaskIdentity

from fedbenefit.config.federation import read_federation
from fedbenefit.flower.comparison import RemoteClients, given_params
from fedbenefit.flower.messages import Reply, Request
from fedbenefit.flower.node_config import NodeConfig
from fedbenefit.flower.sent import LOG
from fedbenefit.flower.supernode import run_client_app
from fedbenefit.flower.table import load_rows
from fedbenefit.flower.wire import pack
from fedbenefit.pipeline.clients import ClientData
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.study import run_grid
from fedbenefit.runtimes.protocol import Payload

PARAMS = {"rounds": 3, "epochs": 1, "learning_rate": 0.2, "batch_size": 32, "optimizer": "sgd"}
SETTINGS = {
    "local_fair": {"use": "local"},
    "scaffold": {"params": PARAMS},
    "ditto": {"params": PARAMS | {"lambda": 0.1}},
    "finetune": {"params": PARAMS | {"finetune_epochs": 2}},
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    for name in ("_task_id", "_run_id", "_node_id"):
        monkeypatch.setattr(TaskIdentity, name, 1)
    keys = {"methods": ["local", *SETTINGS], "settings": SETTINGS, "seeds": [0]}
    return read_federation(write_federation(tmp_path, **keys)[0])


def node_of(folder, name):
    return NodeConfig(client=name, data=f"{folder / name}.csv", folder=str(folder / name))


def ask(folder, name, question, request):
    message = Request(question, pack(request)).to_message(node_id=1)
    home = folder / f"{name}-home"
    return Reply.from_message(run_client_app(message, node_of(folder, name), home))


def test_nodes_that_are_asked_twice_give_the_tables_of_one_process(study, tmp_path):
    def on_nodes(question, requests):
        for _ in range(2):
            replies = {c: ask(tmp_path, c, question.__name__, r) for c, r in requests.items()}
        assert not any(reply.refusal for reply in replies.values())
        return {name: reply.answer for name, reply in replies.items()}

    def client(name):
        rows = load_rows(node_of(tmp_path, name), study, "default")
        return ClientData(name, lambda encoding: rows, min_cell=10)

    def here(question, requests):
        return {
            name: question(clients[name], **{k: v for k, v in request.items() if k != "study"})
            for name, request in requests.items()
        }

    clients = {name: client(name) for name in EXAMPLE["clients"]}
    found, expected = (
        run_grid(Plan(study), RemoteClients(study, way), given_params(study))[0]["clients"]
        for way in (on_nodes, here)
    )
    pd.testing.assert_frame_equal(found, expected)
    assert found["accuracy"].min() > 0.6
    sent = [json.loads(line) for line in (tmp_path / "north" / LOG).read_text().splitlines()]
    replies = [
        r
        for s in sent
        if s["question"] == "train_round"
        for r in s["sent"].get("answer", {}).values()
    ]
    assert {key for reply in replies for key in reply["message"]} == {"change"}


def test_a_node_neither_hands_over_its_state_nor_goes_on_without_it(study, tmp_path):
    request = {"study": study.model_dump(mode="json", exclude_unset=True), "encoding": "default"}
    assert "stays with it" in ask(tmp_path, "north", "kept_states", request).refusal
    width = load_rows(node_of(tmp_path, "north"), study, "default")[0].inputs.width
    request |= {
        "trainings": [builders.training("ditto", ["north"], attribute=None)],
        "round": 1,
        "payloads": {0: Payload(np.zeros(width + 1, np.float32), {})},
    }
    assert "lost its state for ditto" in ask(tmp_path, "north", "train_round", request).refusal
