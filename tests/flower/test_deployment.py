"""`fedbenefit flower`, with TLS and node keys, by the very commands of docs/deployment.md."""

import os
import shutil
import subprocess
import sysconfig
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from flower_nodes import decided, two_large_and_six_tiny
from flower_page import EXAMPLE, STEPS, write_federation

import fedbenefit
from fedbenefit.config.federation import read_federation
from fedbenefit.core.csvfiles import read_table, write_table
from fedbenefit.core.files import write_text
from fedbenefit.core.splits import Holdout
from fedbenefit.data.columns import CLIENT
from fedbenefit.data.dataset import Dataset
from fedbenefit.data.prepare import to_rows
from fedbenefit.flower.comparison import given_params
from fedbenefit.flower.processes import free_ports, is_listening
from fedbenefit.flower.programs import CONNECTED, CONNECTION, PYPROJECT, Address, environment
from fedbenefit.pipeline.clients import LocalClients
from fedbenefit.pipeline.describe import describe, objectives_of
from fedbenefit.pipeline.plan import Plan
from fedbenefit.pipeline.score import score
from fedbenefit.pipeline.train import train

pytestmark = pytest.mark.skipif(
    not (shutil.which("openssl") and shutil.which("ssh-keygen")),
    reason="needs openssl and ssh-keygen",
)
CERTIFY, LINK, MAKE_KEY, ADMIT, NODE, RUN = STEPS
NODE = NODE.strip() + " --out $CLIENT-answer"
CLIENTS = EXAMPLE["clients"][:2]
CHANGES = {
    "clients": CLIENTS,
    "seeds": [0, 1],
    "objectives": {"south": "region"},
    "methods": [*EXAMPLE["methods"], "personal_fair", "personal_fair_alone"],
    "federations": ["mixed", "cluster", "random"],
    "encoding": {"default": EXAMPLE["encoding"], "onehot": EXAMPLE["encoding"][1:]},
    "settings": {
        "fedavg": {"params": {"rounds": 1}},
        "puffle": {"params": {"rounds": 1}},
        "personal_fair": {
            "encoding": "onehot",
            "params": {**EXAMPLE["settings"]["fedavg"]["params"], "rounds": 1},
        },
    },
}
# Run on a node, it would leave a mark. On the server it asks each node once, and notes the replies.
FOREIGN = """
from pathlib import Path
from flwr.app import Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp

client = ClientApp()
server = ServerApp()

@client.query()
def query(message, context):
    Path({mark!r}).touch()
    return Message(RecordDict(), reply_to=message)

@server.main()
def main(grid, context):
    asked = [Message(RecordDict(), node, "query") for node in grid.get_node_ids()]
    replies = grid.send_and_receive(asked, timeout=120)
    Path({replies!r}).write_text("\\n".join(r.error.reason for r in replies if r.has_error()))
"""


class Machines:
    """The server and its clients, all in one folder and on loopback."""

    def __init__(self, folder):
        self.folder, (self.port,) = folder, free_ports(1)
        self.file, self.people = write_federation(folder, **CHANGES)
        self.started, self.nodes = [], {}

    def start(self, step, client=""):
        own = {"HOST": "127.0.0.1", "LISTEN": "127.0.0.1", "PORT": str(self.port), "CLIENT": client}
        own["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        own["FLWR_HOME"] = str(self.folder / "flwr")
        log = self.folder / f"{len(self.started)}.log"
        with log.open("w") as stream:
            process = psutil.Popen(
                ["bash", "-ec", step.strip()],
                cwd=self.folder,
                env=os.environ | own,
                stdout=stream,
                stderr=subprocess.STDOUT,
            )
        process.log = log
        self.started.append(process)
        return process

    def do(self, step, client="", status=0):
        process = self.start(step, client)
        assert process.wait(600) == status, process.log.read_text()
        return process.log.read_text()

    def hear(self, process, words):
        wait_until(lambda: words in process.log.read_text(), process)

    def stop(self, processes):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.log.read_text()
        time.sleep(0.1)


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    machines = Machines(tmp_path_factory.mktemp("a federation"))
    try:
        machines.do(CERTIFY)
        wait_until(lambda: is_listening(machines.port), machines.start(LINK))
        for client in CLIENTS:
            machines.do(MAKE_KEY, client)
            machines.do(ADMIT, client)
            machines.nodes[client] = machines.start(NODE, client)
        for client in CLIENTS:
            machines.hear(machines.nodes[client], CONNECTED)
        yield machines
    finally:
        machines.stop(machines.started)


def encoded(machines, study, encoding):
    train, test = {}, {}
    attributes = [attribute.model_dump() for attribute in study.attributes]
    for client, table in machines.people.groupby(CLIENT):
        if client not in CLIENTS:
            continue
        rows, groups = to_rows(table, attributes, encoding)
        mask = Holdout(study.test_share, study.seed).mask(len(rows), client)
        train[client], test[client] = rows.take(~mask), rows.take(mask)
    return Dataset("data", train, test, groups, encoding)


def in_process(machines):
    """The same study, with all rows in one place."""
    study = read_federation(machines.file)
    sets = {name: encoded(machines, study, e) for name, e in study.encodings.items()}
    clients, plan = LocalClients(sets), Plan(study)
    for client in clients.by_name.values():
        client.min_cell = 10
    objectives = objectives_of(describe(clients, "config", study.table.objectives, None))
    runs = train(clients, list(plan.runs.values()), objectives, given_params(study), study.seeds)
    return score(clients, runs, objectives, [], plan.labels, study.verdicts.model_dump())


def test_a_foreign_bundle_is_refused_and_the_nodes_go_on(machines, tmp_path):
    app, mark, replies = tmp_path / "app", tmp_path / "mark", tmp_path / "replies"
    write_text(app / "foreign.py", FOREIGN.format(mark=str(mark), replies=str(replies)))
    # Under our own name and version.
    project = PYPROJECT.replace("fedbenefit.flower.server_app:app", "foreign:server")
    project = project.replace("fedbenefit.flower.client_app:app", "foreign:client")
    write_text(app / "pyproject.toml", project)
    Address(f"127.0.0.1:{machines.port}", machines.folder / "ca.crt").save(tmp_path)
    command = ["flwr", "run", str(app), CONNECTION, "--stream"]
    subprocess.run(command, env=environment(tmp_path), check=True, timeout=300)
    assert replies.read_text().count("it runs only fedbenefit's own app") == len(CLIENTS)
    assert not mark.exists()
    for node in machines.nodes.values():
        assert "is not fedbenefit's own app" in node.log.read_text()
        assert node.poll() is None
        family = [node, *node.children(recursive=True)]
        assert psutil.CONN_LISTEN not in {c.status for p in family for c in p.net_connections()}
    assert not list(machines.folder.glob("flwr/node-*/**/foreign.py"))


def test_the_tables_are_those_in_process_though_a_node_is_killed(machines, tmp_path):
    run = machines.start(RUN)
    machines.hear(run, "Reading")
    machines.stop([machines.nodes["south"]])
    assert run.poll() is None
    machines.nodes["south"] = machines.start(NODE, "south")
    assert run.wait(300) == 0, run.log.read_text()
    expected = in_process(machines)
    assert set(expected["benefit"].federation) == {"none", "mixed", "cluster", "random"}
    for name in ("benefit", "clients", "pooled", "runs"):
        write_table(expected[name], tmp_path / name)
        ours = read_table(machines.folder / "answer" / "tables" / f"{name}.csv")
        pd.testing.assert_frame_equal(ours, read_table(tmp_path / name), atol=1e-6)


def test_each_site_and_the_server_get_the_same_verdict(machines):
    machines.do(
        "fedbenefit flower decide --clients north,south --label approved --positive yes "
        "--sensitive sex --out decided --superlink 127.0.0.1:$PORT --ca ca.crt"
    )
    server = read_table(machines.folder / "decided" / "tables" / "decision.csv")
    assert sorted(server.client) == CLIENTS
    report = (machines.folder / "decided" / "report.html").read_text(encoding="utf-8")
    for client, verdict in zip(server.client, server.verdict, strict=True):
        assert client in report
        own = read_table(machines.folder / f"{client}-answer" / "tables" / "decision.csv")
        assert (list(own.client), list(own.verdict)) == ([client], [verdict])


STROKE = {
    "--label OCCODE --positive 1,2": {"label": "OCCODE", "positive": ["1", "2"]},
    "--label RSBP --outcome number": {"label": "RSBP", "outcome": "number"},
    # The trial has no follow-up times here, so the hours until randomisation stand in for them.
    "--label OCCODE --positive 1,2 --time RDELAY --horizon 24": {
        "label": "OCCODE",
        "positive": ["1", "2"],
        "time": "RDELAY",
        "horizon": 24,
    },
}


def test_two_large_and_six_tiny_sites_get_the_answers_of_one_machine(real_data, machines):
    rows, folder = two_large_and_six_tiny(real_data), machines.folder
    (folder / "peers").mkdir()
    names = sorted(set(rows["site"]))
    for name in names:
        rows[rows["site"] == name].drop(columns="site").to_csv(folder / f"{name}.csv", index=False)
        machines.do(f"{MAKE_KEY}\n{ADMIT}\ncp $CLIENT.key.pub peers", name)

    def start(own=""):
        nodes = [machines.start(f"{NODE} --peers peers {own}", name) for name in names]
        for process in nodes:
            machines.hear(process, CONNECTED)
        return nodes

    started = start()
    for asked, options in STROKE.items():
        if "time" in options:
            machines.stop(started)
            started = start(f"--time {options['time']}")
        machines.do(
            f"fedbenefit flower decide --clients {','.join(names)} {asked} --out stroke "
            "--superlink 127.0.0.1:$PORT --ca ca.crt"
        )
        pooled = fedbenefit.decide(rows, client="site", **options)
        expected = pooled.tables["decision"].set_index("client").loc[names]
        found = decided(folder / "stroke").loc[names]
        assert found["contributed"].all()
        assert found["verdict"].tolist() == expected["verdict"].tolist()
        for column in ("gain", "expected_gain"):
            np.testing.assert_allclose(found[column], expected[column].astype(float), atol=1e-3)
    machines.stop(started)


def test_an_admitted_key_cannot_speak_for_another_site(machines):
    machines.do(f"{MAKE_KEY}\n{ADMIT}", "east")
    node = machines.start(NODE.replace("$CLIENT.key", "east.key"), "west")
    machines.hear(node, CONNECTED)
    output = machines.do(
        "fedbenefit flower decide --clients north,west --label approved --out nowhere --wait 5 "
        "--superlink 127.0.0.1:$PORT --ca ca.crt",
        status=1,
    )
    machines.stop([node])
    assert "calls itself 'west', but whose key was admitted as 'east'" in output


def test_a_node_with_an_unknown_key_is_refused(machines):
    shutil.copy(machines.folder / "north.csv", machines.folder / "stranger.csv")
    machines.do(MAKE_KEY, "stranger")
    output = machines.do(NODE, "stranger", status=1)
    assert "SuperNode ID" not in output
    assert "must admit the node's key" in output


def test_a_bad_cell_is_quoted_on_its_node_only(machines):
    table = pd.read_csv(machines.folder / "south.csv").astype({"skill": str})
    table.loc[5, "skill"] = "Jane Roe"
    table.to_csv(machines.folder / "south.csv", index=False)
    output = machines.do(RUN, status=1)
    write_federation(machines.folder, **CHANGES)
    assert "Client 'south' stopped: its column 'skill' cannot be read as a number" in output
    assert "Jane Roe" in machines.nodes["south"].log.read_text()
    logs = [log for log in machines.folder.glob("*.log") if "Jane Roe" in log.read_text()]
    assert logs == [machines.nodes["south"].log]
